"""Which deals an evaluation plays, on what table, and what their set is called."""

from typing import Any, NamedTuple

import numpy as np

from ...envs.core import checks
from ...envs.core.arrays import Ints
from ...envs.games import SUITE, Game, find_env, suite_deals
from ..games.deal_sets import MAX_DEALS, DealSet, deal_numbers
from ..games.registry import Setup, find_setup
from ..games.task import Options


class Selection(NamedTuple):
    setup: Setup
    numbers: Ints
    described: dict[str, Any]  # the keys of a summary that say which deals these are


def deal_sets(setup: Setup) -> dict[str, DealSet]:
    """The sets by name, the default one first. A suite id has its own, which fixes all options."""
    if (env_id := setup.env_id) not in SUITE:
        return {each.name: each for each in setup.task.sets}
    own = find_setup(env_id, {})
    fixed = {**own.options, **{form: form == own.form for form in own.task.game.forms}}
    return {f"{env_id}-test": DealSet(f"{env_id}-test", lambda: suite_deals(env_id), fixed)}


def set_label(setup: Setup, chosen: DealSet) -> str:
    """On another table the same numbers are other games, so the label names that table."""
    task = setup.task
    standard, table = task.table(task.options({})), task.table(setup.options)
    changes = [f"{key}{value}" for key, value in table.items() if value != standard.get(key)]
    name, _, version = chosen.name.rpartition("-")
    return chosen.name if chosen.options else "-".join([name, *changes, version])


def select(name: str | Game, deals: Any, set_name: str | None, given: Options) -> Selection:
    """`deals` is None for the whole set, a count from its start, or deal numbers."""
    setup = find_setup(name, given)
    sets = deal_sets(setup)
    chosen = sets[checks.one_of("set", next(iter(sets)) if set_name is None else set_name, sets)]
    unset = {key: chosen.options[key] for key in chosen.options.keys() - {*find_env(name).options}}
    setup = find_setup(name, {**unset, **given})
    forms = {form: form == setup.form for form in setup.task.game.forms}
    for key, value in (setup.options | forms).items():
        if (fixed := chosen.options.get(key, setup.task.defaults.get(key))) != value and (
            key in chosen.options or setup.env_id in SUITE
        ):
            raise ValueError(f"{chosen.name} is played with {key}={fixed}, not {value}")
    members = chosen.numbers()
    if checks.is_list(deals):
        if isinstance(deals, range) and (set_name or chosen.options):  # the set's deals within it
            deals = [number for number in members.tolist() if number in deals] or deals
        numbers = deal_numbers(deals)
        if set_name is not None and len(strangers := np.setdiff1d(numbers, members)):
            raise ValueError(f"deal {strangers[0]} is not in {chosen.name}")
    elif deals is None or set_name is not None or chosen.options:
        count = len(members) if deals is None else deals
        numbers = members[: checks.whole_number(f"deals of {chosen.name}", count, 1, len(members))]
    else:  # more than the main set has is fine
        numbers = np.arange(1, checks.whole_number("deals", deals, 1, MAX_DEALS) + 1)
    within, low, high = np.isin(numbers, members).all(), int(numbers.min()), int(numbers.max())
    between = ((members >= low) & (members <= high)).sum() if within else high - low + 1
    described = {
        "set": set_label(setup, chosen) if within else None,
        "whole_set": bool(within and len(numbers) == len(members)),
        "deals": [low, high],
        "deal_count": len(numbers),
        **({} if len(numbers) == between else {"chosen": numbers.tolist()}),
    }
    return Selection(setup, numbers, described)
