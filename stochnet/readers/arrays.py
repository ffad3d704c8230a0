"""NumPy arrays as clips: the frames of a video, or the points of one scene."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..core import limits
from ..core.clip import Clip, Dataset, Track
from ..core.errors import StochnetError
from ..core.options import InputOptions
from ..core.skeleton import Skeleton
from ..skeletons import only_numbered
from .poses.pose_arrays import as_takes, has_pose_shape, tracks_of
from .space.settling import settle


@dataclass
class ArrayVideo:
    frames: np.ndarray
    fps: float | None

    @property
    def size(self) -> tuple[int, int]:
        return self.frames.shape[2], self.frames.shape[1]

    def __len__(self) -> int:
        return len(self.frames)

    def read(self, start: int = 0, stop: int | None = None) -> Iterator[np.ndarray]:
        return iter(self.frames[start:stop])


def read_arrays(arrays: list[np.ndarray], options: InputOptions, skeleton: Skeleton | None, step: float) -> Dataset:
    """A clip for each. Unless `fps` is given, rows of points are `step` seconds apart, if that is not 0."""
    given = set(options.model_dump(exclude_defaults=True)) - {"fps", "up"}
    if options.detect and all(array.dtype == np.uint8 for array in arrays):
        given -= {"detect", "classes", "detect_model"}
    if given:
        raise StochnetError(
            "Of the input options, only `fps` applies to an array, `up` to 3D poses, and `detect` to frames."
        )
    clips, fps = [], options.fps or (1 / step if step else None)
    for number, array in enumerate(arrays):
        name = "array" if len(arrays) == 1 else f"array-{number}"
        if array.dtype == np.uint8 and array.ndim == 4 and array.shape[-1] == 3 and array.size:
            limits.check_limit("The longer side of the frames", max(array.shape[1:3]), limits.FRAME_SIDE)
            video = ArrayVideo(np.ascontiguousarray(array), options.fps)
            clips.append(Clip(name, video=video, size=video.size, fps=options.fps))
        elif array.dtype.kind in "fiu" and has_pose_shape(array.shape) and array.shape[-1] == 3:
            joints = array.shape[-2]
            own = skeleton if skeleton and len(skeleton.joints) == joints else only_numbered(joints)
            clips.append(Clip(name, tracks_of(as_takes(array, "The array")), own, fps=fps, units="units"))
        else:
            clips.append(Clip(name, _tracks(array, skeleton), skeleton, fps=fps, units="units"))
    dataset = Dataset("array", clips, "array")
    settle(dataset, options)
    return dataset


def _tracks(array: np.ndarray, skeleton: Skeleton | None) -> list[Track]:
    joints = len(skeleton.joints) if skeleton else 1
    points = array[:, :, None] if array.ndim == 3 else array
    if points.dtype.kind not in "fiu" or points.shape[2:] != (joints, 2) or not np.isfinite(points).any():
        raise StochnetError(
            f"An array must be uint8 frames [T, H, W, 3] or points [N, T, {joints}, 2], or 3D poses [N, T, J, 3], and "
            f"this is {array.dtype} {list(array.shape)}. 2D poses need a run or a `skeleton` with as many joints."
        )
    return tracks_of(np.where(np.isfinite(points).all(-1, keepdims=True), points.astype(np.float64), np.nan))
