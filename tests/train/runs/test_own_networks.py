"""`--policy module:Class`."""

import json
import shutil
import sys

import own_networks
import pytest
import tomli_w
import torch
from safetensors.torch import save_file
from spreading import by_checkpoints, flags, run_contents, tiny_config

from pilegym import agents
from pilegym.agents.neural.weights import unpack
from pilegym.train import evaluate, make_config, resume, train, train_seeds
from pilegym.train.jobs import Workers

pytestmark = pytest.mark.usefixtures("blank_curves")
PLAIN = "own_networks:Plain"


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return train(
        tiny_config("steal-the-pile", policy=PLAIN, width=8), tmp_path_factory.mktemp("own")
    )


@pytest.mark.parametrize(
    ("game", "settings", "track"),
    [
        ("steal-the-pile", {"policy": own_networks.Plain, "averaging": 64}, "reward"),
        ("pile-on", {"policy": PLAIN, "verdict_weight": 1, "early_end_share": 0}, "taught"),
        ("PileOn4x1-v0", {"policy": own_networks.Awkward}, "raw"),
        ("PileOn4x1-v0", {"policy": own_networks.Convolving}, "raw"),
        ("pile-on", {"policy": "own_networks:LikeOurs", "track": "reward"}, "reward"),
    ],
)
def test_it_trains_resumes_exactly_and_plays(game, settings, track, tmp_path):
    config = tiny_config(game, **settings)
    train(config, tmp_path / "broken", callback=lambda metrics: metrics["steps"] < 64)
    unbroken = train(config, tmp_path / "unbroken")
    assert run_contents(resume(tmp_path / "broken", trust=True)) == run_contents(unbroken)
    agent = agents.load(game, unbroken, trust=True)
    assert (agent.track, agent.useful_only) == (track, game == "pile-on")
    assert evaluate(game, agent, deals=3).summary["results"][0]["illegal"] == 0


def test_the_solvers_labels_reach_it(tmp_path):
    configs = (tiny_config("pile-on", policy=PLAIN, steps=32, verdict_weight=w) for w in (0, 1))
    runs = [train(config, tmp_path / str(index)) for index, config in enumerate(configs)]
    assert run_contents(runs[0])["best"] != run_contents(runs[1])["best"]


def test_its_class_travels_to_a_cluster(run, tmp_path, monkeypatch):
    class Elsewhere(Workers):
        def map(self, function, jobs, *arguments, **options):
            jobs = list(jobs)
            monkeypatch.setitem(sys.modules, "own_networks", None)
            return super().map(function, jobs)

    config = tiny_config("steal-the-pile", policy=PLAIN, width=8)
    by_checkpoints(config, tmp_path, Elsewhere())
    assert run_contents(tmp_path) == run_contents(run)


def test_a_header_imports_nothing_without_trust(run, monkeypatch):
    monkeypatch.delitem(sys.modules, "own_networks")
    with pytest.raises(ValueError, match="--trust"):
        agents.load("steal-the-pile", run)
    with pytest.raises(ValueError, match="name it as the policy"):
        make_config("steal-the-pile", init=run)
    assert "own_networks" not in sys.modules
    assert make_config("steal-the-pile", init=run, policy=PLAIN).width == 8


def test_a_state_dict_of_unknown_origin_stays_undeclared(run, tmp_path):
    tensors, _ = unpack("weights", run / "best.safetensors")
    save_file({k.removeprefix("module."): t for k, t in tensors.items()}, tmp_path / "mine")
    settings = {"policy": PLAIN, "steps": 32, "width": 8}
    first = train(tiny_config("steal-the-pile", init=tmp_path / "mine", **settings), tmp_path / "1")
    second = train(tiny_config("steal-the-pile", init=first, **settings), tmp_path / "2")
    assert agents.load("steal-the-pile", second, trust=True).track == "undeclared"


@pytest.mark.parametrize(
    ("policy", "cause"),
    [
        ("mpl", "policy must be one of"),
        ("own_networks:Missing", "cannot load"),
        ("own_networks:torch", "no subclass of torch.nn.Module"),
        ("own_networks:WithoutSpaces", r"Class\(observation_space, action_space\)"),
        ("own_networks:WithoutValues", r"logits of shape \(3, 39\) and values"),
        ("own_networks:Squeezing", "fails on a batch of 1"),
        ("own_networks:Forgetful", "plays otherwise once it is built anew"),
        ("own_networks:NotANumber", "not a number"),
    ],
)
def test_a_faulty_network_is_named_before_a_run_is_replaced(policy, cause, run, tmp_path):
    old = shutil.copytree(run, tmp_path / "old")
    with pytest.raises(ValueError, match=cause):
        train(tiny_config("steal-the-pile", policy=policy), old, overwrite=True)
    assert run_contents(old) == run_contents(run)


