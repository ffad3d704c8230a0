"""What `sample` is given, as clips."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..core import hdf, limits
from ..core.clip import Clip, Track
from ..core.config import Config
from ..core.errors import StochnetError
from ..core.options import InputOptions
from ..readers import read_source
from ..store.store import read_store
from ..tasks.moments import Moments

LABELLED_SECONDS = 2  # how much video before a forecast the pose model looks at


def clips_of_path(path: Path, options: InputOptions, moments: Moments) -> list[Clip]:
    clips = (read_store(path) if hdf.is_hdf(path) else read_source(path, options)).clips
    return [_labelled(clip, options, moments) for clip in clips] if options.pose_model else clips


def _labelled(clip: Clip, options: InputOptions, moments: Moments) -> Clip:
    from ..perception.labelling import label_clip

    frames = None
    if clip.video is not None and not (moments.every or moments.track_end):
        wanted = moments.among(clip.first_frame + np.arange(len(clip.video)), clip.name)
        frames = range(int(wanted[0] - LABELLED_SECONDS * (clip.fps or 30)), int(wanted[-1]) + 1)
    labelled = label_clip(clip, options, frames)
    if not labelled.tracks:
        stretch = f" in frames {max(frames.start, clip.first_frame)} to {frames[-1]}" if frames else ""
        raise StochnetError(f"The pose model found nobody in {clip.name}{stretch}. Choose another moment with --at.")
    return labelled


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


def clips_of_array(array: np.ndarray, config: Config, options: InputOptions) -> list[Clip]:
    if options != InputOptions(fps=options.fps):
        raise StochnetError("Of the input options, only `fps` applies to an array.")
    if config.task == "frames":
        if array.dtype != np.uint8 or array.ndim != 4 or array.shape[-1] != 3 or not array.size:
            raise StochnetError(f"Frames must be uint8 [T, H, W, 3], and these are {array.dtype} {list(array.shape)}.")
        limits.check_limit("The longer side of the frames", max(array.shape[1:3]), limits.FRAME_SIDE)
        video = ArrayVideo(np.ascontiguousarray(array), options.fps)
        return [Clip("array", video=video, size=video.size, fps=options.fps)]

    skeleton = getattr(config, "skeleton", None)
    joints = len(skeleton.joints) if skeleton else 1
    if array.dtype.kind not in "fiu" or array.ndim != 4 or array.shape[2:] != (joints, 2) or not array.size:
        raise StochnetError(f"Points must be numbers [N, T, {joints}, 2], not {array.dtype} {list(array.shape)}.")
    points = np.where(np.isfinite(array).all(-1, keepdims=True), array.astype(np.float64), np.nan)
    seen = np.isfinite(points).sum(axis=(2, 3)) > 0
    if not seen[:, -1].all():
        raise StochnetError(f"Track {seen[:, -1].argmin()} has no point at the last step, so it cannot be forecast.")
    tracks = [Track(str(number), np.flatnonzero(rows), points[number, rows]) for number, rows in enumerate(seen)]
    step_seconds = getattr(config, "step_seconds", 0)
    fps = options.fps or (1 / step_seconds if step_seconds else None)
    return [Clip("array", tracks, skeleton, fps=fps, units="units")]
