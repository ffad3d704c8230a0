"""OpenPose's `--write_json` output: one `NAME_000000000000_keypoints.json` for each frame.

Pose2Sim and Sports2D write the same files, named `NAME_000000.json`.
"""

import itertools
import re
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np

from ...core.clip import Clip, Dataset
from ...core.errors import StochnetError
from ...core.options import InputOptions
from ...core.progress import track
from ...skeletons import numbered_skeleton
from ..files.json_file import json_opening, parsed_json
from ..files.numbering import first_frame_of, numbered_name
from ..files.text import name_of
from ..table.people import match_people
from .keypoints import MODELS, points_of

NAME = "openpose"
FILES = ("[!.]*_keypoints.[jJ][sS][oO][nN]", "[!.]*[0-9].[jJ][sS][oO][nN]")


def recognises(path: Path) -> bool:
    if path.is_dir():
        own, others = FILES
        first_files = (file for pattern in (others, f"*/{others}") for file in itertools.islice(path.glob(pattern), 3))
        return any(path.glob(own)) or any(path.glob(f"*/{own}")) or any(map(_is_frame, first_files))
    return _is_frame(path)


def _is_frame(path: Path) -> bool:
    return re.match(rb'\{[^\[]*"people"\s*:', json_opening(path)) is not None


def read(path: Path, options: InputOptions) -> Dataset:
    if not path.is_dir():
        raise StochnetError(f"{path} is one file, and OpenPose writes one for each frame. Give their folder.")
    videos: dict[str, dict[int, Path]] = defaultdict(dict)
    for file in sorted(path.rglob(FILES[0])) or sorted(path.rglob(FILES[1])):
        try:
            prefix, frame = numbered_name(file.name)
        except ValueError as error:
            raise StochnetError(f"{file} has no frame number in its name, so its frame is not known.") from error
        name = (file.parent.relative_to(path) / prefix).as_posix()
        files = videos[path.resolve().name if name == "." else name]
        if files.setdefault(frame, file) != file:
            raise StochnetError(f"{files[frame]} and {file} are both frame {frame}.")
    if not videos:
        raise StochnetError(f"{path} holds no OpenPose files, such as video_000000000000_keypoints.json.")

    clips = [_read_clip(name, files) for name, files in track(videos.items(), "Reading OpenPose", len(videos))]
    skeletons = [clip.skeleton for clip in clips if clip.skeleton]
    if not skeletons:
        raise StochnetError(f"OpenPose found nobody in any frame of {path}.")
    for clip in clips:
        clip.skeleton = clip.skeleton or skeletons[0]
    return Dataset(name_of(path), clips)


def _read_clip(name: str, files: dict[int, Path]) -> Clip:
    dropped: Counter[str] = Counter()
    poses: dict[int, list[np.ndarray]] = {}
    joints, skeleton = 0, None
    for frame, file in files.items():
        with parsed_json(file, "OpenPose") as content:
            poses[frame] = []
            for body in filter(None, map(_body_of, content["people"])):
                joints = joints or len(body) // 3
                if len(body) != 3 * joints:
                    raise ValueError(f"a pose has {len(body) / 3:g} joints, and earlier ones have {joints}")
                skeleton = MODELS.get(joints) or numbered_skeleton(np.empty((0, joints, 2)))
                poses[frame].append(points_of(body[: 3 * len(skeleton.joints)], dropped))
    # OpenPose numbers a video's frames from 0, with 12 digits. Pictures keep their own names.
    from_video = all(re.search(r"\d{12}_keypoints", file.name) for file in files.values())
    return Clip(
        name,
        match_people(poses),
        skeleton,
        first_frame=0 if from_video else first_frame_of(files),
        dropped=dropped,
    )


def _body_of(person: dict[str, list[float]]) -> list[float]:
    if not person:  # Pose2Sim keeps the place of someone who is absent
        return []
    # Before version 1.3, the entry had no suffix.
    return person["pose_keypoints" if "pose_keypoints" in person else "pose_keypoints_2d"]
