"""From a table whose columns have their roles to clips."""

import re
from contextlib import suppress
from dataclasses import replace

import numpy as np

from ...core.clip import Clip, Dataset
from ...core.errors import StochnetError
from . import clock, own_file, positions, sense
from .columns import Columns, unit_of
from .dialects import OWN, Dialect
from .names import named_for
from .rows import LINKED, RepeatError, Rows, natural_order
from .table import LARGEST, Table
from .times import SECONDS_IN, read_seconds

RATE_IN_TITLE = re.compile(r"(?:frame ?_?rate|fps)\W{0,3}(\d+(?:[.,]\d+)?)", re.IGNORECASE)
MOST_NAMED = 12


def dataset_of(
    table: Table, columns: Columns, dialect: Dialect, fps: float | None, frame_times: np.ndarray | None = None
) -> Dataset:
    """`fps` and `frame_times` are those of the frames that the rows' times must go to, where they are known."""
    places = columns.places
    recordings, recording_names = table.labels(places.get("clip"))
    rows = _unplaced_rows(table, columns, recordings, needs_times=not fps)
    rows = _as_detections(replace(rows, settled=dialect is OWN), table, columns, recordings)
    unwanted = {"lost": table.flags(places["lost"])} if "lost" in places else {}
    if "flag" in places:
        unwanted["flagged 0"] = _flagged(table.numbers(places["flag"]), rows, table)
    rows, origin = positions.placed(rows, table, columns)
    units = units_of(table, columns, dialect)
    is_scored = "confidence" in places and bool((table.numbers(places["confidence"]) > 0).any())

    clips = []
    for name, chosen in zip(recording_names, _groups(recordings[origin]), strict=True):
        own = rows if len(recording_names) == 1 else _with_own_ids(rows.take(chosen))
        source_rows = origin[chosen]
        for reason, marks in unwanted.items():
            marked = marks[source_rows]
            own, source_rows = own.without(marked, reason), source_rows[~marked]
        try:
            if "joint" in places:
                joints, joint_names = table.labels(places["joint"])
                moments = own.frames if "frame" in places or own.seconds is None else own.seconds
                own = positions.gathered(own, moments, joints[source_rows], joint_names, is_scored)
            clip = _clip(own, columns, units, fps, frame_times)
        except RepeatError as error:
            raise sense.about_repeats(error, table, columns) from error
        clip.name = table.path.stem if len(recording_names) == 1 else f"{table.path.stem}/{name}"
        clip.fps = clip.fps or _stated_rate(table, dialect, clip)
        if dialect.first_frame and clip.times is None:
            clip.first_frame = int(not (rows.frames == 0).any())
        if dialect is OWN and "frame" in places:
            own_file.complete(clip, table, rows.frames)
        clips.append(clip)
    clips.sort(key=lambda clip: natural_order(clip.name))
    sense.check(clips, table, columns)
    return Dataset(table.path.stem, clips, notes=_notes(table, columns, clips[0]))


def _unplaced_rows(table: Table, columns: Columns, recordings: np.ndarray, needs_times: bool) -> Rows:
    """Who and when, without the points."""
    places = columns.places
    tracks, ids = table.labels(places["id"]) if "id" in places else (np.zeros(len(table), int), ["0"])
    frames = table.whole_numbers(places["frame"]) if "frame" in places else np.zeros(len(table), np.int64)
    rows = Rows(str(table.path), table.row_word, table.lines, tracks, ids, frames, np.empty((len(table), 0, 2)))
    if "class" in places:
        kinds, classes = table.labels(places["class"])
        rows = replace(rows, kinds=kinds, classes=classes)
    if "time" not in places:
        return rows
    unit = unit_of(table, places["time"])
    arguments = (table, places["time"], unit, recordings * len(ids) + tracks, places.get("date"))
    if "frame" not in places:
        return replace(rows, seconds=read_seconds(*arguments))
    if needs_times and unit != "frames":
        with suppress(StochnetError):  # the frames are enough to read the table, and its rate is then unknown
            seconds = read_seconds(*arguments)
            if unit in SECONDS_IN or (seconds != frames).any():
                return replace(rows, seconds=seconds)
    return rows


def _as_detections(rows: Rows, table: Table, columns: Columns, recordings: np.ndarray) -> Rows:
    """Rows of objects that have no ids get their scores, so that they can be tracked."""
    places = columns.places
    if "joint" in places or columns.wide:
        return rows
    moments = rows.frames if "frame" in places or rows.seconds is None else rows.seconds
    if "id" not in places and sense.are_detections(table, columns, recordings, moments):
        rows = replace(rows, ids=[""])
    scores = [places["flag"]] if "flag" in places else named_for("confidence", table.names)
    return replace(rows, scores=table.numbers(scores[0])) if scores and rows.anonymous().all() else rows


def _flagged(flags: np.ndarray, rows: Rows, table: Table) -> np.ndarray:
    """In ground truth MOT's seventh column marks what to ignore. A tracker writes its confidence there."""
    if flags.all():
        return np.zeros(len(flags), bool)
    order, steps = clock.steps_of(rows.tracks, rows.frames.astype(float))
    changes = (np.diff(flags[order], prepend=0) != 0)[~np.isnan(steps)]
    looks_like_truth = np.isin(flags, (0, 1)).all() and flags.any() and changes.sum() <= 0.02 * len(changes)
    is_named_truth = table.path.stem.lower() == "gt" or table.path.absolute().parent.name == "gt"
    return (flags == 0) & (looks_like_truth or is_named_truth)