def test_a_network_that_changes_its_input_trains_as_its_copying_twin(tmp_path):
    runs = [
        train(tiny_config("steal-the-pile", policy=policy), tmp_path / policy.__name__)
        for policy in (own_networks.Awkward, own_networks.Copying)
    ]
    assert run_contents(runs[0])["best"] == run_contents(runs[1])["best"]
    first, second = (agents.load("steal-the-pile", runs[0], trust=True).network for _ in "12")
    torch.testing.assert_close(first.module.noise, second.module.noise)


def test_a_class_from_a_function_is_loaded_too(tmp_path):
    class Local(own_networks.Plain):
        pass

    run = train(tiny_config("steal-the-pile", policy=Local, steps=32), tmp_path)
    assert type(agents.load("steal-the-pile", run, trust=True).network.module) is Local


def test_engineered_features_are_not_raw(tmp_path):
    with pytest.raises(ValueError, match="engineered features"):
        train(tiny_config("pile-on", policy="own_networks:LikeOurs", track="raw"), tmp_path)


@pytest.mark.parametrize("setting", ["policy", "opponents", "validation_opponent"])
def test_a_stored_run_imports_nothing_without_trust(setting, command, tmp_path, monkeypatch):
    name = PLAIN if setting == "policy" else "own_networks:first_legal"
    config = tiny_config("steal-the-pile", steps=32, **{setting: name})
    (run,) = train_seeds(config, [0], tmp_path)
    stored, longer = run / "config.toml", ("--resume", "--steps=64")
    with monkeypatch.context() as patch:
        patch.delitem(sys.modules, "own_networks")
        with pytest.raises(ValueError, match="--trust"):
            resume(run)
        with pytest.raises(ValueError, match="--trust"):
            make_config("steal-the-pile", stored)
        for words in (
            ("--out", run, *longer),
            ("--out", run, "--config", stored, *longer),
            ("--out", tmp_path, "--seeds=0-1", *longer),
            ("--out", tmp_path / "new", "--config", stored),
        ):
            assert "--trust" in command("train", "steal-the-pile", *words)[2]
        assert "own_networks" not in sys.modules
    for allowing in ("--trust", *flags({setting: name})):
        assert command("train", "steal-the-pile", "--out", run, *longer, allowing)[0] == 0


@pytest.mark.parametrize(
    "hidden",
    [
        {"policy": f"{PLAIN}/"},
        {"objects": {"counting": "own_networks:first_legal"}},
        {"values": {"opponents": "own_networks:first_legal"}},
    ],
    ids=str,
)
def test_no_other_spelling_makes_a_stored_run_import(hidden, tmp_path, monkeypatch):
    settings = tiny_config("steal-the-pile", policy="mlp").settings() | hidden
    (tmp_path / "run.json").write_text(json.dumps({"format": 3, "settings": settings}))
    (tmp_path / "config.toml").write_text(tomli_w.dumps({"format": 3} | settings))
    monkeypatch.delitem(sys.modules, "own_networks")
    with pytest.raises(ValueError, match=r"--trust|unknown setting"):
        resume(tmp_path)
    with pytest.raises(ValueError, match=r"--trust|unknown setting"):
        make_config("steal-the-pile", tmp_path / "config.toml")
    assert "own_networks" not in sys.modules


@pytest.mark.parametrize(("policy", "name"), [(PLAIN, "depth"), ("own_networks:Awkward", "width")])
def test_a_size_that_the_class_does_not_take_is_refused(policy, name, tmp_path):
    with pytest.raises(ValueError, match=f"takes no {name}"):
        train(tiny_config("PileOn4x1-v0", policy=policy, **{name: 16}), tmp_path)


def test_it_plays_another_table_if_its_weights_fit(tmp_path):
    def agent(policy):
        config = tiny_config("PileOn4x1-v0", policy=policy, steps=32, validation_deals=0)
        return agents.load("pile-on", train(config, tmp_path, overwrite=True), trust=True)

    (row,) = evaluate("PileOn6x1-v0", agent(own_networks.ByPile), deals=3).summary["results"]
    assert row["illegal"] == 0
    with pytest.raises(ValueError, match="table of another size"):
        evaluate("PileOn6x1-v0", agent(PLAIN), deals=3)
