"""The inputs of the Pile-On network, from the observation alone.

They are counts over the table and over each pile's own cards. None comes from a search.
"""

from typing import NamedTuple

import numpy as np

from ....envs.core.arrays import Array, Ints, State
from ....envs.core.cards import RANKS
from ....envs.kernels.jit import inline, kernel
from ....envs.pile_on import optimised, rules
from ....envs.pile_on.rules import PILE, STATE, count_of
from ....envs.pile_on.solvability import dig
from ....envs.pile_on.validity import table_of
from ...neural.offsets import offsets
from ..progress import makes_progress

# A wide field is a one-hot code, but for `runs`, `digs` and `cards_by_depth`.
_RUN = offsets("present extra_cards free needy fits at_bottom")
_DIG = offsets("possible one_short cost slack_change:4 leaves_slack empties")
_PILE = offsets(
    "height:5 base:4 finished slack:4 table_has_space breaks diggable_after:5 "
    f"runs:{PILE * _RUN.size} digs:{(PILE - 1) * _DIG.size}"
)
_RANK = offsets("cards_by_depth:4 bottoms clean_piles free:5 room spare:4")
_MOVE = offsets(
    "cards:3 progress removes_break empties splits_run to_space to_clean to_mixed fills "
    "from_clean needy idle gathers_free all_free"
)
PILE_FEATURES, RANK_FEATURES, MOVE_FEATURES = _PILE.size, _RANK.size, _MOVE.size
_MOST_MOVES = 64  # 16 piles to a space, and 3 to each of 16 piles with room


class PileOnInputs(NamedTuple):
    piles: Array  # (games, places, PILE_FEATURES)
    ranks: Array  # (games, RANKS, RANK_FEATURES)
    links: Array  # (games, RANKS, places * 4): 1 where a pile's k-th run from the top has the rank
    moves: Array  # (moves, MOVE_FEATURES): the useful moves of all games, one after the other
    move_index: Ints  # (moves, 5): game, number within the game, action, source row, target row


def encode(observations: Array) -> PileOnInputs:
    table_of(observations).require_classic("`ppo`, like every user of the engineered features,")
    count, places = len(observations), observations.shape[1] // PILE
    features = PileOnInputs(
        np.zeros((count, places, PILE_FEATURES), np.float32),
        np.zeros((count, RANKS, RANK_FEATURES), np.float32),
        np.zeros((count, RANKS, places * PILE), np.float32),
        np.empty((count * _MOST_MOVES, MOVE_FEATURES), np.float32),
        np.empty((count * _MOST_MOVES, 5), np.int64),
    )
    moves = _encode(observations, np.zeros(1, STATE), *features)
    return features._replace(moves=features.moves[:moves], move_index=features.move_index[:moves])


