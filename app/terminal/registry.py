"""The games that have a terminal interface of their own. Any other is played through its text."""

from pilegym.envs.games import PILE_ON, STEAL_THE_PILE

from . import pile_on, steal_the_pile
from .sitting import Sitting, play

_OWN = {PILE_ON: pile_on.play, STEAL_THE_PILE: steal_the_pile.play}


def sit_down(sitting: Sitting) -> None:
    try:
        _OWN.get(sitting.setup.task.game, play)(sitting)
    except KeyboardInterrupt:
        print()
        raise
    finally:
        for deal in sitting.deals[-1:]:
            print(f"Goodbye. To play this deal again, add --deal {deal}")
