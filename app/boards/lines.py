"""Boards in lines of text: as typed, or saved from a spreadsheet."""

import csv
import re
from itertools import chain, zip_longest

from pilegym.envs.pile_on.rules import PILE

from .cards import BLANK, CARD, FAILED_CELL, TOP_FIRST, Card, cards_in, has_gap, words

_LABEL = re.compile(r"^\s*(?:(?:PILE|PLACE)\s*)?\d+\s*(?::|\)|\.\s)")
_COMMENT = re.compile(f"(?!{FAILED_CELL.pattern})#.*")
_BETWEEN_PILES = (r"[\])]", r"[|/]", ";", "\t", ",", " {2,}", " ")  # tried in turn
_CARDLIKE = re.compile(rf"[0-9]+|(?:{CARD.pattern})+|{BLANK.pattern}|{FAILED_CELL.pattern}")
_DELIMITERS = "\t;,|"
_CELLS = re.compile(rf"""[ "']*[{_DELIMITERS}][ "']*""")
# An underline, or a header that numbers the slots
_RULER = re.compile(r"\s*[-_=]{5,}\s*|\D+0\W+1\W+2\W+3\W*|\W*[A-Z]{3,}\W+1\W+2\W+3\W+4\W*")
_SAYS_TOP_FIRST = re.compile(r"\bTOP\W+(CARDS? )?(FIRST|DOWN|(TO\W+)?(THE )?BOTTOM)\b")


def check_order(text: str) -> None:
    """Refuse a board whose title or header does not put the bottom first and the top last."""
    for number, line in enumerate(text.upper().split("\n"), 1):
        cells = _cells(line)
        names = cells if len(cells) >= PILE else line.split()
        top, bottom = (names.index(end) if end in names else None for end in ("TOP", "BOTTOM"))
        if len(cells) >= PILE and top is not None:
            wrong = top < PILE - 1 if bottom is None else top - bottom != PILE - 1
        else:
            wrong = bool(_SAYS_TOP_FIRST.search(line)) or (top, bottom) == (0, PILE - 1)
        if wrong or re.findall(r"\b(?:CARD|SLOT|LEVEL)[ _]?(\d)", line) == list("4321"):
            raise ValueError(f"line {number} puts the cards in another order: {TOP_FIRST}")


def check_gaps(text: str) -> None:
    """Refuse four slots with an empty one under a card. A dash before each line is a bullet."""
    rows, slots = body(text), {}
    for number, row in rows.items():
        cells = _cells(row) if len(_cells(row)) > 1 else words(row)
        slots[number] = [not BLANK.fullmatch(cell) for cell in cells]
    bullets = not any(filled[0] for filled in slots.values())
    for number, filled in slots.items():
        single = all(len(CARD.findall(word)) <= 1 for word in words(rows[number]))
        if single and len(filled) == PILE + bullets and has_gap(filled[bullets:]):
            raise ValueError(f"line {number} has a card above an empty slot: {TOP_FIRST}")


def body(text: str, labelled: bool = True) -> dict[int, str]:
    """The lines from the first pile on, by number, without comments and labels such as `3:`."""
    found: dict[int, str] = {}
    for number, line in enumerate(text.upper().split("\n"), 1):
        bare = re.sub(r"\[\s*\]", "[-]", _COMMENT.sub("", line))
        bare = _LABEL.sub("", bare) if labelled else bare
        if words(bare) and (found or not _is_title(bare)):
            found[number] = bare
    return found


def piles(text: str) -> list[list[Card]]:
    lines = [_line(row, f"line {number}") for number, row in body(text).items()]
    # Where no line holds two piles, separate cards on a line are one pile.
    if all(_stand_apart(line) or sum(map(bool, line)) == 1 for line in lines):
        return [pile for line in lines for pile in _one_pile(line)]
    return list(chain(*lines))


def labels(text: str) -> list[list[str]]:
    """The words of each line. If all lines look like titles, none is one."""
    return [found for line in body(text).values() or text.split("\n") if (found := words(line))]


