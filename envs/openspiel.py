"""Steal the Pile as an OpenSpiel game. Importing this registers `pilegym_steal_the_pile`.

Its parameters are `players`, `decks`, `ranks` and `hand`, where 0 takes the usual decks or hand.
Actions and returns are the env's. A chance node deals one whole hand, or the first open cards, as
a set of ranks. The tensors are the env's observations, with the history and without it.
"""

import functools
import itertools
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pyspiel
from scipy.special import comb

from .core.arrays import Array, Masks, State
from .core.cards import RANK_LETTERS, RANKS, SUITS
from .steal_the_pile import hidden, rules
from .steal_the_pile.options import Table
from .steal_the_pile.render import text
from .steal_the_pile.simulator import CHANCE, END, GameTree

NAME = "pilegym_steal_the_pile"
_PARAMETERS = {"players": 2, "decks": 0, "ranks": RANKS, "hand": 0}
_TYPE = pyspiel.GameType(
    short_name=NAME,
    long_name="Steal the Pile (pilegym)",
    dynamics=pyspiel.GameType.Dynamics.SEQUENTIAL,
    chance_mode=pyspiel.GameType.ChanceMode.EXPLICIT_STOCHASTIC,
    information=pyspiel.GameType.Information.IMPERFECT_INFORMATION,
    utility=pyspiel.GameType.Utility.ZERO_SUM,
    reward_model=pyspiel.GameType.RewardModel.TERMINAL,
    max_num_players=rules.MAX_PLAYERS,
    min_num_players=rules.MIN_PLAYERS,
    provides_information_state_string=True,
    provides_information_state_tensor=True,
    provides_observation_string=True,
    provides_observation_tensor=True,
    parameter_specification=_PARAMETERS,
)
_PLAYER_IDS = {CHANCE: int(pyspiel.PlayerId.CHANCE), END: int(pyspiel.PlayerId.TERMINAL)}
_ONLY_ROW = np.zeros(1, np.int64)


def table_of(game: Any) -> Table:
    """The table of an OpenSpiel game, which must be this one."""
    if game.get_type().short_name != NAME:
        raise ValueError(f"expected the OpenSpiel game {NAME}, not {game}")
    return _table(game.get_parameters())


def _table(parameters: Mapping[str, int]) -> Table:
    given = {**_PARAMETERS, **parameters}
    return Table.of(given | {name: given[name] or None for name in ("decks", "hand")})


@functools.cache
def _outcomes(ranks: int) -> tuple[list[tuple[int, ...]], Array]:
    """Chance's actions: each set of 1 to 4 ranks, and its count of each rank."""
    sizes, every = range(1, rules.MAX_HAND + 1), range(1, ranks + 1)
    sets = [each for size in sizes for each in itertools.combinations_with_replacement(every, size)]
    return sets, np.array([np.bincount(each, minlength=ranks + 1)[1:] for each in sets])


def _next_deal(table: Table, dealt: int) -> list[range]:
    """The places in the deck of each set that is dealt next, from the dealer's left."""
    end = min(dealt + table.players * table.hand, table.deck_size)
    hands = [range(first, end, table.players) for first in range(dealt, end)[: table.players]]
    return hands if dealt else [*hands, range(end, end + rules.first_open_cards(table.players))]


@functools.lru_cache(512)  # those of the full game are too large to keep with each position
def _probabilities(left: tuple[int, ...], size: int) -> dict[int, float]:
    """The probability of each set of `size` cards, when so many of each rank are left."""
    counts = _outcomes(len(left))[1]
    fits = (counts.sum(1) == size) & (counts <= left).all(1)
    ways = comb(left, counts[fits]).round().prod(1)
    return dict(zip(np.flatnonzero(fits).tolist(), (ways / ways.sum()).tolist(), strict=True))


