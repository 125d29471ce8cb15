"""How logits become moves, for our networks and a user's alike."""

import copy

import gymnasium
import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO
from support import python
from torch import nn

from pilegym import agents
from pilegym.agents.neural.mlp import MlpNetwork
from pilegym.envs.games import PILE_ON
from pilegym.train import NetworkAgent, evaluate, make_vec_env, play_out

TABLE = {"ranks": 3, "spaces": 2}
pytestmark = pytest.mark.filterwarnings("ignore:This table is too small")


def network(sharpness):
    mlp = MlpNetwork(16, 1, 20, 4, 100)
    mlp.action_net.weight.data *= sharpness
    return NetworkAgent(PILE_ON, mlp)


def sb3_model(sharpness):
    model = MaskablePPO("MlpPolicy", make_vec_env("PileOn-v0", 2, **TABLE), n_steps=32, seed=0)
    model.policy.action_net.weight.data *= sharpness
    return model


def episodes(policy, deterministic):
    agent = agents.load("pile-on", policy, deterministic=deterministic)
    return list(play_out("pile-on", agent, range(20_001, 20_031), **TABLE))


def first_repeat(episode):
    positions = [row.tobytes() for row in episode.observations]
    return next((at for at, each in enumerate(positions) if each in positions[:at]), None)


@pytest.mark.parametrize("make", [network, sb3_model])
@pytest.mark.parametrize("sharpness", [100, 100_000])
def test_the_default_is_greedy_until_a_position_repeats(make, sharpness):
    torch.manual_seed(0)
    policy = make(sharpness)
    greedy, default = episodes(policy, True), episodes(policy, None)
    for pure, mixed in zip(greedy, default, strict=True):
        moves = slice(first_repeat(pure))
        assert np.array_equal(pure.actions[moves], mixed.actions[moves])
    assert sum(not each.terminated for each in greedy) > 15
    assert sum(each.score for each in default) > sum(each.score for each in greedy) + 8


@pytest.mark.parametrize("make", [network, sb3_model])
def test_the_mode_is_recorded_and_leaves_the_callers_agent_alone(make):
    agent = agents.load("pile-on", make(1))
    modes = [agents.load("pile-on", agent, deterministic=each) for each in (True, False, None)]
    assert [each.identity()["mode"] for each in modes] == [
        "greedy",
        "sample",
        "greedy-until-repeat",
    ]
    assert modes[2] is agent


def test_a_subclass_of_a_network_agent_is_asked_for_its_own_choice():
    class Last(NetworkAgent):
        def choose(self, observations, masks, keys):
            only = masks * (masks.cumsum(1) == masks.sum(1, keepdims=True))
            return super().choose(observations, only, keys)

    for episode in episodes(Last(PILE_ON, network(1).network), None):
        last = [np.flatnonzero(mask)[-1] for mask in episode.action_masks[:-1]]
        assert episode.actions.tolist() == last


class WithValues(nn.Module):
    def __init__(self, mlp):
        super().__init__()
        self.mlp = mlp

    def forward(self, observations):
        scores = self.mlp(observations.long().numpy())
        return scores.logits, scores.values


class Masking(WithValues):
    def forward(self, observations, masks):
        return super().forward(observations)[0].masked_fill(~masks, torch.nan)


@pytest.mark.parametrize("deterministic", [None, True, False])
def test_a_users_network_plays_the_very_games_of_ours(deterministic):
    torch.manual_seed(0)
    mlp = (ours := network(300)).network
    players = {
        "ours": ours,
        "module": agents.from_logits(WithValues(mlp)),
        "module with masks": agents.from_logits(Masking(mlp)),
        "torch function": agents.from_logits(lambda seen, _: mlp(seen).logits),
        "NumPy function": agents.from_logits(lambda seen, _: mlp(seen).logits.detach().numpy()),
    }
    result = evaluate(
        "pile-on", players, deals=6, mask="useful", deterministic=deterministic, **TABLE
    )
    expected, *others = result.games.values()
    np.testing.assert_equal(others, [expected] * 4)
    assert len({row["mode"] for row in result.summary["results"]}) == 1


def test_a_module_plays_in_eval_mode_and_is_left_as_it_was():
    module = nn.Sequential(nn.Linear(20, 25), nn.BatchNorm1d(25), nn.Dropout(), nn.Dropout().eval())
    before, generator = copy.deepcopy(module), torch.get_rng_state()
    played = evaluate("PileOn4x1-v0", agents.from_logits(module), deals=5, batch_size=2)
    assert [each.training for each in module] == [True, True, True, False]
    assert torch.equal(generator, torch.get_rng_state())
    torch.testing.assert_close(module.state_dict(), before.state_dict())
    expected = evaluate("PileOn4x1-v0", agents.from_logits(before.eval()), deals=5)
    np.testing.assert_equal(played.games, expected.games)


