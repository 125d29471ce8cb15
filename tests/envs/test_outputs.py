"""The kernels that write and read observations and masks many bytes at once, at every size."""

import gymnasium
import models
import numpy as np
import pytest

from pilegym.agents.uniform import choose_uniformly
from pilegym.envs.kernels.prng import below

PILE_ON_SIZES = [(ranks, spaces, 4) for ranks in range(2, 14) for spaces in range(1, 5)]
PILE_ON_SIZES += [
    (places - 2, 2, 2 + places % 7) for places in (*range(4, 19), 31, 32, 33, 48, 49, 65)
]
PILE_ON_SIZES += [(3, 1, 8), (64, 8, 8)]
FENCE = 77


def engine_in_play(env_id, games, steps, **options):
    engine = gymnasium.make_vec(env_id, games, **options).engine
    outputs = engine.reset(0)
    for step in range(steps):
        outputs = engine.step(choose_uniformly(outputs.masks, np.arange(games) + step * games))
    return engine


def fenced(expected):
    """An array like `expected`, and a check on what is near."""
    memory = np.full(expected.size + 512, FENCE, expected.dtype)
    start = 128
    inside = memory[start : start + expected.size]

    def check():
        assert np.array_equal(inside, expected.ravel())
        assert (np.delete(memory, np.s_[start : start + expected.size]) == FENCE).all()

    return inside.reshape(expected.shape), check


def assert_writes_its_rows_and_no_more(engine, expected, rows):
    observations, check_observations = fenced(expected.observations[rows])
    masks, check_masks = fenced(expected.masks[rows])
    outputs = engine.observe().rows(rows)._replace(observations=observations, masks=masks)
    engine._report(engine.games[rows], outputs)
    check_observations()
    check_masks()


@pytest.mark.parametrize("compact", [False, True])
@pytest.mark.parametrize("mask", ["legal", "useful"])
def test_pile_on_masks_of_every_size(mask, compact):
    advised = models.legal_moves if mask == "legal" else models.useful_moves
    for ranks, spaces, capacity in PILE_ON_SIZES:
        options = {"ranks": ranks, "spaces": spaces, "mask": mask, "compact": compact}
        engine = engine_in_play("PileOn-v0", 12, 5, capacity=capacity, **options)
        outputs = engine.observe()
        for observation, allowed in zip(outputs.observations, outputs.masks, strict=True):
            piles = models.piles_in(observation)
            expected = np.zeros_like(allowed)
            actions = np.array([models.action_of(piles, move) for move in advised(piles)], int)
            expected[actions // capacity if compact else actions] = 1
            assert np.array_equal(allowed, expected)
        assert_writes_its_rows_and_no_more(engine, outputs, slice(2, 3))
        assert_writes_its_rows_and_no_more(engine, outputs, slice(2, 4))


def test_a_large_batch_goes_like_its_parts():
    large = engine_in_play("PileOn-v0", 13_001, 0, threads=3)
    small = engine_in_play("PileOn-v0", 1, 0)
    outputs = large.observe()
    for _ in range(5):
        outputs = large.step(outputs.masks.argmax(1))
    for row in (0, 4095, 4096, 13_000):
        alone = small.reset(row)
        for _ in range(5):
            alone = small.step(alone.masks.argmax(1))
        np.testing.assert_equal(tuple(outputs.rows(slice(row, row + 1))), tuple(alone))


@pytest.mark.parametrize("players", range(2, 13))
def test_steal_the_pile_writes_no_more_than_its_row(players):
    engine = engine_in_play("StealThePile-v0", 4, 3, players=players)
    assert_writes_its_rows_and_no_more(engine, engine.observe(), slice(2, 3))


@pytest.mark.parametrize(
    "width", [1, 6, 9, 31, 32, 33, 39, 63, 64, 65, 96, 97, 128, 169, 900, 1156]
)
def test_a_uniform_choice_is_the_drawn_one_of_the_allowed_actions(width):
    random = np.random.default_rng(width)
    masks = random.random((100, width)) < np.linspace(0, 1, 100)[:, None] ** 3
    keys = random.integers(2**63, size=len(masks))
    with np.errstate(over="ignore"):
        expected = [
            np.flatnonzero(mask)[below(key, 0, mask.sum())] if mask.any() else 0
            for mask, key in zip(masks, keys, strict=True)
        ]
    assert choose_uniformly(masks, keys).tolist() == expected
