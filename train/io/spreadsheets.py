"""Reading a CSV file that may have been through a spreadsheet."""

import csv
import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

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
    words = [re.findall(r"\w+", line.lower()) for line in lines[:_LINES_ABOVE_HEADER]]
    missing = [[name for name in required if name not in each] for each in words]
    if fewest := min(missing, key=len):
        raise ValueError(f"it has no header with the columns that are needed: {', '.join(fewest)}")
    start, sniffer = missing.index([]), csv.Sniffer()
    sniffer.preferred = []  # the commonest wins, even where a column's name has a comma
    try:
        delimiter = sniffer.sniff(lines[start][:1000], ",;\t|").delimiter
    except csv.Error:
        raise ValueError(f"line {start + 1} is not CSV: it has no delimiter") from None
    table = (f"{line}\n" for line in lines[start:])
    reader = csv.reader(table, delimiter=delimiter, skipinitialspace=True)
    try:
        names = [cell.strip().lower() for cell in next(reader)]
        columns = {name: names.index(name) for name in names}
        yield from (Row(start + reader.line_num, columns, cells) for cells in reader)
    except csv.Error as error:
        raise ValueError(f"line {start + reader.line_num} is not CSV: {error}") from None
