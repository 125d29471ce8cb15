"""From a recorded game of Steal the Pile to its positions."""

from typing import Any

import numpy as np

from ....envs.core import checks
from ....envs.core.arrays import Array
from ....envs.drawing.card import counted
from ....envs.steal_the_pile.aec import StealThePileAEC
from ....envs.steal_the_pile.render import view
from ....envs.steal_the_pile.render.scene import scene_of
from ...episodes.recordings import Recording, Replay
from ...sets import MAX_DEAL
from . import sets


def numbered_table(deal: int, **options: Any) -> StealThePileAEC:
    """Steal the Pile at the start of one of the benchmark's numbered deals."""
    deal = checks.whole_number("deal", deal, 1, MAX_DEAL)
    env = StealThePileAEC(**options)
    deck = sets.decks([deal], env.table.decks, env.table.ranks)[0]
    env.reset(seed=deal, options={"deck": deck})  # the seed decides only the suits
    return env


def replay(recording: Recording, open_hands: bool) -> Replay:
    positions = _positions(recording)
    scene = scene_of(positions[-1], None)
    seat = checks.whole_number("seat", recording.seat, 0, len(scene.seats) - 1)
    notes = {}
    if scene.offender is not None:
        move = scene.moves + 1
        verdict = notes[move] = f"Move {move} was illegal: player_{scene.offender} forfeits."
    else:
        others = [each.pile + each.leftovers for each in scene.seats]
        own, best = others.pop(seat), max(others)
        result = "Won" if own > best else "Tied" if own == best else "Lost"
        verdict = f"{result} with {counted(own, 'card')} against {best}."
    return Replay(
        recording.title(f"{recording.agent} as player_{seat} against {recording.opponent}"),
        positions,
        lambda game, mode: view.render(game, mode, None if open_hands else seat),
        notes,
        verdict,
    )


def _positions(recording: Recording) -> Array:
    env = numbered_table(recording.deal, **recording.options)
    game = env.games[0]
    positions = [game.copy()]
    for move, action in enumerate(recording.actions, 1):
        if action >= env.table.num_actions or not _mask(env)[action]:
            raise recording.misfit(move, "is not possible")
        env.step(action)
        positions.append(game.copy())
    if not game["over"]:
        if recording.offender != game["turn"]:
            raise recording.misfit(len(positions), "is missing")
        env.step(int(_mask(env).argmin()))  # stands in for the illegal action
        positions.append(game.copy())
    return np.array(positions, env.games.dtype)


def _mask(env: StealThePileAEC) -> Array:
    return env.observe(env.agent_selection)["action_mask"]
