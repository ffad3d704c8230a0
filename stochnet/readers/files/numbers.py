"""Rows of numbers in the text formats whose header says what they hold."""

import math
from collections.abc import Sequence
from decimal import Decimal
from pathlib import Path

import numpy as np

from ...core import limits
from ...core.errors import StochnetError


def number_rows(path: Path, rows: Sequence[tuple[int, list[str]]], width: int, is_open_ended: bool) -> np.ndarray:
    """[rows, width] from each line's number and cells. An empty cell is NaN, and a decimal comma is a point."""
    for line, cells in rows:
        if len(cells) != width:
            raise StochnetError(
                f"{path}, line {line}: {len(cells)} numbers, where {width} are due. Is the file cut off?"
            )
    values = np.empty((len(rows), width))
    for row, (line, cells) in zip(values, rows, strict=True):
        try:
            row[:] = [float(cell.replace(",", ".") or "nan") for cell in cells]
        except ValueError as error:
            raise StochnetError(f"{path}, line {line}: {str(error)[:100]}.") from error
        if (np.abs(row) > limits.POSITION).any():
            raise StochnetError(f"{path}, line {line}: a number is beyond the limit of {limits.POSITION:g}.")
    if is_open_ended and width and len(values) > 3:
        # A number that is cut short, or missing, is out of step with its column.
        moves = np.nan_to_num(np.abs(np.diff(values[:, -1])))
        if np.isnan(values[-1, -1]) > np.isnan(values[-2, -1]) or moves[-1] > 10 * moves[:-1].max():
            raise StochnetError(f"{path} seems cut off inside its last line. If it is whole, end it with a line break.")
    return values


def may_be_cut(text: str) -> bool:
    return not text.endswith(("\n", "\r"))


def rate_of(frame_time: str) -> float:
    """Frames a second, from the seconds between two. A whole rate if that is what was rounded: .0083333 is 120."""
    frame_time = frame_time.replace(",", ".")
    if not 1e-6 <= (seconds := float(frame_time)) <= 1e6:
        raise ValueError(f"{frame_time[:40]} is no time between frames")
    whole, last_digit = max(1, round(1 / seconds)), 10.0 ** int(Decimal(frame_time).as_tuple().exponent)
    return whole if math.isclose(1 / whole, seconds, abs_tol=min(last_digit, 0.005 * seconds)) else 1 / seconds
