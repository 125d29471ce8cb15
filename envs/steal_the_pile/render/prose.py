"""Steal the Pile in sentences, and its moves read from words. See `pilegym.envs.text`."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from ...core.arrays import Array, Masks
from ...core.cards import RANK_LETTERS, RANK_SPELLINGS, RANKS, SUITS, counted
from ..observation import decode_observation
from ..rules import CENTRE, cards_a_hand, decode, encode

_OWN_PILE = 1
_MOVE = re.compile(
    rf"(?:play )?(?:an? |the )?(?P<rank>{'|'.join(RANK_SPELLINGS)}) "
    r"(?:(?P<centre>in the cent(?:re|er))|on (?:your|my) pile"
    r"|on the pile of opponent (?P<opponent>[1-9][0-9]?))"
)


def rules(observation: Array) -> str:
    seen = decode_observation(observation)
    players, ranks = int(seen["players"]), int(seen.get("ranks", RANKS))
    hand = int(seen.get("cards_a_hand", cards_a_hand(players)))
    letters = " ".join(RANK_LETTERS[1 : ranks + 1])
    return (
        f"You are playing Steal the Pile for {players} players. The deck has "
        f"{SUITS * seen['decks']} cards of each of the ranks {letters}; suits play no part, and T "
        "is a Ten. On your turn you play one card. If its rank is that of an open card in the "
        "centre, or of the top card of any pile, it must steal one such card or pile, which then "
        "goes on your own pile with your card on top. Playing on your own pile just adds the card. "
        "A card that matches nothing is laid open in the centre. When all hands are empty, the "
        f"deal passes to the left, and new hands of {hand} are dealt. The player on the dealer's "
        "left begins. After the last card, the smallest pile gets the open cards, and the most "
        "cards win. Opponent 1 sits on your left."
    )


def table(observation: Array) -> str:
    seen = decode_observation(observation)
    lines = [
        f"Your hand: {_cards(seen['hand'])}",
        f"Open cards in the centre: {_cards(seen['open_piles'])}",
    ]
    for seat, (top, size) in enumerate(zip(seen["pile_tops"], seen["pile_sizes"], strict=True)):
        pile = f"a pile of {counted(size, 'card')} with {_cards(top)} on top" if size else "no pile"
        dealer = ", the dealer" * int(seen["dealer"][seat])
        held = counted(seen["hand_sizes"][seat], "card")
        lines.append(f"{_seat(seat).capitalize()}: {pile}, {held} in hand{dealer}")
    lines.append(f"Cards shown so far, the first open ones included: {_cards(seen['played'])}")
    lines.append(f"Cards left in the deck: {seen['deck_left']}")
    return "\n".join([*lines, *(_history(seen) if "move_ranks" in seen else ())])


def moves(observation: Array, mask: Masks) -> list[str]:
    players = int(decode_observation(observation)["players"])
    decoded = (decode(players, action) for action in np.flatnonzero(mask).tolist())
    return [f"play {RANK_LETTERS[rank]} {_place(target, 0, players)}" for rank, target in decoded]


def read_move(words: str, observation: Array, mask: Masks) -> int | None:
    if not (found := _MOVE.fullmatch(words)):
        return None
    players = int(decode_observation(observation)["players"])
    target = CENTRE if found["centre"] else _OWN_PILE + int(found["opponent"] or 0)
    action = encode(players, RANK_SPELLINGS[found["rank"]], target)
    return action if target <= players and action < len(mask) else None


def _history(seen: dict[str, Any]) -> Iterator[str]:
    players = int(seen["players"])
    a_round = players * int(seen["cards_a_hand"])
    dealt = [hand for hand in seen["dealt_hands"] if hand.any()]
    made = int(seen["move_ranks"].sum())
    rounds = (made + int(seen["hand_sizes"].sum()) - 1) // a_round + 1
    yield f"The first open cards: {_cards(seen['first_open'])}"
    yield f"The hands that you were dealt: {', then '.join(map(_cards, dealt))}"
    yield "The moves so far:" + " none" * (not made)
    for move in range(made):
        # The dealer moves one seat to the left in each round.
        dealer = int(seen["dealer"].argmax()) - (rounds - 1 - move // a_round)
        seat = (dealer + 1 + move) % players
        place = _place(int(seen["move_targets"][move].argmax()), seat, players)
        yield f"{move + 1}. {_seat(seat)}: {_cards(seen['move_ranks'][move])} {place}"


def _place(target: int, seat: int, players: int) -> str:
    if target == CENTRE:
        return "in the centre"
    owner = (seat + target - 1) % players
    return f"on the pile of {_seat(owner)}" if owner else "on your pile"


def _seat(seat: int) -> str:
    return f"opponent {seat}" if seat else "you"


def _cards(counts: Array) -> str:
    letters = (RANK_LETTERS[rank] for rank, count in enumerate(counts, 1) for _ in range(count))
    return " ".join(letters) or "none"
