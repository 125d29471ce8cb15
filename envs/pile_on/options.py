"""The options of Pile-On's envs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, TypedDict

from ..core import checks
from ..core.cards import RANKS, SUITS
from ..core.display import check_render_mode
from ..core.registration import DefaultLimit
from .table import Table

DEFAULT_LIMIT = DefaultLimit(Table().step_limit)


@dataclass(frozen=True)
class PileOnOptions:
    """The options that every env and simulator of Pile-On takes.

    Args:
        spaces: The empty places of a new deal, 1 to 8.
        ranks: The ranks in play, 2 to 64.
        mask: `"legal"` allows every legal move. `"useful"` leaves out those that no win needs.
        reward: `"progress"` pays for breaks and the win, `"sparse"` for the win alone.
        solvable_only: Whether to draw again when a deal cannot be won, or on a large table
            when a short search leaves that open. A table where that takes too long is refused.
        illegal: `"ignore"` counts an illegal action as a step that moves nothing. `"raise"` gives
            a `ValueError` that names the broken rule.
        layout: `"fans"` or `"columns"`. It changes only the drawing.
        render_mode: `"ansi"`, `"human"`, `"rgb_array"` or None.
        compact: Whether to use the compact format: int8 observations, and actions with no count.
        deals: A range or a list of deal numbers, which every reset draws from in place of a
            shuffle. Deals that are won as dealt are passed over.
        hold_out: Whether to draw again when a deal is one of this table's test deals, or differs
            from one only in the order of its piles and the names of its ranks.
        allow_test_deals: Lets `deals` hold test deals, and switches `hold_out` off. An agent that
            trains so gets no fair test score.
        max_episode_steps: For batches and simulators, the step limit or None. The default is 200
            for up to 52 cards, and else four times the cards.
        threads: For batches and simulators, the cores to step and deal on. It changes no result.
        capacity: The cards of each rank, and the most in a pile, 2 to 8.
    """

    spaces: int = 2
    ranks: int = RANKS
    mask: str = "legal"
    reward: str = "progress"
    solvable_only: bool = False
    illegal: str = "ignore"
    layout: str = "fans"
    render_mode: str | None = None
    compact: bool = False
    deals: Sequence[int] | None = None
    hold_out: bool = False
    allow_test_deals: bool = False
    max_episode_steps: int | None = DEFAULT_LIMIT
    threads: int = 1
    capacity: int = SUITS

    def __post_init__(self) -> None:
        limit = self.table.step_limit  # which checks the sizes
        if isinstance(self.max_episode_steps, DefaultLimit):
            object.__setattr__(self, "max_episode_steps", limit)
        checks.one_of("mask", self.mask, ("legal", "useful"))
        checks.one_of("reward", self.reward, ("progress", "sparse"))
        checks.one_of("illegal", self.illegal, ("ignore", "raise"))
        checks.one_of("layout", self.layout, ("fans", "columns"))
        check_render_mode(self.render_mode)
        for name in ("solvable_only", "compact", "hold_out", "allow_test_deals"):
            checks.flag(name, getattr(self, name))

    @property
    def table(self) -> Table:
        return Table.checked(self.ranks, self.spaces, self.capacity)


class EnvKeywords(TypedDict, total=False):
    """The fields of `PileOnOptions` that a single env takes, for editors and type checkers."""

    spaces: int
    ranks: int
    capacity: int
    mask: Literal["legal", "useful"]
    reward: Literal["progress", "sparse"]
    solvable_only: bool
    illegal: Literal["ignore", "raise"]
    layout: Literal["fans", "columns"]
    render_mode: Literal["ansi", "human", "rgb_array"] | None
    compact: bool
    deals: Sequence[int] | None
    hold_out: bool
    allow_test_deals: bool


class BatchKeywords(EnvKeywords, total=False):
    """All fields of `PileOnOptions`, as batches and simulators take them."""

    max_episode_steps: int | None
    threads: int
