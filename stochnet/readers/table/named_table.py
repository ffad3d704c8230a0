"""Track tables with a header, or with `--columns`: inD, SinD, a tracker's or a spreadsheet's export."""

import csv
from pathlib import Path

import numpy as np

from ...core.clip import Clip, Dataset
from ...core.errors import StochnetError
from ...core.options import InputOptions
from ...core.progress import log
from . import clock
from .columns import Columns, find_columns, plain
from .text_layout import Layout, open_text
from .text_table import Table, read_table
from .track_rows import TrackRows, by_track, natural_order, pairs

NAME = "table"
# Traffic data sets are in metres without saying so. These names give away inD and its kin, highD, and SinD.
METRIC_HEADERS = ({"recordingid", "xcenter"}, {"xvelocity", "laneid"}, {"timestampms", "agenttype", "vx"})


def read(layout: Layout, options: InputOptions) -> Dataset:
    columns = find_columns(layout, options.columns)
    places = columns.places
    table = read_table(layout, columns.names, texts=[places[role] for role in ("id", "clip") if role in places])
    return dataset_of(table, columns, options)


def dataset_of(table: Table, columns: Columns, options: InputOptions) -> Dataset:
    places, layout = columns.places, table.layout
    codes, ids = table.labels(places["id"]) if "id" in places else (np.zeros(len(table), int), ["0"])
    parts, part_names = table.labels(places["clip"]) if "clip" in places else (np.zeros(len(table), int), [""])
    frames, fps = _frames(table, columns, parts * len(ids) + codes, options.fps)
    rows = TrackRows(table.path, table.lines, codes, ids, frames, *_positions(table, columns))
    lost = table.whole_numbers(places["lost"]) != 0 if "lost" in places else np.zeros(len(table), bool)
    ignored = _flagged(table, columns)
    notes = [f"Columns: {columns.describe()}."]
    if "id" not in places:
        _refuse_crowds(table, parts, frames)
        notes.append("No column holds ids, so all rows are one object.")
    if "frame" not in places and fps:
        notes.append(f"Times became frame numbers at {fps:g} fps.")
    if layout.decimal == ",":
        notes.append("The decimal mark is a comma.")

    def clip_of(rows: TrackRows, lost: np.ndarray, ignored: np.ndarray) -> Clip:
        clip = rows.without(lost, "lost").without(ignored[~lost], "flagged 0").clip(_units(columns))
        clip.fps = fps
        clip.first_frame = int(_is_mot(columns) and not (frames == 0).any())
        return clip

    if len(part_names) == 1:
        return Dataset(table.path.stem, [clip_of(rows, lost, ignored)], NAME, notes)
    clips = []
    for name, chosen in zip(part_names, _groups(parts), strict=True):
        clips.append(clip_of(_with_own_ids(rows.take(chosen)), lost[chosen], ignored[chosen]))
        clips[-1].name += f"/{name}"
    return Dataset(table.path.stem, sorted(clips, key=lambda clip: natural_order(clip.name)), NAME, notes)


def _groups(parts: np.ndarray) -> list[np.ndarray]:
    return np.split(np.argsort(parts, kind="stable"), np.cumsum(np.bincount(parts))[:-1])


def _with_own_ids(rows: TrackRows) -> TrackRows:
    used, codes = np.unique(rows.codes, return_inverse=True)
    return TrackRows(rows.path, rows.lines, codes, [rows.ids[i] for i in used], rows.frames, rows.points, rows.boxes)


def _frames(table: Table, columns: Columns, codes: np.ndarray, fps: float | None) -> tuple[np.ndarray, float | None]:
    places = columns.places
    if "frame" not in places:
        seconds = clock.read_seconds(table, places["time"], columns.unit("time"), codes)
        return (clock.frames_at(table, seconds, fps), fps) if fps else clock.frames_and_rate(table, seconds, codes)
    frames = table.whole_numbers(places["frame"])
    if not fps and "time" in places:
        try:
            fps = clock.rate_of(frames, clock.read_seconds(table, places["time"], columns.unit("time"), codes), codes)
        except StochnetError as error:  # the frames are enough to read the table
            log.warning(f"The times give no frame rate, so it needs --fps: {error}")
    return frames, fps or _recording_rate(table.path)


def _recording_rate(path: Path) -> float | None:
    """inD, rounD, exiD and highD keep the rate of 07_tracks.csv in 07_recordingMeta.csv."""
    meta = path.with_name(path.name.replace("_tracks.", "_recordingMeta."))
    if meta == path or not meta.is_file():
        return None
    with open_text(meta) as file:
        try:
            rate = float(next(csv.DictReader(file))["frameRate"])
        except (StopIteration, KeyError, TypeError, ValueError, csv.Error):
            rate = 0
    if not 0 < rate < np.inf:
        raise StochnetError(f"{meta} gives no frameRate. Give it with --fps.")
    return rate


def _positions(table: Table, columns: Columns) -> tuple[np.ndarray, np.ndarray | None]:
    def pair(first: str, second: str) -> np.ndarray:
        return pairs(table, columns.places[first], columns.places[second])

    if "left" in columns.places:
        near = pair("left", "top")
        size = pair("right", "bottom") - near if "right" in columns.places else pair("width", "height")
        return near + size / 2, size
    if "width" not in columns.places:
        return pair("x", "y"), None
    if "x" not in columns.given and plain(x := columns.names[columns.places["x"]]) == "x":
        y = columns.names[columns.places["y"]]
        log.warning(
            f"{table.path}: '{x}' and '{y}' are taken for the centre of each box. If they are its top left corner, "
            f"add --columns left={x},top={y}."
        )
    return pair("x", "y"), pair("width", "height")


def _is_mot(columns: Columns) -> bool:
    return "bbleft" in map(plain, columns.names)


def _flagged(table: Table, columns: Columns) -> np.ndarray:
    names = list(map(plain, columns.names))
    if _is_mot(columns) and "conf" in names:
        return table.numbers(names.index("conf")) == 0
    return np.zeros(len(table), bool)


def _units(columns: Columns) -> str:
    unit = columns.unit("x" if "x" in columns.places else "left")
    if unit:
        return unit if unit in ("m", "px") else "units"
    if any(header <= set(map(plain, columns.names)) for header in METRIC_HEADERS):
        return "m"
    return "px" if "left" in columns.places and "left" not in columns.given else "units"


def _refuse_crowds(table: Table, parts: np.ndarray, frames: np.ndarray) -> None:
    order = by_track(parts, frames)
    repeats = order[1:][(np.diff(parts[order]) == 0) & (np.diff(frames[order]) == 0)]
    if len(repeats):
        raise table.fault(
            repeats.min(),
            f"frame {frames[repeats.min()]} has several rows, but no column holds ids. Name it with --columns id=NAME. "
            "If these are detections, run a tracker on them first.",
        )
