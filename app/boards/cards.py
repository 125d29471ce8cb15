"""From the words of a board to ranks."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import chain

from pilegym.envs.core.cards import RANK_LETTERS, RANKS
from pilegym.envs.pile_on.deals import Piles
from pilegym.envs.pile_on.rules import PILE

CARD = re.compile(r"(10|[A2-9TJQK])([CDHS♣♦♥♠♧♢♡♤]?)")
BLANK = re.compile(r"[-–—−_.]*|EMPTY")  # noqa: RUF001
FAILED_CELL = re.compile(r"NAN\b|#N/A|#[A-Z/0]+[!?]")  # as spreadsheets and data frames show one
TOP_FIRST = "write each pile from the bottom up, not top first"

_BETWEEN = re.compile(r"""[\s,;|/"'“”‘’\[\]()]+""")  # noqa: RUF001
_DECIMAL = re.compile(r"[0-9]+\.[0-9]*(E[-+]?[0-9]+)?|[0-9]+E[-+][0-9]+")
_NUMBERS = {"1": "A", "11": "J", "12": "Q", "13": "K"}  # only where they stand alone
_SUITS = dict(zip("CDHS♣♦♥♠♧♢♡♤", "CDHS" * 3, strict=True))

Card = tuple[int, str]  # the rank, or 0 for a written zero; and the suit, or ""


def words(text: str) -> list[str]:
    """In capitals, and with numbers such as 11.0 and 1.1e+01 made plain."""
    found = filter(None, _BETWEEN.split(text.upper()))
    return [f"{float(word):.12g}" if _DECIMAL.fullmatch(word) else word for word in found]


def cards_in(word: str, where: str) -> list[Card]:
    if BLANK.fullmatch(word):
        return []
    if word == "0":
        return [(0, "")]
    if re.fullmatch("1[4-9]", word):
        raise ValueError(f"{where}: there is no rank {word}; a table has at most {RANKS} ranks")
    if FAILED_CELL.match(word):
        raise ValueError(f"{where} has {word[:20]!r} in place of a card")
    number = re.fullmatch(r"(1[123]?)([^\w]|[CDHS])?", word)
    spelled = _NUMBERS[number[1]] + (number[2] or "") if number else word
    if rest := CARD.sub("", spelled):
        advice = "; among other cards write A, J, Q and K, not 1, 11, 12 and 13" * ("1" in rest)
        raise ValueError(f"{where}: {rest[:10]!r} in {word[:20]!r} is not a card{advice}")
    return [
        (RANK_LETTERS.index("T" if rank == "10" else rank), _SUITS.get(suit, ""))
        for rank, suit in CARD.findall(spelled)
    ]


def has_gap(filled: Sequence[object]) -> bool:
    """Whether something lies above an empty slot."""
    return not all(filled[: sum(map(bool, filled))])


def as_ranks(piles: list[list[Card]]) -> tuple[Piles, str]:
    """The piles without their suits and their padding zeros, and a note if that is a guess."""
    if not any(piles):
        raise ValueError("the board has no cards")
    homes: dict[Card, int] = {}
    for place, pile in enumerate(piles):
        if has_gap([rank for rank, _ in pile]):
            raise ValueError(
                f"pile {place} has a card above an empty slot: {TOP_FIRST}, and count ranks from 1"
            )
        for rank, suit in pile:
            if suit and (rank, suit) in homes:
                name = RANK_LETTERS[rank] + suit
                raise ValueError(f"{name} is in pile {homes[rank, suit]} and again in pile {place}")
            homes[rank, suit] = place
    in_doubt = list(chain(*piles)).count((0, "")) == PILE
    note = "the four zeros are read as empty slots; if they are cards, count ranks from 1"
    return [[rank for rank, _ in pile if rank] for pile in piles], note * in_doubt


def relabelled(piles: list[list[str]]) -> tuple[Piles, str] | None:
    """If each label is there four times: the piles with ranks for labels, and a key to them."""
    counts = Counter(chain(*piles))
    # Zero is a label unless it pads the piles, from above or from below.
    zeros = [[label != "0" for label in pile] for pile in piles]
    pads = not any(map(has_gap, zeros)) or not any(has_gap(each[::-1]) for each in zeros)
    labels = [each for each in counts if not (BLANK.fullmatch(each) or (each == "0" and pads))]
    if not labels or any(counts[each] != PILE or FAILED_CELL.match(each) for each in labels):
        return None
    if max(map(len, piles)) > PILE:
        return None
    if len(labels) > RANKS:
        raise ValueError(f"the board has {len(labels)} ranks, and a table has at most {RANKS}")
    if all(map(str.isdecimal, labels)):
        labels.sort(key=lambda label: (len(label), label))
    ranks = [[labels.index(each) + 1 if each in labels else 0 for each in pile] for pile in piles]
    if any(map(has_gap, ranks)):
        return None
    key = (f"{label[:20]!r} is {RANK_LETTERS[rank]}" for rank, label in enumerate(labels, 1))
    return [list(filter(None, pile)) for pile in ranks], ", ".join(key)