class _Position:
    """What follows from a history. It never changes, so states share it and what it has found."""

    def __init__(self, table: Table, actions: tuple[int, ...]) -> None:
        self.table, self.actions, self.tree = table, actions, GameTree(table)
        self.nodes: Array
        self.sets: tuple[int, ...] = ()  # of a deal under way. They reach the table together.
        self.recalled: tuple[str, ...]  # each seat's information state
        if actions:
            self._follow(_position(table, actions[:-1]), actions[-1])
        else:
            self.nodes = self.tree.root()
            self.recalled = tuple(f"player_{seat}" for seat in range(table.players))
        actor = int(self.tree.actors(self.nodes)[0])
        self.player = _PLAYER_IDS.get(actor, actor)

    def _follow(self, before: "_Position", action: int) -> None:
        if action not in before.choices:
            raise ValueError(f"action {action} is not possible after {list(before.actions)}")
        self.nodes, self.recalled = before.nodes, before.recalled
        if before.player != _PLAYER_IDS[CHANCE]:
            self._choose(action)
            self._tell(_move_name(self.table.players, action))
        elif len(before.sets) + 1 < len(before.deal):
            self.sets = (*before.sets, action)
        else:
            self._deal([_outcomes(self.table.ranks)[0][each] for each in (*before.sets, action)])

    def _deal(self, sets: list[tuple[int, ...]]) -> None:
        players, first = self.table.players, int(self.nodes["turn"][0])
        placed = zip(itertools.chain(*self.deal), itertools.chain(*sets), strict=True)
        for _, rank in sorted(placed):
            self._choose(rank - 1)
        for order, cards in enumerate(sets[:players]):
            self._tell(f"hand:{_letters(cards)}", (first + order) % players)
        for cards in sets[players:]:
            self._tell(f"open:{_letters(cards)}")

    def _choose(self, choice: int) -> None:
        self.nodes = self.tree.children(self.nodes, _ONLY_ROW, np.array([choice]))

    def _tell(self, word: str, only: int | None = None) -> None:
        seats = enumerate(self.recalled)
        self.recalled = tuple(f"{s} {word}" if only in (None, seat) else s for seat, s in seats)

    @property
    def deal(self) -> list[range]:
        return _next_deal(self.table, int(self.nodes["dealt"][0]))

    @property
    def choices(self) -> dict[int, float]:
        """The possible actions, and at a chance node their probabilities."""
        return _probabilities(*self._draw) if self.player == _PLAYER_IDS[CHANCE] else self._moves

    @functools.cached_property
    def _draw(self) -> tuple[tuple[int, ...], int]:
        game, ranks = self.nodes[0], self.table.ranks
        gone = np.bincount(game["deck"][: game["dealt"]], minlength=ranks + 1)[1:]
        left = self.table.decks * SUITS - gone - _outcomes(ranks)[1][list(self.sets)].sum(0)
        return tuple(left.tolist()), len(self.deal[len(self.sets)])

    @functools.cached_property
    def _moves(self) -> dict[int, float]:
        mask = self.observe(max(self.player, 0), False)[1]
        return dict.fromkeys(np.flatnonzero(mask).tolist(), 1.0)

    @functools.cached_property
    def returns(self) -> list[float]:
        shares, players = self.tree.win_shares(self.nodes)[0], self.table.players
        return list(map(float, (players * shares - shares.any()) / (players - 1)))

    def observe(self, seat: int, recall: bool) -> tuple[Array, Masks]:
        observations, masks = self.tree.observe(self.nodes, np.array([seat]), recall)
        return observations[0], masks[0]

    def __deepcopy__(self, memo: Any) -> "_Position":
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return _position, (self.table, self.actions)


@functools.lru_cache(2**16)  # holds all of Tiny, whose tree CFR walks again and again
def _position(table: Table, actions: tuple[int, ...]) -> _Position:
    return _Position(table, actions)


def _letters(ranks: tuple[int, ...]) -> str:
    return "".join(RANK_LETTERS[rank] for rank in ranks)


def _move_name(players: int, action: int) -> str:
    rank, target = rules.decode(players, action)
    return f"{RANK_LETTERS[rank]}>{target}"


