"""Other people's policies: batched, with a memory, or as objects. None is ever scored wrongly."""

import copy
import importlib
import itertools
import pickle
import sys
import threading

import gymnasium
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pilegym import agents
from pilegym.envs import steal_the_pile_v0
from pilegym.train import evaluate

STEAL = "steal-the-pile"
GAMES = ["pile-on", STEAL]
pytestmark = pytest.mark.filterwarnings("ignore:.*ran out of moves")


def nth_legal(mask, n):
    legal = np.flatnonzero(mask)
    return legal[int(n) % len(legal)]


def counting_moves(observations, masks, made):
    return np.array([nth_legal(*each) for each in zip(masks, made, strict=True)]), made + 1


class CountsMoves:
    def reset(self):
        self.made = 0

    def act(self, observation, mask):
        self.made += 1
        return nth_legal(mask, self.made - 1)


def same_games(first, second):
    np.testing.assert_equal(list(first.games.values()), list(second.games.values()))


@pytest.mark.parametrize("game", GAMES)
def test_a_batched_policy_plays_as_it_does_alone_in_few_calls(game):
    calls = []
    policy = agents.batched(lambda _, masks: calls.append(len(masks)) or masks.argmax(1))
    result = evaluate(game, policy, deals=12)
    same_games(result, evaluate(game, lambda _, mask: mask.argmax(), deals=12))
    assert len(calls) <= 200
    assert calls[0] == result.summary["results"][0]["games"]


@pytest.mark.parametrize(("game", "options"), [("pile-on", {}), (STEAL, {"players": 3})])
def test_a_memory_row_plays_as_an_object_does_in_any_batch(game, options):
    def played(policy, **settings):
        against = {"opponents": {"rival": policy}} if game == STEAL else {}
        return evaluate(game, policy, deals=4, **against, **options, **settings)

    expected = played(CountsMoves())
    for batch_size in (1000, 5):
        same_games(played(agents.batched(counting_moves, 0), batch_size=batch_size), expected)


