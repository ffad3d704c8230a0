"""OpenPose's `--write_json` output: one `NAME_000000000000_keypoints.json` for each frame."""

import re
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np

from ...core.clip import Clip
from ...core.errors import StochnetError
from ...core.options import InputOptions
from ...core.progress import track
from ...skeletons import BODY_25, COCO_18, MPI_15
from .keypoints import first_frame_of, json_opening, numbered_name, parsed_json, points_of
from .people import match_people

NAME = "openpose"
FILES = "[!.]*_keypoints.json"
SKELETON_BY_JOINTS = {len(skeleton.joints): skeleton for skeleton in (BODY_25, COCO_18, MPI_15)}


def recognises(path: Path) -> bool:
    if path.is_dir():
        return any(path.glob(FILES)) or any(path.glob(f"*/{FILES}"))
    return re.match(rb'\{[^\[]*"people"\s*:', json_opening(path)) is not None


def read(path: Path, options: InputOptions) -> list[Clip]:
    if not path.is_dir():
        raise StochnetError(f"{path} is one file, and OpenPose writes one for each frame. Give their folder.")
    videos: dict[str, dict[int, Path]] = defaultdict(dict)
    for file in sorted(path.rglob(FILES)):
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
    return clips


def _read_clip(name: str, files: dict[int, Path]) -> Clip:
    dropped: Counter[str] = Counter()
    poses: dict[int, list[np.ndarray]] = {}
    joints = 0
    for frame, file in files.items():
        with parsed_json(file, "OpenPose") as content:
            poses[frame] = [points_of(_body_of(person), dropped) for person in content["people"]]
            for pose in poses[frame]:
                joints = joints or len(pose)
                if len(pose) != joints:
                    raise ValueError(f"a pose has {len(pose)} joints, and earlier ones have {joints}")
                if joints not in SKELETON_BY_JOINTS:
                    raise ValueError(f"a pose has {joints} joints, and the known models have 25, 18 or 15")
    # OpenPose numbers a video's frames from 0, with 12 digits. Pictures keep their own names.
    from_video = all(re.search(r"\d{12}_keypoints", file.name) for file in files.values())
    return Clip(
        name,
        match_people(poses),
        SKELETON_BY_JOINTS.get(joints),
        first_frame=0 if from_video else first_frame_of(files),
        dropped=dropped,
    )


def _body_of(person: dict[str, list[float]]) -> list[float]:
    # Before version 1.3, the entry had no suffix.
    return person["pose_keypoints" if "pose_keypoints" in person else "pose_keypoints_2d"]
