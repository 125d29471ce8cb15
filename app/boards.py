"""Reading a Pile-On board as people type it, and as programs print it.

Each rank has four cards, so a wrong reading all but never gives a table. Readings are therefore
tried in turn: the words as cards, then without a table's other columns, then as any labels.
"""

import csv
import json
import re
import sys
import unicodedata
from collections import Counter
from collections.abc import Sequence
from itertools import chain, dropwhile, zip_longest
from typing import Any, BinaryIO

from pilegym.envs.core.cards import RANK_LETTERS, RANKS
from pilegym.envs.pile_on.deals import Piles, check_piles, check_size
from pilegym.envs.pile_on.rules import PILE
from pilegym.train.io.files import decode_text

Card = tuple[int, str]  # the rank, or 0 for a written zero; and the suit, or ""
Slots = list[list[str]]  # what is written in each pile

MAX_BYTES = 64 * 1024
_USUAL_SPACES = 2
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
_LABEL = re.compile(r"^\s*(?:(?:PILE|PLACE)\s*)?\d+\s*(?::|\)|\.\s)")
_COMMENT = re.compile(f"(?!{FAILED_CELL.pattern})#.*")
_BETWEEN_PILES = (r"[\])]", r"[|/]", ";", "\t", ",", " {2,}", " ")  # tried in turn
_CARDLIKE = re.compile(rf"[0-9]+|(?:{CARD.pattern})+|{BLANK.pattern}|{FAILED_CELL.pattern}")
_DELIMITERS = "\t;,|"
_CELLS = re.compile(rf"""[ "']*[{_DELIMITERS}][ "']*""")
# An underline, or a header that numbers the slots
_RULER = re.compile(r"\s*[-_=]{5,}\s*|\D+0\W+1\W+2\W+3\W*|\W*[A-Z]{3,}\W+1\W+2\W+3\W+4\W*")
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
    check_order(text)
    listed, complete = listed_piles(text)
    if listed is None:
        check_gaps(text)

    def table(piles: Piles, note: str) -> Piles:
        checked = check_piles(_with_spaces(piles, spaces, complete))
        if note:
            print(f"pilegym: {note}", file=sys.stderr)
        return checked

    try:
        written = typed_piles(text) if listed is None else as_cards(listed)
        return table(*as_ranks(written))
    except ValueError as error:
        doubt = doubtful_title(text) if listed is None else ""
        failure = ValueError(f"{error} ({doubt})") if doubt else error
    if listed is None and (narrower := without_other_columns(text)):
        rest, dropped = narrower
        try:
            return table(*as_ranks(typed_piles(rest)))
        except ValueError as error:
            rows = rest.strip().split("\n")
            if 2 * sum(bool(CARD.search(row)) for row in rows) > len(rows):
                failure = ValueError(f"{error} ({dropped})")
    slots = [words(line) for line in body(text).values()] if listed is None else listed
    if labelled := relabelled(slots):
        return table(*labelled)
    raise failure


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
        check_size(RANKS, spaces)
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
    if re.fullmatch("1[4-9]", word):
        raise ValueError(f"{where}: there is no rank {word}; a table has at most {RANKS} ranks")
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


def relabelled(piles: Slots) -> tuple[Piles, str] | None:
    """The piles with ranks for labels, and a key to them; or None if they hold no labels."""
    counts = Counter(chain(*piles))
    # Zero is a label unless it pads the piles, from above or from below.
    zeros = [[label != "0" for label in pile] for pile in piles]
    pads = not any(map(has_gap, zeros)) or not any(has_gap(each[::-1]) for each in zeros)
    labels = [each for each in counts if not (BLANK.fullmatch(each) or (each == "0" and pads))]
    if all(map(str.isdecimal, labels)):
        labels.sort(key=lambda label: (len(label), label))
    ranks = [[labels.index(each) + 1 if each in labels else 0 for each in pile] for pile in piles]
    copies, deepest = {counts[each] for each in labels}, max(map(len, piles), default=0)
    if deepest < 2 or not labels or any(map(FAILED_CELL.match, labels)):
        return None
    if copies == {deepest} != {PILE}:
        raise ValueError(f"a pile holds {PILE} cards, and those of this board hold {deepest}")
    if len(labels) > RANKS and copies == {PILE}:
        raise ValueError(f"the board has {len(labels)} ranks, and a table has at most {RANKS}")
    wrong = [f"{counts[each]} of {each[:20]!r}" for each in labels if counts[each] != PILE]
    if wrong or deepest > PILE or any(map(has_gap, ranks)):
        if _share_of_cards(labels) >= 0.5 or counts.total() < 2 * len(counts):
            return None  # cards with a slip, or no board at all
        if wrong:
            raise ValueError(f"each rank needs {PILE} cards, but there are {', '.join(wrong[:5])}")
    key = (f"{label[:20]!r} is {RANK_LETTERS[rank]}" for rank, label in enumerate(labels, 1))
    return as_ranks([[(rank, "") for rank in pile] for pile in ranks])[0], ", ".join(key)


# Lines of text: as typed, or saved from a spreadsheet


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
    """The lines by number, less comments, labels such as `3:`, and titles that a pile follows."""
    found: dict[int, str] = {}
    for number, line in enumerate(text.upper().split("\n"), 1):
        bare = re.sub(r"\[\s*\]", "[-]", _COMMENT.sub("", line))
        bare = _LABEL.sub("", bare) if labelled else bare
        if words(bare):
            found[number] = bare
    return dict(dropwhile(lambda line: _is_title(line[1]), found.items())) or found


def typed_piles(text: str) -> list[list[Card]]:
    rows = body(text)
    lines = [_line(row, f"line {number}") for number, row in rows.items()]
    skipped = [each for each in enumerate(text.split("\n"), 1) if each[0] not in rows]
    number, longest = max(skipped, key=lambda each: len(words(each[1])), default=(0, ""))
    if words(longest) and not any(chain(*lines)):
        raise ValueError(f"no line is a pile of cards: line {number} has {longest.strip()[:30]!r}")
    # Where no line holds two piles, separate cards on a line are one pile.
    if all(_stand_apart(line) or sum(map(bool, line)) == 1 for line in lines):
        return [pile for line in lines for pile in _one_pile(line)]
    return list(chain(*lines))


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
    # A few cards can count up too.
    if numbered and (len(rows) > PILE or len(columns) - len(dropped) != PILE):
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


# What a program wrote: JSON, an observation, or the env's own text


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
    """Numbers with zeros among them, which come singly or in fours, by lines or by brackets."""
    bracketed = re.findall(r"\[([^\[\]]*)\]", text)
    groups = list(map(words, bracketed or body(text, labelled=False).values()))
    numbers = list(chain(*groups))
    singly = not bracketed and len(numbers) == len(groups)
    in_fours = all(group and len(group) % PILE == 0 for group in ([numbers] if singly else groups))
    if in_fours and "0" in numbers and all(map(str.isdecimal, numbers)):
        return [numbers[at : at + PILE] for at in range(0, len(numbers), PILE)]
    return None
