"""The solver beside a search over positions, and on large tables: python benchmarks/solver.py"""

import time

import numba
import numpy as np
from timing import print_table, ratios, with_spread

from pilegym.envs.pile_on import deals, digs, optimised, rules
from pilegym.envs.pile_on.solvability import solvability, solvable
from pilegym.envs.pile_on.solver import SearchLimitError, shortest_plan

DEALS, ROUNDS = 2000, 5
# Ranks, spaces and capacity; the deals to decide, and the winnable ones to find a shortest win of
LARGE_TABLES = [(20, 2, 4), (26, 3, 4), (16, 2, 5), (13, 2, 6), (13, 2, 8)]
LARGE_DEALS, LARGE_WINS = 1000, 100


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
            count = rules.most_cards(game, source, target)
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


def large_table(table):
    games = deals.numbered_games(range(1, LARGE_DEALS + 1), *table)
    started = time.process_time()
    labels = solvability(games)
    mean = (time.process_time() - started) / LARGE_DEALS
    seconds, refused = [], 0
    for game in games[labels == digs.WINNABLE][:LARGE_WINS, None]:
        started = time.process_time()
        try:
            shortest_plan(game)
        except SearchLimitError:
            refused += 1
        seconds.append(time.process_time() - started)
    counts = (str((labels == each).sum()) for each in (digs.WINNABLE, digs.UNDECIDED))
    millis = (f"{1000 * each:,.2f}" for each in (mean, np.median(seconds), max(seconds)))
    return ["{} x {}, {}".format(*table), *counts, *millis, str(refused)]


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
    header = ["ranks x spaces, capacity", "winnable", "undecided", "ms to decide"]
    header += ["shortest win: median ms", "longest ms", "past the limit"]
    print_table(header, list(map(large_table, LARGE_TABLES)))


if __name__ == "__main__":
    main()
