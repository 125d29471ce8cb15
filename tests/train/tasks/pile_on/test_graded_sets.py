"""The files of grades and of hard deals are what the code builds."""

import subprocess
import sys

import numpy as np

from pilegym.envs.pile_on.deals import numbered_games
from pilegym.envs.pile_on.solvability import solvable
from pilegym.train import evaluate
from pilegym.train.jobs import Workers
from pilegym.train.sets import FOLDER
from pilegym.train.tasks.pile_on import grades, hard_set, sets


def test_the_first_rows_are_built_again(tmp_path):
    built = [*grades.rebuild(tmp_path, Workers(2), 30), *hard_set.rebuild(tmp_path, Workers(2), 3)]
    assert [len(path.read_text().splitlines()) for path in built] == [31, 4]
    for path in built:
        assert (FOLDER / path.name).read_text().startswith(path.read_text())


def test_the_hard_set_agrees_with_an_independent_solver():
    deals, shortest, difficulty = hard_set.read()
    assert (len(deals), deals[:3].tolist()) == (1000, [11450, 23321, 51785])
    assert (deals <= 1_000_000).sum() == 123
    assert (np.diff(deals) > 0).all()
    assert solvable(numbered_games(deals, **hard_set.TABLE)).all()
    assert np.array_equal(shortest[::50], sets.solve_lengths(deals[::50], **hard_set.TABLE))
    assert np.array_equal(difficulty[::50], grades.grades(deals[::50], **hard_set.TABLE))


def test_the_grades_mark_the_unsolvable_and_tell_what_tips_wins():
    numbers = np.arange(1, sets.SIZE + 1)
    found = grades.grades(numbers, 13, 2)
    assert np.array_equal(found == 1, sets.shortest_lengths(numbers, 13, 2) == sets.UNSOLVABLE)
    (games,) = evaluate("pile-on", "tips", deals=2000).games.values()
    fifths = games["score"][found[:2000].argsort()].reshape(5, -1).mean(1)
    assert (np.diff(fifths) < 0).all()


def test_the_hard_deals_are_read_without_numba():
    script = (
        "import sys, pilegym.seeds.hard_set as s; print(s.hard_deals()[0], 'numba' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script]).split() == [b"11450", b"False"]
