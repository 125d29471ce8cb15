"""A person plays Steal the Pile against agents."""

import re
import time
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from pilegym.agents.base import Agent
from pilegym.agents.seats import Seats
from pilegym.envs.core import checks
from pilegym.envs.core.cards import RANK_LETTERS, RANKS
from pilegym.envs.drawing import colour
from pilegym.envs.drawing.card import RANK_NAMES, counted, rank_in_words
from pilegym.envs.kernels.prng import derive_each, keys_from_seed
from pilegym.envs.steal_the_pile import rules
from pilegym.envs.steal_the_pile.render import coloured, text
from pilegym.envs.steal_the_pile.render.scene import Scene, scene_of
from pilegym.train.episodes.recordings import random_deal
from pilegym.train.tasks.steal_the_pile.replay import numbered_table

from . import prompt

_HELP = """\
Play one card a turn. If it matches an open card or the top of any pile, it
steals that pile; if not, it is laid open. In the end the smallest pile gets
the open cards, and the most cards win.

  K         play a King; the ranks are A, 2 to 10 (or T), J, Q and K
  K p1      where it has a choice: steal the pile of player_1
  K open    steal the open King
  K own     add it to your own pile
  quit      leave (q alone is the Queen)"""
_RANKS = {
    spelling.lower(): rank
    for rank in range(1, RANKS + 1)
    for spelling in (RANK_LETTERS[rank], RANK_NAMES[rank], str(rank))
}
_SUIT = re.compile("(?<=^[2-9atjqk])[cdhs]$|(?<=^10)[cdhs]$")
_PLACES = {"open": "open", "centre": "open", "center": "open", "own": "own", "mine": "own"}


def sit_down(
    flags: dict[str, Any], table: dict[str, Any], opponents: list[tuple[str, Agent]], delay: float
) -> "StealThePileSitting":
    deal, seat = flags.get("deal", random_deal()), flags.get("seat", 0)
    return StealThePileSitting(deal, opponents, seat, delay, **table)


