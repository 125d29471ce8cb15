"""The games as text, and language models as agents. The model here is a script."""

import re
import threading

import gymnasium
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import random_action, shuffled_deck

from pilegym import agents
from pilegym.envs import steal_the_pile_v0
from pilegym.envs.text import AECAsText, AsText, parse_move, to_text
from pilegym.train import evaluate

STEAL = "steal-the-pile"
FORMS = [
    ("pile-on", "PileOn-v0", {}),
    ("pile-on", "PileOnCompact-v0", {}),
    (STEAL, "StealThePile-v0", {"players": 4}),
    (STEAL, "StealThePileTiny-v0", {"history": True}),
]


def listed(prompt):
    return re.search(r"Legal moves:\n(.*?)\n\n", prompt, re.DOTALL)[1].splitlines()


def scripted(prompt):
    moves = listed(prompt)
    return f"I could {moves[-1]}, but 2 of the 3 options lose.\n**Move:** {moves[0]}."


@pytest.mark.parametrize(("game", "env_id", "options"), FORMS)
def test_each_listed_move_is_found_again_and_prompts_tell_observations_apart(game, env_id, options):
    env, random, prompts = gymnasium.make(env_id, **options), np.random.default_rng(0), {}
    observation, info = env.reset(seed=0)
    for _ in range(60):
        mask = info["action_mask"]
        prompt = to_text(game, observation, mask)
        assert prompts.setdefault(prompt, observation.tobytes()) == observation.tobytes()
        for wording in ("{}", "Well, I think I will {}, since that is safest.", "Answer: `{}`"):
            found = [parse_move(game, wording.format(m), observation, mask) for m in listed(prompt)]
            assert found == np.flatnonzero(mask).tolist()
        observation, _, *ends, info = env.step(random_action(mask, random))
        if any(ends):
            observation, info = env.reset()


@pytest.mark.parametrize(
    ("answer", "move"),
    [
        ("Move the 3s from pile 6 to the empty space 13", (6, 13, 2)),
        ("one card from 6 to 13", (6, 13, 1)),
        ("6 -> 14, 1 card", (6, 14, 1)),
        ("6 13", (6, 13, 2)),
        ("My move is 0 to 13, because 6 to 13 loses", (0, 13, 1)),
        ("0 to 13 is tempting. But no: 6 to 13", (6, 13, 2)),
        ("from 0 to 1", (0, 1, 1)),
        ("from 40 to 1", (0, 0, 1)),
        ("There are 13 piles and 2 spaces.", None),
        ("", None),
    ],
)
def test_wordy_answers_in_pile_on(answer, move):
    observation, info = gymnasium.make("PileOn-v0").reset(options={"deal": 1})
    expected = move and (move[0] * 15 + move[1]) * 4 + move[2] - 1
    assert parse_move("pile-on", answer, observation, info["action_mask"]) == expected


def table_with_kings():
    """player_1 is on turn with K, A, 10 and 5. A King lies open, and one tops the other pile."""
    first = [13, 13, 2, 1, 2, 10, 2, 5, 13, 13, 3, 3]
    rest = [rank for rank in range(1, 14) for _ in range(4 - first.count(rank))]
    env = steal_the_pile_v0.env()
    env.reset(options={"deck": first + rest})
    env.step(12 * 3)
    return env


@pytest.mark.parametrize(
    ("answer", "move"),
    [
        ("I'll play a King to steal the opponent's pile!", (13, 2)),
        ("K in the center", (13, 0)),
        ("Let me play a card. I play the Ace.", (1, 0)),
        ("Move: 10", (10, 0)),
        ("5", (5, 0)),
        ("play T on my pile", (10, 1)),
        ("play Q", (12, 0)),
        ("play K", None),
        ("A hard choice, with 4 cards. I don't know.", None),
    ],
)
def test_wordy_answers_in_steal_the_pile(answer, move):
    seen = table_with_kings().observe("player_1")
    expected = move and (move[0] - 1) * 3 + move[1]
    assert parse_move(STEAL, answer, seen["observation"], seen["action_mask"]) == expected


def test_a_prompt_has_the_table_and_the_played_cards():
    prompt = AECAsText(table_with_kings()).observe("player_1")
    for line in (
        "Your hand: A 5 T K",
        "Open cards in the centre: 3 3 K",
        "Opponent 1: a pile of 2 cards with K on top, 3 cards in hand\n",
        "first open ones included: 3 3 K K K",
        "Cards left in the deck: 40",
    ):
        assert line in prompt


def test_the_history_names_who_made_each_move():
    env, movers = steal_the_pile_v0.env(players=3, history=True), []
    env.reset(seed=0)
    for _ in range(30):
        movers.append((int(env.agent_selection[-1]) - 1) % 3)
        env.step(env.last()[0]["action_mask"].argmax())
    named = re.findall(r"^\d+\. (.*):", AECAsText(env).observe("player_1"), re.MULTILINE)
    assert named == [["you", "opponent 1", "opponent 2"][seat] for seat in movers]


@given(seed=st.integers(0, 2**32), history=st.booleans())
def test_hidden_cards_change_no_prompt(seed, history):
    random = np.random.default_rng(seed)
    deck = np.array(shuffled_deck(random))
    hidden = [1, 3, 5, 7, *range(12, 52)]
    prompts = set()
    for _ in range(2):
        env = AECAsText(steal_the_pile_v0.env(history=history))
        env.reset(options={"deck": deck})
        prompts.add(env.observe("player_0"))
        deck[hidden] = random.permutation(deck[hidden])
    assert len(prompts) == 1


@pytest.mark.parametrize("env_id", ["PileOn-v0", "StealThePile-v0"])
def test_the_wrapper_tells_unparsable_from_illegal(env_id):
    env = AsText(gymnasium.make(env_id))
    flags = []
    for answer in (scripted, lambda _: "no idea", lambda _: "3 to 3, or play A on opponent 9"):
        prompt, _ = env.reset(seed=0)
        assert prompt in env.observation_space
        info = env.step(answer(prompt))[-1]
        flags.append((info["unparsable"], info["illegal"]))
    assert flags == [(False, False), (True, False), (False, True)]


@pytest.mark.filterwarnings("ignore:.*ran out of moves")
@pytest.mark.parametrize("game", ["pile-on", STEAL])
def test_a_scripted_model_plays_the_moves_that_it_names(game):
    expected = evaluate(game, lambda _, mask: mask.argmax(), deals=3).games
    for concurrency in (1, 4):
        found = evaluate(game, agents.from_text(scripted, concurrency=concurrency), deals=3).games
        np.testing.assert_equal(list(found.values()), list(expected.values()))


def test_unparsable_and_illegal_answers_are_counted_apart():
    answers = iter(["hm", "from 0 to 0", "?"])
    result = evaluate("pile-on", agents.from_text(lambda _: next(answers)), deals=3)
    (row,) = result.summary["results"]
    assert (row["unparsable"], row["illegal"], row["win_rate"]["mean"]) == (2, 1, 0)
    assert "unparsable" in str(result)


def test_calls_run_side_by_side():
    barrier = threading.Barrier(4, timeout=60)
    policy = agents.from_text(lambda _: f"{barrier.wait()}?", concurrency=4)
    assert evaluate("pile-on", policy, deals=8).summary["results"][0]["unparsable"] == 8
    batch = gymnasium.make_vec("StealThePile-v0", 4, opponents=policy)
    assert batch.reset(seed=0, options={"seat": 1})[0].shape == (4, 74)
