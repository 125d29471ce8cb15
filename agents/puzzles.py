"""Pile-On boards as puzzles for reasoning models, with an exact verifier."""

import itertools
from collections.abc import Iterator, Mapping
from typing import Any, cast

import numpy as np

from ..envs.answers import final_lines
from ..envs.core import checks
from ..envs.core.arrays import Array
from ..envs.kernels.prng import derive_each, keys_from_seed
from ..envs.pile_on import deals, holdout
from ..envs.pile_on.options import PileOnOptions
from ..envs.pile_on.pool import Pool, make_pool
from ..envs.pile_on.render import prose
from ..envs.pile_on.simulator import PileOnSimulator
from ..envs.pile_on.solver import SearchLimitError, shortest_plan
from ..envs.pile_on.table import Table

__all__ = ["dataset", "score_answer"]

_FIRST_DEAL = 2**30  # far above the test and validation deals
_SEARCH_LIMIT = 1_000_000  # moves to try for a shortest win; past it the board is passed over
_MOST_FAILURES = 4  # such boards, for each puzzle
_MOST_REPEATS = 200  # winnable boards in a row that are twins of earlier ones or of test deals


def dataset(
    size: int, ranks: int = 4, spaces: int = 2, seed: int = 0, *, capacity: int = 4
) -> list[dict[str, Any]]:
    """Different boards that can be won. More cards and fewer spaces make them harder.

    None is a test deal or another of the boards, even with its piles in another order and its ranks
    renamed. A larger data set begins with the smaller ones of its seed. A table is refused if it
    has too few such boards, or if their shortest solutions take too long to find.

    Args:
        size: Up to 100,000. From 40 cards on the limit is 1,000, except with one deck or a part of
            it and two spaces.
        ranks: 2 to 64. With three ranks of four cards, every board is a test deal.
        spaces: 1 to 8 empty piles.
        seed: Decides the boards.
        capacity: 2 to 8 cards of each rank, and in a pile.

    Returns:
        Dicts as in Reasoning Gym: the `question`, a shortest solution as the `answer`, and
        `metadata` with the `piles` (bottom card first), the number of the `deal`, and the moves
        of that solution as `shortest`.
    """
    table = Table.checked(ranks, spaces, capacity)
    quick = table.cards < 40 or (table.classic and table.spaces == 2)
    size = checks.whole_number("size on this table", size, 0, 100_000 if quick else 1000)
    boards = _boards(table, checks.whole_number("seed", seed, 0))
    if holdout.twins_are_likely(table):  # find out that they are too few before solving any
        boards = itertools.chain(list(itertools.islice(boards, size)), boards)
    puzzles: list[dict[str, Any]] = []
    failures = 0
    while len(puzzles) < size:
        try:
            puzzles.append(_puzzle(next(boards), table))
        except SearchLimitError:
            if (failures := failures + 1) > _MOST_FAILURES * (len(puzzles) + 1):
                raise ValueError("shortest solutions take too long to find on this table") from None
    return puzzles


def score_answer(answer: str | None, entry: Mapping[str, Any]) -> float:
    """1.0 for a whole, legal, winning solution within the step limit, and 0.0 for any other text.

    The solution must end the text, as a move must for `parse_move`. It has a move on each line and
    none after the win, and need not be a shortest one.

    Args:
        answer: All that the model wrote, or only what stood in its `<answer>` tags.
        entry: An entry of `dataset`. Only its `metadata["piles"]` is read.
    """
    piles = deals.check_piles(entry["metadata"]["piles"])
    if not isinstance(answer, str | None):
        raise ValueError(f"an answer is a str, not {type(answer).__name__}")
    rules = PileOnSimulator(**Table.of_piles(piles).sizes)
    game = rules.reset(options={"piles": piles})
    for line in final_lines(answer or "", "answer") or ():
        (observation,), (mask,) = rules.observe(game)
        action = prose.read_move(line, observation, mask)
        if action is None or not mask[action] or rules.ended(game)[0]:
            return 0.0
        game = rules.step(game, [action])[0]
    return float(rules.won(game)[0])


def _boards(table: Table, seed: int) -> Iterator[Array]:
    """Winnable deals that are no twins of each other or of a test deal, each as one game."""
    seen: set[int] = set()
    repeats = 0
    for games in _winnable_deals(table, seed):
        marks, tests = holdout.fingerprints(games).tolist(), holdout.is_test_deal(games)
        for row, mark in enumerate(marks):
            repeats = repeats + 1 if tests[row] or mark in seen else 0
            if repeats > _MOST_REPEATS:
                raise ValueError(
                    f"only {len(seen):,} winnable boards were found that are no twins of each "
                    "other or of a test deal: ask for fewer, or for more ranks"
                )
            if not repeats:
                seen.add(mark)
                yield games[row : row + 1]


def _winnable_deals(table: Table, seed: int) -> Iterator[Array]:
    """Batches of numbered deals, without end."""
    try:
        pool = cast(Pool, make_pool(None, None, PileOnOptions(**table.sizes, solvable_only=True)))
    except ValueError:
        raise ValueError("winnable boards take too long to find here: add a space") from None
    keys = derive_each(keys_from_seed(seed, 1), 0) + np.arange(1000 if table.classic else 50)
    for batch in itertools.count():
        games = deals.numbered_games(_FIRST_DEAL + derive_each(keys, batch) % _FIRST_DEAL, *table)
        yield games[pool.accepts(games)]


def _puzzle(games: Array, table: Table) -> dict[str, Any]:
    _, actions = shortest_plan(games, _SEARCH_LIMIT)
    (observation,), piles = deals.observations_of(games), deals.piles_of(games[0])
    moves = [prose.move(table, action) for action in actions.tolist()]
    task = (
        f"Win in at most {table.step_limit} moves. End your reply with the solution in "
        "<answer></answer> tags, with a move on each line and nothing else. Write a move as "
        '"from 0 to 2 (1 card)".'
    )
    return {
        "question": f"{prose.rules(observation)}\n\n{prose.table(observation)}\n\n{task}",
        "answer": "\n".join(["<answer>", *moves, "</answer>"]),
        "metadata": {"piles": piles, "deal": int(games["deal"][0]), "shortest": len(moves)},
    }
