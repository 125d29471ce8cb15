"""The registry of games. It loads a game's compiled code only when that is first needed."""

import functools
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

import gymnasium
import numpy as np

from .. import seeds
from .core import checks
from .core.arrays import Array, Ints
from .core.options import option_names
from .pile_on.table import Table

if TYPE_CHECKING:
    from .core.engine import Engine
    from .core.simulator import Simulator

__all__ = ["Game", "Hooks", "Prose", "register_game"]

Converted = tuple[Array, Array, Callable[[Array], Array]]


class Prose(Protocol):
    """Describes one checked observation in words, for language models. A module will do."""

    def rules(self, seen: Array, /) -> str:
        """The rules of the game."""

    def table(self, seen: Array, /) -> str:
        """All that the observation shows."""

    def moves(self, seen: Array, mask: Array, /) -> list[str]:
        """The legal moves, written as an answer should name them."""

    def read_move(self, words: str, seen: Array, mask: Array, /) -> int | None:
        """The action, legal or not, that all of `words` name. They are in lower case, unmarked."""


@dataclass(frozen=True)
class Hooks:
    """The code of a game that shared code calls.

    Args:
        engine: The class of its batch engine.
        options: The names of its envs' options.
        check_observations: Takes a batch of observations, and the width of their masks or None.
            Returns a copy that is safe for kernels and the number of actions, or raises ValueError.
        check_options: Raises ValueError if the options give no valid table.
        to_form: Takes checked observations, masks and the name of an observation format. Returns
            both in that format, and a function that maps actions back.
        simulator: Takes the env's options, and returns a `Simulator`.
        prose: The game in words.
    """

    engine: "type[Engine]"
    options: tuple[str, ...]
    check_observations: Callable[[Array, int | None], tuple[Array, int]]
    check_options: Callable[[Mapping[str, Any]], object] | None = None
    to_form: Callable[[Array, Array, str], Converted] | None = None
    simulator: "Callable[..., Simulator] | None" = None
    prose: Prose | None = None


@dataclass(frozen=True)
class Game:
    """A game, as the registry knows it.

    Args:
        name: What commands and functions take, such as "pile-on".
        env_id: Its main Gymnasium id. Every id with the same entry point belongs to the game too.
        load: A module-level function that imports the game's code and returns its `Hooks`.
        forms: Its observation formats beside "plain". Each is also a boolean option of its envs.
        repeats: Whether a position can come up twice in one game.
    """

    name: str
    env_id: str
    load: Callable[[], Hooks]
    forms: tuple[str, ...] = ()
    repeats: bool = True

    @property
    def hooks(self) -> Hooks:
        return _loaded(self.load)

    @property
    def options(self) -> tuple[str, ...]:
        return self.hooks.options

    def check_options(self, options: Mapping[str, Any]) -> None:
        checks.known_keys(f"option of {self.name}", options, self.options)
        if self.hooks.check_options:
            self.hooks.check_options(options)

    def check_observations(
        self, observations: Array, width: int | None = None
    ) -> tuple[Array, int]:
        return self.hooks.check_observations(observations, width)

    def to_form(self, observations: Array, masks: Array, form: str | None) -> Converted:
        if form is None or self.hooks.to_form is None:
            return observations, masks, np.asarray
        return self.hooks.to_form(observations, masks, form)


@functools.cache
def _loaded(load: Callable[[], Hooks]) -> Hooks:
    return load()


def _pile_on() -> Hooks:
    from .pile_on import engine, options, simulator, validity
    from .pile_on.render import prose

    return Hooks(
        engine.PileOnEngine,
        tuple(option_names(options.PileOnOptions)),
        validity.check_observations,
        lambda given: options.PileOnOptions(**given),
        validity.to_form,
        simulator.PileOnSimulator,
        prose,
    )


