"""The JAX envs play the recorded games of each env version, with equal bytes."""

import hashlib
import json

import gymnasium
import numpy as np
import pytest
from support import SAMPLES

from pilegym.envs import steal_the_pile_v0


def recordings(pattern):
    return pytest.mark.parametrize(
        "path", sorted((SAMPLES / "playthroughs").glob(pattern)), ids=lambda path: path.stem
    )


def read(path):
    header, *lines = path.read_text().splitlines()
    env_id, options = json.loads(header)
    if "deals" in options:
        options["deals"] = range(*map(int, options["deals"].strip("range()").split(",")))
    return env_id, options, [line.split() for line in lines]


def digest(observation, mask):
    return hashlib.sha256(observation.tobytes() + mask.tobytes()).hexdigest()[:10]


# The benchmarks' ids are these with other options, which the tests against the simulator cover.
@recordings("PileOn[!0-9]*")
def test_pile_on(batch_of, path):
    env_id, options, lines = read(path)
    batch, dealer = batch_of(env_id, **options), gymnasium.make(env_id, **options)
    deal, state = dealer.reset(seed=1)[0], None
    for recorded, action, reward, terminated, _ in lines:
        if state is None:
            state = batch.init_from(batch.repeat(deal.reshape(-1, batch.env.capacity)))
        state = batch.step(state, batch.repeat(int(action)))
        observation, mask = state.observation[0].astype(deal.dtype), state.legal_action_mask[0]
        assert digest(observation, mask & ~mask.all()) == recorded
        assert state.rewards[0, 0] == pytest.approx(float(reward))
        assert str(state.terminated[0]) == terminated
        if state.terminated[0]:
            deal, state = dealer.reset()[0], None


@recordings("steal_the_pile_v0*")
def test_steal_the_pile(batch_of, path):
    _, options, lines = read(path)
    batch, dealer = batch_of("StealThePile-v0", **options), steal_the_pile_v0.env(**options)
    dealer.reset(seed=1)
    state = batch.init_from(batch.repeat(dealer.engine.games["deck"][0, : batch.env.deck_size]))
    for recorded, agent, reward, _, action in lines:
        seat = dealer.possible_agents.index(agent)
        assert state.terminated[0] == (action == "None")
        assert state.rewards[0, seat] == pytest.approx(float(reward))
        if action != "None":
            assert state.current_player[0] == seat
            assert (
                digest(state.observation[0], state.legal_action_mask[0].astype(np.int8)) == recorded
            )
            state = batch.step(state, batch.repeat(int(action)))
