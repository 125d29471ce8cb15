"""The files of grades and of hard deals are what the code builds."""

import gymnasium
import models
import numpy as np
import pytest

from pilegym import agents
from pilegym.envs.pile_on.deals import numbered_games
from pilegym.envs.pile_on.solvability import solvable
from pilegym.seeds import FOLDER, HARD_FILE, PILE_ON_DEALS, WINNABLE_FILES, winnable_deals
from pilegym.train import evaluate
from pilegym.train.games.pile_on import sets
from pilegym.train.jobs import Workers


def test_the_first_rows_are_built_again(tmp_path):
    built = list(sets.rebuild(tmp_path, Workers(2), 120, 3))
    assert [len(path.read_text().splitlines()) for path in built] == [121, 121, 4, 4, 4]
    for path in built:
        assert (FOLDER / path.name).read_text().startswith(path.read_text())


@pytest.mark.parametrize("table", WINNABLE_FILES["pile_on_frontier_v1.csv"])
def test_frontier_deals_are_won_within_the_step_limit(table):
    numbers, (ranks, spaces, capacity) = winnable_deals()[table], table
    assert len(np.unique(numbers)) == 1000
    env = gymnasium.make(
        "PileOn-v0", ranks=ranks, spaces=spaces, capacity=capacity, illegal="raise"
    )
    for deal in numbers[::-100].tolist():
        piles = models.piles_in(env.reset(options={"deal": deal})[0])
        *before, last = (env.step(models.action_of(piles, move)) for move in agents.solve(piles))
        assert last[4]["is_success"]
        assert not any(step[3] for step in before)


def test_the_hard_set_agrees_with_an_independent_solver():
    deals, shortest, difficulty = np.loadtxt(HARD_FILE, delimiter=",", skiprows=1).T
    deals = deals.astype(np.int64)
    assert (len(deals), deals[:3].tolist()) == (1000, [11450, 23321, 51785])
    assert (deals <= 1_000_000).sum() == 123
    assert (np.diff(deals) > 0).all()
    assert solvable(numbered_games(deals, **sets.HARD_TABLE)).all()
    assert np.array_equal(shortest[::50], sets.solve_lengths(deals[::50], **sets.HARD_TABLE))
    assert np.array_equal(difficulty[::50], sets.solve_grades(deals[::50], **sets.HARD_TABLE))


def test_the_grades_mark_the_unsolvable_and_tell_what_tips_wins():
    numbers = np.arange(1, PILE_ON_DEALS + 1)
    found = sets.stored_grades(numbers, 13, 2)
    assert np.array_equal(found == 1, sets.shortest_lengths(numbers, 13, 2) == sets.UNSOLVABLE)
    (games,) = evaluate("pile-on", "tips", deals=2000).games.values()
    fifths = games["score"][found[:2000].argsort()].reshape(5, -1).mean(1)
    assert (np.diff(fifths) < 0).all()
