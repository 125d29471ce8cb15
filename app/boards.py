"""Reading a Pile-On board as people type it."""

import json
import re
from typing import Any, BinaryIO

from pilegym.envs.core.cards import RANK_LETTERS, RANKS
from pilegym.envs.pile_on.deals import Piles, check_piles, check_size
from pilegym.envs.pile_on.rules import PILE
from pilegym.train.io.files import decode_text

MAX_BYTES = 64 * 1024
_USUAL_SPACES = 2

_CARD = re.compile(r"(10|[A2-9TJQK])([CDHS♣♦♥♠♧♢♡♤]?)")
_NUMBERS = {"1": "A", "11": "J", "12": "Q", "13": "K"}  # only where they stand alone
_SUITS = dict(zip("CDHS♣♦♥♠♧♢♡♤", "CDHS" * 3, strict=True))
_SPACE = re.compile(r"[-–—−_.]+|EMPTY")  # noqa: RUF001
_LABEL = re.compile(r"^\s*(?:(?:PILE|PLACE)\s*)?\d+\s*(?::|\)|\.\s)")
_INVISIBLE = re.compile("[\u200b-\u200f\u2060\ufe0e\ufe0f\ufeff\x1a]")
_BETWEEN = re.compile(r"""[\s,;|/"'“”‘’\[\]()]+""")  # noqa: RUF001
_BETWEEN_PILES = (r"[\])]", r"[|/]", ";", "\t", ",", " {2,}", " ")  # tried in turn
_FENCE = re.compile(r"^```\w*[ \t]*$", re.MULTILINE)  # of a board pasted from Markdown
_UNDERLINE = re.compile(r"\s*[-_=]{5,}\s*")

Card = tuple[int, str]  # rank, and suit or ""


def read_board(stream: BinaryIO, spaces: int | None = None) -> Piles:
    data = stream.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise ValueError(f"a board takes at most {MAX_BYTES:,} bytes, and this input has more")
    return parse_board(decode_text(data), spaces)


def parse_board(text: str, spaces: int | None = None) -> Piles:
    """Piles, bottom first. `spaces` is the number of places beyond one a rank.

    It is needed only if the board leaves out its empty spaces and has other than two.
    """
    text = _FENCE.sub("", _INVISIBLE.sub("", text))
    parsed = _json(text)
    piles = _text_piles(text) if parsed is None else _json_piles(parsed)
    if not any(piles):
        raise ValueError("the board has no cards")
    _check_suits(piles)
    return check_piles(_with_spaces([[rank for rank, _ in pile] for pile in piles], spaces))


def _json(text: str) -> Any:
    """The JSON in `text`, after a title line if there is one; or None if it is not JSON."""
    start = re.search(r"^\s*(\{|\[\s*[\[\"])", text, re.MULTILINE)
    if start is None:
        return None
    body = text[start.start() :]
    try:
        return json.loads(body if '"' in body else body.replace("'", '"'))  # as Python prints it
    except RecursionError:
        raise ValueError("the board's JSON is nested too deeply") from None
    except ValueError as error:
        if (
            len(re.findall(r"^\s*\[.*\],?\s*$", body, re.MULTILINE))
            == len(body.strip().splitlines())
            > 1
        ):
            return None  # one bracketed pile a line
        raise ValueError(f"the board looks like JSON, but is not valid: {error}") from None


def _json_piles(parsed: Any) -> list[list[Card]]:
    if isinstance(parsed, dict):
        parsed = {key.strip().lower(): value for key, value in parsed.items()}.get("piles")
    if not isinstance(parsed, list):
        raise ValueError(
            'a JSON board is a list of piles, or an object with such a list as "piles"'
        )
    piles = []
    for place, pile in enumerate(parsed):
        if not isinstance(pile, list | str):
            raise ValueError(f"pile {place} must be a list of cards, not {json.dumps(pile)[:20]}")
        cards = [pile] if isinstance(pile, str) else list(pile)
        while cards and cards[-1] == 0 and cards[-1] is not False:  # padding, as in an observation
            cards.pop()
        words = _words(" ".join(f"{c:g}" if isinstance(c, float) else str(c) for c in cards))
        piles.append([card for word in words for card in _cards(word, f"pile {place}")])
    return piles


