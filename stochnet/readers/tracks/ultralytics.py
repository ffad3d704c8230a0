"""The label folders that ultralytics writes with `save_txt`: a file `VIDEO_N.txt` for each frame, from 1.

A row is `class shape [confidence] [id]`, in fractions of the picture. The shape is a box `cx cy w h`, a box followed
by keypoints, or the corners of a turned box or a mask.
"""

import itertools
import re
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np

from ...core.clip import Clip, Dataset
from ...core.errors import StochnetError
from ...core.options import InputOptions
from ...core.progress import track
from ...skeletons import numbered_skeleton
from ..files import NotTracksError
from ..files.numbering import first_frame_of, numbered_name
from ..files.text import lines_of, name_of, opening, read_text
from ..table.rows import FRACTIONS, LINKED, Rows

NAME = "ultralytics"
FILES = "[!.]*[0-9].[tT][xX][tT]"
MIN_CONFIDENCE = 0.5  # below this ultralytics does not draw a keypoint
_FRACTION = rb"(?:-?0(?:\.\d+)?|1(?:\.0\d*)?|-?\d(?:\.\d+)?e-\d+)"
ROW = re.compile(rb"(\d+)(?:\.0+)?[ \t]+(?=0\.\d*[1-9])" + _FRACTION + rb"(?:[ \t]+" + _FRACTION + rb"){3}(?:\s|$)")


def recognises(path: Path) -> bool:
    if not path.is_dir():
        return path.suffix.lower() == ".txt" and _has_label_rows(path)
    files = itertools.islice(filter(opening, path.glob(FILES)), 4)
    return sum(map(_has_label_rows, files)) >= 2


def _has_label_rows(file: Path) -> bool:
    lines = [line for line in opening(file).splitlines()[:20] if line.strip()]
    classes = [int(match[1]) for match in map(ROW.match, lines) if match]
    counts_frames = len(classes) > 3 and all(a < b for a, b in itertools.pairwise(classes))
    return 2 * len(classes) > len(lines) and not counts_frames


def read(path: Path, options: InputOptions) -> Dataset:
    if not path.is_dir():
        raise NotTracksError(
            f"{path} has ultralytics' rows (class cx cy w h ...), which hold no frame number. Give a folder with a "
            "file for each frame, as `save_txt=True` writes for a video."
        )
    videos: dict[str, dict[int, Path]] = defaultdict(dict)
    for file in sorted(path.glob(FILES)):
        prefix, frame = numbered_name(file.name)
        if videos[prefix].setdefault(frame, file) != file:
            raise NotTracksError(f"{videos[prefix][frame]} and {file} are both frame {frame}.")
    if not videos:
        raise StochnetError(f"{path} holds no ultralytics labels, such as video_1.txt.")
    clips = [_read_clip(path, prefix or name_of(path), files, options) for prefix, files in videos.items()]
    return Dataset(name_of(path), clips, notes=[LINKED] if any(clip.linked for clip in clips) else [])


