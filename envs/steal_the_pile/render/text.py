"""Steal the Pile as text."""

from collections.abc import Iterable

from ...core.arrays import State
from ...core.cards import RANK_LETTERS, RANKS, counted, rank_in_words
from .. import rules
from ..options import Table
from .scene import Play, Scene


def draw(game: State, viewer: int | None) -> str:
    """The table as plain text: as `viewer` sees it, or with all hands open."""
    open_cards = [rank for rank in range(1, RANKS + 1) for _ in range(game["open"][rank])]
    left = Table.of_game(game).deck_size - game["dealt"]
    lines = [f"deck {left}, open: {_letters(open_cards)}"]
    for seat in range(game["players"]):
        hand = _hand(game, seat)
        shown = _letters(sorted(hand)) if viewer in (None, seat) else " ".join("?" * len(hand))
        turn = ">" if seat == game["turn"] and not game["over"] else " "
        pile = f"pile {game['pile'][seat]:>3}, top {RANK_LETTERS[game['top'][seat]]}"
        dealer = " (dealer)" if seat == game["dealer"] else ""
        lines.append(f"{turn} player_{seat:<2} {pile}, hand: {shown or '-'}{dealer}")
    if game["over"]:
        forfeited = game["offender"] != rules.NOBODY
        lines.append(f"player_{game['offender']} forfeited" if forfeited else "the game is over")
    return "\n".join(lines) + "\n"


def draw_in_colour(scene: Scene) -> str:
    """The table for a terminal of 80 columns."""
    from ...core import colour

    move = scene.last
    laid = move.card if move and move.victim is None and not move.stolen else None
    open_cards = " ".join(colour.face(card, card == laid) for card in scene.open_cards)
    lines = [f"  deck {scene.deck:<3} open {open_cards or '-'}", ""]
    for number, seat in enumerate(scene.seats):
        name = f"player_{number:<2}"
        name = colour.paint(f"> {name}", "bold") if number == scene.turn else f"  {name}"
        played = move is not None and move.seat == number and laid is None
        top = colour.face(seat.top, played) if seat.top else colour.space()
        hand = " ".join(colour.face(card) if card else colour.back() for card in seat.hand)
        notes = ["dealer"] * (number == scene.dealer) + ["wins"] * seat.won
        if seat.leftovers:
            notes.insert(0, f"gets {seat.leftovers} of the open cards")
        after = f"  ({', '.join(notes)})" if notes else ""
        lines.append(f"{name}  pile {top} {seat.pile:<3}  hand {hand or '-'}{after}")
    return "\n".join([*lines, "", *caption(scene)])


def describe_move(move: Play) -> str:
    player, card = f"player_{move.seat}", rank_in_words(move.card.rank)
    if move.victim == move.seat:
        return f"{player} adds {card} to its own pile"
    if move.victim is not None:
        return f"{player} steals {move.stolen} cards from player_{move.victim} with {card}"
    if move.stolen:
        return f"{player} steals an open card with {card}"
    return f"{player} lays {card} in the centre"


def caption(scene: Scene) -> tuple[str, str]:
    """What has just happened, and how the game stands."""
    if scene.offender is not None:
        return f"Move {scene.moves + 1}: illegal", f"player_{scene.offender} forfeits the game"
    happened = f"Move {scene.moves}" if scene.moves else "The deal"
    if scene.last is not None:
        happened += f": {describe_move(scene.last)}"
    if scene.turn is not None:
        return happened, f"player_{scene.turn} to play"
    winners = [number for number, seat in enumerate(scene.seats) if seat.won]
    best = scene.seats[winners[0]]
    cards = counted(best.pile + best.leftovers, "card")
    if len(winners) == 1:
        return happened, f"player_{winners[0]} wins with {cards}"
    return happened, f"{len(winners)} players share the win with {cards} each"


def explain_illegal(game: State, action: int) -> str:
    """The rule that an illegal action of the seat on turn breaks."""
    players, seat = int(game["players"]), int(game["turn"])
    rank, target = rules.decode(players, action)
    if rank > RANKS:
        return f"a table of {players} has no such action"
    letter = RANK_LETTERS[rank]
    if rank not in _hand(game, seat):
        return f"player_{seat} holds no {letter}"
    if target == rules.CENTRE:
        return f"{letter} matches a player's pile, and a card that matches must steal"
    victim = (seat + target - 1) % players
    if not game["pile"][victim]:
        return f"player_{victim} has no pile"
    return f"the pile of player_{victim} shows {RANK_LETTERS[game['top'][victim]]}, not {letter}"


def _hand(game: State, seat: int) -> list[int]:
    return [int(rank) for rank in game["hand"][seat, : game["hand_size"][seat]]]


def _letters(ranks: Iterable[int]) -> str:
    return " ".join(RANK_LETTERS[rank] for rank in ranks) or "-"
