"""The fixed deals that results are measured on, and how they are made."""

import csv
import functools
import io
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from .. import seeds
from ..agents.pile_on.plans import shortest_plan
from ..envs.core.arrays import Array, Ints
from ..envs.core.cards import RANK_LETTERS
from ..envs.games import PILE_ON, STEAL_THE_PILE
from ..envs.kernels.jit import kernel
from ..envs.kernels.prng import derive
from ..envs.pile_on import deals
from ..envs.steal_the_pile import rules
from .io.files import write_atomically
from .jobs import Workers

VERSION = 1
SIZES = {PILE_ON.name: 10_000, STEAL_THE_PILE.name: 5_000}
UNSOLVABLE = -1

_FOLDER = Path(seeds.__file__).parent
_PILE_ON_FILE = f"pile_on_v{VERSION}.csv"
_TABLES = ((13, 2), (13, 3), (13, 1), (9, 2))  # the ranks and spaces of the presets
_FIRST_VALIDATION_DEAL = 2_000_001
_DECKS_KEY = 0x5EED_DEC5


def validation_deals(count: int) -> range:
    """Deal numbers for choosing among checkpoints. None of them is in a benchmark."""
    return range(_FIRST_VALIDATION_DEAL, _FIRST_VALIDATION_DEAL + count)


def shortest_lengths(numbers: Ints, ranks: int, spaces: int) -> Ints:
    """The moves in each deal's shortest win, or UNSOLVABLE: looked up if known, else solved."""
    if (ranks, spaces) in _TABLES and (numbers <= SIZES[PILE_ON.name]).all():
        lengths: Ints = _known_lengths()[numbers - 1, _TABLES.index((ranks, spaces))]
        return lengths
    return solve_lengths(numbers, ranks, spaces)


def decks(numbers: range, count: int) -> Array:
    """Numbered stacks of `count` decks for Steal the Pile, as ranks in dealing order."""
    if numbers[-1] <= SIZES[STEAL_THE_PILE.name]:
        return _known_decks(count)[numbers[0] - 1 : numbers[-1]]
    return _shuffled_decks(numbers, count)


def rebuild(folder: Path, workers: Workers) -> Iterator[Path]:
    """Compute the benchmark files anew, and yield each one's path once it is written."""
    for count in (1, 2):
        stacks = _shuffled_decks(range(1, SIZES[STEAL_THE_PILE.name] + 1), count).tolist()
        lines = ("".join(RANK_LETTERS[rank] for rank in stack) + "\n" for stack in stacks)
        write_atomically(folder / _decks_file(count), "".join(lines))
        yield folder / _decks_file(count)
    numbers = np.arange(1, SIZES[PILE_ON.name] + 1)
    columns = [numbers]
    for table in _TABLES:
        jobs = ((part, *table) for part in np.array_split(numbers, 100))
        columns.append(np.concatenate(list(workers.map(solve_lengths, jobs, nogil=True))))
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(["deal", *(f"ranks_{ranks}_spaces_{spaces}" for ranks, spaces in _TABLES)])
    rows = np.stack(columns, 1).tolist()
    writer.writerows(["" if cell == UNSOLVABLE else cell for cell in row] for row in rows)
    write_atomically(folder / _PILE_ON_FILE, text.getvalue())
    yield folder / _PILE_ON_FILE


def solve_lengths(numbers: Ints, ranks: int, spaces: int) -> Ints:
    games = deals.numbered_games(numbers, ranks, spaces)
    plans = (shortest_plan(games[row : row + 1]) for row in range(len(games)))
    return np.array([len(plan) if won else UNSOLVABLE for won, plan in plans], np.int64)


@functools.cache
def _known_lengths() -> Ints:
    _, *rows = csv.reader((_FOLDER / _PILE_ON_FILE).read_text().splitlines())
    return np.array([[int(cell or UNSOLVABLE) for cell in row[1:]] for row in rows], np.int64)


def _decks_file(count: int) -> str:
    return f"steal_the_pile_v{VERSION}_decks_{count}.txt"


@functools.cache
def _known_decks(count: int) -> Array:
    lines = (_FOLDER / _decks_file(count)).read_text().split()
    return np.array([[RANK_LETTERS.index(card) for card in line] for line in lines], np.int8)


@kernel
def _shuffle(games: Array, first: int) -> None:
    for row in range(len(games)):
        rules.shuffle_deck(games[row], derive(_DECKS_KEY + games[row].decks, first + row))


def _shuffled_decks(numbers: range, count: int) -> Array:
    games = np.zeros(len(numbers), rules.GAME)
    games["decks"] = count
    _shuffle(games, numbers[0])
    stacks: Array = games["deck"][:, : count * rules.DECK]
    return stacks
