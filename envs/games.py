"""The list of games. Importing it loads no compiled code."""

import importlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from types import ModuleType
from typing import Any

import numpy as np

from .core import checks
from .core.arrays import Array

__all__ = ["Game", "register_game"]


@dataclass(frozen=True)
class Game:
    """A game, and where its modules are.

    Args:
        name: What commands and functions take, such as "pile-on".
        env_id: Its main Gymnasium id.
        options: The names of its envs' options.
        package: For a game outside pilegym, the one package that holds all its modules.
        forms: Its forms of observation beside "plain".
    """

    name: str
    env_id: str
    options: tuple[str, ...]
    package: str | None = None
    forms: tuple[str, ...] = ()

    @property
    def folder(self) -> str:
        """The game's subpackage in each layer."""
        return self.name.replace("-", "_")

    def module(self, name: str, layer: str = "envs") -> ModuleType:
        """One of the game's own modules. This is how shared code reaches a game unasked.

        Args:
            name: The module's name.
            layer: The package of pilegym that holds it, such as "agents" or "train.tasks".
        """
        home = self.package or f"pilegym.{layer}.{self.folder}"
        return importlib.import_module(f"{home}.{name}")

    def check_options(self, options: Mapping[str, Any]) -> None:
        """Check the names of env options, and the values of those that size the table.

        Args:
            options: The values by name.
        """
        checks.known_keys(f"option of {self.name}", options, self.options)
        self.module("validity").check_table(options)

    def check_observations(
        self, observations: Array, width: int | None = None
    ) -> tuple[Array, int]:
        """A copy of a batch of observations that is safe for kernels, and the number of actions.

        Args:
            observations: A row for each game.
            width: That of their masks, if known. It tells forms apart whose observations are alike.
        """
        check = self.module("validity").check_observations
        checked: tuple[Array, int] = check(observations, width)
        return checked

    def to_form(
        self, observations: Array, masks: Array, form: str | None
    ) -> tuple[Array, Array, Callable[[Array], Array]]:
        """A checked batch in the form that an agent needs, and what maps its actions back.

        Args:
            observations: A row for each game, in any form.
            masks: Likewise.
            form: "plain", one of `forms`, or None to leave them as they are.
        """
        if form is None or not self.forms:
            return observations, masks, np.asarray
        shown: tuple[Array, Array, Any] = self.module("validity").to_form(observations, masks, form)
        return shown


_SHARED = ("reward", "illegal", "render_mode", "max_episode_steps", "threads")
PILE_ON = Game(
    "pile-on",
    "PileOn-v0",
    ("spaces", "ranks", "mask", "solvable_only", "layout", "deals", "compact", *_SHARED),
    forms=("compact",),
)
STEAL_THE_PILE = Game(
    "steal-the-pile",
    "StealThePile-v0",
    ("players", "decks", "ranks", "hand", "history", "opponents", "viewer", *_SHARED),
    forms=("history",),
)
GAMES = {game.name: game for game in (PILE_ON, STEAL_THE_PILE)}


def register_game(game: Game) -> None:
    """Let `agents.load`, `evaluate` and the trainer take a game of your own by its name.

    Args:
        game: The game, with its `package`.
    """
    if GAMES.setdefault(game.name, game) != game:
        raise ValueError(f"another game is named {game.name!r} already")


def find_game(name: str | Game) -> Game:
    return name if isinstance(name, Game) else GAMES[checks.one_of("game", name, GAMES)]
