"""Reading a Pile-On board as people type it, and as programs print it.

All ranks have equally many cards, so a wrong reading seldom gives a table. The words are read as
cards, then as any labels, each with and without a table's other columns. Readings that disagree
on the capacity are refused.
"""

import csv
import json
import re
import sys
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from itertools import chain, dropwhile, product, zip_longest
from statistics import median
from typing import Any, BinaryIO

from pilegym.envs.core.cards import RANK_LETTERS, SUITS, rank_names
from pilegym.envs.pile_on.deals import Piles, check_piles
from pilegym.envs.pile_on.table import MAX_RANKS, Table
from pilegym.train.io.files import decode_text

Card = tuple[int, str]  # the rank, or 0 for a written zero; and the suit, or ""
Slots = list[list[str]]  # what is written in each pile

MAX_BYTES = 64 * 1024
_USUAL_SPACES = 2
_FEW_PILES = 4  # whose cards may well count up, as pile numbers do
_SHAPES = 'a board is one list of piles, each a list of cards, alone or under the key "piles"'
_INVISIBLE = re.compile("[\u200b-\u200f\u2060\ufe0e\ufe0f\ufeff\x1a]")
_FENCE = re.compile(r"^```\w*[ \t]*$", re.MULTILINE)  # of a board pasted from Markdown
CARD = re.compile(r"(10|[A2-9TJQK])([CDHS♣♦♥♠♧♢♡♤]?)")
BLANK = re.compile(r"[-–—−_.]*|EMPTY")  # noqa: RUF001
FAILED_CELL = re.compile(r"NAN\b|#N/A|#[A-Z/0]+[!?]")  # as spreadsheets and data frames show one
TOP_FIRST = "write each pile from the bottom up, not top first"
_BETWEEN = re.compile(r"""[\s,;|/"'“”‘’\[\]()]+""")  # noqa: RUF001
_DECIMAL = re.compile(r"[0-9]+\.[0-9]*(E[-+]?[0-9]+)?|[0-9]+E[-+][0-9]+")
_NUMBERS = {"1": "A", "11": "J", "12": "Q", "13": "K"}  # only where they stand alone
_SUITS = dict(zip("CDHS♣♦♥♠♧♢♡♤", "CDHS" * 3, strict=True))
_LABEL = re.compile(r"^\s*(?:(?:PILE|PLACE|TUBE)\s*)?\d+\s*(?::|\)|\.\s)")
_COMMENT = re.compile(f"(?!{FAILED_CELL.pattern})#.*")
_BETWEEN_PILES = (r"[\])]", r"[|/]", ";", "\t", ",", " {2,}", " ")  # tried in turn
_CARDLIKE = re.compile(rf"[0-9]+|(?:{CARD.pattern})+|{BLANK.pattern}|{FAILED_CELL.pattern}")
_DELIMITERS = "\t;,|"
_CELLS = re.compile(rf"""[ "']*[{_DELIMITERS}][ "']*""")
# An underline, or a header that numbers the slots
_RULER = re.compile(r"\s*[-_=]{5,}\s*|(\D+0|\W*[A-Z]{3,})\W+1\W+2\W+3(\W+[4-8])*\W*")
_NUMBERS_HEADER = re.compile(r"(?mi)^[^\w\n]*(pile|place|tube|index|id|no|row)\b(?!-)")
_SAYS_TOP_FIRST = re.compile(r"\bTOP\W+(CARDS? )?(FIRST|DOWN|(TO\W+)?(THE )?BOTTOM)\b")
_ENV_TEXT = re.compile(r"(?sm)^ *(0[: ].*)^ *step \d+, \d+ breaks(?:, won|, lost)?\s*\Z")


def read_board(stream: BinaryIO, spaces: int | None = None) -> Piles:
    data = stream.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise ValueError(f"a board takes at most {MAX_BYTES:,} bytes, and this input has more")
    return parse_board(decode_text(data), spaces)


