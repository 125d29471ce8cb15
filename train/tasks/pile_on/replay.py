"""From a recorded game of Pile-On to its positions, with the move that lost it."""

import numpy as np

from ....envs.core.arrays import Array
from ....envs.drawing.card import counted
from ....envs.pile_on import deals, stepping
from ....envs.pile_on.engine import PileOnEngine
from ....envs.pile_on.render import view
from ....envs.pile_on.solvability import solvable
from ...episodes.recordings import Recording, Replay


def replay(recording: Recording, layout: str) -> Replay:
    engine = PileOnEngine(layout=layout, **recording.options)
    positions = _positions(recording, engine)
    end, moves = positions[-1], len(positions) - 1
    notes = {}
    if end["illegal"]:
        verdict = notes[moves] = f"Move {moves} was illegal."
    else:
        result = "Won in" if end["won"] else "Lost after" if end["lost"] else "Out of time after"
        verdict = f"{result} {counted(moves, 'move')}."
    winnable = int(solvable(positions).sum())  # a win that is thrown away never comes back
    if winnable == 0:
        verdict += " This deal cannot be won."
    elif winnable <= moves:
        notes[winnable] = "This move throws the win away."
        verdict += f" Move {winnable} threw the win away."
    elif not end["won"]:
        verdict += " The game could still be won."
    return Replay(
        recording.title(recording.agent),
        positions,
        lambda game, mode: view.render(game, mode, layout),
        notes,
        verdict,
    )


def _positions(recording: Recording, engine: PileOnEngine) -> Array:
    # Not dealt by the engine, which refuses a deal that is won already
    games = deals.numbered_games([recording.deal], engine.ranks, engine.spaces)
    game, legal = games[0], len(recording.actions)
    # Action 0, from a pile onto itself, stands in for any illegal one.
    actions = [*recording.actions, *[0] * (recording.offender is not None)]
    positions = [game.copy()]

    def has_ended() -> bool:
        return bool(game["won"] or game["lost"] or game["steps"] == engine.max_steps)

    for move, action in enumerate(actions, 1):
        if has_ended() or action >= engine.num_actions:
            raise recording.misfit(move, "is not possible")
        stepping.advance(games, np.array([action]), False)
        if game["illegal"] and move <= legal:
            raise recording.misfit(move, "is not possible")
        positions.append(game.copy())
    if not (has_ended() or game["illegal"]):
        raise recording.misfit(legal + 1, "is missing")
    return np.array(positions, games.dtype)
