"""Language models as agents. The model here is a script."""

import json
import subprocess
import sys
import threading
from pathlib import Path

import gymnasium
import numpy as np
import pytest

from pilegym import agents
from pilegym.train import evaluate

STEAL = "steal-the-pile"


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    """An evaluation of a text policy keeps a journal under runs/."""
    monkeypatch.chdir(tmp_path)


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
    result = evaluate("pile-on", agents.from_text(lambda _: next(answers), retries=0), deals=3)
    (row,) = result.summary["results"]
    assert (row["unparsable"], row["illegal"], row["win_rate"]["mean"]) == (2, 1, 0)
    assert "unparsable" in str(result)


def test_calls_run_side_by_side():
    barrier = threading.Barrier(4, timeout=60)
    policy = agents.from_text(lambda _: f"{barrier.wait()}?", retries=0, concurrency=4)
    assert evaluate("pile-on", policy, deals=8).summary["results"][0]["unparsable"] == 8
    batch = gymnasium.make_vec("StealThePile-v0", 4, opponents=policy)
    assert batch.reset(seed=0, options={"seat": 1})[0].shape == (4, 74)


def test_a_refused_answer_is_asked_again_with_each_reason():
    observation, info = gymnasium.make("PileOn-v0").reset(options={"deal": 1})
    answers, prompts = iter([None, "<think>Hm", "Move: 0 to 1", "Move: 0 to 13"]), []
    policy = agents.from_text(lambda prompt: prompts.append(prompt) or next(answers), retries=3)
    assert agents.load("pile-on", policy).act(observation, info["action_mask"]) == 13 * 4
    for before, after, reason in zip(
        prompts[:-1], prompts[1:], ('"Move:" line', "cut off", "'0 to 1' is not"), strict=True
    ):
        assert after.startswith(before)
        assert reason in after.removeprefix(before)


def test_a_model_that_never_answers_costs_three_calls_a_game():
    (row,) = evaluate("pile-on", agents.from_text(lambda _: None), deals=2).summary["results"]
    assert (row["calls"], row["unparsable"]) == (6, 2)


@pytest.mark.parametrize("concurrency", [1, 4])
def test_the_transcript_has_each_call_and_none_is_wasted(concurrency):
    prompts = []

    def model(prompt):
        prompts.append(prompt)
        return "Pass." if len(prompt) % 5 == 0 and "refused" not in prompt else scripted(prompt)

    players = {"model": agents.from_text(model, concurrency=concurrency), "greedy": "greedy"}
    result = evaluate(STEAL, players, deals=2, transcript="calls.jsonl")
    calls = [json.loads(line) for line in Path("calls.jsonl").read_text().splitlines()]
    assert list(result.games) == [("model", "counting"), ("greedy", "counting")]
    assert sorted(call["prompt"] for call in calls) == sorted(prompts)
    assert min(len(listed(prompt)) for prompt in prompts) == 2
    row = result.summary["results"][0]
    assert (row["calls"], row["unparsable"], row["illegal"]) == (len(prompts), 0, 0)
    assert {call["action"] for call in calls if call["answer"] == "Pass."} == {None}
    games = result.games["model", "counting"]
    movers = np.tile([0, 1] * 4 + [1, 0] * 4, 3)  # the deal passes after each eight moves
    moves = {
        (deal, seat): np.array(actions.split())[movers == seat]
        for deal, seat, actions in zip(games["deal"], games["seat"], games["actions"], strict=True)
    }
    for call in calls:
        if not call["error"]:
            assert moves[call["deal"], call["seat"]][call["move"] - 1] == str(call["action"])


def test_a_journal_is_refused_after_a_change_of_retries():
    evaluate("pile-on", agents.from_text(str.upper, retries=0), deals=1, journal="journal.jsonl")
    with pytest.raises(ValueError, match="retries = 0, not 2"):
        evaluate("pile-on", agents.from_text(str.upper), deals=2, journal="journal.jsonl")


def test_a_journal_goes_on_only_for_the_model_that_the_digest_names():
    def score(digest, deals):
        policy = agents.from_text(lambda _: None, retries=0, digest=digest)
        return evaluate("pile-on", policy, deals=deals, journal="journal.jsonl")

    score("model-a", 1)
    for other in ("model-b", None):
        with pytest.raises(ValueError, match="digest"):
            score(other, 2)
    assert score("model-a", 2).summary["results"][0]["calls"] == 2


def test_bad_arguments_and_answers():
    with pytest.raises(ValueError, match="retries must be"):
        agents.from_text(scripted, retries=-1)
    with pytest.raises(ValueError, match="must return a str, not 3"):
        evaluate("pile-on", agents.from_text(lambda _: 3), deals=1)


INTERRUPTED = """
import itertools, os, signal, time
from pilegym import agents
from pilegym.train import evaluate

calls = itertools.count(1)

def model(prompt):
    with open("paid.txt", "a") as file:
        file.write("x")
    if next(calls) == 4:
        os.kill(int(os.environ["EVALUATION"]), signal.SIGTERM)
        time.sleep(600)
    return "Pass."

if __name__ == "__main__":
    os.environ["EVALUATION"] = str(os.getpid())
    evaluate("pile-on", agents.from_text(model, retries=0), deals=8, workers={workers})
"""


@pytest.mark.slow
@pytest.mark.parametrize("workers", [1, 2])
def test_sigterm_keeps_the_finished_games_without_a_journal(workers):
    Path("script.py").write_text(INTERRUPTED.format(workers=workers))
    done = subprocess.run(
        [sys.executable, "script.py"], capture_output=True, text=True, timeout=500
    )
    (journal,) = Path("runs").glob("*.jsonl")
    assert f"--journal {journal}" in done.stderr
    kept = len(journal.read_text().splitlines()) - 1
    assert kept >= max(3, len(Path("paid.txt").read_text()) - workers)  # a game is one call
