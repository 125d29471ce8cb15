"""From a Gymnasium id and its options to a JAX env."""

from typing import Any

import gymnasium

from ..core import checks
from ..games import PILE_ON, STEAL_THE_PILE, SUITE, find_env, simulator
from .base import Env
from .deals import MAX_TABLE_SIZE, TABLE_SIZE, deal_table
from .one_seat import OneSeat
from .pile_on import PileOn
from .steal_the_pile import StealThePile

# The one value that each of these options may have here
_NOT_PORTED = {"render_mode": None, "viewer": None, "layout": "fans", "threads": 1}
_OF_THE_DEAL = ("solvable_only", "hold_out", "allow_test_deals")


def make(env_id: str, **options: Any) -> Env[Any]:
    """The JAX env of any of pilegym's ids, or of a game's name.

    Steal the Pile is played by all seats. With `opponents="counting"`, which is the default of
    the suite's two ids, it is played by one seat instead.

    Args:
        env_id: Such as `"PileOn9x2-v0"`.
        **options: The Gymnasium env's options and `max_episode_steps`. Drawing, threads,
            `illegal="raise"` and other opponents are refused. Pile-On also takes `table_size`
            (131,072): how many deals to make beforehand, if not every shuffle will do.
    """
    env_id, game, registered = find_env(env_id)
    if game not in (PILE_ON, STEAL_THE_PILE):
        raise ValueError(f"{game.name} has no JAX env")
    known = game.options + ("table_size",) * (game is PILE_ON)
    checks.known_keys(f"option of {game.name}", options, known)
    fixed = _NOT_PORTED | {"illegal": "ignore" if game is PILE_ON else "forfeit"}
    for name, value in fixed.items():
        if (given := options.pop(name, value)) != value:
            raise ValueError(f"{name}={given!r} is not ported to JAX: leave that option out")
    limit = options.pop("max_episode_steps", gymnasium.spec(env_id).max_episode_steps)
    if limit is not None:
        limit = checks.whole_number("max_episode_steps", limit, 1, 2**31 - 1)
    if game is PILE_ON:
        return _pile_on(registered | options, limit)
    options.setdefault("opponents", "counting" if env_id in SUITE else None)
    return _steal_the_pile(registered | options, limit)


def _pile_on(options: dict[str, Any], limit: int | None) -> PileOn:
    size = checks.whole_number(
        "table_size", options.pop("table_size", TABLE_SIZE), 1, MAX_TABLE_SIZE
    )
    engine: Any = simulator(PILE_ON.env_id, **options).engine  # which checks the options
    table = None
    if engine.pool is not None:
        deals = options.get("deals")
        deals = deals if deals is None or isinstance(deals, range) else tuple(deals)
        flags = {name: getattr(engine, name) for name in _OF_THE_DEAL}
        table = deal_table(size, deals, **engine.sizes, **flags)
    return PileOn(
        ranks=engine.ranks,
        places=engine.places,
        compact=engine.compact,
        useful_mask=engine.useful,
        progress_reward=engine.progress_reward,
        max_episode_steps=limit,
        table=table,
    )


def _steal_the_pile(options: dict[str, Any], limit: int | None) -> StealThePile | OneSeat:
    opponents = options.pop("opponents")
    if opponents not in (None, "counting", ["counting"]):
        raise ValueError(
            f"opponents={opponents!r} is not ported to JAX: pass 'counting', or None for all seats"
        )
    engine: Any = simulator(STEAL_THE_PILE.env_id, **options).engine  # which checks the options
    table = StealThePile(
        **engine.sizes,
        small=engine.table.is_small,
        history=engine.history,
        reward_cards=engine.reward_cards,
        max_episode_steps=limit,
    )
    return table if opponents is None else OneSeat(table, limit)
