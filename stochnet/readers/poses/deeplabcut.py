"""DeepLabCut's predictions, as CSV or HDF5, for one animal or several. The header names the joints."""

import itertools
import pickletools
import re
from dataclasses import replace
from pathlib import Path

import h5py
import numpy as np

from ...core.clip import Dataset
from ...core.errors import StochnetError
from ...core.options import InputOptions
from ...skeletons import skeleton_of
from ..files import NotTracksError, hdf5
from ..files.text import name_of, opening
from ..table.clips import dataset_of
from ..table.columns import Columns
from ..table.containers import from_dataframe
from ..table.dialects import Dialect
from ..table.table import Table
from ..table.text_cells import read_cells
from ..table.text_layout import as_file, cells_of, find_layout
from ..table.wide import Axes, individuals_with_joints

NAME = "deeplabcut"
LONGEST_HEADER = 30  # lines, with titles and blank ones
AXES = {"x": "x", "y": "y", "likelihood": "confidence"}
HEADER_ROW = re.compile(rb"(?i)(^|[\r\n])\W*coords\W+x\W+y\b")

Header = list[tuple[str, str, str]]  # the animal, joint and coordinate of each column after the frame's


def recognises(path: Path) -> bool:
    if path.is_dir():
        return any(_predictions_in(path))
    if hdf5.is_hdf5(path):
        return hdf5.read(path, lambda file: _pandas_table(file) is not None)
    lines = opening(path).splitlines(keepends=True)[:LONGEST_HEADER]
    return HEADER_ROW.search(b"".join(lines)) is not None


def read(path: Path, options: InputOptions) -> Dataset:
    files = _predictions_in(path) if path.is_dir() else [path]
    if not files:
        raise StochnetError(f"{path} holds no DeepLabCut predictions.")
    parts = [_read_file(file) for file in files]
    notes = dict.fromkeys(note for part in parts for note in part.notes if "left out" in note)
    return Dataset(name_of(path), [part.clips[0] for part in parts], notes=list(notes))


def _predictions_in(folder: Path) -> list[Path]:
    """One file for each video, or one recording could be in two splits: the original, and as CSV if it is there."""
    named = [file for file in folder.glob("[!.]*D*") if re.search(r"(DLC|DeepCut).*\.(?i:csv|h5)$", file.name)]
    videos: dict[str, Path] = {}
    for file in sorted(named, key=lambda file: (len(file.stem), file.suffix)):
        if file.is_file() and recognises(file):
            videos.setdefault(file.stem.removesuffix("_filtered"), file)
    return sorted(videos.values())


def _read_file(path: Path) -> Dataset:
    table, header = _read_hdf5(path) if hdf5.is_hdf5(path) else _read_csv(path)
    layout = individuals_with_joints(_columns(path, header))
    layout = replace(layout, skeleton=skeleton_of(f"deeplabcut-{len(layout.joints)}", layout.joints))
    return dataset_of(table, Columns({"frame": 0}, frozenset(), layout), Dialect(units="px"), fps=None)


def _columns(path: Path, header: Header) -> dict[str, dict[str, Axes]]:
    coordinates = {coordinate for _, _, coordinate in header}
    if "z" in coordinates:
        raise StochnetError(f"{path} holds 3D points. Give the 2D predictions of one camera.")
    if "likelihood" not in coordinates:
        raise NotTracksError(
            f"{path} has no likelihood columns, like DeepLabCut's labelled training pictures, which are no sequence. "
            "Give the file that analyze_videos writes."
        )
    animals: dict[str, dict[str, Axes]] = {}
    for column, (animal, joint, coordinate) in enumerate(header, 1):
        if coordinate not in AXES:
            continue
        axes = animals.setdefault(animal, {}).setdefault(joint, {})
        if axes.setdefault(AXES[coordinate], column) != column:
            raise StochnetError(f"{path} has two '{coordinate}' columns for '{joint}'.")
    for joint, axes in (item for joints in animals.values() for item in joints.items()):
        if lacking := [coordinate for coordinate, axis in AXES.items() if axis not in axes]:
            raise StochnetError(f"{path} has no '{lacking[0]}' column for '{joint}'.")
    return animals


def _names(header: Header) -> list[str]:
    return ["frame", *(f"{joint} {coordinate}" for _, joint, coordinate in header)]


