"""What every agent promises, and how strong each one is."""

import copy
import shutil

import gymnasium
import models
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import SAMPLES, final_infos, shuffled_deck

from pilegym import agents
from pilegym.envs import steal_the_pile_v0
from pilegym.train import evaluate, make_config

IDS = {"pile-on": "PileOn-v0", "steal-the-pile": "StealThePile-v0"}
TABLES = {
    "pile-on": [{}, {"ranks": 2, "spaces": 4}, {"ranks": 7, "spaces": 1, "mask": "useful"}],
    "steal-the-pile": [{}, {"players": 5}, {"players": 12}, {"players": 3, "decks": 2}],
}
every_agent = pytest.mark.parametrize(
    ("game", "name"), [(game, name) for game in IDS for name in agents.names(game)]
)


def form(agent):
    return {"history": True} if agent.form == "history" else {}


@every_agent
def test_agents_stay_within_the_mask_to_the_end(game, name):
    for options in TABLES[game]:
        agent = agents.load(game, name, seed=0, budget=16, **options)
        env = gymnasium.make_vec(IDS[game], 4, illegal="raise", **options, **form(agent))
        observations, infos = env.reset(seed=0)
        for _ in range(60):
            masks = infos["action_mask"]
            actions = agent.act(observations, masks)
            assert np.array_equal(masks[range(4), actions], masks.any(1))
            observations, *_, infos = env.step(actions)


@every_agent
def test_shapes_seeds_and_unusual_masks(game, name):
    agent = agents.load(game, name, seed=1, budget=16)
    observations, infos = gymnasium.make_vec(IDS[game], 20, **form(agent)).reset(seed=0)
    masks = infos["action_mask"]
    first = agent.act(observations, masks)
    agent.reset(seed=1)
    observations.flags.writeable = False
    assert np.array_equal(agent.act(observations, masks.astype(bool)), first)
    assert type(agent.act(observations[0].tolist(), masks[0].tolist())) is int
    assert agent.act(observations[0], np.zeros_like(masks[0])) == 0
    others = masks.copy()
    others[range(20), first] = 0
    assert np.array_equal(others[range(20), agent.act(observations, others)], others.any(1))


@pytest.mark.parametrize("game", IDS)
@settings(max_examples=60)
@given(data=st.data())
def test_a_damaged_observation_is_refused_or_harmless(game, data):
    observation, info = gymnasium.make(IDS[game]).reset(seed=0)
    values = (
        st.integers(-3, 300) if game == "pile-on" else st.sampled_from([0, 0.25, 0.3, 1, 9, np.nan])
    )
    for _ in range(data.draw(st.integers(1, 3))):
        observation[data.draw(st.integers(0, len(observation) - 1))] = data.draw(values)
    try:
        action = agents.load(game, "greedy").act(observation, info["action_mask"])
    except ValueError as error:
        assert "no observation of" in str(error)  # noqa: PT017
    else:
        assert info["action_mask"][action]
        if game == "pile-on":
            assert sorted(observation[observation != 0]) == sorted([*range(1, 14)] * 4)
        else:
            twin = steal_the_pile_v0.sample_game(observation).observe("player_0")
            assert twin["observation"] == pytest.approx(observation, abs=0.01)


@pytest.mark.parametrize(
    ("arguments", "options", "cause"),
    [
        (("chess", "random"), {}, "game must be one of"),
        (("pile-on", "counting"), {}, "agent of steal-the-pile"),
        (("pile-on", "gredy"), {}, "takes random, greedy"),
        (("pile-on", ""), {}, "no agent or file"),
        (("pile-on", "no_such_module:f"), {}, "No module named"),
        (("pile-on", "json:nothing"), {}, "no attribute"),
        (("pile-on", 5), {}, "no policy"),
        (("pile-on", "tips"), {"players": 2}, "unknown option"),
        (("steal-the-pile", "greedy"), {"players": 13}, "players"),
        (("steal-the-pile", "ismcts"), {"budget": 0}, "budget"),
    ],
)
def test_load_names_the_cause(arguments, options, cause):
    with pytest.raises(ValueError, match=cause):
        agents.load(*arguments, **options)


@every_agent
def test_every_public_method_checks_its_input(game, name):
    agent = agents.load(game, name, budget=1)
    observations, infos = gymnasium.make_vec(IDS[game], 2, **form(agent)).reset(seed=0)
    masks, keys = infos["action_mask"], np.arange(2)
    calls = [agent.act, agent.probabilities, lambda *seen: agent.choose(*seen, keys)]
    if hasattr(agent, "network"):
        calls.append(agent.inputs)
        for call in (agent.network, agent.network.encode):
            with pytest.raises(ValueError, match="observation"):
                call(observations * 1000)
    for call in calls:
        for seen in ((observations * 1000, masks), (observations, masks[:, 1:])):
            with pytest.raises(ValueError, match="observation"):
                call(*seen)
    with pytest.raises(ValueError, match="keys must be"):
        agent.choose(observations, masks, keys[:1])


def test_an_agent_that_needs_the_history_is_refused_without_it():
    observations, _ = gymnasium.make_vec("StealThePile-v0", 2).reset(seed=0)
    agent = agents.load("steal-the-pile", "selfplay")
    for call in (agent.inputs, agent.export, agent.network, agent.network.encode):
        with pytest.raises(ValueError, match="needs the history"):
            call(observations)


