"""From a Gymnasium id and its options to a JAX env."""

from typing import Any

import gymnasium

from ..core import checks
from ..core.engine import NO_STEP_LIMIT, Engine
from ..games import PILE_ON, STEAL_THE_PILE, SUITE, find_env
from ..pile_on.engine import PileOnEngine
from ..steal_the_pile.engine import AllSeatsEngine
from .base import Env
from .deals import TABLE_SIZE, deal_table
from .one_seat import OneSeat
from .pile_on import PileOn
from .steal_the_pile import StealThePile

# The one value that each of these options may have here
_NOT_PORTED = {"render_mode": None, "viewer": None, "layout": "fans", "threads": 1}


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
    registered["max_episode_steps"] = gymnasium.spec(env_id).max_episode_steps
    if game is PILE_ON:
        return _pile_on(env_id, registered | options)
    options.setdefault("opponents", "counting" if env_id in SUITE else None)
    return _steal_the_pile(env_id, registered | options)


def _pile_on(env_id: str, options: dict[str, Any]) -> PileOn:
    size = options.pop("table_size", TABLE_SIZE)
    engine = PileOnEngine(**options)  # which checks the options
    return PileOn(
        id=env_id,
        ranks=engine.ranks,
        capacity=engine.capacity,
        places=engine.places,
        compact=engine.compact,
        useful_mask=engine.useful,
        progress_reward=engine.progress_reward,
        max_episode_steps=_step_limit(engine),
        deals=deal_table(engine, size),
    )


def _steal_the_pile(env_id: str, options: dict[str, Any]) -> StealThePile | OneSeat:
    opponents = options.pop("opponents")
    if opponents not in (None, "counting", ["counting"]):
        raise ValueError(
            f"opponents={opponents!r} is not ported to JAX: pass 'counting', or None for all seats"
        )
    engine = AllSeatsEngine(**options)  # which checks the options
    limit = _step_limit(engine)
    rules = StealThePile(
        **engine.table.sizes,
        id=env_id,
        history=engine.history,
        reward_cards=engine.reward_cards,
        max_episode_steps=limit,
    )
    return rules if opponents is None else OneSeat(rules, id=env_id, max_episode_steps=limit)


def _step_limit(engine: Engine) -> int | None:
    return None if engine.max_steps == NO_STEP_LIMIT else engine.max_steps
