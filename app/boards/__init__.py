"""Reading a Pile-On board as people type it, and as programs print it.

Each rank has four cards, so a wrong reading all but never gives a table. Readings are therefore
tried in turn: the words as cards, then without a table's other columns, then as any labels.
"""

import re
import sys
import unicodedata
from typing import BinaryIO

from pilegym.envs.core.cards import RANKS
from pilegym.envs.pile_on.deals import Piles, check_piles, check_size
from pilegym.train.io.files import decode_text

from . import cards, lines, lists

MAX_BYTES = 64 * 1024
_USUAL_SPACES = 2

_INVISIBLE = re.compile("[\u200b-\u200f\u2060\ufe0e\ufe0f\ufeff\x1a]")
_FENCE = re.compile(r"^```\w*[ \t]*$", re.MULTILINE)  # of a board pasted from Markdown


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
    lines.check_order(text)
    listed, complete = lists.listed_piles(text)
    if listed is None:
        lines.check_gaps(text)

    def table(piles: Piles, note: str) -> Piles:
        checked = check_piles(_with_spaces(piles, spaces, complete))
        if note:
            print(f"pilegym: {note}", file=sys.stderr)
        return checked

    try:
        written = lines.piles(text) if listed is None else lists.as_cards(listed)
        return table(*cards.as_ranks(written))
    except ValueError as error:
        doubt = lines.doubtful_title(text) if listed is None else ""
        failure = ValueError(f"{error} ({doubt})") if doubt else error
    if listed is None and (narrower := lines.without_other_columns(text)):
        rest, dropped = narrower
        try:
            return table(*cards.as_ranks(lines.piles(rest)))
        except ValueError as error:
            failure = ValueError(f"{error} ({dropped})")
    if relabelled := cards.relabelled(lines.labels(text) if listed is None else listed):
        return table(*relabelled)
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
