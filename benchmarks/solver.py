"""The solver beside a compiled depth-first search over positions: python benchmarks/solver.py"""

import time

import numba
import numpy as np
from timing import print_table, ratios, with_spread

from pilegym.envs.pile_on import deals, optimised, rules
from pilegym.envs.pile_on.solvability import solvable
from pilegym.envs.pile_on.solver import shortest_plan

DEALS, ROUNDS = 2000, 5


@numba.njit
def position_key(game, codes):
    """The piles in sorted order, 16 bits each."""
    for place in range(game.places):
        code = 0
        for level in range(4):
            code = code << 4 | rules.rank_at(game, place, level)
        slot = place
        while slot and codes[slot - 1] > code:
            codes[slot] = codes[slot - 1]
            slot -= 1
        codes[slot] = code
    words = codes.view(np.int64)
    return words[0], words[1], words[2], words[3]


@numba.njit
def plain_search(starts):
    """Tries the useful moves in order, and never enters a position twice."""
    path = np.empty(10_000, rules.STATE)
    next_pair = np.empty(10_000, np.int64)
    codes = np.zeros(16, np.uint16)
    answers = np.zeros(len(starts), np.bool_)
    for row in range(len(starts)):
        path[0], next_pair[0], depth = starts[row], 0, 0
        places = starts[row].places
        seen = {position_key(path[0], codes)}
        while depth >= 0 and not optimised.is_won(path[depth]):
            game = path[depth]
            space = optimised.first_space(game)
            source, target = divmod(next_pair[depth], places)
            while source < places and not rules.useful_cards(game, source, target, space):
                source, target = (source + 1, 0) if target == places - 1 else (source, target + 1)
            if source == places:
                depth -= 1
                continue
            next_pair[depth] = source * places + target + 1
            path[depth + 1] = game
            count = optimised.most_cards(game, source, target)
            optimised.shift(path[depth + 1], source, target, count)
            known = len(seen)
            seen.add(position_key(path[depth + 1], codes))
            if len(seen) > known:
                depth += 1
                next_pair[depth] = 0
        answers[row] = depth >= 0
    return answers


def shortest(starts):
    return np.array([shortest_plan(starts[row : row + 1])[0] for row in range(len(starts))])


def main():
    searches = {"dig depths": solvable, "plain search": plain_search, "shortest win": shortest}
    micros = {name: [] for name in searches}
    for search in searches.values():
        search(deals.numbered_games([1]))
    for first in range(1, DEALS * ROUNDS, DEALS):
        starts = deals.numbered_games(range(first, first + DEALS))
        answers = []
        for name, search in searches.items():
            started = time.perf_counter()
            answers.append(search(starts))
            micros[name].append((time.perf_counter() - started) / DEALS * 1e6)
        assert (answers[0] == answers).all(), "the searches disagree"
    rows = [[name, with_spread(each)] for name, each in micros.items()]
    print_table(["search", "microseconds a deal"], rows)
    gain = ratios(micros["plain search"], micros["dig depths"])
    print(f"Plain search over dig depths: {with_spread(gain)}")


if __name__ == "__main__":
    main()
