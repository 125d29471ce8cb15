"""From a recording to every position of its game, with what went wrong and where."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...envs.core import checks
from ...envs.core.arrays import Array, Record
from ...envs.drawing.card import counted
from ...envs.games import PILE_ON
from ...envs.pile_on import deals, stepping
from ...envs.pile_on.engine import PileOnEngine
from ...envs.pile_on.render import view as pile_on_view
from ...envs.pile_on.solvability import solvable
from ...envs.steal_the_pile.aec import StealThePileAEC
from ...envs.steal_the_pile.render import view as steal_the_pile_view
from ...envs.steal_the_pile.render.scene import scene_of
from .. import sets
from .recordings import Recording


@dataclass(frozen=True)
class Replay:
    title: str
    positions: Array  # game records: the deal, and then one after each move
    render: Callable[[Record, str], str | Array]  # a position in a render mode
    notes: dict[int, str]  # on the moves that decided the game, by position
    verdict: str


def replay(recording: Recording, layout: str = "fans", open_hands: bool = False) -> Replay:
    if recording.game == PILE_ON:
        return _pile_on(recording, layout)
    return _steal_the_pile(recording, open_hands)


def numbered_table(deal: int, **options: Any) -> StealThePileAEC:
    """Steal the Pile at the start of one of the benchmark's numbered deals."""
    deal = checks.whole_number("deal", deal, 1, deals.MAX_DEAL)
    env = StealThePileAEC(**options)
    deck = sets.decks(range(deal, deal + 1), env.table.decks)[0]
    env.reset(seed=deal, options={"deck": deck})  # the seed decides only the suits
    return env


def _pile_on(recording: Recording, layout: str) -> Replay:
    engine = PileOnEngine(layout=layout, **recording.options)
    positions = _pile_on_positions(recording, engine)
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
        _title(recording, recording.agent),
        positions,
        lambda game, mode: pile_on_view.render(game, mode, layout),
        notes,
        verdict,
    )


def _pile_on_positions(recording: Recording, engine: PileOnEngine) -> Array:
    # Not dealt by the engine, which refuses a deal that is won already
    games = deals.numbered_games([recording.deal], engine.ranks, engine.spaces)
    game, legal = games[0], len(recording.actions)
    # An illegal action is not recorded. Action 0, from a pile onto itself, stands in for it.
    actions = [*recording.actions, *[0] * (recording.offender is not None)]
    positions = [game.copy()]

    def has_ended() -> bool:
        return bool(game["won"] or game["lost"] or game["steps"] == engine.max_steps)

    for move, action in enumerate(actions, 1):
        if has_ended() or action >= engine.num_actions:
            raise _misfit(recording, move, "is not possible")
        stepping.advance(games, np.array([action]), False)
        if game["illegal"] and move <= legal:
            raise _misfit(recording, move, "is not possible")
        positions.append(game.copy())
    if not (has_ended() or game["illegal"]):
        raise _misfit(recording, legal + 1, "is missing")
    return np.array(positions, games.dtype)


def _steal_the_pile(recording: Recording, open_hands: bool) -> Replay:
    positions = _steal_the_pile_positions(recording)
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
        _title(recording, f"{recording.agent} as player_{seat} against {recording.opponent}"),
        positions,
        lambda game, mode: steal_the_pile_view.render(game, mode, None if open_hands else seat),
        notes,
        verdict,
    )


def _steal_the_pile_positions(recording: Recording) -> Array:
    env = numbered_table(recording.deal, **recording.options)
    game = env.games[0]
    positions = [game.copy()]
    for move, action in enumerate(recording.actions, 1):
        if action >= env.table.num_actions or not _mask(env)[action]:
            raise _misfit(recording, move, "is not possible")
        env.step(action)
        positions.append(game.copy())
    if not game["over"]:
        if recording.offender != game["turn"]:
            raise _misfit(recording, len(positions), "is missing")
        env.step(int(_mask(env).argmin()))  # stands in for the illegal action
        positions.append(game.copy())
    return np.array(positions, env.games.dtype)


def _mask(env: StealThePileAEC) -> Array:
    return env.observe(env.agent_selection)["action_mask"]


def _title(recording: Recording, players: str) -> str:
    row = "" if recording.row is None else f"Row {recording.row}, "
    title = f"{row}deal {recording.deal}: {players}"
    # A name from a file must not bring control codes to the terminal.
    return "".join(each if each.isprintable() else "?" for each in title[0].upper() + title[1:])


def _misfit(recording: Recording, move: int, fault: str) -> ValueError:
    return ValueError(
        f"row {recording.row} is damaged: move {move} of deal {recording.deal} {fault}"
    )
