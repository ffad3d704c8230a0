"""Human3.6M: `S<n>/MyPoseFeatures/D2_Positions/<Take>.<camera>.cdf`, with `S<n>/Videos/` where it is at hand."""

import math
import re
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from ...core.clip import Clip, Dataset, Track
from ...core.errors import StochnetError
from ...core.options import InputOptions
from ...core.progress import log, track
from ...media.video import open_video
from ...skeletons import HUMAN36M_17
from ..files.text import name_of

NAME = "human3.6m"
FPS = 50.0
TEST_SUBJECT = "S5"
TEST_SUBJECTS_IN_SPACE = ("S9", "S11")  # those of DLow and the work after it
IN_PICTURES, IN_SPACE = "MyPoseFeatures/D2_Positions/[!.]*.cdf", "MyPoseFeatures/D3_Positions/[!.]*.cdf"
ALL_JOINTS = 32
USUAL_JOINTS = [0, 1, 2, 3, 6, 7, 8, 12, 13, 14, 15, 17, 18, 19, 25, 26, 27]
MOST_VALUES = 3 * ALL_JOINTS * 500_000
PARSING_SECONDS = 1.0  # of CPU time; a sound file takes milliseconds
SAME_ACTION = {"TakingPhoto": "Photo", "WalkingDog": "WalkDog"}


def recognises(path: Path) -> bool:
    return bool(pose_files(path, IN_PICTURES))


def pose_files(path: Path, pattern: str) -> list[Path]:
    if path.is_dir():
        return sorted([*path.glob(pattern), *path.glob(f"S*/{pattern}")])
    return [path] if path.suffix.lower() == ".cdf" else []


def read(path: Path, options: InputOptions) -> Dataset:
    return read_files(path, IN_PICTURES)


def read_files(path: Path, pattern: str) -> Dataset:
    files = pose_files(path, pattern) if path.is_dir() else [path]
    if not files:
        raise StochnetError(f"{path} holds no Human3.6M poses, such as S1/{pattern.replace('[!.]', '')}.")
    return Dataset(name_of(path), [_read_clip(file) for file in track(files, "Reading Human3.6M", len(files))])


def _read_clip(file: Path) -> Clip:
    points = _read_points(file)
    action = re.split(r"[ ._]", file.stem)[0]
    clip = Clip(file.stem, skeleton=HUMAN36M_17, fps=FPS, label=SAME_ACTION.get(action, action))
    in_space = points.shape[-1] == 3
    if in_space:
        # The other folders of 3D poses are in a camera's axes.
        clip.units, clip.up = "mm", "z" if file.absolute().match(IN_SPACE) else None
    if file.absolute().match("MyPoseFeatures/D3_Positions*/*" if in_space else IN_PICTURES):
        subject = file.absolute().parents[2]
        clip.group = subject.resolve().name if subject.name == ".." else subject.name
        clip.name = f"{clip.group}/{file.stem}"
        clip.split = "test" if clip.group in (TEST_SUBJECTS_IN_SPACE if in_space else [TEST_SUBJECT]) else "train"
        if not in_space:
            _attach_video(clip, subject / "Videos" / f"{file.stem}.mp4")
    # A take's poses and frames often differ in number, and both start together.
    kept = len(points) if clip.video is None else min(len(points), len(clip.video))
    if kept < len(points):
        clip.dropped["poses past the end of the video"] = len(points) - kept
    clip.tracks = [Track("0", np.arange(kept), points[:kept])]
    return clip


def _attach_video(clip: Clip, file: Path) -> None:
    if not file.is_file():
        return
    try:
        video = open_video(file)
        len(video)
    except StochnetError as error:
        # The published set has one corrupt video, which must not stop the others.
        log.warning("%s Its poses are used without frames.", error)
        clip.dropped["damaged videos"] = 1
    else:
        clip.video, clip.size = video, video.size


def _read_points(file: Path) -> np.ndarray:
    try:
        import cdflib
    except ImportError as error:
        raise StochnetError("Human3.6M poses need cdflib. Install it: pip install 'stochnet[pose]'") from error
    try:
        with _time_limit(PARSING_SECONDS):
            # An absolute Path, because cdflib would fetch a string that looks like a URL.
            cdf = cdflib.CDF(file.absolute())
            pose = cdf.varinq("Pose")
            if (count := math.prod(pose.Dim_Sizes) * (pose.Last_Rec + 1) * pose.Num_Elements) > MOST_VALUES:
                raise ValueError(f"it claims {count:,} values")
            values = np.asarray(cdf.varget("Pose"), np.float64)
    except Exception as error:  # cdflib raises almost any type on a damaged file.
        raise StochnetError(f"{file} is damaged, or is not a Human3.6M pose file ({error}).") from error
    if values.ndim < 2 or not values.size or values.shape[-1] not in (2 * ALL_JOINTS, 3 * ALL_JOINTS):
        raise StochnetError(
            f"{file} has poses of shape {values.shape}, not T x 64 or T x 96. "
            "Give the D2_Positions or D3_Positions files."
        )
    points = values.reshape(-1, ALL_JOINTS, values.shape[-1] // ALL_JOINTS)[:, USUAL_JOINTS]
    return np.where(np.isfinite(points).all(axis=-1, keepdims=True), points, np.nan)


@contextmanager
def _time_limit(seconds: float) -> Iterator[None]:
    """Stop the block at its first call past the limit: cdflib loops over a damaged count for minutes.

    A profile hook works in any thread and on any system, which an alarm signal does not.
    """
    deadline = time.thread_time() + seconds

    def check(*_: object) -> None:
        if time.thread_time() > deadline:
            raise ValueError("its records do not end")

    if sys.getprofile() is not None:  # a running profiler keeps the hook
        yield
        return
    sys.setprofile(check)
    try:
        yield
    finally:
        sys.setprofile(None)
