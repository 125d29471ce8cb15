"""`play_out` gives what the agent saw."""

import itertools

import models
import numpy as np
import pytest

from pilegym import agents
from pilegym.envs.games import suite_deals
from pilegym.train import play_out


@pytest.mark.parametrize(
    ("game", "declared", "options", "sizes"),
    [
        ("pile-on", None, {"compact": True, "ranks": 4}, (24, 36)),
        ("pile-on", "compact", {"ranks": 4}, (24, 36)),
        ("PileOn4x1-v0", None, {}, (20, 25)),
        ("steal-the-pile", None, {"history": True}, (935, 39)),
        ("steal-the-pile", None, {"opponent": "selfplay"}, (74, 39)),
    ],
)
def test_episodes_are_in_the_agents_format(game, declared, options, sizes):
    seen = []

    def policy(observation, mask):
        seen.append((observation, mask, np.flatnonzero(mask)[-1]))
        return seen[-1][-1]

    policy.form = declared
    episode = next(play_out(game, policy, range(20_001, 20_021), **options))
    assert (episode.observations.shape[1], episode.action_masks.shape[1]) == sizes
    moves = list(zip(episode.observations, episode.action_masks, episode.actions, strict=False))
    np.testing.assert_equal(moves, seen[: len(episode.actions)])


def test_the_reward_is_the_one_asked_for():
    progress, sparse = (
        next(play_out("pile-on", agents.load("pile-on", "tips"), [20_001], reward=reward)).rewards
        for reward in ("progress", "sparse")
    )
    assert progress[:-1].any()
    assert not sparse[:-1].any()
    assert (
        not next(play_out("PileOn13x2Sparse-v0", "tips", range(20_001, 20_004))).rewards[:-1].any()
    )


def canonical(deal, ranks):
    """The same for deals that differ only in the order of piles and the names of ranks."""
    piles = models.numbered_deal(deal, ranks, 1)
    names = itertools.permutations(range(ranks))
    return min(
        tuple(sorted(tuple(name[card - 1] for card in pile) for pile in piles)) for name in names
    )


def test_an_id_gives_only_the_deals_that_its_env_would():
    tested = {canonical(deal, 4) for deal in suite_deals("PileOn4x1-v0").tolist()}
    deals = range(10_000_001, 10_001_001)
    winnable = [deal for deal in deals if agents.solve(models.numbered_deal(deal, 4, 1))]
    expected = [deal for deal in winnable if canonical(deal, 4) not in tested]
    assert 0 < len(expected) < len(winnable) < len(deals)
    assert [each.deal for each in play_out("PileOn4x1-v0", "tips", deals)] == expected
    everything = play_out("PileOn4x1-v0", "tips", deals, allow_test_deals=True)
    assert [each.deal for each in everything] == winnable
    with pytest.raises(ValueError, match="none of these deals is left"):
        play_out("PileOn4x1-v0", "tips", sorted(set(deals) - set(expected)))


@pytest.mark.parametrize(
    ("game", "deal"),
    [
        ("pile-on", 10_000),
        ("PileOn26x3-v0", 1),
        ("PileOnOneSpace-v0", 11_450),
        ("steal-the-pile", 5),
    ],
)
def test_test_deals_are_played_only_when_allowed(game, deal):
    with pytest.raises(ValueError, match="allow_test_deals"):
        play_out(game, "random", [20_001, deal])
    assert next(play_out(game, "random", [deal], allow_test_deals=True)).deal == deal


@pytest.mark.parametrize(
    ("game", "options"),
    [("pile-on", {"ranks": 3}), ("PileOn4x1-v0", {"ranks": 3}), ("StealThePileTiny-v0", {})],
)
def test_a_table_that_is_too_small_to_hold_out_says_so(game, options):
    with pytest.warns(match="too small to hold its test deals out"):
        play_out(game, "random", range(20_001, 20_021), **options)
