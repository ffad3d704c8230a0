"""The points and boxes in a table's cells, as rows with one object or one body each."""

import re
from dataclasses import replace

import numpy as np

from ...core import limits
from ...core.skeleton import Skeleton
from ...skeletons import numbered_skeleton, skeleton_of
from .columns import Columns
from .rows import RepeatError, Rows
from .table import Table
from .wide import Axes

MOST_JOINTS = 1000
NUMBERED_JOINT = re.compile(r"(?:kpt?|keypoint|joint|landmark|lm|point|p|j)?s?[ _.-]?(\d{1,4})(?:\.0)?", re.IGNORECASE)
MIN_CONFIDENCE = 0.1
# The cut-offs of DeepLabCut and MediaPipe, whose names these are.
OWN_MIN_CONFIDENCE = {"likelihood": 0.6, "visibility": 0.5, "vis": 0.5, "v": 0.5}


def position_column(columns: Columns, axis: int) -> int:
    """The first column that holds an x (axis 0) or a y."""
    if columns.wide:
        first = next(iter(columns.wide.individuals.values()))
        return next(iter(first.values()))["xy"[axis]]
    return columns.places["xy"[axis] if "x" in columns.places else ("left", "top")[axis]]


def placed(rows: Rows, table: Table, columns: Columns) -> tuple[Rows, np.ndarray]:
    """`rows`, which are the table's, with their points. Also tells which row of the table each new one came from."""
    places, every_row = columns.places, np.arange(len(table))
    if columns.wide:
        return _unstacked(rows, table, columns)
    if "left" in places:
        near = table.pairs(places["left"], places["top"])
        if "right" in places:
            size = table.pairs(places["right"], places["bottom"]) - near
        else:
            size = table.pairs(places["width"], places["height"])
        return replace(rows, points=(near + size / 2)[:, None], boxes=size), every_row
    if "joint" in places:
        return replace(rows, points=_joints(table, [places])), every_row
    boxes = table.pairs(places["width"], places["height"]) if "width" in places else None
    return replace(rows, points=table.pairs(places["x"], places["y"])[:, None], boxes=boxes), every_row


def _unstacked(rows: Rows, table: Table, columns: Columns) -> tuple[Rows, np.ndarray]:
    """A row for each individual in each row of a wide table."""
    assert columns.wide is not None
    individuals, joints = columns.wide.individuals, columns.wide.joints
    origin = np.tile(np.arange(len(table)), len(individuals))
    rows = rows.take(origin)
    if "" not in individuals:
        codes: dict[str, int] = {}
        tracks = []
        for name in individuals:
            # SLEAP fills its slots in any order, and names each slot's track in a column of its own.
            slot = table.names.index(f"{name}.track") if f"{name}.track" in table.names else None
            own_tracks, ids = table.labels(slot)
            own_codes = [codes.setdefault(name if slot is None else id, len(codes)) for id in ids]
            tracks.append(np.array(own_codes)[own_tracks])
        rows = replace(rows, tracks=np.concatenate(tracks), ids=list(codes))
    if joints == [""]:
        points = np.concatenate([table.pairs(own[""]["x"], own[""]["y"]) for own in individuals.values()])
        return replace(rows, points=points[:, None]), origin
    points = np.concatenate([_joints(table, [own.get(joint) for joint in joints]) for own in individuals.values()])
    return _as_bodies(rows, points, joints, columns.wide.skeleton), origin


def _joints(table: Table, joints: list[Axes | None]) -> np.ndarray:
    """[R, J, 2], with NaN for the joints that the tool did not find."""
    points, confidence = np.full((len(table), len(joints), 2), np.nan), np.full((len(table), len(joints)), np.nan)
    least = MIN_CONFIDENCE
    for number, axes in enumerate(joints):
        if axes:
            points[:, number] = table.pairs(axes["x"], axes["y"])
        if axes and "confidence" in axes:
            confidence[:, number] = table.numbers(axes["confidence"])
            words = re.findall("[a-z]+", table.name(axes["confidence"]).lower())
            least = next((value for word, value in OWN_MIN_CONFIDENCE.items() if word in words), MIN_CONFIDENCE)
    parked = (points[..., 0] == 0) & (points[..., 1] == 0)
    if (confidence > 0).any():  # MediaPipe leaves it at 0 for hands
        points[confidence < least] = np.nan
    elif not (points < 0).any() or not parked.all(axis=0).any():  # else a joint is the origin
        points[parked] = np.nan
    return points


def gathered(rows: Rows, moments: np.ndarray, joints: np.ndarray, names: list[str]) -> Rows:
    """From a row for each joint to a row for each body. `joints` are indices into `names`."""
    rows.refuse(np.array([not name for name in names])[joints], "the joint has no name.")
    limits.check_limit(f"The number of joints in {rows.source}", len(names), MOST_JOINTS)
    moment = np.unique(moments, return_inverse=True)[1]
    _, first, body = np.unique(moment * len(rows.ids) + rows.tracks, return_index=True, return_inverse=True)
    slots = body * len(names) + joints
    repeated = np.ones(len(rows), bool)
    repeated[np.unique(slots, return_index=True)[1]] = False
    if repeated.any():
        place = f"{rows.source}, {rows.row_word} {rows.lines[repeated][0]}"
        raise RepeatError(place, f"the joint {names[joints[repeated][0]]} is there twice for one id and frame.")
    size = 16 * len(first) * len(names)
    limits.check_limit(f"The size in bytes of the poses in {rows.source}", size, limits.ARRAY_BYTES)
    points = np.full((len(first) * len(names), 2), np.nan)
    points[slots] = rows.points[:, 0]
    return _as_bodies(rows.take(first), points.reshape(-1, len(names), 2), names)


def _as_bodies(rows: Rows, points: np.ndarray, joints: list[str], skeleton: Skeleton | None = None) -> Rows:
    """Joints that are only numbered, from 0 or 1, are put in the order of their numbers."""
    numbers = [int(match[1]) for name in joints if (match := NUMBERED_JOINT.fullmatch(name))]
    if not skeleton and sorted(numbers) in (list(range(len(joints))), list(range(1, len(joints) + 1))):
        points = points[:, np.argsort(numbers)]
        skeleton = numbered_skeleton(points)
    return replace(rows, points=points, skeleton=skeleton or skeleton_of(f"table-{len(joints)}", joints))
