"""Arrays of poses, from a file or from Python: which axis is which."""

import numpy as np

from ...core import limits
from ...core.clip import Track
from ...core.errors import StochnetError
from ..files import NotTracksError
from .rigidity import looseness, median, sample_of, spanning_limbs

MOST_JOINTS = 150  # a wider array is more likely a picture or a flow field
FEWEST_FLAT_JOINTS, RIGID = 5, 0.05
GLANCE = 200  # rows that are enough to compare two axes


def has_pose_shape(shape: tuple[int, ...]) -> bool:
    """[T, J, D] or [N, T, J, D]."""
    return len(shape) in (3, 4) and shape[-1] in (2, 3) and 1 < shape[-2] <= MOST_JOINTS and min(shape) > 0


def may_be_flat(shape: tuple[int, ...]) -> bool:
    """[T, 3 J] or [N, T, 3 J]."""
    return (
        len(shape) in (2, 3)
        and shape[-1] % 3 == 0
        and FEWEST_FLAT_JOINTS <= shape[-1] // 3 <= MOST_JOINTS
        and min(shape) > 0
    )


def unflattened(array: np.ndarray) -> np.ndarray | None:
    """With the last axis as x, y, z of each joint, if that gives rigid limbs and no other reading does."""
    rows = np.concatenate(sample_of([array.reshape(-1, *array.shape[-2:])[0].astype(float)]))
    readings = [rows.reshape(len(rows), -1, 3), rows.reshape(len(rows), 3, -1).swapaxes(1, 2)]
    if rows.shape[1] % 2 == 0:
        readings.append(rows.reshape(len(rows), -1, 2))
    own, *others = (looseness([poses], spanning_limbs([poses])) for poses in readings)
    return array.reshape(*array.shape[:-1], -1, 3) if own < min(RIGID, min(others) / 2) else None


def as_takes(array: np.ndarray, source: str) -> np.ndarray:
    """float64 [N, T, J, D], with NaN for what is not known. A pose that is all zeros is padding."""
    takes = array.reshape(-1, *array.shape[-3:]).astype(np.float64)
    takes[~np.isfinite(takes).all(-1)] = np.nan
    takes[(takes == 0).all(axis=(2, 3))] = np.nan
    if np.isnan(takes).all():
        raise StochnetError(f"{source} has no known joint.")
    if (np.abs(takes) > limits.POSITION).any():
        raise StochnetError(f"{source} has a position beyond the limit of {limits.POSITION:g}.")
    # Along time a point moves far less than from one joint, or one person, to the next.
    glance = takes[:GLANCE, :GLANCE]
    people, time, joints = (median(np.linalg.norm(np.diff(glance, axis=axis), axis=-1).ravel()) for axis in range(3))
    if 0 < joints < time / 2 or 0 < people < time / 4 or len(takes) > takes.shape[1] == 1:
        raise NotTracksError(
            f"{source} has the shape {list(array.shape)}, but does not move like poses [T, J, D] or [N, T, J, D], "
            "with time before the joints. Reorder its axes. Paths of objects go into a table."
        )
    return takes


def tracks_of(takes: np.ndarray) -> list[Track]:
    """Each is named by its place in the array, and has the rows in which some point is known."""
    seen = np.isfinite(takes).any(axis=(2, 3))
    return [
        Track(str(number), np.flatnonzero(rows), takes[number, rows]) for number, rows in enumerate(seen) if rows.any()
    ]