def _steal_the_pile() -> Hooks:
    from .steal_the_pile import engine, options, simulator, validity
    from .steal_the_pile.render import prose

    return Hooks(
        engine.AllSeatsEngine,
        (*option_names(options.StealThePileOptions), "opponents"),
        validity.check_observations,
        options.check_options,
        validity.to_form,
        simulator.StealThePileSimulator,
        prose,
    )


PILE_ON = Game("pile-on", "PileOn-v0", _pile_on, ("compact",))
STEAL_THE_PILE = Game("steal-the-pile", "StealThePile-v0", _steal_the_pile, ("history",), False)
GAMES = {game.name: game for game in (PILE_ON, STEAL_THE_PILE)}
SUITE = (
    "PileOn4x1-v0",
    "PileOn6x1-v0",
    "PileOn9x2-v0",
    "PileOn13x2-v0",
    "StealThePile2p-v0",
    "StealThePile4p-v0",
)
FRONTIER = (
    "PileOn13x2Sparse-v0",
    "PileOn26x3-v0",
    "PileOn20x2-v0",
    "PileOn13x2Deep6-v0",
    "PileOn13x2Deep8-v0",
    "PileOnTransfer-v0",
)
SCORED_ON = {"PileOnTransfer-v0": "PileOn20x2-v0"}  # ids whose test set is on another id's table


def register_game(game: Game) -> None:
    """Make a game of your own known by its name and its Gymnasium ids."""
    if GAMES.setdefault(game.name, game) != game:
        raise ValueError(f"another game is named {game.name!r} already")


class Preset(NamedTuple):
    """A Gymnasium id, its game, and the options that it is registered with."""

    id: str
    game: Game
    options: dict[str, Any]


def find_env(name: str | Game) -> Preset:
    """Look up a Gymnasium id. A game, or its name, stands for its main id."""
    if isinstance(name, Game):
        return Preset(name.env_id, name, dict(gymnasium.spec(name.env_id).kwargs))
    specs = {game.name: gymnasium.spec(game.env_id) for game in GAMES.values()}
    games = {spec.entry_point: GAMES[key] for key, spec in specs.items()}
    specs |= {key: spec for key, spec in gymnasium.registry.items() if spec.entry_point in games}
    spec = specs[checks.one_of("game", str(name).removeprefix("pilegym:"), specs)]
    return Preset(spec.id, games[spec.entry_point], dict(spec.kwargs))


def find_game(name: str | Game) -> Game:
    """The game with this name or Gymnasium id."""
    return name if isinstance(name, Game) else GAMES.get(str(name)) or find_env(name).game


def game_of(env: Any) -> Game:
    """The game of a Gymnasium or PettingZoo env, wrapped or not."""
    for game in GAMES.values():
        if isinstance(getattr(env.unwrapped, "engine", None), game.hooks.engine):
            return game
    raise ValueError(f"{env.unwrapped} is none of pilegym's games")


def suite_deals(env_id: str) -> Ints:
    """The numbers of the test deals of an id in `SUITE` or `FRONTIER`, in rising order."""
    env_id = checks.one_of("the task", env_id, SUITE + FRONTIER)
    _, game, options = find_env(SCORED_ON.get(env_id, env_id))
    if game is STEAL_THE_PILE:
        return np.arange(1, seeds.SUITE_DECKS + 1)
    return seeds.winnable_deals()[Table.of_options(options)].copy()


def simulator(env_id: str, **options: Any) -> "Simulator":
    """The simulator of an env: its rules, rewards and step limit, on games as values.

    Args:
        env_id: Any of pilegym's Gymnasium ids, such as `"PileOn-v0"`, or a game's name.
        **options: The batch env's options. `max_episode_steps=None` lifts the step limit.
    """
    env_id, game, registered = find_env(env_id)
    if game.hooks.simulator is None:
        raise ValueError(f"{game.name} has no simulator")
    if limit := gymnasium.spec(env_id).max_episode_steps:
        registered["max_episode_steps"] = limit
    return game.hooks.simulator(**registered | options)
