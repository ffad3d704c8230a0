"""A tracker's rows as they arrive through a pipe, frame by frame. The first row settles the columns, as in a file."""

import itertools
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from ...core.errors import StochnetError
from ...core.options import InputOptions
from ...core.sighting import Sighting
from . import headerless
from .clips import units_of
from .columns import find_columns, parse_columns
from .dialects import dialect_of
from .reader import named_table
from .table import MISSING, text_of
from .text_layout import SAMPLE_LINES, cells_of, find_layout, is_number

STDIN = Path("stdin")
MOST_WITHOUT_IDS = 50  # frames at the start, for which a tracker may not yet have confirmed anything


class PipedRows:
    """A frame is over when a row of a later one comes, or an empty line."""

    def __init__(self, lines: Iterable[str], options: InputOptions) -> None:
        self._lines = enumerate(lines, 1)
        opening = self._opening()
        self._layout = layout = find_layout(STDIN, "".join(line for _, line in opening))
        self._lines = itertools.chain(opening[layout.first_line - 1 :], self._lines)  # type: ignore[assignment]
        table, format = named_table(layout, options)
        dialect = headerless.FORMATS[format].dialect if format else dialect_of(table.names)
        columns = find_columns(table, parse_columns(options.columns), dialect, wants_bodies=False)
        self._places = columns.places
        if columns.wide or "joint" in self._places or not {"frame", "id"} <= set(self._places):
            raise StochnetError("Each row on stdin needs a frame number, an id, and one point or box.")
        self.units, self.fps = units_of(table, columns, dialect), options.fps or dialect.fps

    def _opening(self) -> list[tuple[int, str]]:
        """Up to the first row of numbers, since the next may be a while in coming."""
        opening = []
        for number, line in itertools.islice(self._lines, SAMPLE_LINES):
            opening.append((number, line))
            words = line.translate(str.maketrans(',;|"', "    ")).split()
            if sum(map(is_number, words)) >= 3 and not line.startswith("#"):
                break
        return opening

    def __iter__(self) -> Iterator[Sighting]:
        has_ids = False
        for count, sighting in enumerate(self._frames(), 1):
            has_ids = has_ids or not set(sighting.ids) <= {"", "-1"}
            if count > MOST_WITHOUT_IDS and not has_ids:
                raise StochnetError("The rows on stdin have no ids. `stochnet watch FILE` tracks bare detections.")
            yield sighting

    def _frames(self) -> Iterator[Sighting]:
        rows: list[tuple[str, str, list[float]]] = []
        frame = None
        for number, line in self._lines:
            if line.startswith("#"):
                continue
            cells = cells_of(line.strip("\r\n"), self._layout.separator)
            own = self._frame_of(cells, number) if any(cells) else None
            if rows and own != frame:
                assert frame is not None
                yield self._sighting(frame, rows)
                rows = []
            if own is None:
                continue
            if not rows and frame is not None and own <= frame:
                raise StochnetError(f"stdin, line {number}: frame {own} is over. Rows must come frame by frame.")
            frame = own
            rows.append((self._text(cells, "id"), self._text(cells, "class"), self._position(cells, number)))
        if rows and frame is not None:
            yield self._sighting(frame, rows)

    def _frame_of(self, cells: list[str], line: int) -> int:
        if len(cells) < self._layout.width:
            raise StochnetError(f"stdin, line {line}: it has {len(cells)} cells, and the first row had more.")
        if not (frame := self._number(cells, "frame", line)).is_integer():
            raise StochnetError(f"stdin, line {line}: the frame is not a whole number.")
        return int(frame)

    def _position(self, cells: list[str], line: int) -> list[float]:
        """A point, or the corners of a box."""
        roles = ("left", "top", "x", "y", "right", "bottom", "width", "height")
        x, y, *more = (self._number(cells, role, line) for role in roles if role in self._places)
        if "lost" in self._places and self._number(cells, "lost", line):
            x = np.nan
        if "width" not in self._places:
            return [x, y, *more]
        left, top = (x, y) if "left" in self._places else (x - more[0] / 2, y - more[1] / 2)
        return [left, top, left + more[0], top + more[1]]

    def _number(self, cells: list[str], role: str, line: int) -> float:
        cell = cells[self._places[role]]
        try:
            return (
                np.nan if cell in MISSING else float(cell if self._layout.separator == "," else cell.replace(",", "."))
            )
        except ValueError:
            raise StochnetError(f"stdin, line {line}: '{cell[:60]}' is not a number, as {role} must be.") from None

    def _text(self, cells: list[str], role: str) -> str:
        text = text_of(cells[self._places[role]]) if role in self._places else ""
        return "" if text in MISSING else "-1" if text.startswith("-1.0") else text

    @staticmethod
    def _sighting(frame: int, rows: list[tuple[str, str, list[float]]]) -> Sighting:
        ids, classes, positions = (list(column) for column in zip(*rows, strict=True))
        boxes, points = (np.array(positions), None) if len(positions[0]) == 4 else (None, np.array(positions))
        return Sighting(frame, ids=ids, boxes=boxes, points=points, classes=classes)
