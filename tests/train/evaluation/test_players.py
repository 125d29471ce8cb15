"""Who takes part in an evaluation, and by what name."""

import shutil
import subprocess
import sys
import warnings

import numpy as np
import pytest
from support import SAMPLES

from pilegym import agents
from pilegym.train import Evaluation, ScoreWarning, evaluate

STEAL = "steal-the-pile"


def counting(observation, mask):
    return mask.argmax()


def test_a_users_agent_never_replaces_an_opponent_of_its_name():
    alone = evaluate(STEAL, "greedy", deals=10).games["greedy", "counting"]
    both = evaluate(STEAL, [counting, "greedy"], deals=10).games
    np.testing.assert_equal(both["greedy", "counting"], alone)
    assert ("counting (yours)", "counting") in both
    assert ("greedy", "counting (yours)") in both


@pytest.mark.parametrize(
    ("players", "opponents", "pairing"),
    [
        (counting, None, ("counting (yours)", "counting")),
        ("random", counting, ("random", "counting (yours)")),
        ("random", {"greedy": "random"}, ("random", "greedy (yours)")),
        ({"a": "random"}, {"a": "greedy"}, ("a", "a (2)")),
        ("greedy", "greedy", ("greedy", "greedy")),
        ({"greedy": counting}, None, ("greedy", "counting")),
        ("random", {"greedy": agents.load(STEAL, "greedy")}, ("random", "greedy")),
    ],
)
def test_a_name_stands_for_one_player(players, opponents, pairing):
    assert list(evaluate(STEAL, players, opponents=opponents, deals=1).games) == [pairing]


def test_each_seat_may_have_its_own_opponent(command):
    order = []

    def noting(name):
        return lambda _, mask: order.append(name) or mask.argmax()

    me, *others = map(noting, "abcd")
    result = evaluate(STEAL, me, opponents=[others], players=4, deals=[1], batch_size=1)
    assert ["".join(order[at : at + 4]) for at in (0, 48, 96)] == ["abcd", "dabc", "cdab"]
    assert len(result.games) == 1
    flags = "--players", 3, "--deals", 1, "--opponent", "greedy,counting"
    assert "Against greedy, counting" in command("eval", STEAL, "-a", "random", *flags)[1]
    with pytest.raises(ValueError, match="opponent"):
        evaluate(STEAL, "random", opponents=[["greedy", "counting"]], players=4, deals=1)


def test_no_score_rests_on_an_opponents_forfeits():
    with pytest.raises(ValueError, match="the opponent cheat"):
        evaluate(STEAL, "random", opponents={"cheat": lambda _, mask: mask.argmin()}, deals=2)


def test_a_text_policy_meets_no_other_agent_unless_asked():
    model = agents.from_text(lambda _: "no idea", retries=0)
    result = evaluate(STEAL, {"model": model, "greedy": "greedy"}, deals=1)
    assert list(result.games) == [("model", "counting"), ("greedy", "counting")]
    assert [row["calls"] for row in result.summary["results"]] == [2, None]


@pytest.fixture
def seeds(tmp_path):
    """Makes a folder of two seeds from a stored run. The second one's header gets the changes."""
    from pilegym.agents.neural import weights

    def make(settings=(), **changes):
        tensors, header = weights.unpack("weights", SAMPLES / "run-v2-pile-on/latest.safetensors")
        header["steps"] = header["settings"]["steps"]
        second = header | changes | {"settings": header["settings"] | {"seed": 1} | dict(settings)}
        for seed, each in enumerate([header, second]):
            (tmp_path / f"seed-{seed}").mkdir()
            for name in ("best", "latest"):
                path = tmp_path / f"seed-{seed}" / f"{name}.safetensors"
                path.write_bytes(weights.pack("weights", tensors, each))
        return tmp_path

    return make


def test_seeds_of_one_config_are_averaged_and_test_deals_are_owned_up_to(seeds):
    folder = seeds(trained_on_test_deals=True)
    with pytest.warns(ScoreWarning, match="seed-1 was trained on test deals"):
        evaluate("pile-on", folder, ranks=9, deals=2).save(folder / "results")
    summary = Evaluation.load(folder / "results").summary
    assert [row["trained_on_test_deals"] for row in summary["results"]] == [False, True]
    assert len(summary["across_runs"][0]["runs"]) == 2


SMALL = {"ranks": 4, "spaces": 1, "solvable_only": True, "hold_out": True}


@pytest.mark.parametrize(
    ("trained_on", "game", "options", "marked"),
    [
        ({"ranks": 3, "spaces": 1, "hold_out": True}, "pile-on", {"ranks": 3, "spaces": 1}, True),
        ({"ranks": 3, "spaces": 1}, "pile-on", {"ranks": 6}, False),
        ({"ranks": 5, "hold_out": True}, "pile-on", {"ranks": 5}, False),
        ({"ranks": 5}, "pile-on", {"ranks": 5}, True),
        (SMALL, "PileOn4x1-v0", {}, False),
        (SMALL, "pile-on", {"ranks": 4, "spaces": 1}, True),
        ({"ranks": 3, "hand": 2}, "StealThePileTiny-v0", {}, True),
        ({"players": 2}, STEAL, {}, False),
    ],
)
def test_a_result_is_marked_where_training_could_meet_its_test_set(
    trained_on, game, options, marked
):
    agent = agents.load(game, "greedy")
    agent.trained_on = [trained_on]
    with warnings.catch_warnings(record=True, action="always") as warned:
        [row] = evaluate(game, agent, deals=1, **options).summary["results"]
    assert row["trained_on_test_deals"] == bool(warned) == marked


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"settings": {"width": 16}}, "seed-1 has width = 16"),
        ({"settings": {"learning_rate": 1.0}}, "seed-1 has learning_rate = 1.0"),
        ({"settings": {"seed": 0}}, "seed-1 were trained from one seed"),
        ({"steps": 256}, "seed-1 stopped after 256 of 768 steps"),
    ],
)
def test_seeds_that_differ_are_refused(seeds, changes, cause):
    with pytest.raises(ValueError, match=cause):
        evaluate("pile-on", seeds(**changes), ranks=5, deals=2)


def test_a_seed_without_weights_or_a_run_beside_the_seeds_is_refused(seeds):
    folder = seeds()
    shutil.copy(folder / "seed-0" / "best.safetensors", folder)
    with pytest.raises(ValueError, match="seed"):
        evaluate("pile-on", folder, ranks=5, deals=2)
    (folder / "best.safetensors").unlink()
    (folder / "seed-2").mkdir()
    shutil.copy(SAMPLES / "run-v2-pile-on" / "run.json", folder / "seed-2")
    with pytest.raises(ValueError, match="seed-2"):
        evaluate("pile-on", folder, ranks=5, deals=2)


def test_no_module_hides_a_lazy_name_and_a_missing_extra_is_named():
    script = """
import pkgutil, sys
import pilegym.train.evaluate
from pilegym import train
from pilegym.train import evaluate
modules = {each.name for each in pkgutil.iter_modules(train.__path__)}
print(callable(evaluate), sorted(modules & set(train.__all__) - {"suite"}))
sys.modules["torch"] = None
train.resume
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout == "True ['evaluate']\n"
    assert "pilegym.train.resume needs the train extra" in done.stderr
