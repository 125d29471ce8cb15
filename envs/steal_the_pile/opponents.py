"""Who holds the other seats beside a learner, and how they are asked for their moves."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..core import checks
from ..core.arrays import Array, Ints, copy_games, raw
from ..core.policy import Actor, Policy
from ..kernels.prng import derive_each
from . import stepping
from .options import Table
from .render import text
from .rules import MAX_PLAYERS

MAX_OPPONENTS = 62
_SEATING_KEYS = 2**16  # far from the indices of the keys that `stepping` derives


class Opponent(NamedTuple):
    """One entry of the list that the other seats are drawn from."""

    policy: Policy | Actor
    name: str = ""
    weight: float = 1.0


class Lineup:
    """The opponents of a batch. One that is listed twice is drawn twice as often.

    Args:
        table: The largest of the batch, with the engine's observation `widths`.
        history: Whether an opponent that names no observation format is shown the history.
        strict: Whether an opponent's illegal move raises an error, instead of forfeiting.
        in_order: Whether they sit in the order of the list from the learner's left, with no draw.
    """

    def __init__(
        self,
        opponents: Sequence[Opponent],
        games: int,
        table: Table,
        widths: Sequence[int],
        *,
        history: bool,
        strict: bool,
        in_order: bool,
    ) -> None:
        checks.whole_number("the number of opponents", len(opponents), 1, MAX_OPPONENTS)
        policies, self._names, weights = zip(*opponents, strict=True)
        self._table, self._widths, self._history, self._strict = table, widths, history, strict
        self._in_order = in_order and len(opponents) > 1
        self._shares = np.cumsum(weights) / sum(weights) if len(set(weights)) > 1 else None
        # Bit i of the key is set if the policy is entry i of the list.
        self._actors = {
            sum(1 << index for index, each in enumerate(policies) if each is policy): (
                policy if isinstance(policy, Actor) else Actor(policy, games, table.players)
            )
            for policy in {id(each): each for each in policies}.values()
        }
        # Each game's opponents by name, if there is a choice of them
        self.drawn = np.empty(games, object) if len(set(self._names)) > 1 else None
        self._remembering = [
            bits
            for bits, actor in self._actors.items()
            if not actor.policy.stateless and actor.remembers
        ]
        remembers = any(actor.remembers for actor in self._actors.values())
        reseats = self._in_order or self._shares is not None
        self.needs_start = remembers or reseats or self.drawn is not None
        self.thread_safe = not remembers and all(
            a.policy.thread_safe for a in self._actors.values()
        )

    def reseed(self, seed: int) -> None:
        """Reseed the opponents that have no state, which each game would seed."""
        for entries, actor in self._actors.items():
            if not actor.remembers:
                actor.policy.reset(seed=seed + entries.bit_length() - 1)

    def start(self, games: Array, rows: Ints) -> None:
        """Seat the opponents in these new games, or restored ones."""
        if not (self.needs_start and len(rows)):
            return
        players = games["players"][rows, None]
        from_left = (games["seat"][rows, None] + np.arange(1, self._table.players)) % players
        if self._in_order:
            order = np.arange(from_left.shape[1]) % len(self._names)
            games["lineup"][rows[:, None], from_left] = order
        elif self._shares is not None:
            for seat in range(self._table.players):
                draws = derive_each(games["key"][rows], _SEATING_KEYS + seat) % 2**48 / 2**48
                drawn = np.searchsorted(self._shares[:-1], draws, "right")
                games["lineup"][rows, seat] = drawn * (seat < players[:, 0])
        if self.drawn is not None:
            seated = games["lineup"][rows[:, None], from_left]
            codes = seated @ np.int64(len(self._names)) ** np.arange(seated.shape[1])
            _, distinct, inverse = np.unique(codes, return_index=True, return_inverse=True)
            names = np.array(self._names, object)[seated[distinct]].tolist()
            self.drawn[games["row"][rows]] = np.fromiter(map(tuple, names), object)[inverse]
        for entries, actor in self._actors.items():
            held, seeds = np.empty((2, len(rows) * self._table.players), np.int64)
            count = actor.remembers and stepping.held_seats(games, rows, entries, held, seeds)
            if count:
                actor.start(held[:count] // MAX_PLAYERS, held[:count] % MAX_PLAYERS, seeds[:count])
        # A game that was made up to fit an observation has no deck, and so no past.
        begun = rows[(games["moves"][rows] > 0) & (games["deck"][rows, 0] > 0)]
        if self._remembering and len(begun):
            self._recall(raw(games)[begun].view(games.dtype))

    def _recall(self, games: Array) -> None:
        """Show the opponents that remember their earlier turns in restored games."""
        past, moves = copy_games(games), games["moves"]
        stepping.begin(past)
        for move in range(moves.max()):
            past["ended"] = moves <= move
            for entries in self._remembering:
                self._ask(entries, past)
            rows = np.flatnonzero(moves > move)
            stepping.answer(past, rows, games["history"][rows, move].astype(np.int64))

    def play(self, games: Array) -> None:
        """Play on until the learner is on turn in every game that has not ended."""
        waiting = True
        while waiting:
            waiting = False
            for entries, actor in self._actors.items():
                if fused := actor.policy.fused:
                    waiting |= fused(games, entries)
                elif asked := self._ask(entries, games):
                    waiting |= stepping.answer(games, *asked)

    def _ask(self, entries: int, games: Array) -> tuple[Ints, Ints] | None:
        """The games in which one opponent is on turn, if there are any, and its actions."""
        found = np.empty((3, len(games)), np.int64)
        if not (count := stepping.gather(games, entries, *found)):
            return None
        rows, seats, keys = found[:, :count]
        actor = self._actors[entries]
        history = self._history if actor.form is None else actor.form == "history"
        observations = np.empty((len(rows), self._widths[history]), np.float32)
        masks = np.empty((len(rows), self._table.num_actions), np.int8)
        stepping.observe(games, rows, seats, history, observations, masks)
        chosen = actor.act(games["row"][rows], seats, observations, masks, keys)
        actions = checks.action_array(chosen, len(rows))
        name = self._names[entries.bit_length() - 1]
        whose = f"the opponent {name}'s action" if name else "an opponent's action"
        worst = actions[actions.view(np.uint64).argmax()]  # negative actions turn into huge ones
        checks.whole_number(whose, worst, 0, self._table.num_actions - 1)
        if self._strict and (index := stepping.first_illegal(games[rows], actions)) >= 0:
            reason = text.explain_illegal(games[rows[index]], int(actions[index]))
            raise ValueError(f"{whose} {actions[index]} is illegal: {reason}")
        return rows, actions
