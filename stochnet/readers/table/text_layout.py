"""How a text table is written: its separator, its decimal mark, and where its titles end and its rows begin."""

import csv
import io
import itertools
import re
from collections import Counter
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import TextIO

from ..files import NotTracksError
from ..files.text import read_text
from .table import MISSING

SPACES = " "
SEPARATORS = ("\t", ";", "|", ",", SPACES)  # in a tie the first wins: commas and spaces also occur inside cells
SAMPLE_LINES = 200
LONGEST_LINE = 100_000
NUMBER = re.compile(r"[-+\u2212]?(\d+([.,\u00a0\u202f]\d+)*[.,]?|[.,]\d+)([eE][-+]?\d+)?")
THOUSANDS = re.compile(r"[-+\u2212]?[1-9]\d{0,2}[.,]\d{3}")


@dataclass(frozen=True)
class Layout:
    path: Path
    data: bytes = field(repr=False)  # the whole text in UTF-8
    separator: str
    decimal: str
    header: list[list[str]]  # the cells of each line above the rows: titles, column names, units
    sample: list[list[str]]  # the cells of the first whole rows, all of one length
    first_line: int  # the line of the first row, from 1

    @property
    def width(self) -> int:
        return len(self.sample[0])

    def column(self, index: int) -> list[str]:
        return [row[index] for row in self.sample]


def as_file(data: bytes) -> TextIO:
    return io.TextIOWrapper(io.BytesIO(data), "utf-8")


@lru_cache(4096)  # each cell of the sample is asked about several times
def is_number(cell: str) -> bool:
    return NUMBER.fullmatch(cell) is not None


def cells_of(line: str, separator: str) -> list[str]:
    line = line.replace("\t", " ").strip(" \n") if separator == SPACES else line.rstrip("\n")
    if '"' not in line:  # several times as fast
        return [cell.strip() for cell in line.split(separator) if cell or separator != SPACES] if line else []
    return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])]


def find_layout(path: Path, text: str | None = None) -> Layout:
    """Judge a table by its first lines. `text` stands in for the file's content."""
    data = (read_text(path) if text is None else text).encode()
    file = as_file(data)
    lines = list(itertools.islice(iter(lambda: file.readline(LONGEST_LINE), ""), SAMPLE_LINES))
    if not any(line.strip() for line in lines):
        raise NotTracksError(f"{path} is empty.")
    if any("\0" in line or len(line) == LONGEST_LINE for line in lines):
        raise NotTracksError(f"{path} is not a table in text, or is damaged.")
    start = "".join(lines)
    splits = {mark: [cells_of(line, mark) for line in lines] for mark in SEPARATORS if mark in start or mark == SPACES}
    wholes = {mark: _whole_rows(rows) for mark, rows in splits.items()}
    separator = max(wholes, key=lambda mark: len(wholes[mark]))
    rows, whole = splits[separator], wholes[separator]
    if not whole:
        raise NotTracksError(f"{path} has no rows of numbers. It begins with {start.strip().splitlines()[0][:80]!r}.")
    whole = _below_the_names(rows, whole)
    first = _first_row(rows, whole[0])
    width = max(len(_trimmed(rows[index])) for index in whole)
    sample = [rows[index][:width] for index in whole]
    header = [cells for line in lines[:first] if (cells := _header_cells(line, separator))]
    return Layout(path, data, separator, _decimal_mark(sample, separator), header, sample, first + 1)


def _whole_rows(rows: list[list[str]]) -> list[int]:
    """Which lines hold numbers and have the usual number of cells."""
    numeric = [index for index, row in enumerate(rows) if len(row) > 2 and (_numbers_in(row) > 1 or _is_unseen(row))]
    usual = Counter(len(rows[index]) for index in numeric).most_common(1)
    return [index for index in numeric if len(rows[index]) == usual[0][0]]


def _is_unseen(row: list[str]) -> bool:
    """A frame in which nothing was seen."""
    return is_number(row[0]) and all(cell in MISSING for cell in row[1:])


def _below_the_names(rows: list[list[str]], whole: list[int]) -> list[int]:
    """Shirt numbers, numbered animals or a year above the column names are no rows."""
    for count, (above, below) in enumerate(itertools.pairwise(whole[:4]), 1):
        if is_number(rows[above][0]) and not _is_unseen(rows[above]):
            break
        for index in range(above + 1, below):
            words = [cell for cell in rows[index] if cell not in MISSING]
            is_names = 2 * len(words) > len(rows[below]) and not any(map(is_number, words))
            if is_names and rows[index] not in rows[:index] and not rows[index][0].startswith("#"):
                return whole[count:]
    return whole


def _first_row(rows: list[list[str]], first_whole: int) -> int:
    """Faulty rows above the first whole one are rows too: as titles they would vanish without a message."""
    first = first_whole
    for index in reversed(range(first_whole)):
        row, numbers = rows[index], _numbers_in(rows[index])
        if not any(row):
            continue
        filled = len(row) == len(rows[first_whole]) and (row[-1] or any(map(is_number, row[:2])))
        if not (2 * numbers > len(row) or (numbers and filled)):
            break
        first = index
    return first


def _numbers_in(row: list[str]) -> int:
    is_comment = row and re.match(r"[#%]+(\s|$)", row[0])
    return 0 if is_comment else sum(map(is_number, row))


def _trimmed(row: list[str]) -> list[str]:
    if row and row[-1]:
        return row
    return row[: max((index + 1 for index, cell in enumerate(row) if cell), default=0)]


def _header_cells(line: str, separator: str) -> list[str]:
    if line.startswith(("#", "%")) and separator not in line:  # a comment may name the columns in its own way
        separator = "," if line.count(",") > 1 else SPACES
    line = line.lstrip("#%")
    if separator == SPACES:
        line = re.sub(r"(?<=\w) +(?=[(\[])", "", line)  # "x (m)" is one name
    return _trimmed(cells_of(line, separator))


def _decimal_mark(sample: list[list[str]], separator: str) -> str:
    """The mark that comes last in most numbers, which in 1,234.5 and 1.234,5 is the decimal one."""
    marked = [cell for row in sample for cell in row if ("," in cell or "." in cell) and is_number(cell)]
    telling = [cell for cell in marked if not THOUSANDS.fullmatch(cell)]
    # Where all are like 1,234, only a separator that does not go with thousands commas makes the comma decimal.
    numbers = telling or (marked if separator in (";", SPACES) else [])
    return "," if 2 * sum(cell.rfind(",") > cell.rfind(".") for cell in numbers) > len(numbers) else "."
