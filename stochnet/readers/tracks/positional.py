"""Track tables without a header, whose columns are known by their place."""

from dataclasses import replace

import numpy as np

from ...core.clip import Clip
from ...core.errors import StochnetError
from ...core.options import InputOptions
from ...core.progress import log
from ..table.text_layout import Layout, is_number
from ..table.text_table import MISSING, read_table
from ..table.track_rows import TrackRows, by_track, pairs

COLUMNS = {
    "xy": "frame id x y",
    "mot": "frame id left top width height",
    "mot-corners": "frame id left top right bottom",
    "drone": "id left top right bottom frame lost occluded generated label",
    "obsmat": "frame id x z y vx vz vy",
}
OBSMAT_RATE = 2.5  # rows per second, whatever the video's rate


def recognise(layout: Layout) -> str | None:
    def texts(column: int) -> bool:
        return not any(map(is_number, layout.column(column)))

    def within(column: int, allowed: set[float]) -> bool:
        cells = [cell for cell in layout.column(column) if cell not in MISSING]
        return 2 * sum(_value(cell) in allowed for cell in cells) > len(cells)

    if layout.width == 4 or (layout.width == 5 and texts(4)):
        return "xy"
    if layout.width == 10 and texts(9) and all(within(column, {0, 1}) for column in (6, 7, 8)):
        return "drone"
    if layout.width == 8 and within(3, {0}) and within(6, {0}):
        return "obsmat"
    if 6 <= layout.width <= 11 and not any(map(texts, (0, 2, 3, 4, 5))):
        return "mot"
    return None


def read(name: str, layout: Layout, options: InputOptions) -> Clip:
    if layout.width < (needed := len(COLUMNS[name].split()[:7])):
        raise StochnetError(f"{layout.path} has {layout.width} columns, and '{name}' needs {needed}: {COLUMNS[name]}.")
    if name == "xy":
        return _read_xy(layout, trusted=options.format == name)
    if name == "drone":
        return _read_drone(layout)
    if name == "obsmat":
        return _read_obsmat(layout)
    return _read_mot(layout, corners=name == "mot-corners", trusted=options.format == name)


def _read_xy(layout: Layout, trusted: bool) -> Clip:
    table = read_table(layout, texts=[1])
    rows = TrackRows.of(table, frame=0, id=1, points=pairs(table, 2, 3))
    if not trusted:
        _doubt_column_order(rows)
    return rows.clip("units")


def _doubt_column_order(rows: TrackRows) -> None:
    way_out = "Say which column is which, as in --columns frame=2,id=1,x=3,y=4, or insist with --format xy."
    numbers = np.nan_to_num(np.array([_value(id) for id in rows.ids], float))
    fractional = (numbers % 1 > 0)[rows.codes]
    rows.refuse(fractional, f"column 2 holds a fraction, so the columns are not 'frame id x y'. {way_out}")
    first = rows.take(np.arange(min(len(rows.lines), 5000)))
    frames = np.unique(first.frames, return_inverse=True)[1]
    swapped = _usual_move(frames, np.argsort(np.argsort(numbers))[first.codes], first.points)
    if _usual_move(first.codes, first.frames, first.points) > 5 * swapped > 0:
        log.warning(f"{rows.path} is read as 'frame id x y', but looks more like 'id frame x y'. {way_out}")


def _usual_move(codes: np.ndarray, moments: np.ndarray, points: np.ndarray) -> float:
    order = by_track(codes, moments)
    moves = np.hypot(*np.diff(points[order], axis=0).T)[np.diff(codes[order]) == 0]
    moves = moves[np.isfinite(moves)]
    return float(np.median(moves)) if len(moves) >= 20 else np.nan


def _read_mot(layout: Layout, corners: bool, trusted: bool) -> Clip:
    table = read_table(layout, texts=[1])
    corner, extent = pairs(table, 2, 3), pairs(table, 4, 5)
    if not trusted and _are_corners(corner, extent):
        raise StochnetError(
            f"{table.path} is shaped like a MOT file, but columns 5 and 6 look like the right and bottom corner of "
            "each box, where MOT has its width and height. Read it with --format mot-corners, or insist with "
            "--format mot."
        )
    size = extent - corner if corners else extent
    rows = TrackRows.of(table, frame=0, id=1, points=corner + size / 2, boxes=size)
    if layout.width > 6 and any(map(is_number, layout.column(6))):
        rows = rows.without(table.numbers(6) == 0, "flagged 0")
    clip = rows.clip("px")
    clip.first_frame = 1
    if (rows.frames == 0).any():
        log.warning(f"{table.path} has a frame 0, which MOT files do not. It is taken for the video's first frame.")
        clip.first_frame = 0
    return clip


def _are_corners(corner: np.ndarray, extent: np.ndarray) -> bool:
    """A far corner always lies beyond the near one, and moves with it. A size does neither."""
    if (extent < corner).mean() > 0.01:
        return False
    known = np.isfinite(corner + extent).all(axis=1)
    return bool(known.any() and (extent - corner)[known].std(axis=0).sum() < 0.8 * extent[known].std(axis=0).sum())


def _read_drone(layout: Layout) -> Clip:
    table = read_table(layout, texts=[0])
    near, far = pairs(table, 1, 2), pairs(table, 3, 4)
    rows = TrackRows.of(table, frame=5, id=0, points=(near + far) / 2, boxes=far - near)
    clip = rows.without(table.whole_numbers(6) != 0, "lost").clip("px")
    clip.fps = 30.0
    return clip


def _read_obsmat(layout: Layout) -> Clip:
    table = read_table(layout, texts=[1])
    clip = TrackRows.of(table, frame=0, id=1, points=pairs(table, 2, 4)).clip("m")
    return replace(clip, fps=OBSMAT_RATE * clip.frame_step)


def _value(cell: str) -> float | None:
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        return None
