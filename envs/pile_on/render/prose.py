"""Pile-On in sentences, and its moves found in an answer. See `pilegym.envs.text`."""

import re

import numpy as np

from ...core.arrays import Array, Masks
from ...core.cards import RANK_LETTERS
from ...drawing.card import counted
from ..rules import PILE, decode, encode

_NUMBERS = ("one", "two", "three", "four")
_COUNT = rf"\d{{1,3}}|{'|'.join(_NUMBERS)}"
_PLACE = r"(?:the\s+)?(?:empty\s+)?(?:(?:pile|place|space|column)\s*)?"
_MOVE = re.compile(
    rf"(?:\b(?P<before>{_COUNT})\s+cards?\s+)?(?:from\s+)?{_PLACE}\b(?P<source>\d{{1,3}})\s*"
    rf"(?:(?:on\s?|in)?to|->|=>|\N{{RIGHTWARDS ARROW}})\s*{_PLACE}(?P<target>\d{{1,3}})\b"
    rf"(?:[ ,(]*(?P<after>{_COUNT})\s+cards?\b)?",
    re.IGNORECASE,
)
# The terminal's way, where it is all that a line holds
_BARE = re.compile(
    r"\W*(?P<source>\d{1,3})[ ,-]+(?P<target>\d{1,3})(?:[ ,]+(?P<after>\d))?(?P<before>)\W*"
)


def rules(observation: Array) -> str:
    return (
        "You are playing Pile-On, a patience. Suits play no part, and T is a Ten. A move takes one "
        "or more cards of one rank off the top of a pile, and puts them on a top card of that rank "
        f"or on an empty pile. A pile holds at most {PILE} cards. You win when the {PILE} cards of "
        "every rank lie together in one pile. You lose when cards can only be shifted to and fro, "
        "or when your moves run out."
    )


def table(observation: Array) -> str:
    piles = [
        " ".join(RANK_LETTERS[rank] for rank in pile if rank) or "empty"
        for pile in observation.reshape(-1, PILE).tolist()
    ]
    lines = [f"Pile {place}: {pile}" for place, pile in enumerate(piles)]
    return "\n".join(["The piles, from the bottom card to the top card:", *lines])


def moves(observation: Array, mask: Masks) -> list[str]:
    places, actions = len(observation) // PILE, np.flatnonzero(mask).tolist()
    if _is_compact(places, mask):
        return ["from {} to {}".format(*divmod(action, places)) for action in actions]
    decoded = (decode(places, action) for action in actions)
    return [f"from {source} to {target} ({counted(n, 'card')})" for source, target, n in decoded]


def mentions(text: str, observation: Array, mask: Masks) -> list[int | None]:
    """The action of each move in `text`. Without a count, as many cards move as the mask allows."""
    places = len(observation) // PILE
    bare = _BARE.fullmatch(text.strip().partition("\n")[0])
    return [_action(found, places, mask) for found in ([bare] if bare else _MOVE.finditer(text))]


def _is_compact(places: int, mask: Masks) -> bool:
    return len(mask) == places * places


def _action(found: re.Match[str], places: int, mask: Masks) -> int:
    source, target = int(found["source"]), int(found["target"])
    spelled = (found["after"] or found["before"] or "").lower()
    count = _NUMBERS.index(spelled) + 1 if spelled in _NUMBERS else int(spelled or 1)
    if max(source, target) >= places or not 1 <= count <= PILE:
        return 0  # from a pile onto itself, which is as illegal
    if _is_compact(places, mask):
        return source * places + target
    first = encode(places, source, target, 1)
    allowed = np.flatnonzero(mask[first : first + PILE])
    return first + (int(allowed[-1]) if len(allowed) and not spelled else count - 1)
