"""AlphaPose's `alphapose-results.json`: a list with an entry for each person in each picture.

Its `idx` is no track id unless a tracker was on, so people are always matched by their poses.
"""

import re
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np

from ...core.clip import Clip, Dataset
from ...core.options import InputOptions
from ..files.json_file import json_opening, parsed_json
from ..files.numbering import first_frame_of, numbered_name
from ..files.text import name_of
from ..table.people import match_people
from .keypoints import MODELS, points_of

NAME = "alphapose"
RESULTS = "alphapose-results.json"


def recognises(path: Path) -> bool:
    if path.is_dir():
        return (path / RESULTS).is_file()
    opening = json_opening(path)
    return path.name == RESULTS or (opening.startswith(b"[") and b'"keypoints"' in opening and b'"image_id"' in opening)


def read(path: Path, options: InputOptions) -> Dataset:
    name = name_of(path)
    videos: dict[str, dict[int, list[np.ndarray]]] = defaultdict(lambda: defaultdict(list))
    dropped: dict[str, Counter[str]] = defaultdict(Counter)
    with parsed_json(path / RESULTS if path.is_dir() else path, "AlphaPose") as entries:
        if not isinstance(entries, list) or not entries:
            raise ValueError("it lists nobody" if entries == [] else "it is not a list of people")
        numbers = len(entries[0]["keypoints"])
        if numbers % 3 or (skeleton := MODELS.get(numbers // 3)) is None:
            known = ", ".join(map(str, MODELS))
            raise ValueError(f"a pose has {numbers / 3:g} joints, and the known models have {known}")
        for entry in entries:
            picture, keypoints = str(entry["image_id"]), entry["keypoints"]
            if len(keypoints) != numbers:
                raise ValueError(f"a pose in '{picture}' has {len(keypoints)} numbers, and the first has {numbers}")
            prefix, frame = numbered_name(picture)
            videos[prefix][frame].append(points_of(keypoints[: 3 * len(skeleton.joints)], dropped[prefix]))
        # AlphaPose calls a video's frames 0.jpg, 1.jpg and so on, and lists none in which it found nobody.
        from_video = all(re.fullmatch(r"(0|[1-9]\d*)\.jpg", str(entry["image_id"])) for entry in entries)
    clips = [
        Clip(
            name if len(videos) == 1 else f"{name}/{prefix}",
            match_people(poses),
            skeleton,
            first_frame=0 if from_video else first_frame_of(poses),
            dropped=dropped[prefix],
        )
        for prefix, poses in sorted(videos.items())
    ]
    return Dataset(name, clips)
