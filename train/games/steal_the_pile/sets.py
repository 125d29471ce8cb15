"""The numbered decks of Steal the Pile. The first ones are the benchmark's, and are stored."""

import functools
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from ....envs.core.arrays import Array, Ints
from ....envs.core.cards import RANK_LETTERS, RANKS
from ....envs.kernels.jit import kernel
from ....envs.kernels.prng import derive
from ....envs.steal_the_pile import rules
from ....envs.steal_the_pile.options import Table
from ....seeds import FOLDER
from ...io.files import write_atomically

SIZE = 5_000
_DECKS_KEY = 0x5EED_DEC5


def decks(numbers: Sequence[int] | Ints, count: int, ranks: int = RANKS) -> Array:
    """Numbered stacks of `count` decks, in dealing order. A small game drops the high ranks."""
    given = np.array(numbers, np.int64)
    known = given.max() <= SIZE
    stacks = _known_decks(count)[given - 1] if known else _shuffled_decks(given, count)
    return stacks[stacks <= ranks].reshape(len(given), -1)


def rebuild(folder: Path) -> Iterator[Path]:
    for count in (1, 2):
        stacks = _shuffled_decks(np.arange(1, SIZE + 1), count).tolist()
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
def _shuffle(games: Array, numbers: Ints) -> None:
    for row in range(len(games)):
        rules.shuffle_deck(games[row], derive(_DECKS_KEY + games[row].decks, numbers[row]))


def _shuffled_decks(numbers: Ints, count: int) -> Array:
    games = Table.checked(2, count).new_games(len(numbers))
    _shuffle(games, numbers)
    stacks: Array = games["deck"][:, : count * rules.DECK]
    return stacks
