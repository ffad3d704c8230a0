"""Which axis points up: that along which the body usually stands, unless a floor shows that it is lying down."""

import itertools

import numpy as np

from ...core.axes import UPS, Up, upright
from ...core.skeleton import Skeleton
from ..poses.rigidity import Sample, distances, median

DIRECTIONS = np.array([upright(up)[:, 2] for up in UPS])
TOPS, BOTTOMS = ("neck", "shoulder", "head", "nose"), ("ankle", "heel", "knee", "hip", "pelvis")
USUAL_UPS = ("y", "z", "-y")  # a body that lies along another axis is taken to stand only if there is a floor
LEAST_COSINE, LEAST_SHARE = 0.85, 0.5  # of the poses, which must point within about 30 degrees of the axis
# In sizes of the body: how far a floor may seem to move, and where the lowest joint on a floor at 0 may be.
STEADY, BELOW_ZERO, ABOVE_ZERO = 0.025, 0.04, 0.1


def find_up(sample: Sample, skeleton: Skeleton) -> Up | None:
    """None where the poses do not settle it."""
    sample = [whole for poses in sample if len(whole := poses[np.isfinite(poses).all(-1).sum(1) > 1])]
    if not sample:
        return None
    steady, at_zero = _floors(sample)
    floors = [up for up in steady if up in at_zero]
    along = feet_to_head(sample, skeleton) if _ends(skeleton) else _long_axis(sample, floors)
    if along is None:
        return floors[0] if len(floors) == 1 else None
    rivals = [up for up in floors if up[-1] != along[-1]]
    if along in at_zero and (along in steady or along in USUAL_UPS):
        return along
    if rivals:  # it lies on that floor, or stands on something with its back at 0
        return rivals[0] if len(rivals) == 1 and along not in steady else None
    return along if along in USUAL_UPS or steady == [along] else None


def feet_to_head(sample: Sample, skeleton: Skeleton) -> Up | None:
    """The axis along which the body usually points, by the names of its joints."""
    if not (ends := _ends(skeleton)):
        return None
    poses = np.concatenate(sample)
    top, bottom = (median(poses[:, joints].swapaxes(0, 1)) for joints in ends)
    return _usual_direction(top - bottom)


def _ends(skeleton: Skeleton) -> list[list[int]] | None:
    """The joints at the upper and at the lower end."""
    places = [joint.removeprefix("left_").removeprefix("right_") for joint in skeleton.joints]
    names = [next((name for name in end if name in places), None) for end in (TOPS, BOTTOMS)]
    return [[at for at, place in enumerate(places) if place == name] for name in names] if all(names) else None


def _usual_direction(vectors: np.ndarray) -> Up | None:
    lengths = np.linalg.norm(vectors, axis=1)
    along = (vectors @ DIRECTIONS.T > LEAST_COSINE * lengths[:, None]).sum(0)
    return UPS[along.argmax()] if along.max() > LEAST_SHARE * (lengths > 0).sum() else None


def _long_axis(sample: Sample, floors: list[Up]) -> Up | None:
    """For joints without names. The feet are on the floor; or else they part and meet, as head and neck do not."""
    poses = np.concatenate(sample)
    centred = np.nan_to_num(poses - np.nanmean(poses, axis=1, keepdims=True))
    axes = np.abs(np.linalg.eigh(centred.swapaxes(1, 2) @ centred)[1][..., -1])
    if not (axis := _usual_direction(axes)):
        return None
    if len(grounded := [up for up in floors if up[-1] == axis]) == 1:
        return grounded[0]
    seen = np.flatnonzero(np.isfinite(poses).all(-1).any(0))
    order = seen[np.argsort(centred[:, seen, UPS.index(axis)].mean(0))]
    low, high = distances(sample, np.array([order[:2], order[-2:]]))[1] / _size(poses)
    if max(low, high) < max(0.01, 3 * min(low, high)):
        return None
    return axis if low > high else UPS[UPS.index(axis) + 3]


def _floors(sample: Sample) -> tuple[list[Up], list[Up]]:
    """The directions in which the lowest joint keeps its height, and those in which that height is about 0."""
    poses = np.concatenate(sample)
    size = _size(poses)
    if (np.fmax.reduce(np.abs(poses).max(-1), axis=0) < STEADY * size).any():
        return [], []  # a joint is held at the origin, so the floor moves
    lowest = [np.nanmin(track @ DIRECTIONS.T, axis=1) for track in sample]
    low, high = (np.array([np.quantile(each, share, axis=0) for each in lowest]) for share in (0.1, 0.7))
    steady = median(high - low) < STEADY * size
    at_zero = ((low > -BELOW_ZERO * size) & (low < ABOVE_ZERO * size)).mean(0) > 0.5
    return list(itertools.compress(UPS, steady)), list(itertools.compress(UPS, at_zero))


def _size(poses: np.ndarray) -> float:
    """The usual diagonal of the box round a pose."""
    return float(median(np.linalg.norm(np.fmax.reduce(poses, axis=1) - np.fmin.reduce(poses, axis=1), axis=1)))
