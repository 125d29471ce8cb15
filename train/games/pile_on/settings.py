"""The ways to learn Pile-On, with their own settings and their defaults. This loads no torch."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

from ....envs.pile_on import table
from ...configs.algorithms import GENERIC_DEFAULTS, Algorithm, Defaults, raw_algorithms
from ...configs.settings import EnvSettings, PPOSettings, setting

_BASELINES = ("greedy", "tips")


@dataclass(frozen=True)
class TableSettings(EnvSettings):
    ranks: int = setting(13, "Play with this many ranks.", table.MIN_RANKS, table.MAX_RANKS)
    spaces: int = setting(2, "Play with this many spaces.", 1, table.MAX_SPACES)
    capacity: int = setting(
        4, "A pile holds this many cards, as a rank has.", table.MIN_CAPACITY, table.MAX_CAPACITY
    )

    def tables(self) -> list[dict[str, Any]]:
        return [asdict(self) | {"hold_out": True}]

    def has_help(self) -> bool:
        return table.Table(self.ranks, self.spaces, self.capacity).classic


@dataclass(frozen=True)
class DealSettings(TableSettings):
    solvable_only: bool = setting(False, "Deal only games that can be won.")


@dataclass(frozen=True)
class CurriculumSettings:
    progress_weight: float = setting(0.33, "Removing all breaks earns this, beside 1 for a win.")
    early_end_share: float = setting(
        0.6, "This share of games ends as soon as the solver finds it lost or easy.", 0, 1
    )
    retry_share: float = setting(
        0.0, "This share of lost games restarts just before the losing move.", 0, 1
    )
    cut_share: float = setting(0.0, "This share of games is truncated once it looks easy.", 0, 1)
    rewind_share: float = setting(
        0.0, "This share of lost games restarts at a random earlier dig.", 0, 1
    )
    deals: int = setting(0, "Train on only this many deals; 0 takes fresh ones.", 0, 10**7)


@dataclass(frozen=True)
class LabelSettings:
    verdict_weight: float = setting(4.0, "Weigh the loss on the solvability labels by this.")


@dataclass(frozen=True)
class ImitationSettings:
    one_space_share: float = setting(
        0.0, "This share of the positions comes from winnable deals with one space.", 0, 1
    )


PPO_DEFAULTS: Defaults = {
    "shared": {"batch_size": 256, "averaging": 30_000},
    **{policy: {**own, "verdict_weight": 0.0} for policy, own in GENERIC_DEFAULTS.items()},
    "reward": {"verdict_weight": 0.0, "early_end_share": 0.0},
}
IMITATION_DEFAULTS: Defaults = {
    "all": {"batch_size": 128, "decay_share": 0.7, "max_grad_norm": 5.0, "verdict_weight": 6.0},
    "shared": {"depth": 4},
    "mlp": GENERIC_DEFAULTS["mlp"],
}


def _ppo_track(values: Mapping[str, Any]) -> str:
    solver = values["early_end_share"] or values["retry_share"] or values["verdict_weight"]
    return "taught" if solver else "reward"


ALGORITHMS = (
    *raw_algorithms((DealSettings,), _BASELINES),
    Algorithm(
        "ppo",
        f"{__package__}.training:helped_ppo",
        (PPOSettings, DealSettings, CurriculumSettings, LabelSettings),
        PPO_DEFAULTS,
        _ppo_track,
        _BASELINES,
    ),
    Algorithm(
        "imitation",
        f"{__package__}.imitation:Imitation",
        (TableSettings, LabelSettings, ImitationSettings),
        IMITATION_DEFAULTS,
        "taught",
        _BASELINES,
    ),
)
