"""Writing tracks.csv: the tracks that stochnet found, as a table that `--tracks` reads back."""

from pathlib import Path

import numpy as np

from .clip import Clip, Track
from .forecast_csv import cell

COLUMNS = ("frame", "id", "class", "x_center", "y_center", "width", "height", "time")
PLACE = "index_in_video"  # counted from 0, whatever the source's own numbers are
CAMERA = ("camera_a", "camera_b", "camera_dx", "camera_dy")  # of the matrix [[a, -b, dx], [b, a, dy], [0, 0, 1]]
HEADER = ",".join([*COLUMNS, PLACE, *CAMERA])


def write_tracks(clip: Clip, path: Path) -> None:
    """Boxes in each frame's own pixels, track by track. A body also has the x and y of each joint."""
    joints = [f"{joint}_{axis}" for joint in clip.skeleton.joints for axis in "xy"] if clip.skeleton else []
    with path.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
        file.write(",".join([HEADER, *joints]) + "\n")
        for track in clip.tracks:
            labels = track.labels_at(np.arange(len(track.frames))).tolist()
            for frame, label, numbers in zip(track.frames, labels, _numbers(clip, track).tolist(), strict=True):
                cells = ("" if np.isnan(number) else f"{number:.15g}" for number in numbers)
                file.write(f"{frame},{cell(track.id)},{cell(label)},{','.join(cells)}\n")


def is_own_tracks(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(HEADER)) == HEADER.encode()


def _numbers(clip: Clip, track: Track) -> np.ndarray:
    rows = len(track.frames)
    boxes, joints = track.boxes_at(np.arange(rows)), np.empty((rows, 0))
    if clip.skeleton:
        low, high = np.fmin.reduce(track.points, axis=1), np.fmax.reduce(track.points, axis=1)
        boxes, joints = np.hstack([(low + high) / 2, high - low]).round(3), track.points.reshape(rows, -1).round(3)
    seconds = clip.seconds(track.frames).round(6) if clip.fps else np.full(rows, np.nan)
    camera = clip.camera_at(track.frames)[:, [0, 1, 0, 1], [0, 0, 2, 2]]
    return np.column_stack([boxes, seconds, track.frames - clip.first_frame, camera, joints])
