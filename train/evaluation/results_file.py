"""The text of a results file: JSON Lines in UTF-8, gzipped if its name ends in `.gz`.

The first line is the header. Each other line holds some games of one agent against one opponent.
`docs/formats.md` has their keys.
"""

import gzip
import json
import re
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ...envs.core import checks
from ...envs.core.arrays import Array, Ints
from ..episodes.referee import EFFORTS
from ..games.deal_sets import MAX_DEALS
from ..games.task import Columns, as_matrix
from ..io.files import write_atomically

FORMAT_VERSION = 2  # 1 was a journal alone, with every column written out
GZIP = b"\x1f\x8b"
DAMAGE = (ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError)
Pairing = tuple[str, str | None]  # an agent's name and its opponent's

_MOST_MOVES = 20_000_000  # in a replay, where each game is padded to the longest
_MOST_PLAYERS = 16


def write(path: Path, header: Mapping[str, Any], lines: list[str]) -> None:
    data = "".join([json.dumps(header, allow_nan=False), "\n", *lines]).encode()
    if path.suffix == ".gz":
        packed = gzip.compress(data, mtime=0)
        data = packed if len(data) < _most_unpacked(packed) else gzip.compress(data, 0, mtime=0)
    write_atomically(path, data)


def line(pairing: Pairing, part: Columns, indices: Ints) -> str:
    """`indices` has each move's index among the legal ones. No table has too many for a letter."""
    codes = np.where(indices < 0, 0, indices + ord("0")).astype(np.uint32)
    forfeits = (part[key][part["illegal"]] for key in ("_game", "illegal_action", "unparsable"))
    entry = {
        "agent": pairing[0],
        "opponent": pairing[1],
        "games": as_ranges(part["_game"]),
        "moves": codes.view(f"U{codes.shape[1]}").ravel().tolist(),
        "scores": [int(each) if each.is_integer() else each for each in part["score"].tolist()],
        "forfeits": {
            str(game): None if unparsable else action
            for game, action, unparsable in zip(*forfeits, strict=True)
        },
        "effort": {key: round(part[f"_{key}"].sum()) for key in EFFORTS},
    }
    return json.dumps(entry, separators=(",", ":")) + "\n"


def read(path: Path) -> tuple[dict[str, Any], Iterator[Any]]:
    """The header, and the other lines, which are parsed only as they are asked for."""
    if (data := path.read_bytes())[:2] == GZIP:
        data = _unpacked(data)
    try:
        entries = _entries(data.decode("utf-8-sig"))
        header = next(entries)
        version = header.get("results", header.get("journal")) + 0
    except (*DAMAGE, StopIteration):
        raise ValueError("it is damaged, or is no journal or results file in UTF-8") from None
    if version > FORMAT_VERSION:
        raise ValueError(f"it has format {version}, which needs a newer pilegym")
    return header, entries


def _most_unpacked(packed: bytes) -> int:
    return max(16_000_000, 100 * len(packed))


def _unpacked(packed: bytes) -> bytes:
    stream, limit = zlib.decompressobj(wbits=31), _most_unpacked(packed)
    try:
        data = stream.decompress(packed, limit)
    except zlib.error as error:
        raise ValueError(f"it is damaged: {error}") from None
    if len(data) == limit:
        raise ValueError(f"it unpacks to over {limit:,} bytes; if you trust it, unzip it yourself")
    if not stream.eof:
        raise ValueError("it is damaged: its end is missing")
    return data


def _entries(text: str) -> Iterator[Any]:
    for found in re.finditer(r"\S[^\r\n]*", text):
        try:
            yield json.loads(found[0])
        except ValueError:
            if found.end() < len(text):  # a crash may have truncated the last line
                raise ValueError(f"it is damaged: {found[0][:30]!r} is no line of JSON") from None


def columns(entry: Mapping[str, Any]) -> tuple[Pairing, Columns]:
    """What a line claims. `indices` decodes the column `_moves`."""
    games, forfeits = from_ranges(entry["games"]), entry["forfeits"]
    scores = np.array(entry["scores"], float)
    if not scores.shape == games.shape == (len(entry["moves"]),):
        raise ValueError(
            f"a line of {entry['agent']} has {len(games):,} games, "
            f"but {len(entry['moves']):,} lists of moves and {scores.size:,} scores"
        )
    effort = {key: checks.whole_number(key, entry["effort"][key], 0) for key in EFFORTS}
    actions = np.array([forfeits.get(str(game), "") for game in games.tolist()], object)
    unparsable = np.array([action is None for action in actions])
    return (entry["agent"], entry["opponent"]), {
        "_game": games,
        "_moves": np.array(entry["moves"], object),
        "score": scores,
        "illegal": np.isin(games, list(map(int, forfeits))),
        "unparsable": unparsable,
        "illegal_action": np.where(unparsable, "", actions),
        **{f"_{key}": np.full(len(games), total / len(games)) for key, total in effort.items()},
    }


def indices(moves: Array) -> Ints:
    """Each move's index among the legal ones. A character below "0" gives one that no move has."""
    if (longest := max(map(len, moves))) * len(moves) > _MOST_MOVES:
        raise ValueError(f"a game has {longest:,} moves, too many to replay")
    codes = np.frombuffer("".join(moves).encode("utf-32-le", "surrogatepass"), "<u4")
    return as_matrix((codes.astype(np.int64) - ord("0")) % 2**32, list(map(len, moves)))


def as_ranges(numbers: Ints) -> str:
    runs = np.split(numbers, np.flatnonzero(np.diff(numbers) != 1) + 1)
    return ",".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else f"{run[0]}" for run in runs)


def from_ranges(text: str) -> Ints:
    ends = [list(map(int, run.split("-"))) for run in text.split(",")]
    sizes = [run[-1] - run[0] + 1 for run in ends]
    if min(sizes) < 1 or sum(sizes) > MAX_DEALS * _MOST_PLAYERS:
        raise ValueError(f"{text[:40]!r} is no list of rising ranges within the limit")
    return np.concatenate([np.arange(run[0], run[-1] + 1) for run in ends])
