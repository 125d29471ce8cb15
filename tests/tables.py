"""What the tests of Steal the Pile share."""

import models
import numpy as np
from hypothesis import strategies as st

from pilegym.envs import steal_the_pile_v0

TINY = {"ranks": 3, "hand": 2}
seeds = st.integers(0, 2**32)


@st.composite
def tables(draw):
    """The options of any table that can be dealt, the full games among them."""
    players, decks = draw(st.integers(2, 12)), draw(st.integers(1, 2))
    hand = draw(st.none() | st.integers(1, 4))
    needed = players * (hand or (3 if players in (5, 6) else 4)) + (2 if players == 5 else 4)
    ranks = draw(st.just(13) | st.integers(max(2, -(-needed // (4 * decks))), 13))
    return {"players": players, "decks": decks, "ranks": ranks, "hand": hand}


def dealt_model(table, random):
    """A shuffled deck for this table, and the plain model of its game."""
    ranks = [*range(1, table.get("ranks", 13) + 1)]
    deck = random.permutation(ranks * 4 * table.get("decks", 1)).tolist()
    return deck, models.StealThePile(table.get("players", 2), deck, table.get("hand"))


def decoded(observation):
    return {k: v.tolist() for k, v in steal_the_pile_v0.decode_observation(observation).items()}


def random_actions(masks, random):
    return (masks * random.random(masks.shape)).argmax(1)


def positions(table, seed, games=4, **options):
    """Observations and masks of the seat on turn, from all through some games of random play."""
    env = steal_the_pile_v0.vector_env(games, **table, **options)
    (observations, infos), random, seen = env.reset(seed=seed), np.random.default_rng(seed), []
    while infos["action_mask"].any():
        seen.append((observations, infos["action_mask"]))
        observations, *_, infos = env.step(random_actions(infos["action_mask"], random))
    return [np.concatenate(part) for part in zip(*seen, strict=True)]
