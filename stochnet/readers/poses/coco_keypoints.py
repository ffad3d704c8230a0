"""COCO keypoint annotations of video frames, as PoseTrack and labelling tools such as CVAT write them."""

from collections import Counter, defaultdict
from pathlib import Path
from typing import Any

import numpy as np

from ...core import limits
from ...core.clip import Clip, Dataset
from ...core.errors import StochnetError
from ...core.options import InputOptions
from ...core.skeleton import Skeleton
from ...skeletons import skeleton_of
from ..files.json_file import json_opening, parsed_json
from ..files.numbering import first_frame_of, numbered_name
from ..table.people import Poses, match_people, track_of
from .keypoints import points_of

NAME = "coco-keypoints"
SECTIONS = (b'"images"', b'"annotations"', b'"categories"', b'"licenses"')

Entry = dict[str, Any]


def recognises(path: Path) -> bool:
    opening = json_opening(path)
    return opening.startswith(b"{") and any(section in opening for section in SECTIONS)


def read(path: Path, options: InputOptions) -> Dataset:
    with parsed_json(path, "COCO keypoints") as content:
        categories = [category for category in content["categories"] if category.get("keypoints")]
        skeleton = _skeleton(categories)
        with_joints = {category["id"] for category in categories}
        people: dict[Any, list[Entry]] = {image["id"]: [] for image in content["images"]}
        for person in content["annotations"]:
            if person["category_id"] in with_joints and person.get("keypoints") and not person.get("iscrowd"):
                if person["image_id"] not in people:
                    raise ValueError(f"an annotation is of image {person['image_id']}, which is not listed")
                people[person["image_id"]].append(person)
        if not any(people.values()):
            raise ValueError("it lists nobody")

        videos: dict[str, dict[int, Entry]] = defaultdict(dict)
        for image in content["images"]:
            prefix, frame = numbered_name(image["file_name"])
            video = _video_id(image)
            frames = videos[prefix if video is None else str(video)]
            if frames.setdefault(frame, image) is not image:
                raise ValueError(f"'{frames[frame]['file_name']}' and '{image['file_name']}' are both frame {frame}")
        if not any(_is_video(frames, people) for frames in videos.values()):
            raise StochnetError(
                f"{path} annotates {len(people)} unrelated still pictures, so there is no motion to forecast. "
                "Frames of a video need a 'vid_id' or 'video_id', track ids, or evenly numbered names and one size."
            )
        clips = [
            _read_clip(path.stem if len(videos) == 1 else f"{path.stem}/{video}", frames, people, skeleton)
            for video, frames in sorted(videos.items())
        ]
    return Dataset(path.stem, clips)


def _skeleton(categories: list[Entry]) -> Skeleton:
    if not categories:
        raise ValueError("no category has keypoints")
    joints = categories[0]["keypoints"]
    if any(category["keypoints"] != joints for category in categories):
        raise ValueError("its categories have different joints; keep one of them")
    if len(set(joints)) != len(joints):
        raise ValueError("two joints have the same name")
    limbs = [(int(a), int(b)) for a, b in categories[0].get("skeleton") or []]
    # COCO counts a limb's joints from 1, and some tools from 0.
    base = 0 if any(0 in limb for limb in limbs) else 1
    return skeleton_of(str(categories[0].get("name", "coco")), joints, [(a - base, b - base) for a, b in limbs])


def _video_id(image: Entry) -> Any:
    return image.get("vid_id", image.get("video_id"))


def _track_id(person: Entry) -> Any:
    who = person.get("track_id", person.get("attributes", {}).get("track_id"))
    return int(who) if isinstance(who, float) and who.is_integer() else who


def _is_video(frames: dict[int, Entry], people: dict[Any, list[Entry]]) -> bool:
    images = frames.values()
    tracked = any(_track_id(person) is not None for image in images for person in people[image["id"]])
    if tracked or any(_video_id(image) is not None for image in images):
        return True
    gaps = np.diff(sorted(frames))
    one_size = len({(image.get("width"), image.get("height")) for image in images}) == 1
    return one_size and len(gaps) > 1 and bool((gaps == gaps.min()).mean() > 0.5)


def _read_clip(name: str, frames: dict[int, Entry], people: dict[Any, list[Entry]], skeleton: Skeleton) -> Clip:
    dropped: Counter[str] = Counter()
    by_id: dict[str, Poses] = defaultdict(dict)
    anonymous: dict[int, list[np.ndarray]] = {frame: [] for frame in frames}
    for frame, image in frames.items():
        for person in people[image["id"]]:
            pose, who = points_of(person["keypoints"], dropped, "unlabelled joints"), _track_id(person)
            if len(pose) != len(skeleton.joints):
                raise ValueError(f"a pose in '{image['file_name']}' has {len(pose)} of {len(skeleton.joints)} joints")
            if who is None or who == -1:
                anonymous[frame].append(pose)
            elif not np.isnan(pose).all() and by_id[str(who)].setdefault(frame, pose) is not pose:
                raise ValueError(f"track {who} appears twice in '{image['file_name']}'")

    matched = match_people(anonymous)
    for track in matched if by_id else ():
        track.id = f"untracked-{track.id}"
    return Clip(
        name,
        [track_of(who, rows) for who, rows in by_id.items()] + matched,
        skeleton,
        size=_size(frames[min(frames)]),
        first_frame=first_frame_of(frames),
        dropped=dropped,
    )


def _size(image: Entry) -> tuple[int, int] | None:
    if not (image.get("width") and image.get("height")):
        return None
    size = int(image["width"]), int(image["height"])
    for side in size:
        limits.check_count(f"A side of '{image['file_name']}'", side, limits.FRAME_SIDE)
    return size
