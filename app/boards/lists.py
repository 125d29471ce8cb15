"""Boards that a program wrote: JSON, an observation, or the env's own text."""

import json
import re
from itertools import chain
from typing import Any

from pilegym.envs.pile_on.rules import PILE

from . import cards, lines

Slots = list[list[str]]  # what is written in each pile

_ENV_TEXT = re.compile(r"(?sm)^ *(0[: ].*)^ *step \d+, \d+ breaks(?:, won|, lost)?\s*\Z")


def listed_piles(text: str) -> tuple[Slots | None, bool]:
    """The piles, or None for any other text; and whether this form shows every place."""
    if shown := _ENV_TEXT.search(text):
        if ":" in shown[1]:
            return [fan.split() for fan in re.split(r"\d+:", shown[1])[1:]], True
        columns = zip(*map(str.split, shown[1].strip().split("\n")[1:]), strict=False)
        return list(map(list, columns)), True
    try:
        parsed, failure = _json(text), None
    except ValueError as error:
        parsed, failure = None, error
    if isinstance(parsed, dict):
        parsed = _only_list(parsed)
    if parsed and all(isinstance(each, int | float) for each in parsed):
        text = str(parsed)
    elif parsed is not None:
        return [_slots(place, pile) for place, pile in enumerate(parsed)], False
    if observed := _observation(text):
        return observed, True
    if failure:
        raise failure
    return None, False


def as_cards(piles: Slots) -> list[list[cards.Card]]:
    found = []
    for place, pile in enumerate(piles):
        slots = [cards.cards_in(word, f"pile {place}") for word in cards.words(" ".join(pile))]
        # A blank counts as a zero only under a card, where both are refused.
        found.append([(0, "")] * cards.has_gap(slots) + list(chain(*slots)))
    return found


def _json(text: str) -> Any:
    """The JSON in `text`, after a title line if there is one; or None if it is not JSON."""
    start = re.search(r"^\s*(\{|\[\s*[\[\"])", text, re.MULTILINE)
    if start is None:
        return None
    body = text[start.start() :]
    rows = body.strip().splitlines()
    try:
        return json.loads(body if '"' in body else body.replace("'", '"'))  # as Python prints it
    except RecursionError:
        raise ValueError("the board's JSON is nested too deeply") from None
    except ValueError as error:
        if len(rows) > 1 and all(re.fullmatch(r"\s*\[.*\],?\s*", row) for row in rows):
            return None  # one bracketed pile a line
        raise ValueError(f"the board looks like JSON, but is not valid: {error}") from None


def _only_list(parsed: dict[str, Any]) -> list[Any]:
    found = {key.strip().lower(): each for key, each in parsed.items() if isinstance(each, list)}
    if "piles" not in found and len(found) != 1:
        raise ValueError(
            f'the JSON object has {len(found)} lists, so it needs the key "piles" for the board\'s'
        )
    return found["piles"] if "piles" in found else found.popitem()[1]


def _slots(place: int, pile: Any) -> list[str]:
    if isinstance(pile, str):
        return cards.words(pile)
    if not isinstance(pile, list):
        raise ValueError(f"pile {place} must be a list of cards, not {json.dumps(pile)[:20]}")
    return ["-" if each is None else " ".join(cards.words(str(each))) or "-" for each in pile]


def _observation(text: str) -> Slots | None:
    """Numbers with zeros among them, which come singly or in fours, by lines or by brackets."""
    bracketed = re.findall(r"\[([^\[\]]*)\]", text)
    groups = list(map(cards.words, bracketed or lines.body(text, labelled=False).values()))
    numbers = list(chain(*groups))
    singly = not bracketed and len(numbers) == len(groups)
    in_fours = all(group and len(group) % PILE == 0 for group in ([numbers] if singly else groups))
    if in_fours and "0" in numbers and all(map(str.isdecimal, numbers)):
        return [numbers[at : at + PILE] for at in range(0, len(numbers), PILE)]
    return None
