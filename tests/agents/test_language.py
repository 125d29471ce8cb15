"""Language models as agents. The model here is a script."""

import threading

import gymnasium
import numpy as np
import pytest

from pilegym import agents
from pilegym.train import evaluate

STEAL = "steal-the-pile"


def listed(prompt):
    return prompt.split("Legal moves:\n")[1].split("\n\n")[0].splitlines()


def scripted(prompt):
    moves = listed(prompt)
    return f"I could {moves[-1]}, but 2 of the 3 options lose.\n**Move:** {moves[0]}."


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
