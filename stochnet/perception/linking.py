"""Ids for the bare detections of a file, by the tracker that `--detect` uses."""

from collections import deque

import numpy as np

from ..core import limits, progress
from .boxes import Detections, from_centres
from .tracker import Tracker

# Each detector has a scale of its own, and the user has chosen a threshold already. So only the weakest count as weak.
WEAK_BELOW = 0.25
WEAK, SURE = 0.2, 0.8
MOST_IN_A_FRAME = 2000
RECENT_FRAMES = 50
POINT_SECONDS = 0.5  # a point counts as a box as large as the way that a usual one covers in this time


def link(
    seconds: np.ndarray, centres: np.ndarray, sizes: np.ndarray | None, scores: np.ndarray, labels: np.ndarray
) -> np.ndarray:
    """For each detection the id of its track, from 1; or 0 where it joins none. The order of the rows has no say."""
    order = np.lexsort((centres[:, 1], centres[:, 0], seconds))
    frames = np.split(order, np.flatnonzero(np.diff(seconds[order])) + 1)
    limits.check_limit("The number of detections in one frame", max(map(len, frames)), MOST_IN_A_FRAME)
    strengths = np.where((scores > 0) & (scores < WEAK_BELOW), WEAK, SURE)
    tracker, point_size, ids = Tracker(), _PointSize(), np.zeros(len(seconds), int)
    for rows in progress.track(frames, "Tracking", len(frames)):
        now = float(seconds[rows[0]])
        own = point_size.update(centres[rows], now) if sizes is None else np.nan_to_num(sizes[rows])
        tracked = tracker.update(Detections(from_centres(centres[rows], own), strengths[rows], list(labels[rows])), now)
        ids[rows[tracked.detections]] = tracked.ids
    return ids


class _PointSize:
    """The tracker measures in box sizes. Points have none, so theirs follows from their speed and their spacing."""

    def __init__(self) -> None:
        self._before: tuple[np.ndarray, float] | None = None
        self._sizes: deque[float] = deque(maxlen=RECENT_FRAMES)

    def update(self, points: np.ndarray, seconds: float) -> np.ndarray:
        spacing = np.sort(_distances(points, points), axis=1)[:, 1:2]
        size = float(np.median(spacing)) / 4 if spacing.size else 0.0
        if self._before:
            moves = _distances(points, self._before[0]).min(1)
            size = max(size, float(np.median(moves)) * POINT_SECONDS / (seconds - self._before[1]))
        self._before = points, seconds
        self._sizes.append(size)
        return np.full(2, np.median(self._sizes))


def _distances(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.linalg.norm(first[:, None] - second, axis=-1)
