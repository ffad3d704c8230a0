"""The points and boxes in a table's cells, as rows with one object or one body each."""

import re
from dataclasses import replace

import numpy as np

from ...core import limits
from ...core.skeleton import Skeleton
from ...skeletons import numbered_skeleton, only_numbered, skeleton_of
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
        return columns.axes["xy"[axis]]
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
        return replace(rows, points=_joints(table, [places], "z" in places)[0]), every_row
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
    bodies = [_joints(table, [own.get(joint) for joint in joints], "z" in columns.axes) for own in individuals.values()]
    points = np.concatenate([poses if is_scored else without_parked(poses) for poses, is_scored in bodies])
    return _as_bodies(rows, points, joints, columns.wide.skeleton), origin


def _joints(table: Table, joints: list[Axes | None], has_z: bool) -> tuple[np.ndarray, bool]:
    """[R, J, D], with NaN for the joints of low confidence; and whether they have confidences."""
    names, least = "xyz" if has_z else "xy", MIN_CONFIDENCE
    points = np.full((len(table), len(joints), len(names)), np.nan)
    confidence = np.full(points.shape[:2], np.nan)
    for number, axes in enumerate(joints):
        if axes:
            points[:, number] = np.column_stack([table.numbers(axes[name]) for name in names])
        if axes and "confidence" in axes:
            confidence[:, number] = table.numbers(axes["confidence"])
            words = re.findall("[a-z]+", table.name(axes["confidence"]).lower())
            least = next((value for word, value in OWN_MIN_CONFIDENCE.items() if word in words), MIN_CONFIDENCE)
    if is_scored := bool((confidence > 0).any()):  # MediaPipe leaves it at 0 for hands
        points[confidence < least] = np.nan
    return points, is_scored


def without_parked(points: np.ndarray) -> np.ndarray:
    """Tools put the joints that they did not find at the origin. The root of centred poses [R, J, D] stays there."""
    parked = (points == 0).all(-1)
    others = np.where(parked[..., None], np.nan, points)
    is_root = np.asarray(np.isnan(others[..., 0]).all(0) & (others < 0).any())
    if is_root.any() and points.shape[-1] == 3:  # in space, any body may have negative coordinates
        low, high = np.fmin.reduce(others, axis=1), np.fmax.reduce(others, axis=1)
        is_amid = np.linalg.norm(low + high, axis=1) < 0.7 * np.linalg.norm(high - low, axis=1)
        is_root &= is_amid.sum() > 0.7 * np.isfinite(low[:, 0]).sum()
    is_seen = np.isfinite(others).any(axis=(1, 2), keepdims=True)
    return np.where(is_root[:, None] & is_seen, points, others)


def gathered(rows: Rows, moments: np.ndarray, joints: np.ndarray, names: list[str], is_scored: bool) -> Rows:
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
    dimensions = rows.points.shape[-1]
    size = 8 * dimensions * len(first) * len(names)
    limits.check_limit(f"The size in bytes of the poses in {rows.source}", size, limits.ARRAY_BYTES)
    points = np.full((len(first) * len(names), dimensions), np.nan)
    points[slots] = rows.points[:, 0]
    poses = points.reshape(-1, len(names), dimensions)
    return _as_bodies(rows.take(first), poses if is_scored else without_parked(poses), names)


def _as_bodies(rows: Rows, points: np.ndarray, joints: list[str], skeleton: Skeleton | None = None) -> Rows:
    """Joints that are only numbered, from 0 or 1, are put in the order of their numbers."""
    numbers = [int(match[1]) for name in joints if (match := NUMBERED_JOINT.fullmatch(name))]
    if not skeleton and sorted(numbers) in (list(range(len(joints))), list(range(1, len(joints) + 1))):
        points = points[:, np.argsort(numbers)]
        skeleton = only_numbered(len(joints)) if points.shape[-1] == 3 else numbered_skeleton(points)
    return replace(rows, points=points, skeleton=skeleton or skeleton_of(f"table-{len(joints)}", joints))
