"""The list of games. Importing it loads no compiled code."""

import importlib
from collections.abc import Mapping
from dataclasses import dataclass
from types import ModuleType
from typing import Any

from .core import checks
from .core.arrays import Array


@dataclass(frozen=True)
class Game:
    name: str
    env_id: str
    options: tuple[str, ...]  # those of its envs

    @property
    def folder(self) -> str:
        """The game's subpackage in `envs` and `agents`."""
        return self.name.replace("-", "_")

    def check_options(self, options: Mapping[str, Any]) -> None:
        """Check the names of env options, and the values of those that size the table."""
        checks.known_keys(f"option of {self.name}", options, self.options)
        self._validity.check_table(options)

    def check_observations(self, observations: Array) -> tuple[Array, int]:
        """A copy of a batch of observations that is safe for kernels, and the number of actions."""
        checked: tuple[Array, int] = self._validity.check_observations(observations)
        return checked

    @property
    def _validity(self) -> ModuleType:
        return importlib.import_module(f".{self.folder}.validity", __package__)


_SHARED = ("reward", "illegal", "render_mode", "max_episode_steps", "threads")
PILE_ON = Game(
    "pile-on", "PileOn-v0", ("spaces", "ranks", "mask", "solvable_only", "layout", *_SHARED)
)
STEAL_THE_PILE = Game(
    "steal-the-pile", "StealThePile-v0", ("players", "decks", "opponents", "viewer", *_SHARED)
)
GAMES = {game.name: game for game in (PILE_ON, STEAL_THE_PILE)}


def find_game(name: str | Game) -> Game:
    return name if isinstance(name, Game) else GAMES[checks.one_of("game", name, GAMES)]