class Elsewhere(torch.Tensor):
    """Like a tensor on a GPU, NumPy cannot read it where it is."""

    def numpy(self):
        raise TypeError("can't convert cuda:0 device type tensor to numpy")

    def cpu(self):
        return self.as_subclass(torch.Tensor)


@pytest.mark.parametrize(
    "convert",
    [
        lambda array: torch.tensor(array).as_subclass(Elsewhere),
        lambda array: torch.tensor(array, requires_grad=array.dtype.kind == "f"),
        lambda array: torch.tensor(
            array, dtype=torch.bfloat16 if array.dtype.kind == "f" else None
        ),
    ],
)
def test_any_tensor_will_do(convert):
    def logits(_, masks):
        return masks * np.arange(25.0)

    def recurrent(seen, masks, memory):
        return convert(logits(seen, masks).argmax(1)), convert(memory + 1)

    class Own(agents.Agent):
        form = "compact"

        def choose(self, observations, masks, keys):
            return convert(logits(observations, masks).argmax(1))

    players = [
        agents.from_logits(logits),
        agents.from_logits(lambda *seen: convert(logits(*seen))),
        agents.batched(recurrent, convert(np.zeros(2))),
    ]
    expected, *others = evaluate(
        "PileOn4x1-v0", players[:1], deals=3, deterministic=True
    ).games.values()
    others += evaluate("PileOn4x1-v0", players[1], deals=3, deterministic=True).games.values()
    others += evaluate("PileOn4x1-v0", players[2], deals=3).games.values()
    others += evaluate("PileOn4x1-v0", Own("pile-on"), deals=3).games.values()
    np.testing.assert_equal(others, [expected] * 3)


def test_a_jax_function_is_compiled_for_few_batch_sizes():
    jax, sizes = pytest.importorskip("jax"), []

    @jax.jit
    def logits(_, masks):
        sizes.append(len(masks))
        return (masks * jax.numpy.arange(25)).astype("bfloat16")

    players = agents.from_logits(logits), agents.from_logits(lambda _, m: m * np.arange(25))
    np.testing.assert_equal(*evaluate("PileOn4x1-v0", players, deals=16).games.values())
    assert set(sizes) <= {1, 2, 4, 8, 16}


def test_a_plain_function_needs_no_torch():
    code = """
import sys
from pilegym import agents, train
train.evaluate("PileOn4x1-v0", agents.from_logits(lambda _, masks: masks), deals=2)
print("torch" in sys.modules)
"""
    assert python(code) == "False"


def test_useful_only_is_kept_to_in_either_format():
    policy = agents.from_logits(lambda _, masks: masks * 0.0, useful_only=True)
    for options in ({}, {"compact": True}):
        legal, useful = (
            gymnasium.make("PileOn-v0", mask=mask, **options).reset(seed=0)
            for mask in ("legal", "useful")
        )
        found = agents.load("pile-on", policy).probabilities([legal[0]], [legal[1]["action_mask"]])
        assert np.array_equal(found[0] > 0, useful[1]["action_mask"])


@pytest.mark.parametrize(
    ("f", "cause"),
    [
        (lambda _, masks: masks.argmax(1), r"logits of shape \(2, 25\)"),
        (lambda _, masks: masks * np.nan, "not finite"),
        (lambda _, masks: np.full(masks.shape, -np.inf), "not finite"),
    ],
)
def test_bad_logits_are_refused(f, cause):
    with pytest.raises(ValueError, match=cause):
        evaluate("PileOn4x1-v0", agents.from_logits(f), deals=2)


@pytest.mark.parametrize("deterministic", [True, False])
def test_a_mode_that_cannot_apply_is_refused(deterministic):
    batched, logits = agents.batched(lambda _, m: m.argmax(1)), agents.from_logits(lambda _, m: m)
    usual = {"deals": 1, "deterministic": deterministic}
    for players in (batched, [logits, batched], lambda _, mask: mask.argmax(), "tips"):
        with pytest.raises(ValueError, match=r"cannot apply.*from_logits"):
            evaluate("PileOn4x1-v0", players, **usual)
    with pytest.raises(ValueError, match="cannot apply"):
        agents.load("pile-on", batched, deterministic=deterministic)
    rows = evaluate("PileOn4x1-v0", [logits, "tips"], **usual).summary["results"]
    assert [row["mode"] for row in rows] == ["greedy" if deterministic else "sample", None]


def test_probabilities_follow_a_fused_optimiser():
    agent = agents.load("pile-on", network(1), deterministic=False)
    observations, infos = gymnasium.make_vec("PileOn-v0", 2, **TABLE).reset(seed=0)
    before = agent.probabilities(observations, masks := infos["action_mask"])
    agent.network(observations).logits[0, masks[0].argmax()].backward()
    torch.optim.Adam(agent.network.parameters(), 0.1, fused=True).step()
    logits = agent.network(observations).masked(masks)
    np.testing.assert_allclose(
        agent.probabilities(observations, masks), logits.softmax(1).detach(), atol=1e-6
    )
    assert not np.allclose(before, agent.probabilities(observations, masks), atol=1e-3)