def _text_piles(text: str) -> list[list[Card]]:
    lines: list[list[list[Card]]] = []  # the cards of each word of each line
    for number, line in enumerate(text.split("\n"), 1):
        bare = _LABEL.sub("", line.partition("#")[0].upper())
        bare = re.sub(r"\[\s*\]", "[-]", bare)
        words = _words(bare)
        if words and (lines or not (_is_title(words) or _UNDERLINE.fullmatch(bare))):
            lines.append(_line(bare, f"line {number}"))
    # Where no line holds two piles, separate cards on a line are one pile.
    if all(_stand_apart(line) or sum(map(bool, line)) == 1 for line in lines):
        return [pile for line in lines for pile in _one_pile(line)]
    return [word for line in lines for word in line]


def _line(text: str, where: str) -> list[list[Card]]:
    words = [_cards(word, where) for word in _words(text)]
    if not _stand_apart(words) or sum(map(len, words)) <= PILE:
        return words
    for separator in _BETWEEN_PILES:
        groups = [_words(group) for group in re.split(separator, text) if _words(group)]
        if 1 < max(map(len, groups)) <= PILE:
            return [[card for word in group for card in _cards(word, where)] for group in groups]
    raise ValueError(
        f"{where} has {sum(map(len, words))} separate cards, so it is unclear where its piles "
        "end; write one pile a line, or join each pile's cards (JQT7)"
    )


def _stand_apart(words: list[list[Card]]) -> bool:
    return all(len(word) <= 1 for word in words)


def _one_pile(words: list[list[Card]]) -> list[list[Card]]:
    """Separate cards are one pile. Dashes alone are as many spaces, but four are one empty pile."""
    cards = [card for word in words for card in word]
    if _stand_apart(words) and (cards or len(words) == PILE):
        return [cards]
    return words


def _words(line: str) -> list[str]:
    return [word for word in _BETWEEN.split(line.upper()) if word]


def _is_title(words: list[str]) -> bool:
    """A title has more words that are no cards than words that are. A slip in a pile does not."""
    wordy = [
        len(re.findall(r"[^\W\dACDHJKQST]|[:=]", word)) >= 2 or word in ("DEAL", "TEST")
        for word in words
    ]
    full_piles = sum(len(_CARD.findall(word)) == PILE and not _CARD.sub("", word) for word in words)
    return any(wordy) and full_piles <= 1


def _cards(word: str, where: str) -> list[Card]:
    if _SPACE.fullmatch(word):
        return []
    number = re.fullmatch(r"(1[123]?)([^\w]|[CDHS])?", word)
    spelled = _NUMBERS[number[1]] + (number[2] or "") if number else word
    if rest := _CARD.sub("", spelled):
        advice = "; among other cards write A, J, Q and K, not 1, 11, 12 and 13" * ("1" in rest)
        raise ValueError(f"{where}: {rest[:10]!r} in {word[:20]!r} is not a card{advice}")
    return [
        (RANK_LETTERS.index("T" if rank == "10" else rank), _SUITS.get(suit, ""))
        for rank, suit in _CARD.findall(spelled)
    ]


def _check_suits(piles: list[list[Card]]) -> None:
    homes: dict[Card, int] = {}
    for place, pile in enumerate(piles):
        for rank, suit in pile:
            if suit and (rank, suit) in homes:
                name = RANK_LETTERS[rank] + suit
                raise ValueError(f"{name} is in pile {homes[rank, suit]} and again in pile {place}")
            homes[rank, suit] = place


def _with_spaces(piles: Piles, spaces: int | None) -> Piles:
    ranks = len({rank for pile in piles for rank in pile})
    extra, written = len(piles) - ranks, [] in piles
    if spaces is None:
        if not written and extra > _USUAL_SPACES:
            return piles
        spaces = extra if written else _USUAL_SPACES
    else:
        check_size(RANKS, spaces)
        if extra > spaces or (written and extra != spaces):
            raise ValueError(
                f"the board has {len(piles)} places for {ranks} ranks, which makes {extra} spaces, "
                f"but {spaces} were asked for"
            )
    return piles + [[] for _ in range(spaces - extra)]
