"""What the JSON pose formats share: (x, y, confidence) triples, and frame numbers inside picture names."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from ...core import limits
from ...core.errors import StochnetError

MIN_CONFIDENCE = 0.1
LARGEST_COORDINATE = 1e9


@contextmanager
def parsed_json(path: Path, format_name: str) -> Iterator[Any]:
    """The file's content. Whatever goes wrong while the block interprets it is reported as a fault of the file."""
    try:
        limits.check_limit(f"The size of {path} in bytes", path.stat().st_size, limits.ARRAY_BYTES // 4)
        yield json.loads(path.read_bytes())
    except OSError as error:
        raise StochnetError(f"{path} cannot be read: {error.strerror}.") from error
    except json.JSONDecodeError as error:
        raise StochnetError(f"{path}, line {error.lineno}: cut off, or not JSON ({error.msg}).") from error
    except KeyError as error:
        raise StochnetError(f"{path} is not in {format_name} format: the entry {error} is missing.") from error
    except (ValueError, TypeError, IndexError, AttributeError, OverflowError, RecursionError) as error:
        raise StochnetError(f"{path} cannot be read in {format_name} format: {error}.") from error


def json_opening(path: Path) -> bytes:
    """Enough of a JSON file to tell its format; nothing for any other path."""
    if path.suffix.lower() != ".json" or not path.is_file():
        return b""
    with path.open("rb") as file:
        return file.read(2**16).lstrip(b"\xef\xbb\xbf \t\r\n")


def points_of(keypoints: Any, dropped: Counter[str], reason: str = "joints of low confidence") -> np.ndarray:
    """[J, 2] from a flat list of (x, y, confidence), with NaN for the joints that are not known."""
    numbers = np.array(keypoints, np.float64)
    if numbers.ndim != 1 or not numbers.size or numbers.size % 3:
        raise ValueError(f"a pose has {numbers.size} numbers, where x, y and a confidence are needed for each joint")
    points, confidence = numbers.reshape(-1, 3)[:, :2], numbers[2::3]
    known = (confidence >= MIN_CONFIDENCE) & (np.abs(points) < LARGEST_COORDINATE).all(axis=1)
    if not known.all():
        dropped[reason] += int((~known).sum())
    return np.where(known[:, None], points, np.nan)


def numbered_name(picture: str) -> tuple[str, int]:
    """'walk/img_0012.jpg' gives ('walk/img', 12)."""
    match = re.fullmatch(r"(.*?)(\d{1,15})[^\d/]*", re.sub(r"\.[a-zA-Z]\w*$", "", picture.replace("\\", "/")))
    if not match:
        raise ValueError(f"the picture '{picture[:80]}' has no frame number in its name")
    return match[1].rstrip("_-./ "), int(match[2])


def first_frame_of(numbers: Iterable[int]) -> int:
    """Pictures cut from a video are numbered from 0 or, as FFmpeg does, from 1."""
    return 0 if 0 in numbers else 1
