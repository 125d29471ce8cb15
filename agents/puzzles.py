"""Pile-On boards as puzzles for reasoning models, with an exact verifier."""

import itertools
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from .. import seeds
from ..envs.answers import final_lines
from ..envs.core import checks
from ..envs.core.arrays import Array
from ..envs.core.cards import RANKS
from ..envs.kernels.prng import derive_each, keys_from_seed
from ..envs.pile_on import deals, pool
from ..envs.pile_on.render import prose
from ..envs.pile_on.rules import PILE, RANK_BITS
from ..envs.pile_on.simulator import PileOnSimulator
from ..envs.pile_on.solvability import solvable
from ..envs.pile_on.solver import SearchLimitError, shortest_plan
from ..envs.pile_on.table import Table

__all__ = ["dataset", "score_answer"]

_MOST_MOVES = 200
_FIRST_DEAL = 2**30  # far above the test and validation deals
_INSTRUCTION = (
    f"Win in at most {_MOST_MOVES} moves. End your reply with the solution in <answer></answer> "
    'tags, with a move on each line and nothing else. Write a move as "from 0 to 2 (1 card)".'
)


def dataset(size: int, ranks: int = 4, spaces: int = 2, seed: int = 0) -> list[dict[str, Any]]:
    """Different boards that can be won. More ranks and fewer spaces make them harder.

    None is a test deal, even with its piles in another order or, from four ranks on, with its
    ranks renamed. A larger data set begins with the smaller ones of its seed.

    Args:
        size: Up to 100,000. The limit is 1,000 where boards are scarce or slow to solve: with
            three ranks, and with ten or more unless there are two spaces.
        ranks: 3 to 13. With two, every board is a test deal.
        spaces: 1 to 4 empty piles.
        seed: Decides the boards.

    Returns:
        Dicts as in Reasoning Gym: the `question`, a shortest solution as the `answer`, and
        `metadata` with the `piles` (bottom card first), the number of the `deal`, and the moves
        of that solution as `shortest`.
    """
    ranks, spaces = deals.check_size(checks.whole_number("ranks", ranks, 3, RANKS), spaces)
    most = 1000 if ranks == 3 or (ranks >= 10 and spaces != 2) else 100_000
    size = checks.whole_number("size on this table", size, 0, most)
    boards = _boards(ranks, spaces, checks.whole_number("seed", seed, 0))
    return list(itertools.islice(filter(None, map(_puzzle, boards)), size))


def score_answer(answer: str | None, entry: Mapping[str, Any]) -> float:
    """1.0 for a whole, legal, winning solution of at most 200 moves, and 0.0 for any other text.

    The solution must end the text, as a move must for `parse_move`. It has a move on each line and
    none after the win, and need not be a shortest one.

    Args:
        answer: All that the model wrote, or only what stood in its `<answer>` tags.
        entry: An entry of `dataset`. Only its `metadata["piles"]` is read.
    """
    piles = deals.check_piles(entry["metadata"]["piles"])
    if not isinstance(answer, str | None):
        raise ValueError(f"an answer is a str, not {type(answer).__name__}")
    ranks = len({rank for pile in piles for rank in pile})
    rules = PileOnSimulator(ranks=ranks, spaces=len(piles) - ranks, max_episode_steps=_MOST_MOVES)
    game = rules.reset(options={"piles": piles})
    for line in final_lines(answer or "", "answer") or ():
        (observation,), (mask,) = rules.observe(game)
        action = prose.read_move(line, observation, mask)
        if action is None or not mask[action] or rules.ended(game)[0]:
            return 0.0
        game = rules.step(game, [action])[0]
    return float(rules.won(game)[0])


def _boards(ranks: int, spaces: int, seed: int) -> Iterator[Array]:
    """Solvable numbered deals without end, each as an array of one game."""
    tests = np.concatenate([np.arange(1, seeds.PILE_ON_DEALS + 1), seeds.hard_deals()])
    held_out = set(_shapes(deals.numbered_games(tests, ranks, spaces)))
    keys, seen = derive_each(keys_from_seed(seed, 1), 0) + np.arange(1000), set()
    for batch in itertools.count():
        numbers = _FIRST_DEAL + derive_each(keys, batch) % _FIRST_DEAL
        games = deals.numbered_games(numbers, ranks, spaces)
        games = games[solvable(games) & ~games["won"]]
        for row, shape in enumerate(_shapes(games)):
            board = (games["cards"][row] & RANK_BITS).tobytes()
            if shape not in held_out and board not in seen:
                seen.add(board)
                yield games[row : row + 1]


def _shapes(games: Array) -> list[Any]:
    """For each deal, a key that it shares with the deals that count as the same."""
    if (games["ranks"] > 3).all():
        return list(pool.fingerprints(games))
    # With three ranks, nearly every board is a test deal once its ranks are renamed.
    return [str(sorted(deals.piles_of(game))) for game in games]


def _puzzle(games: Array) -> dict[str, Any] | None:
    try:
        _, actions = shortest_plan(games)
    except SearchLimitError:  # rare, and only with many spaces
        return None
    piles = deals.piles_of(games[0])
    observation = games["cards"][0, : len(piles) * PILE] & RANK_BITS
    moves = [prose.move(Table.of_piles(piles), action) for action in actions.tolist()]
    return {
        "question": f"{prose.rules(observation)}\n\n{prose.table(observation)}\n\n{_INSTRUCTION}",
        "answer": "\n".join(["<answer>", *moves, "</answer>"]),
        "metadata": {"piles": piles, "deal": int(games["deal"][0]), "shortest": len(moves)},
    }
