"""The settings that only runs on Steal the Pile have."""

from dataclasses import dataclass
from typing import Any

from ...settings import EnvSettings, setting

SELF = "self"  # the opponent that stands for past snapshots of the learner


@dataclass(frozen=True)
class TableSettings(EnvSettings):
    players: tuple[int, ...] = setting(
        (2,), "Share the games among these table sizes. A size may repeat.", 2, 12
    )
    ranks: int = setting(13, "Play with this many ranks.", 2, 13)
    hand: int = setting(0, "Deal hands of this size; 0 takes the usual one.", 0, 4)
    history: bool = setting(False, "Show the network all that its seat has seen.")

    def tables(self) -> list[dict[str, Any]]:
        options = {"ranks": self.ranks, "hand": self.hand or None, "history": self.history}
        return [options | {"players": players} for players in self.players]


@dataclass(frozen=True)
class OpponentSettings:
    opponents: tuple[str, ...] = setting(
        ("counting",), "Each seat is drawn from these; self is a past snapshot.", loads="agent"
    )
    validation_opponent: str = setting(
        "counting", "This agent holds the other seats in validation.", loads="agent"
    )
    pool_size: int = setting(16, "Keep this many snapshots for self-play.", 1, 1000)


@dataclass(frozen=True)
class RewardSettings:
    cards_weight: float = setting(1.0, "Weigh the reward for cards by this, beside 1 for a win.")


@dataclass(frozen=True)
class SelfPlaySettings:
    entropy_decay: float = setting(
        0.1, "The entropy bonus shrinks geometrically to this share of its first weight.", 1e-9, 1
    )
    samples: bool = setting(True, "The trained agent samples its moves, and is not greedy.")
