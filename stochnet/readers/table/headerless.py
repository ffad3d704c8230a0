"""Tables without a header. A layout is recognised only by marks that other tables of its width do not have."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

import numpy as np

from ...core.errors import StochnetError
from ..files import NotTracksError
from .advice import SAY_WHICH, UnsettledError, Way, guess_ways, usual_move
from .dialects import Dialect
from .table import Table
from .text_layout import Layout, is_number

Sample = np.ndarray  # [columns, rows]: the first rows as numbers, with NaN for text
SAMPLE_ROWS = 50
SMALLEST_BOX = 2  # pixels; a smaller width and height are rather speeds or scores


@dataclass(frozen=True)
class Format:
    names: str  # of the columns; those after the bar may be absent
    dialect: Dialect
    recognises: Callable[[Sample], bool] = lambda sample: False


def _mostly(marks: np.ndarray | np.bool) -> bool:
    return bool(marks.mean() > 0.5)


def _is_text(column: np.ndarray) -> bool:
    return bool(np.isnan(column).all())


def _is_xy(sample: Sample) -> bool:
    return len(sample) == 4 or (len(sample) == 5 and _is_text(sample[4]))


def _is_drone(sample: Sample) -> bool:
    return len(sample) == 10 and _is_text(sample[9]) and _mostly(np.isin(sample[6:9], (0, 1)).all(axis=0))


def _is_obsmat(sample: Sample) -> bool:
    return len(sample) == 8 and _mostly((sample[3] == 0) & (sample[6] == 0))


def _is_kitti(sample: Sample) -> bool:
    return len(sample) in (17, 18) and _is_text(sample[2]) and _mostly((sample[8:10] >= sample[6:8]).all(axis=0))


def _could_be_mot(sample: Sample) -> bool:
    return 6 <= len(sample) <= 11 and _mostly((sample[4:6] >= SMALLEST_BOX).all(axis=0) & (sample[0] % 1 == 0))


def _is_mot(sample: Sample) -> bool:
    """Boxes alone could as well be centred. MOT's own marks are in the columns after them."""
    if not _could_be_mot(sample):
        return False
    tail = sample[6:]
    has_filler = any(_mostly(column == -1) for column in [sample[1], *tail])
    if has_filler or len(tail) < 3:
        return has_filler
    score, kind, visibility = tail[:3]
    has_class = (kind % 1 == 0) & (kind >= 0) & ((visibility % 1 == 0) | (visibility <= 1)) & (visibility >= 0)
    on_the_ground = np.isin(score, (0, 1)) & (tail[-1] == 0) & (len(tail) == 4)  # MOT 15 has x, y and z = 0 there
    return bool(((score >= 0) & (score <= 1) & (has_class | on_the_ground)).mean() > 0.9)


MOT = Dialect(columns={"flag": "flag"}, units="px", first_frame=1)
FORMATS = {
    "xy": Format("frame id x y | class", Dialect(), _is_xy),
    "drone": Format(
        "id left top right bottom frame lost | occluded generated class", Dialect(units="px", fps=30.0), _is_drone
    ),
    "obsmat": Format("frame id x z y vx vz | vy", Dialect(units="m", rows_a_second=2.5), _is_obsmat),
    "kitti": Format(
        "frame id class truncated occluded alpha left top right bottom |", Dialect(units="px", fps=10.0), _is_kitti
    ),
    "mot": Format("frame id left top width height | flag class", MOT, _is_mot),
    "mot-corners": Format("frame id left top right bottom | flag class", MOT),
}


def recognise(layout: Layout) -> str | None:
    sample = _sample(layout)
    if _in_mot_sequence(layout.path) and _could_be_mot(sample):
        return "mot"
    return next((name for name, format in FORMATS.items() if format.recognises(sample)), None)