def encode_parts(observations: Array, actions: int) -> dict[str, Array]:
    """The inputs in arrays of fixed shapes, for `agents.features`."""
    features = encode(observations)
    games, places = features.piles.shape[:2]
    moves = np.zeros((games, actions // PILE, MOVE_FEATURES), np.float32)
    game, _, action, *_ = features.move_index.T
    moves[game, action // PILE] = features.moves  # a pair of places has one useful move at most
    return {
        "piles": features.piles,
        "ranks": features.ranks,
        "links": features.links,
        "moves": moves.reshape(games, places, places, -1),
    }


@kernel
def _encode(
    observations: Array,
    games: Array,
    piles: Array,
    ranks: Array,
    links: Array,
    moves: Array,
    move_index: Ints,
) -> int:
    game = games[0]
    total = 0
    for row in range(len(observations)):
        optimised.read(game, observations[row])
        free, room, slack = rules.tally(game)
        space = optimised.first_space(game)
        for place in range(game.places):
            _describe_pile(game, place, slack, space, piles[row, place])
            _describe_runs(game, place, free, room, piles[row, place], ranks[row], links[row])
            _describe_digs(game, place, free, room, slack, piles[row, place])
        for rank in range(1, RANKS + 1):
            _describe_rank(count_of(free, rank), count_of(room, rank), ranks[row, rank - 1])
        first = total
        for source in range(game.places):
            for target in range(game.places):
                count = rules.useful_cards(game, source, target, space)
                if count:
                    _describe_move(game, source, target, count, free, room, moves[total])
                    move_index[total, 0], move_index[total, 1] = row, total - first
                    move_index[total, 2] = rules.action_of(game, source, target, count)
                    move_index[total, 3] = row * game.places + source
                    move_index[total, 4] = row * game.places + target
                    total += 1
    return total


@inline
def _describe_pile(game: State, place: int, slack: int, space: int, out: Array) -> None:
    out[_PILE.height + game.height[place]] = 1
    out[_PILE.base + rules.base(game, place)] = 1
    out[_PILE.finished] = game.run[place] == PILE
    out[_PILE.slack + max(0, min(slack, 3))] = 1
    out[_PILE.table_has_space] = space >= 0
    out[_PILE.breaks] = game.breaks / 20


@inline
def _describe_runs(
    game: State, place: int, free: int, room: int, out: Array, ranks: Array, links: Array
) -> None:
    level, depth = game.height[place] - 1, 0
    while level >= 0:
        rank = rules.rank_at(game, place, level)
        length = 0
        while level >= 0 and rules.rank_at(game, place, level) == rank:
            length += 1
            level -= 1
        spare = count_of(room, rank) - count_of(free, rank)
        at = _PILE.runs + depth * _RUN.size
        out[at + _RUN.present] = 1
        out[at + _RUN.extra_cards] = length - 1
        out[at + _RUN.free] = count_of(free, rank) / 2
        out[at + _RUN.needy] = spare < 0
        out[at + _RUN.fits] = spare >= length
        out[at + _RUN.at_bottom] = level < 0
        links[rank - 1, place * PILE + depth] = 1
        ranks[rank - 1, _RANK.cards_by_depth + depth] += length / 2
        if level < 0:
            ranks[rank - 1, _RANK.bottoms if depth else _RANK.clean_piles] += 1
        depth += 1


@inline
def _describe_digs(game: State, place: int, free: int, room: int, slack: int, out: Array) -> None:
    """What digging this pile alone, run by run, would do to the slack."""
    below, slack_now, shortfall = rules.base(game, place), slack, 0
    depth = 0
    while below:
        rank = rules.rank_at(game, place, below)
        without = room - rules.as_counts(rank, PILE - below)
        cost = rules.needs_place(free, without, rank) - rules.needs_place(free, room, rank)
        shortfall = max(shortfall, cost - slack)
        below, free, room, slack = dig(game, place, below, free, room, slack)
        at = _PILE.digs + depth * _DIG.size
        out[at + _DIG.possible] = shortfall == 0
        out[at + _DIG.one_short] = shortfall == 1
        out[at + _DIG.cost] = cost
        out[at + _DIG.slack_change + max(-2, min(slack - slack_now, 1)) + 2] = 1
        out[at + _DIG.leaves_slack] = shortfall == 0 and slack > 0
        out[at + _DIG.empties] = below == 0
        if depth == 0 and shortfall == 0:
            diggable = 0
            for other in range(game.places):
                under = below if other == place else rules.base(game, other)
                diggable += rules.can_dig(
                    free, room, slack, rules.rank_at(game, other, under), under
                )
            out[_PILE.diggable_after + min(diggable, 4)] = 1
        depth += 1


@inline
def _describe_rank(free: int, room: int, out: Array) -> None:
    out[_RANK.free + free] = 1
    out[_RANK.room] = room / 4
    out[_RANK.spare + max(-1, min(room - free, 2)) + 1] = 1


@inline
def _describe_move(
    game: State, source: int, target: int, count: int, free: int, room: int, out: Array
) -> None:
    rank, below = game.top[source], rules.base(game, source)
    needy = rules.needs_place(free, room, rank)
    for entry in range(MOVE_FEATURES):
        out[entry] = 0
    out[_MOVE.cards + count - 1] = 1
    out[_MOVE.progress] = makes_progress(game, source, target, count)
    out[_MOVE.removes_break] = rules.removes_break(game, source, count)
    out[_MOVE.empties] = count == game.height[source]
    out[_MOVE.splits_run] = count < game.run[source]
    out[_MOVE.to_space] = game.height[target] == 0
    out[_MOVE.to_clean] = game.height[target] > 0 and rules.base(game, target) == 0
    out[_MOVE.to_mixed] = rules.base(game, target) > 0
    out[_MOVE.fills] = game.height[target] + count == PILE
    out[_MOVE.from_clean] = below == 0
    out[_MOVE.needy] = needy
    out[_MOVE.idle] = below == 0 and not needy
    out[_MOVE.gathers_free] = game.run[target] + count == count_of(free, rank)
    out[_MOVE.all_free] = count_of(free, rank) == PILE
