"""The other seats of the one-seat envs: their forms, memories, forfeits and failures."""

import copy
import itertools
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tables import TINY, random_actions, seeds

from pilegym import agents
from pilegym.envs import steal_the_pile_v0
from pilegym.envs.games import STEAL_THE_PILE
from pilegym.envs.steal_the_pile.one_seat import StealThePileEngine

SMALL = {"ranks": 5, "hand": 2}


class Watcher(agents.Agent):
    def __init__(self, form="plain"):
        super().__init__(STEAL_THE_PILE)
        self.form, self.shown = form, []

    def choose(self, observations, masks, keys):
        self.shown += list(observations)
        return masks.argmax(1)


@pytest.mark.parametrize("history", [False, True])
def test_each_opponent_is_shown_its_own_form(history):
    watchers = [Watcher(form) for form in ("plain", "history", None)]
    env = gymnasium.make_vec("StealThePile-v0", 30, **TINY, history=history, opponents=watchers)
    env.step(env.reset(seed=0)[1]["action_mask"].argmax(1))
    sizes = [{len(row) for row in watcher.shown} for watcher in watchers]
    assert sizes == [{76}, {133}, {133 if history else 76}]
    STEAL_THE_PILE.check_observations(np.array(watchers[1].shown))


class Diarist:
    """Checks that each history that it is shown goes on from the last, from a first turn on."""

    games = 0

    def reset(self, seed=None):
        self.last, self.turns = None, 0

    def act(self, observation, mask):
        seen = steal_the_pile_v0.decode_observation(observation)
        assert seen["dealt_hands"].sum() - seen["hand"].sum() == self.turns
        if self.last is not None:
            for name in ("first_open", "dealt_hands", "move_ranks"):
                known = self.last[name].any(-1)
                assert np.array_equal(seen[name][known], self.last[name][known])
        Diarist.games += self.last is None
        self.last, self.turns = seen, self.turns + 1
        return int(mask.argmax())


def count_turns(observations, masks, turns):
    seen = steal_the_pile_v0.decode_observation(observations)
    assert np.array_equal(seen["dealt_hands"].sum((1, 2)) - seen["hand"].sum(1), turns[:, 0])
    return masks.argmax(1), turns + 1


@settings(max_examples=12)
@given(players=st.integers(2, 4), mode=st.sampled_from(["next-step", "same-step"]), seed=seeds)
def test_no_memory_sees_two_seats_or_two_games(players, mode, seed):
    random, Diarist.games = np.random.default_rng(seed), 0
    opponents = [Diarist(), agents.batched(count_turns, memory=np.zeros(1, int)), "greedy"]
    options = {"players": players, "history": True, "opponents": opponents, **SMALL}
    env = gymnasium.make_vec("StealThePile-v0", 6, autoreset_mode=mode, **options)
    _, infos = env.reset(seed=seed)
    for step in range(30):
        masks = infos["action_mask"] | (random.random((6, 1)) < 0.1)  # some forfeit early
        *_, infos = env.step(random_actions(masks, random))
        if step == 9:
            _, infos = env.reset(options={"reset_mask": random.random(6) < 0.5})
        if step == 14:
            env = copy.deepcopy(env)
        if step == 17:
            _, infos = env.set_state(env.get_state()[::-1])
        if step == 19:
            _, infos = env.reset()
    assert Diarist.games > 3


def test_a_memory_starts_before_each_game_with_a_seed_that_follows_from_the_envs():
    class Counter:
        def reset(self, seed=None):
            given.append(seed)

        def act(self, _observation, mask):
            return int(mask.argmax())

    runs = []
    for _ in range(2):
        env = gymnasium.make("StealThePile-v0", opponents=Counter())
        runs.append(given := [])
        for seed in (0, None, None, None, None):
            env.reset(seed=seed)
    assert runs[0] == runs[1]
    assert len(set(runs[0])) == len(runs[0]) == 5


@pytest.mark.parametrize("mode", ["next-step", "same-step"])
def test_opponents_are_drawn_by_weight_and_named_in_the_info(mode):
    watcher = Watcher()
    opponents = {watcher: 0.3, "greedy": 0.1, "random": 0}
    env = gymnasium.make_vec(
        "StealThePile-v0", 2000, **TINY, opponents=opponents, autoreset_mode=mode
    )
    _, infos = env.reset(seed=0)
    first = infos["opponents"].tolist()
    assert set(first) == {("Watcher",), ("greedy",)}
    assert first.count(("Watcher",)) == pytest.approx(1500, abs=70)
    for _ in range(4):
        assert infos["opponents"].tolist() == first
        *_, infos = env.step(infos["action_mask"].argmax(1))
    if mode == "next-step":
        assert len(watcher.shown) == 4 * first.count(("Watcher",))
        *_, infos = env.step(infos["action_mask"].argmax(1))
    assert infos["opponents"].tolist() != first
    assert infos["opponents"].tolist().count(("Watcher",)) == pytest.approx(1500, abs=70)


