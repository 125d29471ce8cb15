"""The fixed rule that turns "dig this pile" into a move.

Moves that remove no break can be undone, so all that matters in a game is the order of its digs.
Each move here clears a run, or goes on spreading one over piles that can take all of it.
"""

from ....envs.core.arrays import State
from ....envs.kernels.jit import inline
from ....envs.pile_on import optimised, rules
from ....envs.pile_on.solver import without_a_space


@inline
def tidying_move(game: State) -> tuple[int, int]:
    """The source and target of a move towards emptying an unmixed pile, or (-1, -1).

    It is made when no space is left or no break, and it never loses.
    """
    if game.breaks == 0 or optimised.first_space(game) < 0:
        for source in range(game.places):
            if game.height[source] and rules.base(game, source) == 0:
                target = without_a_space(game, source)
                if target >= 0:
                    return source, target
    return -1, -1


@inline
def digging_target(game: State, source: int) -> int:
    """Where the run of a mixed pile goes, or -1. With nothing to tidy, any diggable one has one."""
    target = without_a_space(game, source)
    return target if target >= 0 else optimised.first_space(game)
