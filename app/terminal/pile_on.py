"""A person plays Pile-On."""

import re

import numpy as np

from pilegym.envs.core import checks, colour
from pilegym.envs.core.arrays import Array
from pilegym.envs.core.cards import counted
from pilegym.envs.pile_on import deals, digs, rules, stepping
from pilegym.envs.pile_on.render import text
from pilegym.envs.pile_on.solvability import solvability
from pilegym.envs.pile_on.solver import LIMIT, SearchLimitError, solve
from pilegym.envs.pile_on.table import Table
from pilegym.train.games.deal_sets import random_deal

from . import prompt
from .interactive import InteractiveGame

_HELP = """\
Gather each rank in one pile. Top cards of one rank move onto a card of that
rank or into a space, and a pile holds at most {capacity}. The top card is the
last one shown.

  3 13      move as many cards as can go from place 3 to place 13
  3 13 1    move just one
  undo      take back a move; undo 5 takes back five
  hint      the next move of a shortest win
  check     whether the game can still be won
  restart   this deal again
  deal      another deal; deal 7 chooses it
  quit      leave

The first letter of a command is enough."""
_COMMANDS = {
    **{name: name for name in ("undo", "hint", "check", "restart", "deal")},
    **{"new": "deal", "winnable": "check", "solvable": "check"},
    **prompt.HELP,
    **prompt.QUIT,
}
_HINT_LIMIT = LIMIT // 5  # a player is waiting
_HOW_TO_MOVE = "move with two places, as in 3 13"


class PileOnTerminal:
    def __init__(self, game: InteractiveGame) -> None:
        layout = game.flags.get("layout", "fans")
        self._layout, self._game = checks.one_of("layout", layout, ("fans", "columns")), game
        self._table = Table.of_options(game.setup.options)
        self._deal(game.flags.get("deal"))

    def run(self) -> None:
        self._show()
        colour.show(f"{_HOW_TO_MOVE.capitalize()}. Also: undo, hint, check, help, quit.")
        for words in prompt.typed_words():
            try:
                moves = words[0][0] in "-0123456789" or words[0] in ("move", "from")
                command = "move" if moves else prompt.command(words[0], _COMMANDS, _HOW_TO_MOVE)
                if command == "quit":
                    return
                self._obey(command, words)
            except ValueError as error:
                prompt.complain(error)

    def _obey(self, command: str, words: list[str]) -> None:
        if command in ("help", "hint", "check"):
            manual = _HELP.format(capacity=self._table.capacity)
            colour.show(manual if command == "help" else self._advice(command == "hint"))
            return
        if command == "move":
            self._move(_numbers([word for word in words if word not in ("move", "from", "to")]))
        elif command == "undo":
            self._undo(_one_number(words[1:]))
        elif command == "deal":
            self._deal(_one_number(words[1:]))
        elif command == "restart":
            del self._history[1:]
        self._show()

    def _deal(self, number: int | None) -> None:
        while True:
            chosen = random_deal() if number is None else number
            games = deals.numbered_games([chosen], *self._table)
            if number is not None or not games["won"][0]:
                break
        self._game.deals.append(chosen)
        self._history: list[Array] = [games]

    def _move(self, numbers: list[int]) -> None:
        if len(numbers) not in (2, 3):
            raise ValueError(f"{_HOW_TO_MOVE}, and if you like the number of cards")
        games = self._history[-1].copy()
        if games["won"][0] or games["lost"][0]:
            raise ValueError("the game is over: undo, restart, deal or quit")
        places, capacity = self._table.places, self._table.capacity
        source, target = (checks.whole_number("a place", n, 0, places - 1) for n in numbers[:2])
        most = int(rules.most_cards(games.view(np.recarray)[0], source, target))
        count = checks.whole_number("the number of cards", [*numbers, most or 1][2], 1, capacity)
        if count > most:
            reason = text.explain_illegal(deals.piles_of(games[0]), source, target, count)
            raise ValueError(f"not allowed: {reason}")
        action = np.array([rules.encode(places, source, target, count, capacity)])
        stepping.advance(games, action, False, False)
        self._history.append(games)

    def _undo(self, moves: int | None) -> None:
        made = len(self._history) - 1
        if not made:
            raise ValueError("there is no move to undo")
        moves = checks.whole_number("the moves to undo", 1 if moves is None else moves, 1, made)
        del self._history[-moves:]

    def _advice(self, with_move: bool) -> str:
        piles = deals.piles_of(self._history[-1][0])
        try:
            plan, bound = solve(piles, optimal=True, limit=_HINT_LIMIT), "at best"
        except SearchLimitError:
            plan, bound = solve(piles), "or fewer"
        if plan is None:
            for back, games in enumerate(reversed(self._history)):
                if (label := solvability(games)[0]) != digs.UNWINNABLE:
                    blame = f": move {len(self._history) - back} threw it away. Type undo {back}"
                    return f"It can no longer be won{blame if label == digs.WINNABLE else ''}."
            return "This deal cannot be won, however it is played."
        if not plan:
            return "You have won already."
        if not with_move:
            return f"It can still be won, in {counted(len(plan), 'move')} {bound}."
        move = text.Move(*plan[0])
        return "Move {}: type {} {} {}".format(text.describe_move(piles, move.source, move), *move)

    def _show(self) -> None:
        state = self._history[-1][0]
        title = colour.paint(f"Pile-On, deal {self._game.deals[-1]}", "bold")
        colour.show(f"\n{title}\n\n{text.draw_in_colour(state, self._layout)}")
        if state["won"]:
            colour.show("Well played. Type deal for another game, or quit.")
        elif state["lost"]:
            colour.show("Type check to see where it went wrong, or undo, restart, deal or quit.")


def _numbers(words: list[str]) -> list[int]:
    for word in words:
        if not re.fullmatch("-?[0-9]{1,18}", word):
            raise ValueError(f"{word[:20]!r} is not a number")
    return [int(word) for word in words]


def _one_number(words: list[str]) -> int | None:
    numbers = _numbers([word for word in words if word not in ("deal", "game", "move", "moves")])
    if len(numbers) > 1:
        raise ValueError("give one number, in digits alone")
    return numbers[0] if numbers else None