class StealThePileSitting:
    def __init__(
        self,
        deal: int,
        opponents: Sequence[tuple[str, Agent]],
        seat: int,
        delay: float,
        **options: Any,
    ) -> None:
        """`opponents` take the seats in turn from the person's left, over again if too few."""
        self.deal, self._delay = deal, delay
        self._history = options.get("history", False)
        self._env = numbered_table(deal, **options | {"history": True})  # in case an agent needs it
        self._players = self._env.table.players
        self._seat = checks.whole_number("seat", seat, 0, self._players - 1)
        if len(opponents) >= self._players:
            room = counted(self._players - 1, "opponent")
            raise ValueError(
                f"a table of {self._players} has room for {room}, not {len(opponents)}; "
                "see --players"
            )
        self._opponents = {
            (seat + steps) % self._players: opponents[(steps - 1) % len(opponents)]
            for steps in range(1, self._players)
        }
        self._keys = keys_from_seed(deal, self._players)
        self._memories: dict[int, Seats] = {}  # of the seats that one agent must keep apart
        for agent in {id(each): each for _, each in opponents}.values():
            held = [place for place, (_, each) in self._opponents.items() if each is agent]
            if len(held) > 1 and not agent.stateless:
                memories = agent.seats(1, self._players)
                memories.start(np.array(held), self._keys[held] % 2**32)
                self._memories |= dict.fromkeys(held, memories)

    def run(self) -> None:
        colour.show(colour.paint(f"Steal the Pile, deal {self.deal}", "bold"))
        for seat in range(self._players):
            holder = self._opponents[seat][0] if seat in self._opponents else "you"
            colour.show(f"player_{seat}: {holder}")
        lines = prompt.typed_lines()
        while (turn := self._scene().turn) is not None:
            action = self._own_action(lines) if turn == self._seat else self._their_action(turn)
            if action is None:
                return
            self._env.step(action)
            if move := self._scene().last:
                colour.show(text.describe_move(move))
        self._show_end()

    def _scene(self) -> Scene:
        return scene_of(self._env.games[0], self._seat)

    def _their_action(self, seat: int) -> int:
        name, agent = self._opponents[seat]
        observation, mask = self._env.observe(f"player_{seat}").values()
        history = self._history if agent.form is None else agent.form == "history"
        observation = observation[: self._env.table.observation_size(history)]
        if colour.is_watched():
            time.sleep(self._delay)
        try:
            if seat in self._memories:
                keys = derive_each(self._keys[[seat]], self._scene().moves)
                slots = np.array([seat])
                action = self._memories[seat].choose(slots, observation[None], mask[None], keys)[0]
            else:
                action = agent.act(observation, mask)
            return checks.whole_number("its action", action, 0, self._env.table.num_actions - 1)
        except Exception as error:
            raise ValueError(f"{name} raised {type(error).__name__}: {error}") from error

    def _own_action(self, lines: Iterator[list[str]]) -> int | None:
        """A legal action, or None if the person leaves."""
        scene = self._scene()
        colour.show(f"\n{coloured.draw(scene)}")
        held = dict.fromkeys(card.rank for card in scene.seats[self._seat].hand if card)
        choices = [choice for rank in held for choice in self._choices(rank)]
        colour.show(f"Your move: {', '.join(choices)}. Also: help, quit.")
        for words in lines:
            try:
                if rank := _RANKS.get(_SUIT.sub("", words[0])):
                    return self._action(rank, words[1:])
                commands = prompt.HELP | prompt.QUIT
                if prompt.command(words[0], commands, f"play a card, as in {choices[0]}") == "quit":
                    break
                colour.show(_HELP)
            except ValueError as error:
                prompt.complain(error)
        return None

    def _targets(self, rank: int) -> list[int]:
        mask = self._env.observe(f"player_{self._seat}")["action_mask"]
        targets = range(self._players + 1) if rank <= self._env.table.ranks else ()
        return [target for target in targets if mask[rules.encode(self._players, rank, target)]]

    def _choices(self, rank: int) -> list[str]:
        """What to type for each legal move with this rank."""
        targets = self._targets(rank)
        if len(targets) == 1:
            return [RANK_LETTERS[rank]]
        others = [f"p{(self._seat + steps) % self._players}" for steps in range(1, self._players)]
        return [f"{RANK_LETTERS[rank]} {['open', 'own', *others][target]}" for target in targets]

    def _action(self, rank: int, words: list[str]) -> int:
        targets = self._targets(rank)
        if not targets:
            advice = "; to leave, type quit" if RANK_LETTERS[rank] == "Q" else ""
            raise ValueError(f"you hold no {RANK_NAMES[rank]}{advice}")
        words = [word for word in words if word not in ("on", "from", "player")]
        if not words and len(targets) > 1:
            choices = " or ".join(self._choices(rank))
            raise ValueError(f"{rank_in_words(rank)} matches several piles: type {choices}")
        target = self._target(" ".join(words)) if words else targets[0]
        action = rules.encode(self._players, rank, target)
        if target not in targets:
            raise ValueError(f"not allowed: {text.explain_illegal(self._env.games[0], action)}")
        return action

    def _target(self, word: str) -> int:
        if number := re.fullmatch("(?:p|player)?([0-9]{1,9})", word):
            seat = checks.whole_number("a player", int(number[1]), 0, self._players - 1)
            return 1 + (seat - self._seat) % self._players
        place = prompt.command(word, _PLACES, "name a pile with open, own or a player's number")
        return rules.CENTRE if place == "open" else 1

    def _show_end(self) -> None:
        scene = self._scene()
        colour.show(f"\n{coloured.draw(scene)}")
        if not scene.seats[self._seat].won:
            result = "You lose."
        elif sum(seat.won for seat in scene.seats) > 1:
            result = "You share the win."
        else:
            result = "You win."
        colour.show(colour.paint(result, "bold"))