def _read_clip(folder: Path, name: str, files: dict[int, Path], options: InputOptions) -> Clip:
    found = [(frame, row) for frame, file in track(files.items(), "Reading labels", len(files)) for row in _rows(file)]
    if not found:
        raise NotTracksError(f"The labels of '{name}' in {folder} are empty.")
    frames, lengths = np.array([frame for frame, _ in found]), np.array([len(row) for _, row in found])
    last = np.array([row[-1] for _, row in found])
    # In a frame where the tracker confirmed nothing, the rows have no id.
    has_id = (last % 1 == 0) & (last >= 1) & (lengths > 5)
    is_mask = len(np.unique(lengths[lengths > 6])) > 3
    if not is_mask:
        has_id &= lengths == lengths.max()
    tracked = has_id.sum() > 0.9 * (lengths == lengths.max()).sum() and not _are_flags(last[has_id], frames[has_id])
    has_id &= tracked
    shapes = [row[1 : len(row) - ends_in_id] for (_, row), ends_in_id in zip(found, has_id.tolist(), strict=True)]
    sizes = lengths - 1 - has_id
    usual = np.bincount(sizes).argmax()
    if (odd := (sizes % 2 != usual % 2) if is_mask else (sizes != usual)).any():
        raise StochnetError(f"{files[frames[odd][0]]} is cut off or damaged: a row has {lengths[odd][0]} numbers.")

    boxes, joints = (_outlines(shapes), None) if is_mask else _shapes(np.array(shapes), folder)
    ids, tracks = np.unique(np.where(has_id, last, -1), return_inverse=True)
    classes, kinds = np.unique([row[0] for _, row in found], return_inverse=True)
    rows = Rows(str(folder), "frame", frames, tracks, [f"{id:.0f}" for id in ids], frames, boxes[:, None, :2])
    rows = replace(rows, boxes=boxes[:, 2:], kinds=kinds, classes=[f"{kind:.0f}" for kind in classes])
    if usual == 5:
        rows = replace(rows, scores=np.array([shape[-1] for shape in shapes]))
    if joints is not None and not options.tracks:
        rows = replace(rows, points=joints, boxes=None, skeleton=numbered_skeleton(joints))
    clip = replace(rows.clip(name, FRACTIONS, options.fps), first_frame=first_frame_of(files))
    alone = sum(len(track.frames) == 1 for track in clip.tracks) + clip.dropped["in no track"]
    if not tracked and alone > max(len(rows) / 2, 3):
        raise NotTracksError(f"{folder} labels unrelated still pictures, so there is no motion to forecast.")
    return clip


def _rows(file: Path) -> list[list[float]]:
    rows = []
    for number, line in enumerate(lines_of(read_text(file)), 1):
        try:
            row = [float(cell) for cell in line.split()]
        except ValueError:
            row = [np.nan]
        if row and not (len(row) >= 5 and row[0] % 1 == 0 and -1 < min(row) <= sum(row) < 1e15 and max(row[1:5]) < 2):
            raise StochnetError(f"{file}, line {number}: not a class followed by fractions of the picture.")
        if row:
            rows.append(row)
    return rows


def _are_flags(last: np.ndarray, frames: np.ndarray) -> bool:
    """Labels for training end in a keypoint's visibility, 1 or 2, which unlike an id repeats within a frame."""
    return bool(last.max() <= 2 and len(set(zip(frames.tolist(), last.tolist(), strict=True))) < len(frames))


def _outlines(shapes: list[list[float]] | np.ndarray) -> np.ndarray:
    """[R, 4]: the centre and size of the upright box around each polygon."""
    polygons = [np.reshape(shape[: len(shape) // 2 * 2], (-1, 2)) for shape in shapes]
    near, far = np.array([each.min(axis=0) for each in polygons]), np.array([each.max(axis=0) for each in polygons])
    return np.column_stack([(near + far) / 2, far - near])


def _shapes(values: np.ndarray, folder: Path) -> tuple[np.ndarray, np.ndarray | None]:
    """The boxes [R, 4], and the keypoints [R, J, 2] if there are any."""
    boxes, rest = values[:, :4], values[:, 4:]
    if rest.shape[1] <= 1:
        return boxes, None
    if rest.shape[1] in (4, 5) and np.allclose(boxes[:, :2] + rest[:, :2], boxes[:, 2:] + rest[:, 2:4], atol=1e-3):
        return _outlines(values), None  # a turned box, whose diagonals meet in their middles
    # A keypoint is two numbers, or three with its confidence. Read rightly, keypoints lie in their boxes.
    readings = []
    for size in (3, 2):
        if rest.shape[1] % size <= 1 and rest.shape[1] >= 2 * size:
            keypoints = rest[:, : rest.shape[1] // size * size].reshape(len(rest), -1, size)
            joints = keypoints[..., :2].copy()
            joints[(joints == 0).all(axis=-1)] = np.nan
            outside = (np.abs(joints - boxes[:, None, :2]) > boxes[:, None, 2:]).any(axis=-1)
            share_outside = outside.sum() / max(np.isfinite(joints[..., 0]).sum(), 1)
            joints[(keypoints[..., 2:] < MIN_CONFIDENCE).any(axis=-1)] = np.nan
            readings.append((share_outside, joints))
    share_outside, joints = min(readings, key=lambda reading: reading[0], default=(1, rest))
    if share_outside > 0.6:
        raise StochnetError(f"The rows in {folder} have {values.shape[1]} numbers that are no box with keypoints.")
    return boxes, joints
