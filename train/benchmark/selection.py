"""Which deals an evaluation plays, and on what table."""

from typing import Any, NamedTuple

import numpy as np

from ...envs.core import checks
from ...envs.core.arrays import Ints
from ..sets import MAX_DEALS, DealSet, deal_numbers
from ..tasks.base import Options, Task


class Selection(NamedTuple):
    numbers: Ints
    options: dict[str, Any]
    described: dict[str, Any]  # the keys of a summary that say which deals these are


def select(task: Task, deals: Any, set_name: str | None, given: Options) -> Selection:
    """`deals` is None for the whole set, a count from its start, or deal numbers."""
    sets = {each.name: each for each in task.sets}
    chosen = task.sets[0] if set_name is None else sets[checks.one_of("set", set_name, sets)]
    options = task.options({**chosen.options, **given})
    for name, value in chosen.options.items():
        if options[name] != value:
            raise ValueError(f"{chosen.name} is played with {name}={value}, not {options[name]}")
    members = chosen.numbers()
    if checks.is_list(deals):
        numbers = deal_numbers(deals) if set_name is None else _among(chosen, deals)
    elif set_name is None and deals is not None:  # more than the main set has is fine
        numbers = np.arange(1, checks.whole_number("deals", deals, 1, MAX_DEALS) + 1)
    else:
        count = len(members) if deals is None else deals
        numbers = members[: checks.whole_number(f"deals of {chosen.name}", count, 1, len(members))]
    within = bool(np.isin(numbers, members).all())
    ends = [int(numbers.min()), int(numbers.max())]
    between = members[(members >= ends[0]) & (members <= ends[1])] if within else None
    unbroken = len(numbers) == (ends[1] - ends[0] + 1 if between is None else len(between))
    described = {"set": chosen.name if within else None, "deals": ends, "deal_count": len(numbers)}
    return Selection(
        numbers, options, described | ({} if unbroken else {"chosen": numbers.tolist()})
    )


def _among(chosen: DealSet, deals: Any) -> Ints:
    """A range takes the set's deals that lie in it. A list may name no others."""
    members = chosen.numbers()
    if isinstance(deals, range):
        deals = [number for number in members.tolist() if number in deals] or deals[:1]
    numbers = deal_numbers(deals)
    if len(strangers := np.setdiff1d(numbers, members)):
        raise ValueError(f"deal {strangers[0]} is not in {chosen.name}")
    return numbers
