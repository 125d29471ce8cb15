"""Games of Steal the Pile as values, for planners and for walks of the whole game tree."""

from typing import Any

import numpy as np

from ..core import checks
from ..core.arrays import Array, Ints, Masks, raw
from ..core.cards import SUITS
from ..core.options import by_name
from ..core.simulator import Simulator
from ..core.states import States
from ..kernels.jit import kernel
from ..kernels.prng import derive_each, keys_from_seed
from . import hidden, rules, stepping, validity
from .engine import AllSeatsEngine
from .options import StealThePileOptions, Table

CHANCE, END = -1, -2  # who acts at a node, if no seat does


class StealThePileSimulator(Simulator):
    """The simulator of Steal the Pile's ids. It plays all seats, so a step is one move.

    It observes for the seat on turn, and its rewards have the shape `(games, players)`. It takes
    the fields of `StealThePileOptions`, and ignores `opponents`, so an env's options will do.
    """

    engine: AllSeatsEngine

    def __init__(self, opponents: Any = None, **options: Any) -> None:
        super().__init__(AllSeatsEngine(**by_name(StealThePileOptions, (), options, ["viewer"])))

    def seat(self, states: States) -> Ints:
        """The seat on turn in each game."""
        return self._games(states)["turn"].astype(np.int64)

    def determinize(self, observations: Any, seed: int | None = None) -> States:
        """A whole game for each observation, with the cards that it hides drawn at random.

        The observer gets its true seat, which the deal tells. With a history, the game has that
        past, and without one it has none to show. Row i is drawn by `seed + i`.
        """
        checked = validity.check_seen(observations)
        keys = keys_from_seed(checks.seed(seed), len(checked))
        games = hidden.complete(checked, keys)
        games["key"] = derive_each(keys, 0)
        sizes = ["players", "decks", "missing_ranks", "other_hand"]
        for row in np.flatnonzero(games[sizes] != self.engine.games[sizes])[:1]:
            shown = Table.of_game(games[row]).sizes
            raise ValueError(f"expected observations of the table {self.engine.sizes}, not {shown}")
        if self.engine.history:
            hidden.require_past(games)
        return self._states(games)


@kernel
def _actors(games: Array, actors: Ints) -> None:
    for row in range(len(games)):
        game = games[row]
        actors[row] = END if game.over else CHANCE if rules.is_dealing(game) else game.turn


@kernel
def _left_in_deck(games: Array, counts: Ints) -> None:
    for row in range(len(games)):
        for card in range(games[row].dealt):
            counts[row, games[row].deck[card] - 1] -= 1


@kernel
def _apply_choices(games: Array, choices: Ints) -> bool:
    for row in range(len(games)):
        game, choice = games[row], choices[row]
        if choice < 0 or game.over:
            return False
        if rules.is_dealing(game):
            copies = 0
            for card in range(game.dealt):
                copies += game.deck[card] == choice + 1
            if choice >= rules.ranks_of(game) or copies == game.decks * SUITS:
                return False
            rules.deal_card(game, choice + 1)
        elif rules.is_legal(game, choice):
            rank, target = rules.decode(game.players, choice)
            rules.play_card(game, rank, target)
        else:
            return False
    return True


@kernel
def _win_shares(games: Array, shares: Array) -> None:
    for row in range(len(games)):
        for seat in range(shares.shape[1]):
            shares[row, seat] = rules.outcome(games[row], seat, False)[1]


class GameTree:
    """The whole game with chance spelled out: each card that is dealt is a choice of a rank.

    Nodes are arrays of `rules.STATE`, in which no card is fixed before it is dealt.
    """

    def __init__(self, table: Table) -> None:
        self.table = table

    def root(self) -> Array:
        nodes = self.table.new_games(1)
        rules.clear_table(nodes.view(np.recarray)[0])
        return nodes

    def actors(self, nodes: Array) -> Ints:
        """The seat on turn at each node, or `CHANCE`, or `END`."""
        actors = np.empty(len(nodes), np.int64)
        _actors(nodes, actors)
        return actors

    def chance_probabilities(self, nodes: Array) -> Array:
        """For chance nodes: the probability that the next card has each rank, the Ace first."""
        counts = np.full((len(nodes), self.table.ranks), self.table.decks * SUITS)
        _left_in_deck(nodes, counts)
        probabilities: Array = counts / np.maximum(counts.sum(1, keepdims=True), 1)
        return probabilities

    def children(self, nodes: Array, parents: Ints, choices: Ints) -> Array:
        """The node after `choices[i]` at `nodes[parents[i]]`: an action, or chance's rank - 1."""
        if len(parents) != len(choices):
            raise ValueError(f"expected {len(parents)} choices, not {len(choices)}")
        children = raw(nodes).take(parents).view(nodes.dtype)
        if not _apply_choices(children, np.array(choices, np.int64)):
            raise ValueError("a choice is not possible at its node")
        return children

    def observe(self, nodes: Array, seats: Ints, history: bool = True) -> tuple[Array, Masks]:
        """What a seat has seen at each node, and its mask, which is all zero unless it acts."""
        seats = np.array(np.broadcast_to(seats, len(nodes)), np.int64)
        if ((seats < 0) | (seats >= self.table.players)).any():
            raise ValueError(f"seats must be from 0 to {self.table.players - 1}")
        observations = np.empty((len(nodes), self.table.observation_size(history)), np.float32)
        masks = np.empty((len(nodes), self.table.num_actions), np.int8)
        stepping.observe(nodes, np.arange(len(nodes)), seats, history, observations, masks)
        masks[self.actors(nodes) == CHANCE] = 0
        return observations, masks

    def win_shares(self, nodes: Array) -> Array:
        """A column a seat. All are 0 before the end."""
        shares = np.empty((len(nodes), self.table.players))
        _win_shares(nodes, shares)
        return shares
