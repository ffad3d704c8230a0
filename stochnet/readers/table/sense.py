"""Whether the tracks that a table gave make sense. If they do not, a column was taken for the wrong thing."""

import numpy as np

from ...core.clip import Clip, Track
from ...core.errors import StochnetError
from .advice import UnsettledError, Way, guess_ways, spelled, ways_to_tell_apart
from .columns import NONE, Columns
from .names import key_of
from .rows import RepeatError
from .table import Table

FEWEST_TRACKS = 10  # a few tracks of one row may be all that a small file has
FEWEST_STEPS = 50
CROWDED_SHARE = 0.25  # of the frames, which have several rows in a table of detections


def check(clips: list[Clip], table: Table, columns: Columns) -> None:
    tracks = [track for clip in clips for track in clip.tracks]
    if "id" in columns.places and "id" not in columns.given:
        _refuse_single_rows(clips, table, columns)
        if str(table.cells[columns.places["id"]].iat[-1]).strip().lower() in ("total", "totals", "sum"):
            raise table.fault(len(table) - 1, "this is a row of totals. Remove it.")
    if "width" in columns.places and "x" in columns.places and "x" not in columns.given:
        _refuse_corners(tracks, table, columns)
    if table.may_be_cut:
        _refuse_cut_number(tracks, table)


def about_repeats(error: RepeatError, table: Table, columns: Columns) -> StochnetError:
    """Two rows of one track in one frame may be two tracks, or two recordings."""
    if columns.has_ids:
        return UnsettledError(str(error), ways_to_tell_apart(table, "clip", columns.places))
    cause = "a frame has several rows, but no column holds ids. If one does, name it with --columns id=NAME."
    ways = [*_ways_to_ids(table, columns), Way("they are detections, for stochnet to track", {"id": NONE})]
    return UnsettledError(f"{error.place}: {cause}", ways)


def are_detections(table: Table, columns: Columns, recordings: np.ndarray, moments: np.ndarray) -> bool:
    """Whether a table without ids holds several objects. One object's table may have a row too many."""
    moments = np.unique(moments, return_inverse=True)[1]
    counts = np.unique(recordings * (len(table) + 1) + moments, return_counts=True)[1]
    if "id" in columns.given:
        return bool((counts > 1).any())
    is_crowded = (counts > 1).sum() > max(2, CROWDED_SHARE * len(counts))
    return bool(is_crowded) and not _may_have_ids(table, columns)


def _may_have_ids(table: Table, columns: Columns) -> bool:
    ways = _ways_to_ids(table, columns)
    return any("id" in (way.columns or {}) for way in ways)


def _ways_to_ids(table: Table, columns: Columns) -> list[Way]:
    known = {role: place for role, place in columns.places.items() if role not in ("id", "class")}
    if "joint" in known:
        return ways_to_tell_apart(table, "id", known)
    return guess_ways(table, known, columns.wide.columns if columns.wide else ())


def _refuse_single_rows(clips: list[Clip], table: Table, columns: Columns) -> None:
    # A clip of one frame is fine: some models forecast from a single frame.
    moving = [clip for clip in clips if len({int(track.frames[0]) for track in clip.tracks}) > 1]
    lengths = np.array([len(track.frames) for clip in moving for track in clip.tracks])
    single = int((lengths == 1).sum())
    if single >= FEWEST_TRACKS and single > lengths.sum() / 2:
        id = columns.places["id"]
        ways = _ways_to_ids(table, columns) or [Way("no column holds ids", {"id": NONE})]
        ways.append(Way("those are the ids after all", spelled(table, {"id": id})))
        cause = f"With the ids in column {id + 1}, {single:,} of its {len(lengths):,} tracks would have a single row"
        raise UnsettledError(f"{table.path} does not look like tracks. {cause}.", ways)


def _refuse_corners(tracks: list[Track], table: Table, columns: Columns) -> None:
    """Beside a width and a height, x and y are the centre, unless they behave like the top left corner."""
    x, y = columns.places["x"], columns.places["y"]
    if key_of(table.name(x)) != "x" or not tracks:
        return
    points = np.concatenate([track.points[:, 0] for track in tracks])
    boxes = np.concatenate([track.boxes for track in tracks if track.boxes is not None])
    # A corner comes right up to the picture's edge, and a centre stays half a box away.
    at_edge = (points >= 0).all() and ((points == 0) & (boxes > 0)).sum() > 2 + len(points) / 200
    # When a box grows, its corner gives way by half as much, and its centre stays.
    moves = np.concatenate([np.diff(track.points[:, 0], 2, axis=0) for track in tracks])
    growths = np.concatenate([np.diff(track.boxes, 2, axis=0) for track in tracks if track.boxes is not None])
    changed = np.isfinite(growths) & (growths != 0)
    gives_way = changed.sum() >= FEWEST_STEPS and np.median(moves[changed] / growths[changed]) < -0.3
    if at_edge or gives_way:
        ways = [
            Way("they are the corner", spelled(table, {"left": x, "top": y})),
            Way("they are the centre", spelled(table, {"x": x, "y": y})),
        ]
        raise UnsettledError(f"{table.path}: x and y move like the top left corner of each box, not its centre.", ways)


def _refuse_cut_number(tracks: list[Track], table: Table) -> None:
    """Text that ends without a line end may end inside a number, which then sends one point far off."""
    last = table.cells.iloc[-1, -1]
    for track in tracks:
        if len(track.frames) > 3 and (track.points[-1] == last).any():
            speeds = np.nan_to_num(np.abs(np.diff(track.points, axis=0))).max(axis=(1, 2)) / np.diff(track.frames)
            if speeds[-1] > 10 * speeds[:-1].max() > 0:
                cause = "the file seems cut off inside its last number. If it is whole, end it with a line break."
                raise table.fault(len(table) - 1, cause)
