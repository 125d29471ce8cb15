"""The relational network respects each game's symmetries, and fits any table."""

import gymnasium
import numpy as np
import pytest
import torch
from gymnasium import spaces
from sb3_contrib import MaskablePPO

from pilegym import agents
from pilegym.agents.neural.custom import describe_spaces, described_spaces
from pilegym.agents.relational import Relational
from pilegym.envs.steal_the_pile_v0 import decode_observation
from pilegym.train import RelationalPolicy, make_vec_env

GAMES = 16


def table(env_id, moves=5, **options):
    """A network with no zero weights, and observations from the middle of random games."""
    envs = gymnasium.make_vec(env_id, GAMES, **options)
    random = np.random.default_rng(0)
    observations, infos = envs.reset(seed=0)
    for _ in range(moves):
        masks = infos["action_mask"]
        observations, *_, infos = envs.step((masks * (1 + random.random(masks.shape))).argmax(1))
    torch.manual_seed(0)
    network = Relational(envs.single_observation_space, envs.single_action_space, 16, 2).double()
    for weights in network.parameters():
        torch.nn.init.normal_(weights, std=0.3)
    return network, observations


def outputs(network, observations):
    with torch.no_grad():
        return [each.numpy() for each in network(torch.from_numpy(observations))]


@pytest.mark.parametrize("compact", [True, False])
def test_pile_on_logits_follow_the_piles_and_ignore_the_names_of_ranks(compact):
    network, observations = table("PileOn-v0", ranks=9, compact=compact)
    random = np.random.default_rng(1)
    order, names = random.permutation(11), np.r_[0, 1 + random.permutation(9)]
    shuffled = names[observations.reshape(GAMES, 11, 4)[:, order]].reshape(GAMES, -1)
    logits, values = outputs(network, observations)
    new_logits, new_values = outputs(network, shuffled)
    moved = logits.reshape(GAMES, 11, 11, -1)[:, order][:, :, order].reshape(GAMES, -1)
    np.testing.assert_allclose(new_logits, moved, atol=1e-9)
    np.testing.assert_allclose(new_values, values, atol=1e-9)
    assert not np.allclose(new_logits, logits)
    assert len(np.unique(values)) == GAMES


def test_steal_the_pile_logits_follow_the_ranks():
    network, observations = table("StealThePile4p-v0")
    order = np.random.default_rng(1).permutation(13)
    shuffled = observations.copy()
    for start in (0, 13, 26, 42, 55, 68, 81):  # the hand, the centre, played cards and four tops
        shuffled[:, start : start + 13] = observations[:, start + order]
    logits, values = outputs(network, observations)
    new_logits, new_values = outputs(network, shuffled)
    moved = logits.reshape(GAMES, 13, 5)[:, order].reshape(GAMES, -1)
    np.testing.assert_allclose(new_logits, moved, atol=1e-9)
    np.testing.assert_allclose(new_values, values, atol=1e-9)
    assert not np.allclose(new_logits, logits)


def test_pile_on_layout_lists_each_pile_from_the_top():
    network, _ = table("PileOn-v0", moves=0, ranks=2, spaces=2)
    piles = [[1, 2, 2, 1], [2, 1, 1, 0], [2, 0, 0, 0], [0, 0, 0, 0]]
    graph = network.layout.graph(torch.tensor(piles).view(1, -1))
    assert graph.cards.tolist() == [[[1, 2, 2, 1], [1, 1, 2, 0], [2, 0, 0, 0], [0, 0, 0, 0]]]


@pytest.mark.parametrize("players", [2, 7])
def test_steal_the_pile_layout_holds_what_the_observation_does(players):
    network, observations = table("StealThePile-v0", players=players)
    cards, piles, ranks = (p[:, 1:] for p in network.layout.graph(torch.from_numpy(observations)))
    fields = decode_observation(observations)
    decks = fields["decks"][0]
    np.testing.assert_array_equal(cards[..., 0], fields["pile_tops"] @ np.arange(1, 14))
    np.testing.assert_allclose(piles[..., 0] * 8 * decks, fields["pile_sizes"], atol=1e-4)
    np.testing.assert_array_equal(piles[..., 1] * 2, fields["hand_sizes"])
    np.testing.assert_array_equal(piles[..., 2], fields["dealer"])
    counts = ranks[..., :12].unflatten(2, (3, 4)).sum(3).permute(2, 0, 1)
    expected = fields["hand"], fields["open_piles"], fields["played"] / decks
    np.testing.assert_allclose(counts, expected, atol=1e-4)