def parse_board(text: str, spaces: int | None = None) -> Piles:
    """Piles, bottom first. `spaces` is the number of places beyond one a rank.

    It is needed only if the board leaves out its empty spaces and has other than two. Where the
    board could mean something else, a line on stderr says how it was read.
    """
    text = _FENCE.sub("", _INVISIBLE.sub("", unicodedata.normalize("NFKC", text)))
    listed, complete = listed_piles(text)
    rest, dropped = without_other_columns(text) if listed is None or "[" not in text else ("", "")
    sources = [(text, listed, doubtful_title(text) if listed is None else "")]
    numbered = "pile numbers" in dropped
    if dropped:
        announced = numbered and _NUMBERS_HEADER.search(text)
        sources = [*([] if announced else sources), (rest, None, dropped)]
    found: dict[int, tuple[Piles, str, str]] = {}  # by capacity, with the note and the source
    failure = None
    for read, (source, slots, remark) in product((read_cards, read_labels), sources):
        if source is rest and found and not (numbered and len(body(rest)) > _FEW_PILES):
            continue
        try:
            if reading := read(source, slots):
                piles = check_piles(_with_spaces(reading[0], spaces, complete and source is text))
                found.setdefault(Table.of_piles(piles).capacity, (piles, reading[1], source))
                if len(found) == 1 and Table.of_piles(piles).classic:
                    break
        except ValueError as error:
            rows = source.strip().split("\n")
            carded = 2 * sum(bool(CARD.search(row)) for row in rows) > len(rows)
            if source is text or carded or not failure:
                failure = ValueError(f"{error} ({remark})") if remark else error
    if not found:
        raise failure or ValueError("the board has no cards")
    if len(found) > 1:
        raise ValueError(
            f"the board can be read with {' or '.join(map(str, sorted(found)))} cards a pile: "
            "write it as JSON, or put a colon after each pile's number"
        )
    capacity, (piles, note, source) = found.popitem()
    check_order(text, capacity)
    if listed is None or source is rest:
        check_gaps(source, capacity)
    if max(map(len, piles)) < capacity != SUITS:
        note = f"{note}; " * bool(note) + f"each rank has {capacity} cards, so no pile is full"
    if note:
        print(f"pilegym: {note}", file=sys.stderr)
    return piles


def _with_spaces(piles: Piles, spaces: int | None, complete: bool) -> Piles:
    """`complete` says that the board's form shows every place, even if none is empty."""
    ranks = len({rank for pile in piles for rank in pile})
    extra = len(piles) - ranks
    written = [] in piles or (complete and extra > 0)
    if spaces is None:
        if not written and extra > _USUAL_SPACES:
            return piles
        spaces = extra if written else _USUAL_SPACES
    else:
        Table.checked(spaces=spaces)
        if extra > spaces or (written and extra != spaces):
            raise ValueError(
                f"the board has {len(piles)} places for {ranks} ranks, which makes {extra} spaces, "
                f"but {spaces} were asked for"
            )
    return piles + [[] for _ in range(spaces - extra)]


# Words, cards and labels


def words(text: str) -> list[str]:
    """In capitals, and with numbers such as 11.0 and 1.1e+01 made plain."""
    found = filter(None, _BETWEEN.split(text.upper()))
    return [f"{float(word):.12g}" if _DECIMAL.fullmatch(word) else word for word in found]


def cards_in(word: str, where: str) -> list[Card]:
    if BLANK.fullmatch(word):
        return []
    if word == "0":
        return [(0, "")]
    if FAILED_CELL.match(word):
        raise ValueError(f"{where} has {word[:20]!r} in place of a card")
    number = re.fullmatch(r"(1[123]?)([^\w]|[CDHS])?", word)
    spelled = _NUMBERS[number[1]] + (number[2] or "") if number else word
    if rest := CARD.sub("", spelled):
        advice = "; among other cards write A, J, Q and K, not 1, 11, 12 and 13" * ("1" in rest)
        within = f" in {word[:20]!r}" * (rest != word)
        raise ValueError(f"{where}: {rest[:20]!r}{within} is not a card{advice}")
    return [
        (RANK_LETTERS.index("T" if rank == "10" else rank), _SUITS.get(suit, ""))
        for rank, suit in CARD.findall(spelled)
    ]


def label_in(word: str, _: str) -> list[str]:
    return [] if BLANK.fullmatch(word) else [word]


def usual_copies(cards: Iterable[object]) -> int:
    """The capacity, even if a few cards are wrong."""
    return round(median(Counter(cards).values() or [SUITS]))


def has_gap(filled: Sequence[object]) -> bool:
    """Whether something lies above an empty slot."""
    return not all(filled[: sum(map(bool, filled))])


