"""Keeps the modules of earlier releases importable under the names that they had."""

import importlib
import importlib.abc
import importlib.util
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

# Where they were, where they are, and their names: `old:new` for those that changed
_MOVES = (
    ("envs", "envs.core", "arrays cards checks display engine single vector"),
    ("envs", "envs.kernels", "bits buffers chance:prng jit lanes:simd threads"),
    ("envs.pile_on", "envs.pile_on.render", "coloured picture scene text view"),
    ("envs.steal_the_pile", "envs.steal_the_pile.render", "coloured picture scene text view"),
    ("envs.steal_the_pile", "envs.steal_the_pile", "seat_env:env state:hidden"),
    ("agents", "agents.neural", "learned:agent mlp network:base weights"),
    ("agents.pile_on", "agents.pile_on.v1", "features network"),
    ("agents.steal_the_pile", "agents.steal_the_pile.v1", "features network"),
    ("train", "", "boards demo"),
    ("train", "train.benchmark", "evaluation intervals report summary tables"),
    ("train", "train.episodes", "games_csv gifs matches recordings replays"),
    ("train", "train.io", "files plots progress spreadsheets"),
    ("train", "train.learning", "learner muon vec_env"),
    ("train", "train.parallel", "packing pools ray_pool"),
    ("train", "train.runs", "cluster_runs:cluster ppo:training run_folder:folder seed_runs:seeds"),
    ("train", "train.tasks.pile_on", "hindsight pile_on_practice:curriculum verdicts"),
    ("train", "train.tasks.steal_the_pile", "self_play"),
)
MOVED = {
    f"pilegym.{old}.{name.split(':')[0]}": f"pilegym.{new}".rstrip(".") + f".{name.split(':')[-1]}"
    for old, new, names in _MOVES
    for name in names.split()
}


class MovedModules(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    """An old name gives the very module that the new one gives, not a second copy."""

    def find_spec(self, name: str, *_: Any, **__: Any) -> ModuleSpec | None:
        return importlib.util.spec_from_loader(name, self) if name in MOVED else None

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = importlib.import_module(MOVED[module.__name__])