class StealThePileState(pyspiel.State):  # type: ignore[misc]
    def __init__(self, game: "StealThePileGame") -> None:
        super().__init__(game)
        self.position = _position(game.table, ())

    def current_player(self) -> int:
        return self.position.player

    def is_terminal(self) -> bool:
        return self.position.player == _PLAYER_IDS[END]

    def chance_outcomes(self) -> list[tuple[int, float]]:
        return list(self.position.choices.items())

    def returns(self) -> list[float]:
        return self.position.returns.copy()

    def resample_from_infostate(self, player: int, uniform: Callable[[], float]) -> Any:
        """A state that the player cannot tell from this one, with the hidden cards drawn anew."""
        if self.is_chance_node():
            raise ValueError("the hidden cards cannot be drawn anew in the middle of a deal")
        seen, key = self.position.observe(player, True)[0], int(uniform() * 2**53)
        return self.get_game().state_of(hidden.complete(seen[None], np.array([key]))[0])

    def _legal_actions(self, player: int) -> list[int]:
        return list(self.position.choices)

    def _apply_action(self, action: int) -> None:
        self.position = _position(self.position.table, (*self.position.actions, action))

    def _action_to_string(self, player: int, action: int) -> str:
        if player == _PLAYER_IDS[CHANCE]:
            return f"deal {_letters(_outcomes(self.position.table.ranks)[0][action])}"
        return _move_name(self.position.table.players, action)

    def __str__(self) -> str:
        under_way = (self._action_to_string(_PLAYER_IDS[CHANCE], a) for a in self.position.sets)
        return text.draw(self.position.nodes[0], None) + " ".join(under_way)


class _Observer:
    def __init__(self, table: Table, recall: bool) -> None:
        self._recall = recall
        self.tensor = np.zeros(table.observation_size(recall), np.float32)
        self.dict = {"observation": self.tensor}

    def set_from(self, state: StealThePileState, player: int) -> None:
        self.tensor[:] = state.position.observe(player, self._recall)[0]

    def string_from(self, state: StealThePileState, player: int) -> str:
        if self._recall:
            return state.position.recalled[player]
        return f"player_{player}\n{text.draw(state.position.nodes[0], player)}"


class StealThePileGame(pyspiel.Game):  # type: ignore[misc]
    def __init__(self, params: Mapping[str, int] | None = None) -> None:
        table = _table(params or {})
        moves = table.deck_size - rules.first_open_cards(table.players)
        info = pyspiel.GameInfo(
            num_distinct_actions=table.num_actions,
            max_chance_outcomes=len(_outcomes(table.ranks)[0]),
            num_players=table.players,
            min_utility=-1 / (table.players - 1),
            max_utility=1.0,
            utility_sum=0.0,
            # OpenSpiel bounds the chance nodes by this too, and the open cards make one more.
            max_game_length=moves + (table.hand == 1),
        )
        super().__init__(_TYPE, info, params or {})

    @functools.cached_property
    def table(self) -> Table:
        return table_of(self)

    def new_initial_state(self) -> StealThePileState:
        return StealThePileState(self)

    def state_of(self, game: State) -> StealThePileState:
        """The state with the cards and moves of one of our games."""
        state, outcomes = self.new_initial_state(), _outcomes(self.table.ranks)[0]
        for action in [*game["history"][: game["moves"]].tolist(), None]:
            for places in state.position.deal if state.is_chance_node() else ():
                state.apply_action(outcomes.index(tuple(sorted(game["deck"][places].tolist()))))
            if action is not None:
                state.apply_action(action)
        return state

    def make_py_observer(self, iig_obs_type: Any = None, params: Any = None) -> _Observer | None:
        """An observer of what one seat sees. For other kinds OpenSpiel expects None."""
        if params:
            raise ValueError(f"the observers of {NAME} take no parameters")
        kind = iig_obs_type or pyspiel.IIGObservationType(perfect_recall=False)
        own_view = kind.public_info and kind.private_info == pyspiel.PrivateInfoType.SINGLE_PLAYER
        return _Observer(self.table, kind.perfect_recall) if own_view else None


pyspiel.register_game(_TYPE, StealThePileGame)
