"""The numbered decks of Steal the Pile. The first ones are the benchmark's, and are stored."""

import functools
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ....envs.core.arrays import Array
from ....envs.core.cards import RANK_LETTERS
from ....envs.kernels.jit import kernel
from ....envs.kernels.prng import derive
from ....envs.steal_the_pile import rules
from ...io.files import write_atomically
from ...sets import FOLDER

SIZE = 5_000
_DECKS_KEY = 0x5EED_DEC5


def decks(numbers: range, count: int) -> Array:
    """Numbered stacks of `count` decks for Steal the Pile, as ranks in dealing order."""
    if numbers[-1] <= SIZE:
        return _known_decks(count)[numbers[0] - 1 : numbers[-1]]
    return _shuffled_decks(numbers, count)


def rebuild(folder: Path) -> Iterator[Path]:
    for count in (1, 2):
        stacks = _shuffled_decks(range(1, SIZE + 1), count).tolist()
        lines = ("".join(RANK_LETTERS[rank] for rank in stack) + "\n" for stack in stacks)
        write_atomically(folder / _decks_file(count), "".join(lines))
        yield folder / _decks_file(count)


def _decks_file(count: int) -> str:
    return f"steal_the_pile_v1_decks_{count}.txt"


@functools.cache
def _known_decks(count: int) -> Array:
    lines = (FOLDER / _decks_file(count)).read_text().split()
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
