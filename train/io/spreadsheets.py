"""Reading a CSV file that may have been through a spreadsheet."""

import csv
import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

_DELIMITERS = ",;\t|"
_LINES_ABOVE_HEADER = 50
_FLAGS = {"1": True, "true": True, "yes": True, "0": False, "false": False, "no": False}
# 1234, 1234.0, 1234,00, and with thousands apart: 1,234 or 1 234 or 1.234,00
_PLAIN = re.compile(r"([0-9]{1,18})(?:[.,](?:0{1,2}|0{4,}))?")
_GROUPED = re.compile(r"([1-9][0-9]{0,2}(?:[,.'\s][0-9]{3}){1,5})(?:[.,]0{1,2})?")
_FRACTION = re.compile(r"'?\d+(?:[.,]\d*)?(?:[eE][-+]?\d+)?\s*%?")


@dataclass(frozen=True)
class Row:
    line: int
    columns: dict[str, int]
    cells: list[str]

    def text(self, column: str) -> str:
        if column not in self.columns:
            raise ValueError(f"it has no column {column!r}")
        index = self.columns[column]
        cell = self.cells[index] if index < len(self.cells) else ""
        return unicodedata.normalize("NFKC", cell).strip()

    def whole(self, column: str) -> int:
        return self._whole(column, self.text(column))

    def wholes(self, column: str) -> tuple[int, ...]:
        return tuple(self._whole(column, word) for word in self.text(column).split())

    def flag(self, column: str) -> bool:
        word = self.text(column).lower()
        return _FLAGS[word] if word in _FLAGS else self.whole(column) != 0

    def is_zero(self, column: str) -> bool:
        word = self.text(column)
        if not _FRACTION.fullmatch(word):
            raise ValueError(f"line {self.line} has {word[:20]!r} in {column}, not a number")
        return float(word.strip("'%").replace(",", ".")) == 0

    def _whole(self, column: str, word: str) -> int:
        digits = word.removeprefix("'")  # a spreadsheet's sign for a number kept as text
        match = _PLAIN.fullmatch(digits) or _GROUPED.fullmatch(digits)
        if match is None:
            raise ValueError(f"line {self.line} has {word[:20]!r} in {column}, not a whole number")
        return int(re.sub("[^0-9]", "", match[1]))


def read_rows(text: str, required: Sequence[str]) -> Iterator[Row]:
    """The rows under the first line that names all `required` columns, in any order and case."""
    lines = text.replace("\ufeff", "").replace("\x1a", "").split("\n")
    start, delimiter, names = _header(lines, required)
    columns = {name: names.index(name) for name in names}
    reader = _reader([f"{line}\n" for line in lines[start + 1 :]], delimiter)
    try:
        for cells in reader:
            yield Row(start + 1 + reader.line_num, columns, cells)
    except csv.Error as error:
        raise ValueError(f"line {start + 1 + reader.line_num} is not CSV: {error}") from None


def _header(lines: list[str], required: Sequence[str]) -> tuple[int, str, list[str]]:
    fewest = list(required)
    for index, line in enumerate(lines[:_LINES_ABOVE_HEADER]):
        for delimiter in _DELIMITERS:
            cells = next(_reader([line[: csv.field_size_limit()]], delimiter))
            names = [cell.strip().lower() for cell in cells]
            missing = [name for name in required if name not in names]
            if not missing:
                return index, delimiter, names
            fewest = min(fewest, missing, key=len)
    raise ValueError(f"it has no header with the columns that are needed: {', '.join(fewest)}")


def _reader(lines: list[str], delimiter: str) -> Any:
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
