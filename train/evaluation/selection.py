"""Which deals an evaluation plays, on what table, and what their set is called."""

from typing import Any, NamedTuple

import numpy as np

from ...envs.core import checks
from ...envs.core.arrays import Ints
from ...envs.games import SCORED_ON, Game, find_env, suite_deals
from ..games.deal_sets import MAX_DEALS, WITH_OWN_SET, DealSet, deal_numbers, scored_options
from ..games.registry import Setup, find_setup
from ..games.task import Options, Task


class Selection(NamedTuple):
    setup: Setup
    numbers: Ints
    described: dict[str, Any]  # the keys of a summary that say which deals these are


def deal_sets(setup: Setup) -> dict[str, DealSet]:
    """The sets by name, the default one first. An id's own set fixes all options."""
    if (env_id := setup.env_id) not in WITH_OWN_SET:
        return {each.name: each for each in setup.task.sets}
    own = find_setup(SCORED_ON.get(env_id, env_id), {})
    fixed = {**own.options, **{form: form == own.form for form in own.task.game.forms}}
    return {f"{env_id}-test": DealSet(f"{env_id}-test", lambda: suite_deals(env_id), fixed)}


def set_label(setup: Setup, chosen: DealSet) -> str:
    """On another table the same numbers are other games, so the label names that table."""
    task = setup.task
    standard, table = task.table(task.options({})), task.table(setup.options)
    changes = [f"{key}{value}" for key, value in table.items() if value != standard.get(key)]
    name, _, version = chosen.name.rpartition("-")
    return chosen.name if chosen.options else "-".join([name, *changes, version])


def may_meet_test_set(setup: Setup, env_options: Options) -> bool:
    """Whether an env with these options may deal a game of this table's default test set."""
    test_deals = next(iter(deal_sets(setup).values())).numbers()
    return setup.task.may_meet(env_options, test_deals, setup.options)


def kept_deals(task: Task, numbers: Ints, env_options: Options, hold_out: bool) -> Ints:
    if not len(kept := task.kept_deals(numbers, env_options, hold_out)):
        raise ValueError(
            "none of these deals is left: this env deals only those that can be won and are not "
            "won as they lie" + ", and none that is a test deal but for symmetry" * hold_out
        )
    return kept


def select(
    name: str | Game, deals: Any, set_name: str | None, given: Options, stored: bool = False
) -> Selection:
    """`deals` is None for the whole set, a count from its start, or deal numbers.

    An id that is scored on winnable deals drops the others, unless their games are `stored`.
    """
    setup = find_setup(name, given)
    task, sets, has_own = setup.task, deal_sets(setup), setup.env_id in WITH_OWN_SET
    chosen = sets[checks.one_of("set", next(iter(sets)) if set_name is None else set_name, sets)]
    unset = chosen.options.keys() - (() if has_own else find_env(name).options)
    setup = find_setup(name, {**{key: chosen.options[key] for key in unset}, **given})
    forms = {form: form == setup.form for form in task.game.forms}
    wanted, fixed = {**task.defaults, **setup.options, **forms}, {**task.defaults, **chosen.options}
    for key in wanted if has_own else task.table(setup.options) if chosen.options else ():
        if fixed[key] != wanted[key]:
            raise ValueError(f"{chosen.name} is played with {key}={fixed[key]}, not {wanted[key]}")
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
    dealing = scored_options(setup.env_id) | setup.options
    proved = has_own and np.isin(numbers, members).all()
    if dealing.get("solvable_only") and not (stored or proved):
        numbers = kept_deals(task, numbers, dealing, hold_out=False)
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
