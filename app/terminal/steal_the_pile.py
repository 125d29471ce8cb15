"""A person plays Steal the Pile against agents."""

import re
from collections.abc import Iterator

import numpy as np

from pilegym.envs.core import checks, colour
from pilegym.envs.core.cards import RANK_LETTERS, RANK_NAMES, RANK_SPELLINGS, rank_in_words
from pilegym.envs.steal_the_pile import rules
from pilegym.envs.steal_the_pile.render import text
from pilegym.envs.steal_the_pile.render.scene import Scene, scene_of

from . import prompt
from .interactive import InteractiveGame

_HELP = """\
Play one card a turn. If it matches an open card or the top of any pile, it
steals that pile; if not, it is laid open. In the end the smallest pile gets
the open cards, and the most cards win.

  K         play a King; the ranks are A, 2 to 10 (or T), J, Q and K
  K p1      where it has a choice: steal the pile of player_1
  K open    steal the open King
  K own     add it to your own pile
  quit      leave (q alone is the Queen)"""
_SUIT = re.compile("(?<=^[2-9atjqk])[cdhs]$|(?<=^10)[cdhs]$")
_PLACES = {"open": "open", "centre": "open", "center": "open", "own": "own", "mine": "own"}


class StealThePileTerminal:
    """One engine plays the opponents. A second follows it move by move, to be shown."""

    def __init__(self, game: InteractiveGame) -> None:
        task, _, options, _ = game.setup
        self._game, self._players = game, task.seats(options)
        self._seat, self._played = int(game.flags.get("seat", 0)), game.deal()
        deal, seat = np.array(game.deals), np.array([self._seat])
        self._shown = task.deal(deal, seat, game.deals, (), options)

    def run(self) -> None:
        colour.show(colour.paint(f"Steal the Pile, deal {self._game.deals[0]}", "bold"))
        names = ["you", *(name for name, _ in self._game.opponents)]
        for seat in range(self._players):
            colour.show(f"player_{seat}: {names[seat - self._seat]}")
        lines = prompt.typed_words()
        while (scene := self._scene()).turn is not None:
            if scene.turn == self._seat:
                if (action := self._own_action(lines)) is None:
                    return
                with self._game.opponents_move():
                    self._played.step([action])
            else:
                colour.pause(self._game.delay)
            state, illegal = self._played.games[0], self._shown.observe().masks.argmin()
            self._shown.step([[*state["history"][: state["moves"]], illegal][scene.moves]])
            if move := self._scene().last:
                colour.show(text.describe_move(move))
        self._show_end()

    def _scene(self) -> Scene:
        return scene_of(self._shown.games[0], self._seat)

    def _own_action(self, lines: Iterator[list[str]]) -> int | None:
        """A legal action, or None if the person leaves."""
        scene = self._scene()
        colour.show(f"\n{text.draw_in_colour(scene)}")
        held = dict.fromkeys(card.rank for card in scene.seats[self._seat].hand if card)
        choices = [choice for rank in held for choice in self._choices(rank)]
        colour.show(f"Your move: {', '.join(choices)}. Also: help, quit.")
        for words in lines:
            try:
                if rank := RANK_SPELLINGS.get(_SUIT.sub("", words[0])):
                    return self._action(rank, words[1:])
                commands = prompt.HELP | prompt.QUIT
                if prompt.command(words[0], commands, f"play a card, as in {choices[0]}") == "quit":
                    break
                colour.show(_HELP)
            except ValueError as error:
                prompt.complain(error)
        return None

    def _targets(self, rank: int) -> list[int]:
        mask = self._shown.observe().masks[0]
        targets = range(self._players + 1) if rank * (self._players + 1) <= len(mask) else ()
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
            raise ValueError(f"not allowed: {text.explain_illegal(self._shown.games[0], action)}")
        return action

    def _target(self, word: str) -> int:
        if number := re.fullmatch("(?:p|player)?([0-9]{1,9})", word):
            seat = checks.whole_number("a player", int(number[1]), 0, self._players - 1)
            return 1 + (seat - self._seat) % self._players
        place = prompt.command(word, _PLACES, "name a pile with open, own or a player's number")
        return rules.CENTRE if place == "open" else 1

    def _show_end(self) -> None:
        scene = self._scene()
        colour.show(f"\n{text.draw_in_colour(scene)}")
        if not scene.seats[self._seat].won:
            result = "You lose."
        elif sum(seat.won for seat in scene.seats) > 1:
            result = "You share the win."
        else:
            result = "You win."
        colour.show(colour.paint(result, "bold"))