def without_other_columns(text: str) -> tuple[str, str] | None:
    """A table less its columns of pile numbers and of notes, if it has any; and which those are."""
    lines = [_COMMENT.sub("", line) for line in text.upper().split("\n")]
    delimiter = max(_DELIMITERS, key="".join(lines).count)
    split = sum(delimiter in line for line in lines) > 1  # or else as a data frame is printed
    rows: dict[int, list[str]] = {}
    for number, line in enumerate(lines):
        cells = next(csv.reader([line], delimiter=delimiter)) if split else words(line)
        begins = _share_of_cards(cells) >= (0.5 if split else 0.6) and not _RULER.fullmatch(line)
        if words(line) and (rows or begins):
            rows[number] = [" ".join(words(cell)) for cell in cells]
    counting = [str(number) for number in range(len(rows) + 1)]
    columns = list(map(list, zip_longest(*rows.values(), fillvalue="")))
    dropped = {at: "notes" for at, cells in enumerate(columns) if _share_of_cards(cells) < 0.5}
    numbered = [at for at, cells in enumerate(columns) if cells in (counting[:-1], counting[1:])]
    if numbered and (len(rows) > PILE or len(columns) != PILE):  # a few cards can count up too
        dropped[numbered[0]] = "pile numbers"
    if not dropped or len(rows) < 2:
        return None
    kept = [""] * len(lines)
    for number, cells in rows.items():
        row = ",".join(cell for at, cell in enumerate(cells) if at not in dropped)
        kept[number] = row if words(row) else "-"
    said = (f"column {at + 1} was taken for {kind}" for at, kind in sorted(dropped.items()))
    return "\n".join(kept), ", and ".join(said)


def doubtful_title(text: str) -> str:
    """Names a line that is skipped as a title, but has enough cards to be a pile with a slip."""
    skipped = text.upper().split("\n")[: min(body(text), default=1) - 1]
    for number, line in enumerate(skipped, 1):
        found = words(_COMMENT.sub("", line))
        if len(found) > 2 and _share_of_cards(found) > 0.5 and not _RULER.fullmatch(line):
            return f"line {number} was taken for a title: {line[:30]!r}"
    return ""


def _cells(line: str) -> list[str]:
    return _CELLS.split(line.strip(" \"'"))


def _share_of_cards(cells: list[str]) -> float:
    """Of the cells that are not empty. A number or a failed cell is a bad card, but no note."""
    found = [all(map(_CARDLIKE.fullmatch, words(cell))) for cell in cells if words(cell)]
    return sum(found) / len(found) if found else 1


def _line(text: str, where: str) -> list[list[Card]]:
    """The cards of each word, or of each group of words that makes a pile."""
    found = [cards_in(word, where) for word in words(text)]
    if not _stand_apart(found) or sum(map(len, found)) <= PILE:
        return found
    for separator in _BETWEEN_PILES:
        groups = [words(group) for group in re.split(separator, text) if words(group)]
        if 1 < max(map(len, groups)) <= PILE:
            return [[card for word in group for card in cards_in(word, where)] for group in groups]
    raise ValueError(
        f"{where} has {sum(map(len, found))} separate cards, so it is unclear where its piles "
        "end; write one pile a line, or join each pile's cards (JQT7)"
    )


def _stand_apart(line: list[list[Card]]) -> bool:
    return all(len(word) <= 1 for word in line)


def _one_pile(line: list[list[Card]]) -> list[list[Card]]:
    """Separate cards are one pile. Dashes alone are as many spaces, but four are one empty pile."""
    cards = list(chain(*line))
    return [cards] if _stand_apart(line) and (cards or len(line) == PILE) else line


def _is_title(line: str) -> bool:
    """A title has a word that is far from any cards. A slip in a pile, or a failed cell, is not."""
    found = words(FAILED_CELL.sub("", line))
    wordy = any(
        len(re.findall(r"[^\W\dACDHJKQST]|[:=]", word)) >= 2 or word in ("DEAL", "TEST")
        for word in found
    )
    full_piles = sum(len(CARD.findall(word)) == PILE and not CARD.sub("", word) for word in found)
    return (wordy and full_piles <= 1) or bool(_RULER.fullmatch(line))
