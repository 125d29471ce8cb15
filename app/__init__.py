"""Card games for reinforcement learning. Importing the package registers its envs."""

from typing import Any

import gymnasium
import pettingzoo

from pilegym.envs.core.registration import AfterMake, DefaultLimit
from pilegym.envs.pile_on.table import Table

__version__ = "0.4.0"

_LARGE = {"compact": True, "hold_out": True}
_SUITE = {"compact": True, "solvable_only": True, "hold_out": True}
_PILE_ON_PRESETS: dict[str, dict[str, Any]] = {
    "PileOn-v0": {},
    "PileOnThreeSpaces-v0": {"spaces": 3},
    "PileOnOneSpace-v0": {"spaces": 1},
    "PileOnSmall-v0": {"ranks": 9},
    "PileOnCompact-v0": {"compact": True},
    "PileOn4x1-v0": {"ranks": 4, "spaces": 1, **_SUITE},
    "PileOn6x1-v0": {"ranks": 6, "spaces": 1, **_SUITE},
    "PileOn9x2-v0": {"ranks": 9, "spaces": 2, **_SUITE},
    "PileOn13x2-v0": {"ranks": 13, "spaces": 2, **_SUITE},
    "PileOn13x2Sparse-v0": {"ranks": 13, "spaces": 2, "reward": "sparse", **_SUITE},
    "PileOn26x3-v0": {"ranks": 26, "spaces": 3, **_LARGE},
    "PileOn20x2-v0": {"ranks": 20, "spaces": 2, **_LARGE},
    "PileOn13x2Deep6-v0": {"ranks": 13, "spaces": 2, "capacity": 6, **_LARGE},
    "PileOn13x2Deep8-v0": {"ranks": 13, "spaces": 2, "capacity": 8, **_LARGE},
    "PileOnTransfer-v0": {"ranks": 13, "spaces": 2, **_SUITE},
}
# The Gymnasium id, PettingZoo's name, and the options
_STEAL_THE_PILE_PRESETS: list[tuple[str, str | None, dict[str, int]]] = [
    ("StealThePile-v0", "steal_the_pile", {}),
    ("StealThePileTiny-v0", "steal_the_pile_tiny", {"ranks": 3, "hand": 2}),
    ("StealThePileSmall-v0", "steal_the_pile_small", {"ranks": 4, "hand": 2}),
    ("StealThePile2p-v0", None, {"players": 2}),
    ("StealThePile4p-v0", None, {"players": 4}),
]


def _register() -> None:
    # Entry points are strings, so that no compiled code loads before an env is made.
    for env_id, options in _PILE_ON_PRESETS.items():
        gymnasium.register(
            env_id,
            entry_point="pilegym.envs.pile_on.env:PileOnEnv",
            vector_entry_point="pilegym.envs.pile_on.env:PileOnVectorEnv",
            max_episode_steps=DefaultLimit(Table.of_options(options).step_limit),
            additional_wrappers=AfterMake(),
            kwargs=options,
        )
    for env_id, name, options in _STEAL_THE_PILE_PRESETS:
        gymnasium.register(
            env_id,
            entry_point="pilegym.agents.steal_the_pile.entry:make_env",
            vector_entry_point="pilegym.agents.steal_the_pile.entry:make_vector_env",
            additional_wrappers=AfterMake(),
            kwargs=options,
        )
        if name and hasattr(pettingzoo, "register"):  # from PettingZoo 1.27 on
            for kind, make in (("aec", "env"), ("parallel", "parallel_env")):
                entry = f"pilegym.envs.steal_the_pile_v0:{make}"
                pettingzoo.register(kind, f"pilegym/{name}-v0", entry_point=entry, kwargs=options)


_register()
