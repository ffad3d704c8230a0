"""Small tables of text that describe other files, such as `clips.csv`."""

from collections.abc import Iterator
from pathlib import Path

from ...core.errors import StochnetError
from ..files.text import lines_of, read_text
from .names import plain
from .text_layout import LONGEST_LINE, SEPARATORS, SPACES, cells_of


def read_listing(path: Path, key: str) -> Iterator[tuple[int, dict[str, str]]]:
    """Each row that is not blank, with its line, by plain column name. The header is the line that names `key`."""
    lines = lines_of(read_text(path))
    if any(len(line) > LONGEST_LINE or "\0" in line for line in lines):
        raise StochnetError(f"{path} is damaged, or is not a table.")
    start, separator = _header(path, lines, key)
    names = [plain(cell) for cell in cells_of(lines[start], separator)]
    for number, line in enumerate(lines[start + 1 :], start + 2):
        cells = cells_of(line, separator)
        if line.count('"') % 2:
            raise StochnetError(f"{path}, line {number}: a quote is left open. Each row must be one line.")
        if any(cells[len(names) :]):
            raise StochnetError(f"{path}, line {number}: more cells than columns. Is there a separator inside a value?")
        if any(cells):
            yield number, dict.fromkeys(names, "") | dict(zip(names, cells, strict=False))


def _header(path: Path, lines: list[str], key: str) -> tuple[int, str]:
    for index, line in enumerate(lines):
        separator = max((mark for mark in SEPARATORS if mark != SPACES), key=line.count)
        if plain(key) in map(plain, cells_of(line, separator)):
            return index, separator
    raise StochnetError(f"{path} has no header with the column '{key}'.")
