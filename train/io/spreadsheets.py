"""Reading a CSV file that may have been through a spreadsheet."""

import csv
import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

_LINES_ABOVE_HEADER = 50
_FLAGS = {"true": True, "yes": True, "false": False, "no": False}
# With thousands apart (1,234 or 1 234 or 1.234,00), or 1234, 1234.0, 1234,00. A leading
# apostrophe is a spreadsheet's sign for a number kept as text.
_WHOLE = re.compile(r"'?([1-9]\d{0,2}(?:[,.'\s]\d{3}){1,5}|\d{1,18})(?:[.,]0+)?", re.ASCII)
_NUMBER = re.compile(r"'?(-?\d+(?:[.,]\d*)?(?:[eE][-+]?\d+)?)\s*(%)?")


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

    def has(self, column: str) -> bool:
        return column in self.columns and bool(self.text(column))

    def whole(self, column: str, word: str | None = None) -> int:
        """The whole number in a cell, or in one `word` of it."""
        word = word or self.text(column)
        if (match := _WHOLE.fullmatch(word)) is None:
            raise ValueError(f"line {self.line} has {word[:20]!r} in {column}, not a whole number")
        return int(re.sub("[^0-9]", "", match[1]))

    def flag(self, column: str) -> bool:
        word = self.text(column).lower()
        return _FLAGS[word] if word in _FLAGS else self.whole(column) != 0

    def number(self, column: str) -> float:
        if (match := _NUMBER.fullmatch(word := self.text(column))) is None:
            raise ValueError(f"line {self.line} has {word[:20]!r} in {column}, not a number")
        return float(match[1].replace(",", ".")) / (100 if match[2] else 1)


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