@pytest.mark.parametrize(
    ("first", "second", "options"),
    [
        ("PileOn4x1-v0", "PileOn13x2-v0", {}),
        ("PileOn4x1-v0", "PileOn-v0", {"spaces": 4}),
        ("StealThePile2p-v0", "StealThePile-v0", {"players": 12}),
        ("StealThePile2p-v0", "StealThePileTiny-v0", {}),
    ],
)
def test_the_same_weights_fit_another_table(first, second, options):
    network, observations = table(second, moves=1, **options)
    network.load_state_dict(table(first, moves=0)[0].state_dict())
    logits, values = outputs(network, observations)
    assert logits.shape == (GAMES, gymnasium.make(second, **options).action_space.n)
    assert values.shape == (GAMES,)


@pytest.mark.parametrize(
    "env", [("CartPole-v1", {}), ("StealThePile-v0", {"history": True})], ids=["other", "history"]
)
def test_spaces_of_no_layout_are_refused(env):
    env = gymnasium.make(env[0], **env[1])
    with pytest.raises(ValueError, match="no game has a layout"):
        Relational(env.observation_space, env.action_space)


def test_a_batch_space_is_refused():
    with pytest.raises(ValueError, match="one game's own flat observation"):
        Relational(spaces.MultiDiscrete(np.full((8, 20), 5)), spaces.MultiDiscrete([25] * 8))


@pytest.mark.parametrize("env_id", ["PileOn4x1-v0", "StealThePile2p-v0"])
def test_sb3_trains_saves_and_plays_it(env_id, tmp_path):
    size = {"width": 16, "depth": 1}
    env = make_vec_env(env_id, 4)
    model = MaskablePPO(RelationalPolicy, env, n_steps=16, n_epochs=1, policy_kwargs=size, seed=0)
    before = model.policy.network.source.weight.clone()
    model.learn(64).save(tmp_path / "model.zip")
    network = model.policy.network
    assert len(network.rounds) == 1
    assert not torch.equal(network.source.weight, before)

    observations, infos = gymnasium.make_vec(env_id, GAMES).reset(seed=0)
    masks = infos["action_mask"]
    agent = agents.load(env_id, tmp_path / "model.zip", trust=True, deterministic=True)
    logits = np.where(masks, outputs(network, observations)[0], -np.inf)
    chosen = logits[np.arange(GAMES), agent.act(observations, masks)]
    np.testing.assert_allclose(chosen, logits.max(1), atol=1e-6)
    assert not agent.handmade_inputs


@pytest.mark.parametrize("compact", [False, True])
@pytest.mark.parametrize(
    "table",
    [(6, 1, 4), (6, 8, 2), (5, 2, 3), (5, 2, 5), (13, 2, 6), (4, 1, 7), (20, 3, 8)],
    ids=str,
)
def test_it_reads_each_pile_from_the_top_at_any_capacity(table, compact):
    """The plain format of the first table has the same sizes as the compact one of the second."""
    ranks, spaces, capacity = table
    sizes = {"ranks": ranks, "spaces": spaces, "capacity": capacity}
    env = gymnasium.make("PileOn-v0", compact=compact, **sizes)
    network = agents.Relational(
        *described_spaces(describe_spaces(env.observation_space, env.action_space)), 8, 1
    )
    _, info = env.reset(seed=0)
    seen = env.step(int(info["action_mask"].argmax()))[0]
    piles = [pile[pile > 0][::-1].tolist() for pile in seen.reshape(-1, capacity)]
    cards = network.layout.graph(torch.from_numpy(seen[None])).cards[0]
    assert cards.tolist() == [pile + [0] * (capacity - len(pile)) for pile in piles]
    assert network(torch.from_numpy(seen[None]))[0].shape == (1, env.action_space.n)
