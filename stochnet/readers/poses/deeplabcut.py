"""DeepLabCut's CSV predictions, for one animal or several. The header names the joints."""

import dataclasses
import itertools
import re
from collections import Counter
from pathlib import Path

import numpy as np

from ...core.clip import Clip, Track
from ...core.errors import StochnetError
from ...core.options import InputOptions
from ...skeletons import skeleton_of
from ..table.text_layout import Layout, cells_of, find_layout, open_text
from ..table.text_table import Table, read_table

NAME = "deeplabcut"
MIN_LIKELIHOOD = 0.6  # DeepLabCut's own default cut-off
LANDMARKS = "single"  # the "individual" that holds the points which belong to no animal
LONGEST_HEADER = 30  # lines, with titles and blank ones
COORDINATES = ("x", "y", "likelihood")

Columns = dict[str, dict[str, dict[str, int]]]  # by animal, joint and coordinate


def recognises(path: Path) -> bool:
    if path.is_dir():
        return any(_predictions_in(path))
    if not path.is_file():
        return False
    with path.open("rb") as file:
        lines = file.read(2**16).splitlines(keepends=True)[:LONGEST_HEADER]
    return re.search(rb"(?i)(^|[\r\n])\W*(body ?parts|coords\W+x\W+y)\b", b"".join(lines)) is not None


def read(path: Path, options: InputOptions) -> list[Clip]:
    files = _predictions_in(path) if path.is_dir() else [path]
    if not files:
        raise StochnetError(f"{path} holds no DeepLabCut CSV files.")
    return [_read_clip(file) for file in files]


def _predictions_in(folder: Path) -> list[Path]:
    files = [file for file in sorted(folder.glob("[!.]*.csv")) if re.search("DLC|DeepCut", file.name)]
    # Filtering leaves a second file of the same video, which would put one recording in two splits.
    copies = {file.with_stem(f"{file.stem}_filtered") for file in files}
    return [file for file in files if file not in copies and file.is_file() and recognises(file)]


def _read_clip(path: Path) -> Clip:
    layout, header = _header(find_layout(path))
    columns = _columns(path, header)
    names = [" ".join(cells) for cells in zip(header["bodyparts"], header["coords"], strict=True)]
    table = read_table(layout, ["frame", *names[1:]])
    frames = table.whole_numbers(0)
    order = np.argsort(frames, kind="stable")
    if len(twice := np.flatnonzero(np.diff(frames[order]) == 0)):
        raise table.fault(order[twice[0] + 1], f"frame {frames[order[twice[0]]]} appears twice.")

    dropped: Counter[str] = Counter()
    if len(columns) > 1 and LANDMARKS in columns:
        dropped["landmarks that belong to no animal"] = len(columns.pop(LANDMARKS))
    joints = list(dict.fromkeys(joint for animal in columns.values() for joint in animal))
    tracks = []
    for animal, its_joints in columns.items():
        points = np.stack([_joint(table, its_joints.get(joint)) for joint in joints], axis=1)[order]
        known = np.isfinite(points[..., 0])
        dropped["joints of low confidence"] += int((~known).sum())
        if (seen := known.any(axis=1)).any():
            tracks.append(Track(animal, frames[order][seen], points[seen]))
    return Clip(path.stem, tracks, skeleton_of(f"deeplabcut-{len(joints)}", joints), dropped=+dropped)


def _header(layout: Layout) -> tuple[Layout, dict[str, list[str]]]:
    """The header's rows by their first cell. It ends at 'coords': numbered animals would pass for a row of data."""
    header = {}
    with open_text(layout.path) as file:
        for number, line in enumerate(itertools.islice(file, LONGEST_HEADER), start=1):
            if cells := [cell for cell in cells_of(line, layout.separator) if cell]:
                header[cells[0].lower().replace(" ", "")] = cells
            if "coords" in header:
                return dataclasses.replace(layout, first_line=number + 1), header
    return layout, header


def _columns(path: Path, header: dict[str, list[str]]) -> Columns:
    if lacking := [row for row in ("bodyparts", "coords") if row not in header]:
        raise StochnetError(f"{path} is not DeepLabCut output: its header has no '{lacking[0]}' row.")
    joints, coordinates = header["bodyparts"], [cell.lower() for cell in header["coords"]]
    animals = header.get("individuals", ["0"] * len(joints))
    if not 1 < len(animals) == len(joints) == len(coordinates):
        raise StochnetError(f"{path}: the rows of the header differ in length, or name no joint.")
    if "z" in coordinates:
        raise StochnetError(f"{path} holds 3D points. Give the 2D predictions of one camera.")
    if "likelihood" not in coordinates:
        raise StochnetError(
            f"{path} has no likelihood columns, like DeepLabCut's labelled training pictures, which are no sequence. "
            "Give the CSV that analyze_videos writes."
        )
    columns: Columns = {}
    for column in range(1, len(joints)):
        joint = columns.setdefault(animals[column], {}).setdefault(joints[column], {})
        if joint.setdefault(coordinates[column], column) != column:
            raise StochnetError(f"{path} has two '{coordinates[column]}' columns for '{joints[column]}'.")
    for name, joint in (item for animal in columns.values() for item in animal.items()):
        if lacking := [coordinate for coordinate in COORDINATES if coordinate not in joint]:
            raise StochnetError(f"{path} has no '{lacking[0]}' column for '{name}'.")
    return columns


def _joint(table: Table, columns: dict[str, int] | None) -> np.ndarray:
    """[T, 2], NaN where the joint is not known."""
    if columns is None:
        return np.full((len(table), 2), np.nan)
    x, y, likelihood = (table.numbers(columns[coordinate]) for coordinate in COORDINATES)
    known = (likelihood >= MIN_LIKELIHOOD) & np.isfinite(x) & np.isfinite(y)
    return np.where(known[:, None], np.column_stack([x, y]), np.nan)
