"""Frame numbers in the names of pictures and of files that each hold one frame."""

import re
from collections.abc import Iterable


def numbered_name(picture: str) -> tuple[str, int]:
    """'walk/img_0012.jpg' gives ('walk/img', 12)."""
    match = re.fullmatch(r"(.*?)(\d{1,15})[^\d/]*", re.sub(r"\.[a-zA-Z]\w*$", "", picture.replace("\\", "/")))
    if not match:
        raise ValueError(f"the picture '{picture[:80]}' has no frame number in its name")
    return match[1].rstrip("_-./ "), int(match[2])


def first_frame_of(numbers: Iterable[int]) -> int:
    """Pictures cut from a video are numbered from 0 or, as FFmpeg does, from 1."""
    return 0 if 0 in numbers else 1
