"""What several test files need."""

import subprocess
import sys
from pathlib import Path

import gymnasium
import numpy as np
import pettingzoo
import pytest
from hypothesis import strategies as st

from pilegym import agents
from pilegym.envs.games import FRONTIER, SUITE

ROOT = Path(__file__).parent.parent
SAMPLES = ROOT / "tests" / "samples"

# Every Gymnasium env of ours, as an id and options
ENVS = [
    ("PileOn-v0", {}),
    ("PileOnSmall-v0", {"mask": "useful", "reward": "sparse"}),
    ("PileOnOneSpace-v0", {}),
    ("PileOnThreeSpaces-v0", {}),
    ("PileOn-v0", {"ranks": 6, "spaces": 1, "solvable_only": True}),
    ("PileOnCompact-v0", {}),
    ("PileOnSmall-v0", {"compact": True, "mask": "useful", "deals": range(20_001, 21_001)}),
    ("StealThePile-v0", {}),
    ("StealThePile-v0", {"players": 7, "opponents": ["random", "greedy"], "reward": "cards"}),
    ("StealThePileTiny-v0", {}),
    ("StealThePileSmall-v0", {"players": 3, "hand": 3, "history": True}),
    *((env_id, {}) for env_id in SUITE + FRONTIER),
    ("PileOn-v0", {"ranks": 33, "spaces": 4, "capacity": 3}),
]
# The options of any table of Pile-On. Small ones come often, since their games end soon.
pile_on_tables = st.one_of(
    st.fixed_dictionaries(
        {"ranks": st.integers(2, ranks), "spaces": st.integers(1, spaces), "capacity": capacity}
    )
    for ranks, spaces, capacity in [
        (13, 4, st.just(4)),
        (7, 2, st.integers(2, 8)),
        (64, 8, st.integers(2, 8)),
    ]
)

with_registry = pytest.mark.skipif(
    not hasattr(pettingzoo, "make"), reason="PettingZoo has a registry from 1.27 on"
)
# Older checkers of PettingZoo warn of every dict observation but those of its own games.
with_dict_observations = pytest.mark.filterwarnings(
    "ignore:Observation space for each agent probably", "ignore:Observation is not a NumPy array"
)


def python(code, **options):
    """The last line that a fresh interpreter prints."""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()[-1]


def random_action(mask, random):
    return int(random.choice(np.flatnonzero(mask))) if mask.any() else 0


def any_position(table, random):
    """Piles with the cards anywhere, which may be won or lost."""
    slots = [*range(1, table["ranks"] + 1), *[0] * table["spaces"]] * table["capacity"]
    piles = random.permutation(slots).reshape(-1, table["capacity"]).tolist()
    return [[rank for rank in pile if rank] for pile in piles]


def shuffled_deck(random, decks=1):
    return random.permutation(list(range(1, 14)) * 4 * decks).tolist()


def play_on(env, mask, seed, steps=60):
    """Everything that a Gymnasium env returns under seeded random play, resets included."""
    random, results = np.random.default_rng(seed), []
    for _ in range(steps):
        results.append(env.step(random_action(mask, random)))
        if any(results[-1][2:4]):
            results.append(env.reset())
        mask = results[-1][-1]["action_mask"]
    return results


def play_table(env, seed, turns=2**30):
    """Everything that an AEC env shows under seeded random play."""
    random, results = np.random.default_rng(seed), []
    for agent in env.agent_iter(turns):
        seen, _, terminated, *_ = last = env.last()
        results.append((agent, last))
        env.step(None if terminated else random_action(seen["action_mask"], random))
    return results


def final_infos(game, agent, env_id, games, seed=0, **options):
    """The last info of one game in each slot of a batch, by key."""
    env = gymnasium.make_vec(env_id, games, **options)
    player = agents.load(game, agent, seed=seed)
    observations, infos = env.reset(seed=seed)
    live, finals = np.ones(games, bool), {}
    while live.any():
        actions = player.act(observations, infos["action_mask"])
        observations, _, terminated, truncated, infos = env.step(actions)
        for key, values in {**infos, "truncated": truncated}.items():
            finals.setdefault(key, values.copy())[live] = values[live]
        live &= ~(terminated | truncated)
    return finals