def names_of(name: str, layout: Layout) -> list[str]:
    """A name for each column: empty for those that the format does not use."""
    needed, optional = (part.split() for part in FORMATS[name].names.split("|"))
    if layout.width < len(needed):
        columns = " ".join(needed)
        raise StochnetError(f"{layout.path} has {layout.width} columns, and '{name}' needs {len(needed)}: {columns}.")
    names = [*needed, *optional, *[""] * layout.width][: layout.width]
    sample = _sample(layout)
    if "flag" in names and _is_text(sample[names.index("flag")]):
        names[names.index("flag")] = ""
    if "class" in names:
        kind = sample[names.index("class")]
        if _mostly((kind % 1 > 0) | (kind < 0)):  # a filler, a score or a coordinate
            names[names.index("class")] = ""
    return names


def check_guess(name: str, table: Table) -> None:
    """Refuse a recognised table whose numbers speak against the format."""
    if name == "mot" and _are_corners(table):
        cause = "is shaped like a MOT file, but columns 5 and 6 look like the right and bottom corner of each box"
        ways = [Way("they are", format="mot-corners"), Way("they are its width and height", format="mot")]
        raise UnsettledError(f"{table.path} {cause}.", ways)
    if doubt := _doubt_about_ids(table, name == "xy"):
        raise wrong_guess(name, table, f"{table.path} has the shape of the format '{name}', but {doubt}.")


def wrong_guess(name: str, table: Table, cause: str) -> UnsettledError:
    ways = [*guess_ways(replace(table, names=[]), {}), Way(f"it is in the format '{name}' after all", format=name)]
    return UnsettledError(cause, ways)


def refusal(table: Table, layout: Layout) -> StochnetError:
    """For a table in none of the formats."""
    if table.width == len(table) == 3:
        return NotTracksError(f"{table.path} is a 3x3 matrix, not tracks. A homography goes with --homography.")
    ways = guess_ways(table, {})
    holds_tracks = any("id" in (way.columns or {}) for way in ways)
    if _could_be_mot(_sample(layout)):
        name = "mot-corners" if _are_corners(table) else "mot"
        ways.append(Way(f"it begins with {FORMATS[name].names.partition(' |')[0]}", format=name))
    cause = f"{table.path} has {table.width} unnamed columns, and its numbers do not settle which is which."
    return UnsettledError(cause, ways, holds_tracks or len(ways) > 1, SAY_WHICH)


def _sample(layout: Layout) -> Sample:
    return np.array([[_value(cell) for cell in row] for row in layout.sample[:SAMPLE_ROWS]]).T


@lru_cache(4096)
def _value(cell: str) -> float:
    try:
        value = float(cell.replace(",", ".").replace("\u2212", "-"))
    except ValueError:
        return 1000.0 if is_number(cell) else np.nan  # a number with a thousands mark
    return value if math.isfinite(value) else np.nan


def _in_mot_sequence(path: Path) -> bool:
    return path.absolute().match("gt/gt*.txt") or path.with_name("seqinfo.ini").is_file()


def _are_corners(table: Table) -> bool:
    """A far corner always lies beyond the near one, and moves with it. A size does neither."""
    corner, extent = table.pairs(2, 3), table.pairs(4, 5)
    if (extent < corner).mean() > 0.01:
        return False
    known = np.isfinite(corner + extent).all(axis=1)
    return bool(known.any() and (extent - corner)[known].std(axis=0).sum() < 0.8 * extent[known].std(axis=0).sum())


def _doubt_about_ids(table: Table, may_be_swapped: bool) -> str | None:
    first = replace(table, cells=table.cells.iloc[:2000])
    frames = first.numbers(table.names.index("frame"))
    codes, ids = first.labels(table.names.index("id"))
    numbers = np.nan_to_num([_value(id) for id in ids])
    if (numbers % 1 > 0).any() or (frames % 1 > 0).mean() > 0.1:
        return "its frames or ids would be fractions"
    if not may_be_swapped or len(first) < 20:
        return None
    moments, points = np.unique(frames, return_inverse=True)[1], first.pairs(2, 3)
    if moments.max() + 1 == len(first) and np.count_nonzero(np.diff(codes)) > len(first) / 4:
        return "it has one row a frame, with an id that keeps changing"
    swapped = usual_move(moments, numbers[codes], points)
    if np.inf > usual_move(codes, frames, points) > 5 * swapped > 0:
        return "it looks more like 'id frame x y'"
    return None