def read_cards(text: str, listed: Slots | None) -> tuple[Piles, str]:
    """The piles without their suits, and a note if that is a guess."""
    piles = typed_piles(body(text), cards_in) if listed is None else as_cards(listed)
    if not any(piles):
        lines = dict(enumerate(text.split("\n"), 1))
        skipped = lines.keys() - body(text).keys()
        number = max(skipped, key=lambda each: len(words(lines[each])), default=0)
        if number and words(line := lines[number].strip()):
            raise ValueError(f"no line is a pile of cards: line {number} has {line[:30]!r}")
        raise ValueError("the board has no cards")
    decks = -(usual_copies(rank for rank, _ in chain(*piles)) // -SUITS)
    for card, count in Counter(chain(*piles)).items():
        if card[1] and count > decks:
            homes = " and ".join(f"pile {n}" for n, pile in enumerate(piles) if card in pile)
            raise ValueError(f"{RANK_LETTERS[card[0]]}{card[1]} is in {homes}, {count} times")
    return without_zeros([[rank for rank, _ in pile] for pile in piles])


def without_zeros(piles: Piles) -> tuple[Piles, str]:
    """The piles without their padding, and a note if that could be a rank."""
    for place, pile in enumerate(piles):
        if has_gap(pile):
            raise ValueError(
                f"pile {place} has a card above an empty slot: {TOP_FIRST}, and count ranks from 1"
            )
    in_doubt = list(chain(*piles)).count(0) == usual_copies(filter(None, chain(*piles)))
    note = "the zeros are read as empty slots; if they are cards, count ranks from 1"
    return [list(filter(None, pile)) for pile in piles], note * in_doubt


def read_labels(text: str, listed: Slots | None) -> tuple[Piles, str] | None:
    """The piles with ranks for labels, and a key to them; or None if they hold no labels."""
    rows = body(text)
    counts = Counter(chain(*(map(words, rows.values()) if listed is None else listed)))
    counts = Counter({word: count for word, count in counts.items() if label_in(word, "")})
    if usual_copies(counts.elements()) < 2 or any(map(FAILED_CELL.match, counts)):
        return None
    are_cards = _share_of_cards(list(counts)) >= 0.5 and "14" not in counts
    try:
        piles = typed_piles(rows, label_in) if listed is None else listed
        # Zero is a label unless it pads the piles, from above or from below.
        zeros = [[label != "0" for label in pile] for pile in piles]
        pads = not any(map(has_gap, zeros)) or not any(has_gap(each[::-1]) for each in zeros)
        labels = [each for each in counts if not (each == "0" and pads)]
        if all(map(str.isdecimal, labels)):
            labels.sort(key=lambda label: (len(label), label))
        ranks = {label: rank for rank, label in enumerate(labels, 1)}
        copies = usual_copies(filter(ranks.get, chain(*piles)))
        if wrong := sorted((counts[each], each[:20]) for each in labels if counts[each] != copies):
            said = ", ".join(f"{count} of {label!r}" for count, label in wrong[:5])
            raise ValueError(f"each rank needs {copies} cards, but there are {said}")
        if len(labels) > MAX_RANKS:
            raise ValueError(f"the board has {len(labels)} ranks; a table has at most {MAX_RANKS}")
        bare, doubt = without_zeros([[ranks.get(each, 0) for each in pile] for pile in piles])
    except ValueError:
        if are_cards:
            return None  # with a slip, which `read_cards` names better
        raise
    names = rank_names(len(labels))
    key = [f"{each[:20]!r} is {names[rank]}" for each, rank in ranks.items() if each != str(rank)]
    return (bare, ", ".join(key + [doubt] * bool(doubt and "0" in counts))) if labels else None


# Lines of text: as typed, or saved from a spreadsheet


def check_order(text: str, capacity: int) -> None:
    """Refuse a title or header that states another capacity, or does not put the bottom first."""
    for number, line in enumerate(text.upper().split("\n"), 1):
        if (said := re.search(r'CAPACITY"?\s*[:= ]\s*(\d)\b', line)) and int(said[1]) != capacity:
            raise ValueError(
                f"line {number} gives a capacity of {said[1]}, but a rank has {capacity} cards"
            )
        cells, last = _cells(line), capacity - 1
        names = cells if len(cells) >= capacity else line.split()
        top, bottom = (names.index(end) if end in names else None for end in ("TOP", "BOTTOM"))
        if len(cells) >= capacity and top is not None:
            wrong = top < last if bottom is None else top - bottom != last
        else:
            wrong = bool(_SAYS_TOP_FIRST.search(line)) or (top, bottom) == (0, last)
        levels = re.findall(r"\b(?:CARD|SLOT|LEVEL)[ _]?(\d)", line)
        if wrong or levels == list("87654321"[-capacity:]):
            raise ValueError(f"line {number} puts the cards in another order: {TOP_FIRST}")


def check_gaps(text: str, capacity: int) -> None:
    """Refuse a line of slots with an empty one under a card. A dash before each is a bullet."""
    if capacity > SUITS and re.match(rf"\s*[-_]{{{capacity}}}\s*\n", text):
        raise ValueError("the first line may be a rule or a space: write a space as one dash")
    rows, slots = body(text), {}
    for number, row in rows.items():
        cells = _cells(row) if len(_cells(row)) > 1 else words(row)
        slots[number] = [not BLANK.fullmatch(cell) for cell in cells]
    bullets = not any(filled[0] for filled in slots.values())
    for number, filled in slots.items():
        several = any(re.fullmatch(f"({CARD.pattern}){{2,}}", word) for word in words(rows[number]))
        single = not several or "14" in words(text)
        if single and len(filled) == capacity + bullets and has_gap(filled[bullets:]):
            raise ValueError(f"line {number} has a card above an empty slot: {TOP_FIRST}")


def body(text: str, numbered: bool = True) -> dict[int, str]:
    """The lines by number, less comments, numbers such as `3:`, and titles that a pile follows."""
    found: dict[int, str] = {}
    for number, line in enumerate(text.upper().split("\n"), 1):
        bare = re.sub(r"\[\s*\]", "[-]", _COMMENT.sub("", line))
        bare = _LABEL.sub("", bare) if numbered else bare
        if words(bare):
            found[number] = bare
    counts = Counter(words(" ".join(found.values())))
    named = 2 * sum(count for word, count in counts.items() if _is_title(word)) > counts.total()

    def is_title(row: tuple[int, str]) -> bool:
        """On a board of names every line is wordy, but a title's words occur only once."""
        once = [counts[word] == 1 for word in set(words(row[1])) - {"-"}]
        return _is_title(row[1]) and (not named or 2 * sum(once) >= len(once))

    return dict(dropwhile(is_title, found.items())) or found


def typed_piles(rows: dict[int, str], read: Callable[[str, str], list[Any]]) -> list[list[Any]]:
    """The piles in these lines. `read` gives a word's cards, and is told where it stands."""
    cards = {word: read(word, f"line {n}") for n, row in rows.items() for word in words(row)}
    written = (card for row in rows.values() for word in words(row) for card in cards[word])
    ranks = (card if isinstance(card, str) else card[0] for card in written)
    capacity = usual_copies(rank for rank in ranks if rank)
    lines = [_line(row, f"line {number}", cards, capacity) for number, row in rows.items()]
    # Where no line holds two piles, separate cards on a line are one pile.
    if all(_stand_apart(line) or sum(map(bool, line)) == 1 for line in lines):
        return [pile for line in lines for pile in _one_pile(line, capacity)]
    return list(chain(*lines))


def without_other_columns(text: str) -> tuple[str, str]:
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
    if numbered and (len(rows) > _FEW_PILES or len(columns) - len(dropped) != SUITS):
        dropped[numbered[0]] = "pile numbers"
    # Other labels look like notes, and piles of them like a header.
    skipped = filter(words, lines[: min(rows, default=0)])
    headers = [line for line in skipped if not _is_title(line)]
    if not 0 < len(dropped) <= len(columns) / 2 or len(rows) < 2 or len(headers) > 1:
        return "", ""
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


def _line(text: str, where: str, cards: dict[str, list[Any]], capacity: int) -> list[list[Any]]:
    """The cards of each word, or of each group of words that makes a pile."""
    found = [cards[word] for word in words(text)]
    if not _stand_apart(found) or sum(map(len, found)) <= capacity:
        return found
    for separator in _BETWEEN_PILES:
        groups = [words(group) for group in re.split(separator, text) if words(group)]
        if 1 < max(map(len, groups)) <= capacity:
            return [[card for word in group for card in cards[word]] for group in groups]
    raise ValueError(
        f"{where} has {sum(map(len, found))} separate cards and a rank has {capacity}, so it is "
        "unclear where its piles end; write one pile a line, or put | between piles"
    )


def _stand_apart(line: list[list[Any]]) -> bool:
    return all(len(word) <= 1 for word in line)


def _one_pile(line: list[list[Any]], capacity: int) -> list[list[Any]]:
    """Separate cards are one pile. Dashes alone are as many spaces, unless they fill a pile."""
    cards = list(chain(*line))
    return [cards] if _stand_apart(line) and (cards or len(line) == capacity) else line


def _is_title(line: str) -> bool:
    """A title has a word that is far from any cards. A slip in a pile, or a failed cell, is not."""
    found = words(FAILED_CELL.sub("", line))
    wordy = any(
        len(re.findall(r"[^\W\dACDHJKQST]|[:=]", word)) >= 2 or word in ("CARD", "DEAL", "TEST")
        for word in found
    )
    full_piles = sum(len(CARD.findall(word)) >= SUITS and not CARD.sub("", word) for word in found)
    return (wordy and full_piles <= 1) or bool(_RULER.fullmatch(line))


# What a program wrote: JSON, an observation, or the env's own text


def listed_piles(text: str) -> tuple[Slots | None, bool]:
    """The piles, or None for any other text; and whether this form shows every place."""
    if shown := _ENV_TEXT.search(text):
        if ":" in shown[1]:
            return [fan.split() for fan in re.split(r"\d+:", shown[1])[1:]], True
        blocks = (block.splitlines()[1:] for block in re.split(r"\n\s*\n", shown[1].strip()))
        levels = ([row.split() for row in rows if "--" not in row] for rows in blocks)
        columns = chain(*(zip(*rows, strict=False) for rows in levels))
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
        return list(map(_slots, parsed)), False
    if observed := _observation(text):
        return observed, True
    if failure:
        raise failure
    return None, False


def as_cards(piles: Slots) -> list[list[Card]]:
    found = []
    for place, pile in enumerate(piles):
        slots = [cards_in(word, f"pile {place}") for word in words(" ".join(pile))]
        if len(slots) > 1 and not _stand_apart(slots):
            raise ValueError(f"pile {place} has an entry that is not one card")
        # A blank counts as a zero only under a card, where both are refused.
        found.append([(0, "")] * has_gap(slots) + list(chain(*slots)))
    return found


def _json(text: str) -> Any:
    """The JSON in `text`, after a title line if there is one; or None if it is not JSON."""
    start = re.search(r"^\s*(\{|\[\s*[\[{\"])", text, re.MULTILINE)
    if start is None:
        return None
    rest = text[start.start() :]
    rows = rest.strip().splitlines()
    try:
        return json.loads(rest if '"' in rest else rest.replace("'", '"'))  # as Python prints it
    except RecursionError:
        raise ValueError("the board's JSON is nested too deeply") from None
    except ValueError as error:
        levels = all(re.fullmatch(r"\s*\[\s*\[.*\]\s*\],?\s*", row) for row in rows)
        if len(rows) > 1 and not levels and all(re.fullmatch(r"\s*\[.*\],?\s*", r) for r in rows):
            return None  # one bracketed pile a line
        if str(error).startswith("Extra data"):
            raise ValueError(f"there is more after the first JSON value: {_SHAPES}") from None
        raise ValueError(f"the board looks like JSON, but is not valid: {error}") from None


def _only_list(parsed: dict[str, Any]) -> list[Any]:
    found = {key.strip().lower(): each for key, each in parsed.items() if isinstance(each, list)}
    if "piles" not in found and len(found) != 1:
        raise ValueError(f"a JSON object with {len(found)} lists is not read: {_SHAPES}")
    return found["piles"] if "piles" in found else found.popitem()[1]


def _slots(pile: Any) -> list[str]:
    if isinstance(pile, str):
        return words(pile)
    if not isinstance(pile, list) or any(isinstance(each, list | dict) for each in pile):
        raise ValueError(f"JSON with {json.dumps(pile)[:20]} for a pile is not read: {_SHAPES}")
    return ["-" if each is None else " ".join(words(str(each))) or "-" for each in pile]


def _observation(text: str) -> Slots | None:
    """Numbers with zeros among them, which come singly or in whole piles, by lines or brackets."""
    bracketed = re.findall(r"\[([^\[\]]*)\]", text)
    groups = list(map(words, bracketed or body(text, numbered=False).values()))
    numbers = list(chain(*groups))
    singly = not bracketed and len(numbers) == len(groups)
    size = usual_copies(number for number in numbers if number != "0")
    whole = all(group and len(group) % size == 0 for group in ([numbers] if singly else groups))
    if whole and size > 1 and "0" in numbers and all(map(str.isdecimal, numbers)):
        return [numbers[at : at + size] for at in range(0, len(numbers), size)]
    return None