def check_one_seat(observation, made, seat_at_first):
    """Which seat this is, as the first dealer saw it. Fails unless `made` are its own moves."""
    seen = steal_the_pile_v0.decode_observation(observation)
    players = int(seen["players"])
    moves = int(seen["played"].sum()) - 4
    seat = (moves // (4 * players) - 1 - int(seen["dealer"].argmax())) % players
    assert made == moves // players
    assert seat_at_first in (-1, seat)
    return seat


class Suspicious:
    def reset(self, seed=None):
        self.made, self.seat = 0, -1

    def act(self, observation, mask):
        self.seat = check_one_seat(observation, self.made, self.seat)
        self.made += 1
        return mask.argmax()


class SuspiciousAgent(agents.Agent):
    stateless = False

    def reset(self, seed=None):
        self.inner = Suspicious()
        self.inner.reset()

    def choose(self, observations, masks, keys):
        return np.array([self.inner.act(*row) for row in zip(observations, masks, strict=True)])


def suspicious_rows(observations, masks, memory):
    seats = [check_one_seat(row, *kept) for row, kept in zip(observations, memory, strict=True)]
    return masks.argmax(1), np.stack([memory[:, 0] + 1, seats], 1)


KINDS = {
    "object": Suspicious,
    "bound method": lambda: Suspicious().act,
    "subclass": lambda: SuspiciousAgent(agents.load(STEAL, "random").game),
    "rows": lambda: agents.batched(suspicious_rows, np.array([0, -1])),
}


@pytest.mark.parametrize("kind", KINDS)
@settings(max_examples=3)
@given(players=st.integers(2, 4), seed=st.integers(0, 99), twice=st.booleans())
def test_no_memory_spans_two_seats_or_two_games(kind, players, seed, twice):
    policy = KINDS[kind]()
    result = evaluate(STEAL, policy, opponents=policy, players=players, deals=[20_000 + seed])
    assert result.summary["results"][0]["illegal"] == 0
    options = {"players": players, "opponents": [policy, "greedy"] + [policy] * twice}
    batches = [gymnasium.make_vec("StealThePile-v0", 2, **options) for _ in range(2)]
    masks = [batch.reset(seed=seed)[1]["action_mask"] for batch in batches]
    for step in range(30):
        for index, batch in enumerate(batches):
            masks[index] = batch.step(masks[index].argmax(1))[-1]["action_mask"]
        if step == 9:
            batches = [copy.deepcopy(batches[0]), batches[1]]


def test_the_check_of_memories_can_fail():
    shared = Suspicious()
    shared.reset()
    with pytest.raises(ValueError, match="AssertionError"):
        evaluate(STEAL, "greedy", opponents=lambda *seen: shared.act(*seen), players=3, deals=1)


class Locked(CountsMoves):
    def __init__(self):
        self.lock, self.seeds = threading.Lock(), []

    def reset(self, **kwargs):
        super().reset()
        self.seeds.append(kwargs["seed"])


def test_an_object_that_cannot_be_copied_holds_one_seat_and_is_reset_for_each_game():
    policy = Locked()
    env = gymnasium.make("StealThePile-v0", opponents=policy)
    for seed in (0, None, None, None, None):
        env.step(env.reset(seed=seed)[1]["action_mask"].argmax())
    assert len(set(policy.seeds)) == len(policy.seeds) == 5
    for options in ({"agents": "greedy", "players": 3}, {"agents": policy}):
        with pytest.raises(ValueError, match=r"Locked is stateful.*cannot be copied"):
            evaluate(STEAL, opponents=policy, deals=1, **options)


def test_a_reset_with_keywords_gets_a_seed_that_follows_from_the_evaluations():
    seeds = []
    for seed in (0, 0, 1):
        evaluate("pile-on", policy := Locked(), deals=2, seed=seed)
        seeds.append(policy.seeds)
    assert seeds[0] == seeds[1] != seeds[2]
    assert len(set(seeds[0])) == 2


@pytest.mark.parametrize("make", [CountsMoves, lambda: agents.batched(counting_moves, 0)])
def test_act_keeps_a_memory_for_each_row(make):
    observations, infos = gymnasium.make_vec("PileOn-v0", 3).reset(options={"deal": 1})
    masks, agent = infos["action_mask"], agents.load("pile-on", make(), seed=0)
    legal = np.flatnonzero(masks[0])
    assert agent.act(observations, masks).tolist() == [legal[0]] * 3
    agent.restart([False, True, False])
    twin = pickle.loads(pickle.dumps(agent))
    assert twin.act(observations, masks).tolist() == legal[[1, 0, 1]].tolist()
    with pytest.raises(ValueError, match="for 3 rows, and got 2"):
        agent.act(observations[:2], masks[:2])


@pytest.mark.parametrize(
    ("policy", "cause"),
    [
        (agents.batched(lambda _, masks: masks.argmax()), r"actions of shape \(3,\)"),
        (agents.batched(lambda _, masks: masks.argmax(1) + 0.5), "not .* float64"),
        (agents.batched(lambda _, masks, h: masks.argmax(1), 0), r"\(actions, memory\)"),
        (agents.batched(lambda _, masks, h: (masks.argmax(1), h + 0.5), 0), "memory of .* int64"),
        (agents.batched(lambda _, masks, h: (masks.argmax(1), h[:1]), 0), "memory of shape"),
    ],
)
def test_a_wrong_answer_is_refused(policy, cause):
    with pytest.raises(ValueError, match=f"one of deals 1 to 3: .*{cause}"):
        evaluate("pile-on", policy, deals=3)


@pytest.mark.parametrize("failure", [lambda: 1 / 0, lambda: sys.exit(0)])
@pytest.mark.parametrize("wrap", [agents.batched, agents.from_text, lambda f: f])
@pytest.mark.parametrize("role", ["agents", "opponents"])
def test_a_failing_policy_is_named_and_never_asked_again(failure, wrap, role):
    calls = []
    players = {"agents": "greedy", role: {"mine": wrap(lambda *_: calls.append(0) or failure())}}
    with pytest.raises(ValueError, match=r"mine raised \w+Error on deal 7"):
        evaluate(STEAL, deals=[7], **players)
    assert len(calls) == 1


def test_a_module_that_exits_on_import_is_refused(command, tmp_path, monkeypatch):
    (tmp_path / "leaves_early.py").write_text("raise SystemExit")
    monkeypatch.syspath_prepend(tmp_path)
    code, _, error = command("eval", "pile-on", "-a", "leaves_early:act")
    assert (code, "sys.exit" in error) == (2, True)


@pytest.mark.parametrize(
    ("policy", "deed"),
    [
        (agents.batched(lambda _, masks: masks.argmin(1)), r"played the illegal action \d+"),
        (lambda _, mask: 10**6, "played the illegal action 1000000"),
        (agents.from_text(lambda _: "Hmm."), "named no move"),
    ],
)
def test_no_score_rests_on_an_opponents_forfeit(policy, deed):
    with pytest.raises(ValueError, match=f"cheat.* {deed} on deal 1"):
        evaluate(STEAL, "random", opponents={"cheat": policy}, deals=1)


def test_each_seat_can_have_its_own_opponent():
    def seated(steps):
        def policy(observation, mask):
            seen = steal_the_pile_v0.decode_observation(observation)
            order.append((steps, int(seen["played"].sum())))
            return mask.argmax()

        return policy

    order = []
    evaluate(STEAL, seated(0), opponents=[[seated(1), seated(2), seated(3)]], players=4, deals=1)
    assert len(order) == 4 * 48
    for (seat, _), (following, then) in itertools.pairwise(order):
        assert (then - 4) % 16 == 0 or following == (seat + 1) % 4


def test_keys_make_a_sampling_policy_the_same_in_any_batch():
    policy = agents.batched(lambda _, masks, keys: list(map(nth_legal, masks, keys)))
    same_games(evaluate(STEAL, policy, deals=4), evaluate(STEAL, policy, deals=4, batch_size=3))


@pytest.mark.parametrize(
    ("game", "form", "sizes"), [("pile-on", "compact", (60, 225)), (STEAL, "history", (935, 39))]
)
def test_each_policy_is_shown_its_form(game, form, sizes):
    shapes = set()

    def policy(observations, masks):
        shapes.add((observations.shape[1], masks.shape[1]))
        return masks.argmax(1)

    asked = evaluate(game, [agents.batched(policy), "greedy"], deals=3, **{form: True})
    declared = evaluate(game, [agents.batched(policy, form=form), "greedy"], deals=3)
    same_games(asked, declared)
    assert shapes == {sizes}
    assert not any(row["illegal"] for row in asked.summary["results"])


def test_a_policy_for_openspiel_can_be_pickled():
    pyspiel = pytest.importorskip("pyspiel")
    importlib.import_module("pilegym.envs.openspiel")
    game = pyspiel.load_game("pilegym_steal_the_pile", {"ranks": 3, "hand": 2})
    state, policy = game.new_initial_state(), agents.to_openspiel("greedy", game)
    while state.is_chance_node():
        state.apply_action(state.legal_actions()[0])
    twin = pickle.loads(pickle.dumps(policy))
    assert twin.action_probabilities(state) == policy.action_probabilities(state)
