"""Causal camera stabilisation: a homography from each frame to the view of the first."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from ..core import pictures
from ..core.clip import Video

WORKING_SIDE = 480
MIN_MATCHES = 12
MAX_DRIFT = 0.25  # of the frame's size: past it the view follows the camera, so that a long pan still shows a scene


class Stabiliser:
    def __init__(self, size: tuple[int, int]) -> None:
        self._size = np.array(size)
        self._working_size = pictures.fitted(size, WORKING_SIDE)
        self._zoom = np.array(self._working_size) / size
        self._previous: np.ndarray | None = None
        self._to_view = np.eye(3)

    def advance(self, frame: np.ndarray, people: Iterable[np.ndarray] = ()) -> np.ndarray:
        """The homography from this frame's pixels to the steady view. The boxes round `people`'s joints are ignored."""
        grey = pictures.grey(pictures.resize(frame, self._working_size))
        if self._previous is not None:
            self._to_view = self._within_drift(self._to_view @ self._step_back(grey, self._previous, people))
        self._previous = grey
        return self._to_view

    def _step_back(self, grey: np.ndarray, previous: np.ndarray, people: Iterable[np.ndarray]) -> np.ndarray:
        """From this frame to the one before; the identity where too little background matches, as at a cut."""
        background = np.full_like(grey, 255)
        for joints in people:
            margin = 0.15 * np.ptp(joints, axis=0).max()
            low, high = (np.stack([joints.min(0) - margin, joints.max(0) + margin]) * self._zoom).clip(0).astype(int)
            background[low[1] : high[1], low[0] : high[0]] = 0
        here = cv2.goodFeaturesToTrack(grey, 300, 0.01, max(grey.shape) / 50, mask=background)
        if here is None:
            return np.eye(3)
        before, status, _ = cv2.calcOpticalFlowPyrLK(grey, previous, here, np.empty_like(here))
        matched = status.ravel() == 1
        if matched.sum() < MIN_MATCHES:
            return np.eye(3)
        tolerance = 1 / self._zoom.max()
        step, agree = cv2.findHomography(
            here[matched] / self._zoom, before[matched] / self._zoom, cv2.RANSAC, tolerance
        )
        return step if step is not None and agree.sum() >= max(MIN_MATCHES, matched.sum() / 3) else np.eye(3)

    def _within_drift(self, to_view: np.ndarray) -> np.ndarray:
        corners = np.array([(0.0, 0.0), (1, 0), (1, 1), (0, 1)]) * self._size
        shifts = pictures.mapped(corners, to_view) - corners
        moved = corners + shifts / max(1, np.abs(shifts / self._size).max() / MAX_DRIFT)
        return cv2.getPerspectiveTransform(corners.astype(np.float32), moved.astype(np.float32))


@dataclass
class StabilisedVideo:
    """A video seen from the steady view. Frames outside the stabilised stretch take the nearest homography."""

    source: Video
    homographies: np.ndarray  # [T, 3, 3]
    first: int  # the index of the frame that the first homography belongs to

    @property
    def size(self) -> tuple[int, int]:
        return self.source.size

    @property
    def fps(self) -> float | None:
        return self.source.fps

    def __len__(self) -> int:
        return len(self.source)

    def read(self, start: int = 0, stop: int | None = None) -> Iterator[np.ndarray]:
        for index, frame in enumerate(self.source.read(start, stop), start - self.first):
            homography = self.homographies[np.clip(index, 0, len(self.homographies) - 1)]
            frame = pictures.resize(frame, self.size)
            yield cv2.warpPerspective(frame, homography, self.size, borderMode=cv2.BORDER_REPLICATE)