def _read_csv(path: Path) -> tuple[Table, Header]:
    """The header ends at 'coords'. Numbered animals above it would pass for a row of data."""
    layout, rows = find_layout(path), {}
    for number, line in enumerate(itertools.islice(as_file(layout.data), LONGEST_HEADER), start=1):
        if cells := [cell for cell in cells_of(line, layout.separator) if cell]:
            rows[cells[0].lower().replace(" ", "")] = cells[1:]
        if "coords" in rows:
            layout = replace(layout, first_line=number + 1)
            break
    if lacking := [row for row in ("bodyparts", "coords") if row not in rows]:
        raise StochnetError(f"{path} is not DeepLabCut output: its header has no '{lacking[0]}' row.")
    joints, coordinates = rows["bodyparts"], [cell.lower() for cell in rows["coords"]]
    animals = rows.get("individuals", ["0"] * len(joints))
    if not 0 < len(animals) == len(joints) == len(coordinates):
        raise StochnetError(f"{path}: the rows of the header differ in length, or name no joint.")
    header = list(zip(animals, joints, coordinates, strict=True))
    return read_cells(layout, _names(header)), header


def _pandas_table(file: h5py.File) -> h5py.Group | None:
    """The group in which pandas keeps a table that has DeepLabCut's levels of columns."""
    for name in hdf5.names_in(file):
        group = hdf5.child(file, name)
        if not isinstance(group, h5py.Group) or "pandas_type" not in group.attrs:
            continue
        if b"bodyparts" in bytes(group.attrs.get("info", b"")) or "axis0_level2" in hdf5.names_in(group):
            return group
    return None


def _read_hdf5(path: Path) -> tuple[Table, Header]:
    import pandas as pd

    def cells_in(file: h5py.File) -> tuple[pd.DataFrame, Header]:
        group = _pandas_table(file)
        if group is None:
            raise ValueError("it has no table of body parts")
        frames, blocks, columns = _appendable(group) if "table" in hdf5.names_in(group) else _fixed(group)
        header = [(column[1] if len(column) == 4 else "0", column[-2], column[-1]) for column in columns]
        _columns(path, header)  # training pictures are refused before their names are taken for frames
        return pd.DataFrame(np.column_stack([frames, *blocks]).astype(float), columns=_names(header)), header

    cells, header = hdf5.read(path, cells_in)
    return from_dataframe(cells, path), header


def _appendable(group: h5py.Group) -> tuple[np.ndarray, list[np.ndarray], list[tuple[str, ...]]]:
    """pandas' format "table", which DeepLabCut writes."""
    rows, attributes = hdf5.array(group, "table"), hdf5.child(group, "table").attrs
    blocks = [name for name in rows.dtype.names or () if name.startswith("values_block")]
    columns = [column for name in blocks for column in _tuples_of_text(bytes(attributes[f"{name}_kind"]))]
    return rows["index"], [rows[name] for name in blocks], columns


def _fixed(group: h5py.Group) -> tuple[np.ndarray, list[np.ndarray], list[tuple[str, ...]]]:
    """pandas' default format, in which scripts save the predictions again."""
    blocks = []
    columns: list[tuple[str, ...]] = []
    for block in range(int(group.attrs["nblocks"])):
        levels = []
        for level in range(int(group.attrs[f"block{block}_items_nlevels"])):
            names = hdf5.texts(group, f"block{block}_items_level{level}")
            levels.append([names[code] for code in hdf5.array(group, f"block{block}_items_label{level}")])
        blocks.append(hdf5.array(group, f"block{block}_values"))
        columns += zip(*levels, strict=True)
    return hdf5.array(group, "axis1"), blocks, columns


def _tuples_of_text(pickled: bytes) -> list[tuple[str, ...]]:
    """pandas pickles the column names. They are picked out of its instructions, none of which is carried out."""
    tuples, texts, memory = [], [], {}
    for instruction, argument, _ in pickletools.genops(pickled):
        if instruction.name in ("UNICODE", "STRING", "INT"):
            texts.append(str(argument))
        elif instruction.name == "PUT" and texts:
            memory[argument] = texts[-1]
        elif instruction.name == "GET":
            texts.append(memory[argument])
        elif instruction.name == "TUPLE":
            tuples.append(tuple(texts))
            texts = []
        elif instruction.name not in ("PUT", "MARK", "LIST", "APPEND", "STOP"):
            raise ValueError("its column names are not plain text; save it as CSV")
    return tuples
