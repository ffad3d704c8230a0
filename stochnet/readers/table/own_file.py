"""What stochnet's own tracks.csv has beside its tracks: how its frames are numbered, and the camera's motion."""

import numpy as np

from ...core import camera, limits
from ...core.clip import Clip
from ...core.tracks_csv import CAMERA, PLACE
from .names import plain
from .table import Table


def complete(clip: Clip, table: Table, frames: np.ndarray) -> None:
    """`frames` are those of the table's rows."""
    names = list(map(plain, table.names))
    place, *entries = (names.index(plain(name)) for name in (PLACE, *CAMERA))
    if clip.times is None:
        clip.first_frame = int(frames[0] - table.whole_numbers(place)[0])
    table.refuse((frames < clip.first_frame) | (frames - clip.first_frame > limits.ROWS), place, "is out of range.")
    for column in entries:
        table.refuse(np.isnan(table.numbers(column)), column, "is not a number.")
    a, b, dx, dy = map(table.numbers, entries)
    table.refuse(np.hypot(a, b) < 1e-3, entries[0], "leaves the camera's matrix without an inverse.")
    numbers, rows = np.unique(frames, return_index=True)
    matrices = np.stack([a, -b, dx, b, a, dy, 0 * a, 0 * a, 1 + 0 * a], axis=1)[rows].reshape(-1, 3, 3)
    clip.camera = camera.held(numbers - clip.first_frame, matrices)
