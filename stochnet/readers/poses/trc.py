"""TRC, as OpenSim, Pose2Sim and Motion Analysis write it: named markers, with a rate and a unit of length."""

import itertools
import re
from pathlib import Path

import numpy as np

from ...core import limits
from ...core.clip import Clip, Dataset
from ...core.errors import StochnetError
from ...core.options import InputOptions
from ...skeletons import skeleton_of
from ..files.numbers import may_be_cut, number_rows
from ..files.text import lines_of, opening, read_text
from ..table import clock
from ..table.names import UNIT_OF
from ..table.positions import MOST_JOINTS, without_parked
from ..table.rows import Rows

NAME = "trc"
SEPARATORS = "\t;,"

Line = tuple[int, list[str]]  # its number and its cells


def recognises(path: Path) -> bool:
    return path.is_file() and (path.suffix.lower() == ".trc" or opening(path)[:20].lower().startswith(b"pathfiletype"))


def read(path: Path, options: InputOptions) -> Dataset:
    text = read_text(path)
    lines = _lines(path, text)
    try:
        rate, frames, count, unit = _facts(*lines[:2])
        markers = _markers(lines[2][1], count)
    except (ValueError, TypeError, IndexError, KeyError) as error:
        raise StochnetError(f"{path} is cut off, or has a damaged TRC header ({str(error)[:100]}).") from error
    limits.check_count(f"The number of markers in {path}", count, MOST_JOINTS)
    body = list(itertools.dropwhile(lambda line: not line[1][0][:1].isdecimal(), lines[3:]))  # X1, Y1, Z1
    # Pose2Sim and others may declare a frame too few, which loses nothing.
    if len(body) < max(frames, 1):
        raise StochnetError(f"{path} is cut off: it declares {frames:,} frames, and has {len(body):,}.")
    width = 2 + 3 * count
    limits.check_limit(f"The size in bytes of the poses in {path}", 8 * len(body) * width, limits.ARRAY_BYTES)
    values = number_rows(path, [(number, _padded(cells, width)) for number, cells in body], width, may_be_cut(text))
    clip = _clip(path, np.array([number for number, _ in body]), values, markers, rate)
    clip.name, clip.units = path.stem, UNIT_OF.get(unit.lower(), "units")
    return Dataset(path.stem, [clip])


def _lines(path: Path, text: str) -> list[Line]:
    """Those that are not blank, from the one that begins with DataRate."""
    lines = list(enumerate(lines_of(text), 1))
    lines = list(itertools.dropwhile(lambda line: not re.match(r"\W*datarate", line[1], re.IGNORECASE), lines))
    if not lines:
        raise StochnetError(f"{path} is cut off, or is not TRC: no line begins with DataRate.")
    separator = next((mark for mark in SEPARATORS if mark in lines[0][1].strip()), None)
    split = [(number, [cell.strip(' "') for cell in line.split(separator)]) for number, line in lines]
    return [(number, cells) for number, cells in split if any(cells)]


def _facts(names: Line, values: Line) -> tuple[float, int, int, str]:
    """The rate, the numbers of frames and of markers, and the unit."""
    facts = dict(zip(map(str.lower, names[1]), values[1], strict=False))
    if not 1e-6 <= (rate := float(facts["datarate"].replace(",", "."))) <= 1e6:
        raise ValueError(f"its DataRate is {rate:g}")
    return rate, int(facts["numframes"]), int(facts["nummarkers"]), facts["units"]


def _markers(cells: list[str], count: int) -> list[str]:
    """Each name stands over three columns. Some tools write it three times, as nose_x, nose_y and nose_z."""
    names = [cell for cell in cells[2:] if cell]
    if len(names) == 3 * count:
        names = [re.sub(r"[ _.:]?x$", "", name, flags=re.IGNORECASE) for name in names[::3]]
    if len(names) != count:
        raise ValueError(f"it declares {count:,} markers, and names {len(names):,}")
    return [f"{name}_{number}" if name in names[:number] else name for number, name in enumerate(names)]


def _padded(cells: list[str], width: int) -> list[str]:
    """A line may end with a spare tab. Where its last markers are missing, an editor may have trimmed the tabs."""
    while cells and not cells[-1]:
        cells = cells[:-1]
    return cells + [""] * (width - len(cells)) if len(cells) % 3 == 2 else cells


def _clip(path: Path, lines: np.ndarray, values: np.ndarray, markers: list[str], rate: float) -> Clip:
    numbers, seconds, one_body = values[:, 0], values[:, 1], np.zeros(len(values), int)
    points = without_parked(values[:, 2:].reshape(len(values), -1, 3))
    points[np.isnan(points).any(-1)] = np.nan
    skeleton = skeleton_of(f"trc-{len(markers)}", markers)
    rows = Rows(
        str(path), "line", lines, one_body, ["0"], np.nan_to_num(numbers).astype(np.int64), points, skeleton=skeleton
    )
    rows.refuse(numbers != rows.frames, "the frame is not a whole number.")
    clip = rows.clip("", "units")
    if not clip.tracks:
        raise StochnetError(f"{path} has no usable rows: no marker is known in any of them.")
    # The times overrule a header that is plainly wrong. They are often rounded, so they do not refine a right one.
    clip.fps, lasted = rate, np.ptp(seconds)
    if lasted > 0 and abs(np.ptp(numbers) / rate - lasted) > max(0.02 * lasted, 0.011):
        clip.fps = clock.from_both(rows.frames, seconds, one_body).fps or rate
    return clip