def _groups(codes: np.ndarray) -> list[np.ndarray]:
    if not codes.any():
        return [np.arange(len(codes))]
    return np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes))[:-1])


def _with_own_ids(rows: Rows) -> Rows:
    used, tracks = np.unique(rows.tracks, return_inverse=True)
    return replace(rows, tracks=tracks, ids=[rows.ids[code] for code in used])


def _clip(rows: Rows, columns: Columns, units: str, fps: float | None, frame_times: np.ndarray | None) -> Clip:
    anonymous = rows.anonymous()
    if not anonymous.all():
        rows = rows.without(anonymous, "no id")
    timing = clock.Timing(rows.frames, fps)
    if rows.seconds is not None and len(rows):
        if "frame" in columns.places:
            timing = clock.from_both(rows.frames, rows.seconds, rows.tracks)
        elif not fps:
            timing = clock.from_times(rows.seconds, rows.tracks)
        elif frame_times is None:
            timing = clock.Timing(rows.seconds * fps, fps)
        else:
            timing = clock.Timing(clock.extended(rows.seconds, frame_times, np.arange(len(frame_times)), fps), fps)
        rows.refuse(~(np.abs(timing.frames) < LARGEST), "the time is too far from the others to have a frame number.")
        rows = replace(rows, frames=np.rint(timing.frames).astype(np.int64))
        if fps and not anonymous.all():
            rows = rows.without(_not_nearest(rows, np.abs(timing.frames - rows.frames)), "between frames")
    if rows.skeleton and (not columns.has_ids or anonymous.all()):
        alone = len(np.unique(rows.frames)) == len(rows)
        rows = replace(rows, tracks=np.zeros(len(rows), int), ids=["0" if alone else ""])
    clip = rows.clip("", units, timing.fps)
    clip.fps = timing.fps
    if timing.times is not None:
        clip.times, clip.first_frame = timing.times, int(np.rint(timing.frames.min()))
    return clip


def _not_nearest(rows: Rows, distance: np.ndarray) -> np.ndarray:
    """Where a track has several times for one frame, all but the nearest. The same time twice is left to be refused."""
    assert rows.seconds is not None
    order = np.lexsort((rows.seconds, distance, rows.frames, rows.tracks))
    same_frame = (np.diff(rows.tracks[order]) == 0) & (np.diff(rows.frames[order]) == 0)
    further = np.zeros(len(rows), bool)
    further[order[1:]] = same_frame & (np.diff(rows.seconds[order]) != 0)
    return further


def _stated_rate(table: Table, dialect: Dialect, clip: Clip) -> float | None:
    if dialect.rows_a_second:
        return dialect.rows_a_second * clip.frame_step
    stated = RATE_IN_TITLE.search(table.titles)
    return (float(stated[1].replace(",", ".")) if stated else None) or dialect.fps


def units_of(table: Table, columns: Columns, dialect: Dialect) -> str:
    x, y = (positions.position_column(columns, axis) for axis in (0, 1))
    units: set[str | None] = set()
    for other in (y, columns.axes.get("z", y)):
        units |= {unit_of(table, x), unit_of(table, other)} - {None, "frames", *SECONDS_IN}
        if len(units) > 1:
            raise StochnetError(f"{table.path} has '{table.name(x)}' and '{table.name(other)}' in different units.")
    is_box = "left" in columns.places and "left" not in columns.given
    return next(iter(units), None) or dialect.units or ("px" if is_box else "units")


def _notes(table: Table, columns: Columns, clip: Clip) -> list[str]:
    places, wide = columns.places, columns.wide
    notes = [f"Columns: {', '.join(f'{role}={table.name(place)}' for role, place in places.items())}."]
    if wide and wide.joints != [""]:
        notes.append(f"The header names {len(wide.joints)} joints.")
    elif wide:
        notes.append(f"The header names the x and y of {len(wide.individuals)} objects.")
    used = {*places.values(), *(wide.columns if wide else ())}
    if unused := [table.name(column) for column in range(table.width) if column not in used]:
        more = f" and {len(unused) - MOST_NAMED} more" if len(unused) > MOST_NAMED else ""
        notes.append(f"Columns left out: {', '.join(unused[:MOST_NAMED])}{more}.")
    if "x" in places and "width" in places:
        notes.append(f"'{table.name(places['x'])}' and '{table.name(places['y'])}' are the centre of each box.")
    if clip.linked:
        notes.append(LINKED)
    elif not columns.has_ids and [track.id for track in clip.tracks] == ["0"]:
        notes.append(f"No column holds ids, so all rows are one {'body' if clip.skeleton else 'object'}.")
    if clip.times is not None:
        notes.append("The times are unevenly spaced, so each frame keeps its own.")
    elif "frame" not in places and clip.fps:
        notes.append(f"Times became frame numbers at {clip.fps:g} fps.")
    elif "time" in places and not clip.fps:
        notes.append(f"The column '{table.name(places['time'])}' gives no frame rate. Give it with --fps.")
    if table.decimal == ",":
        notes.append("The decimal mark is a comma.")
    return notes
