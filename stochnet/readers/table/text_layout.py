"""How a text table is written: its separator, its decimal mark, and where its titles end and its rows begin."""

import csv
import itertools
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import TextIO

import numpy as np

from ...core import limits
from ...core.errors import StochnetError

SPACES = " "
SEPARATORS = ("\t", ";", "|", ",", SPACES)  # in a tie the first wins: commas and spaces also occur inside cells
SAMPLE_LINES = 200
LONGEST_LINE = 100_000
NUMBER = re.compile(r"[-+\u2212]?(\d+([.,\u00a0\u202f]\d+)*[.,]?|[.,]\d+)([eE][-+]?\d+)?")
THOUSANDS = re.compile(r"[-+\u2212]?[1-9]\d{0,2}[.,]\d{3}")


@dataclass(frozen=True)
class Layout:
    path: Path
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


@contextmanager
def open_text(path: Path) -> Iterator[TextIO]:
    try:
        with path.open(encoding="utf-8-sig") as file:
            yield file
    except UnicodeDecodeError as error:
        raise StochnetError(f"{path} is not UTF-8 text. If it is a table, save it as CSV in UTF-8.") from error
    except OSError as error:
        raise StochnetError(f"{path} cannot be read: {error.strerror}.") from error


def scan(path: Path) -> tuple[int, bool]:
    """The number of lines, and whether any has a tab. Too many, or holes, are refused before anything is parsed."""
    lines, unfinished, tabs = 0, False, False
    with path.open("rb") as file:
        while block := file.read(2**22):
            if (hole := block.find(b"\0")) >= 0:
                line = lines + block.count(b"\n", 0, hole) + 1
                raise StochnetError(f"{path}, line {line}: zero bytes, so the file is damaged or is not UTF-8 text.")
            lines += int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord("\n"))) or block.count(b"\r")
            if lines > limits.ROWS:
                raise StochnetError(f"{path} has more than {limits.ROWS:,} rows, which is the limit. Split it up.")
            unfinished = not block.endswith((b"\n", b"\r"))
            tabs = tabs or b"\t" in block
    return lines + unfinished, tabs


@lru_cache(4096)  # each cell of the sample is asked about several times
def is_number(cell: str) -> bool:
    return NUMBER.fullmatch(cell) is not None


def cells_of(line: str, separator: str) -> list[str]:
    line = line.replace("\t", " ").strip(" \n") if separator == SPACES else line.rstrip("\n")
    return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])]


def find_layout(path: Path) -> Layout:
    """Judge a table by its first lines. This is cheap, and does not import pandas."""
    with open_text(path) as file:
        lines = list(itertools.islice(iter(lambda: file.readline(LONGEST_LINE), ""), SAMPLE_LINES))
    if not any(line.strip() for line in lines):
        raise StochnetError(f"{path} is empty.")
    if any("\0" in line or len(line) == LONGEST_LINE for line in lines):
        raise StochnetError(f"{path} is not a table in UTF-8 text, or is damaged.")
    text = "".join(lines)
    splits = {mark: [cells_of(line, mark) for line in lines] for mark in SEPARATORS if mark in text or mark == SPACES}
    wholes = {mark: _whole_rows(rows) for mark, rows in splits.items()}
    separator = max(wholes, key=lambda mark: len(wholes[mark]))
    rows, whole = splits[separator], wholes[separator]
    if not whole:
        raise StochnetError(f"{path} has no rows of numbers. It begins with {text.strip().splitlines()[0][:80]!r}.")
    first = _first_row(rows, whole[0])
    width = max(len(_trimmed(rows[index])) for index in whole)
    sample = [rows[index][:width] for index in whole]
    header = [_header_cells(line, separator) for line in lines[:first]]
    return Layout(path, separator, _decimal_mark(sample, separator), [row for row in header if row], sample, first + 1)


def _whole_rows(rows: list[list[str]]) -> list[int]:
    """Which lines hold numbers and have the usual number of cells."""
    numeric = [index for index, row in enumerate(rows) if len(row) > 2 and _numbers_in(row) >= 2]
    usual = Counter(len(rows[index]) for index in numeric).most_common(1)
    return [index for index in numeric if len(rows[index]) == usual[0][0]]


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
