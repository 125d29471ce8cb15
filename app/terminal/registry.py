"""The games that have a terminal interface of their own. Any other is played through its text."""

from pilegym.envs.games import PILE_ON, STEAL_THE_PILE

from .interactive import InteractiveGame, play_as_text
from .pile_on import PileOnTerminal
from .steal_the_pile import StealThePileTerminal


def play(game: InteractiveGame) -> None:
    try:
        if game.setup.task.game == PILE_ON:
            PileOnTerminal(game).run()
        elif game.setup.task.game == STEAL_THE_PILE:
            StealThePileTerminal(game).run()
        else:
            play_as_text(game)
    except KeyboardInterrupt:
        print()
        raise
    finally:
        for deal in game.deals[-1:]:
            print(f"Goodbye. To play this deal again, add --deal {deal}")