def test_the_info_names_the_opponents_from_the_learners_left():
    def named(name):
        def policy(_observation, mask):
            asked.append(name)
            return mask.argmax()

        policy.__name__ = name
        return policy

    env = gymnasium.make("StealThePile-v0", players=5, opponents=[*map(named, "abc")])
    for seed in range(5):
        asked = []
        _, info = env.reset(seed=seed)
        asked.clear()
        env.step(info["action_mask"].argmax())
        assert tuple(asked) == info["opponents"]


@pytest.mark.parametrize("weights", [(0, 0), (-1, 2), (np.nan, 1), (np.inf, 1), ("1", 1)])
def test_bad_weights_are_refused(weights):
    with pytest.raises(ValueError, match="weights must be"):
        gymnasium.make(
            "StealThePile-v0", opponents=dict(zip(["greedy", "random"], weights, strict=True))
        )


@pytest.mark.parametrize("cheat", ["learner", "opponent"])
def test_the_info_says_who_forfeited(cheat):
    def policy(role):
        return lambda _, mask: int(mask.argmin() if role == cheat else mask.argmax())

    env = gymnasium.make("StealThePile-v0", opponents=policy("opponent"))
    _, info = env.reset(seed=0, options={"seat": 0})
    assert not info["opponent_illegal"]
    *_, info = env.step(policy("learner")(None, info["action_mask"]))
    assert (info["illegal"], info["opponent_illegal"]) == (cheat == "learner", cheat == "opponent")


@given(
    fails_at=st.integers(0, 14),
    failure=st.sampled_from([OSError, KeyboardInterrupt, None]),
    mode=st.sampled_from(["next-step", "same-step"]),
    players=st.integers(2, 3),
)
def test_a_failure_in_mid_step_never_moves_a_game_unseen(fails_at, failure, mode, players):
    class Flaky(Watcher):
        calls = itertools.count()

        def choose(self, observations, masks, keys):
            if next(self.calls) != fails_at:
                return masks.argmax(1)
            if failure:
                raise failure
            return np.full(len(masks), -1)

    def play(env, steps):
        results = [env.reset(seed=0)]
        for _ in range(steps):
            results.append(env.step(results[-1][-1]["action_mask"].argmax(1)))
        return results

    options = {"players": players, "autoreset_mode": mode, **SMALL}
    env = gymnasium.make_vec("StealThePile-v0", 5, opponents=Flaky(), **options)
    with pytest.raises(failure or ValueError):
        play(env, 20)
    with pytest.raises(ValueError, match="seat"):  # a reset that fails is none
        env.reset(options={"seat": 7})
    partly = {"reset_mask": np.arange(5) < 2}
    for call in (lambda: env.step(np.zeros(5, int)), env.state, lambda: env.reset(options=partly)):
        with pytest.raises(RuntimeError, match=r"mid-step: call reset\(\)"):
            call()
    sound = gymnasium.make_vec("StealThePile-v0", 5, opponents=Watcher(), **options)
    np.testing.assert_equal(play(env, 10), play(sound, 10))


def test_without_restarts_an_ended_game_stays_and_costs_no_call():
    watcher = Watcher()
    engine = StealThePileEngine(8, opponents=[watcher], restart=False, **TINY)
    outputs = engine.reset(0)
    for _ in range(4):
        outputs = engine.step(outputs.masks.argmax(1))
    assert outputs.terminated.all()
    np.testing.assert_equal(tuple(engine.step(np.full(8, -1))), tuple(outputs))
    assert len(watcher.shown) == 8 * 4


def test_a_step_limit_truncates_the_batch_as_it_does_single_envs():
    batches = [
        gymnasium.make_vec("StealThePile-v0", 3, mode, max_episode_steps=5)
        for mode in ("vector_entry_point", "sync")
    ]
    ours, theirs = (batch.reset(seed=0) for batch in batches)
    for step in range(13):
        ours, theirs = (batch.step(ours[-1]["action_mask"].argmax(1)) for batch in batches[::-1])
        np.testing.assert_equal(ours[:4], theirs[:4])
        assert ours[3].all() == (step % 6 == 4)


def test_a_spec_with_paths_and_numpy_weights_comes_back_from_json():
    pytest.importorskip("torch")
    weights = Path(agents.__file__).parent / "steal_the_pile/v1/ppo.safetensors"
    env = gymnasium.make("StealThePile-v0", opponents={weights: np.int64(1), "greedy": 3})
    again = gymnasium.make(gymnasium.envs.registration.EnvSpec.from_json(env.spec.to_json()))
    np.testing.assert_equal(again.reset(seed=0), env.reset(seed=0))