def test_probabilities_come_in_the_callers_format():
    agent = agents.load("PileOn9x2-v0", "student")
    observations, infos = gymnasium.make_vec("PileOn9x2-v0", 20).reset(seed=0)
    probabilities = agent.probabilities(observations, infos["action_mask"])
    assert probabilities.sum(1) == pytest.approx(1)
    assert probabilities[range(20), agent.act(observations, infos["action_mask"])].min() > 0.01


def test_a_name_that_is_a_path_too_is_refused(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(SAMPLES / "run-v2-steal-the-pile", "ppo")
    for call in (agents.load, evaluate, lambda game, name: make_config(game, init=name)):
        with pytest.raises(ValueError, match=r"both a shipped agent and a path.*\./ppo"):
            call("steal-the-pile", "ppo")
    own = agents.load("steal-the-pile", SAMPLES / "run-v2-steal-the-pile").identity()
    assert agents.load("steal-the-pile", "./ppo").identity() == own
    shutil.copytree("ppo", "greedy/seed-0")
    with pytest.raises(ValueError, match="both a shipped agent and a path"):
        evaluate("steal-the-pile", "greedy")
    shutil.copytree("greedy/seed-0", "ppo/seed-0")
    for call in (agents.load, evaluate):
        with pytest.raises(ValueError, match="both a run and seed-N runs"):
            call("steal-the-pile", "./ppo")


def test_mismatched_inputs_are_refused():
    observation, info = gymnasium.make("PileOn-v0").reset(seed=0)
    with pytest.raises(ValueError, match="masks of 900"):
        agents.load("pile-on", "tips").act(observation, info["action_mask"][:-1])
    with pytest.raises(ValueError, match="observations of 60"):
        agents.load("steal-the-pile", "greedy").act(observation, info["action_mask"])
    with pytest.raises(ValueError, match="plays pile-on"):
        gymnasium.make("StealThePile-v0", opponents=agents.load("pile-on", "tips"))


def test_random_is_uniform():
    observation, info = gymnasium.make("PileOn-v0").reset(options={"deal": 1})
    mask = info["action_mask"]
    rows = [np.tile(each, (30_000, 1)) for each in (observation, mask)]
    counts = np.bincount(agents.load("pile-on", "random", seed=0).act(*rows), minlength=900)
    assert counts == pytest.approx(mask * 30_000.0 / mask.sum(), rel=0.15)


@pytest.mark.parametrize(("name", "floor"), [("greedy", 0.045), ("tips", 0.25)])
def test_the_heuristics_win_and_never_go_in_circles(name, floor):
    finals = final_infos("pile-on", name, "PileOn-v0", 4000)
    assert finals["is_success"].mean() > floor
    assert not finals["truncated"].any()
    assert not final_infos("pile-on", name, "PileOnThreeSpaces-v0", 1000)["truncated"].any()


@pytest.mark.slow
@pytest.mark.parametrize(("players", "deals", "floor"), [(2, 150, 0.53), (4, 100, 0.28)])
def test_search_beats_counting(players, deals, floor):
    summary = evaluate("steal-the-pile", "ismcts", deals=deals, players=players, budget=256).summary
    assert summary["results"][0]["win_share"]["mean"] > floor


def best_margin(model, seat):
    if model.over:
        counts = model.final_counts()
        return counts[seat] - counts[1 - seat]
    margins = [best_margin(after(model, action), seat) for action in model.legal_actions()]
    return max(margins) if model.turn == seat else min(margins)


def after(model, action):
    twin = copy.deepcopy(model)
    twin.play(action)
    return twin


@settings(max_examples=15)
@given(seed=st.integers(0, 2**32), left=st.integers(3, 8))
def test_search_plays_the_last_round_exactly(seed, left):
    random = np.random.default_rng(seed)
    deck = shuffled_deck(random)
    env, model = steal_the_pile_v0.env(), models.StealThePile(2, deck)
    env.reset(options={"deck": deck})
    for _ in range(48 - left):
        action = random.choice(model.legal_actions())
        env.step(action)
        model.play(action)
    chosen = agents.load("steal-the-pile", "ismcts", budget=1).act(*env.last()[0].values())
    assert best_margin(after(model, chosen), model.turn) == best_margin(model, model.turn)


@pytest.mark.parametrize(
    ("game", "name", "options", "figure", "floor"),
    [
        ("pile-on", "ppo", {"deals": 400}, "win_rate", 0.84),
        ("pile-on", "ppo-reward", {"deals": 400}, "win_rate", 0.73),
        ("pile-on", "relational", {"deals": 300}, "win_rate", 0.8),
        ("pile-on", "student", {"deals": 300}, "win_rate", 0.91),
        ("steal-the-pile", "ppo", {"deals": 1500}, "win_share", 0.585),
        ("steal-the-pile", "ppo", {"deals": 1000, "players": 4}, "win_share", 0.32),
        ("steal-the-pile", "selfplay", {"deals": 1500}, "win_share", 0.57),
    ],
)
def test_the_shipped_weights_play_at_their_level(game, name, options, figure, floor):
    (result,) = evaluate(game, name, **options).summary["results"]
    assert result[figure]["mean"] > floor
    assert result["illegal"] == 0
