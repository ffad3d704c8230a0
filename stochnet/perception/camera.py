"""The camera's own motion, measured once a frame on the background."""

import cv2
import numpy as np

from ..core import pictures

WORKING_SIDE = 480
CELL = 24  # working pixels. Each cell gives one corner, so that a textured object cannot outvote a plain background
LEAST_CORNER = 2e-5  # the smaller eigenvalue of the gradients, as OpenCV scales it
LEAST_CORNERS = 12
STILL = 0.4  # working pixels that a corner of a fixed view may seem to move
FIRST_MOVE = 1.0  # working pixels. Shadows on a plain wall can mimic less, and a fixed camera must stay fixed
MOST_ERROR = 10  # grey levels by which the surroundings of a still corner may differ
STILL_SHARE = 0.15  # of the corners, for the camera to count as fixed
AGREEMENT = 1.0  # working pixels between a corner and where the camera's motion puts it
LEAST_SPREAD = 0.5  # of the frame's width and height. Corners that agree within less are on one object
FLAT_SHARE = 0.7  # of the corners. With fewer agreeing there is parallax, and only a shift is taken out
KEY_SECONDS = 1.0
# The steady plane follows the camera beyond these, so that lengths and "down" keep their meaning in a long video.
MOST_ZOOM, MOST_ROLL = 2.0, np.radians(20)
DECIMALS = 6  # so that tracks.csv holds each matrix exactly

Similarity = tuple[complex, complex]  # z -> a z + b on points x + iy
IDENTITY: Similarity = 1, 0


class Camera:
    """Each frame is compared with a key frame, so that a slow pan adds up to something that can be measured."""

    def __init__(self, size: tuple[int, int]) -> None:
        self._working_size = pictures.fitted(size, WORKING_SIDE)
        self._zoom = self._working_size[0] / size[0]
        self._centre = complex(*self._working_size) / 2
        self._key: np.ndarray | None = None
        self._key_seconds = 0.0
        self._corners = np.empty((0, 2), np.float32)  # of the key frame
        self._to_plane = IDENTITY

    def update(self, frame: np.ndarray, seconds: float, objects: np.ndarray) -> np.ndarray:
        """The matrix from this frame's pixels to the steady plane, which is the first frame's view.

        It is exactly the identity for as long as the camera has stood still. Boxes in `objects` are ignored.
        """
        grey = pictures.resize(pictures.grey(frame), self._working_size)
        step = None if self._key is None else self._step_back(self._key, grey)
        if step is not None and step != IDENTITY:
            self._to_plane = self._after(step)
        if step != IDENTITY or seconds - self._key_seconds >= KEY_SECONDS:
            self._key, self._key_seconds = grey, seconds
            self._corners = _corners(grey, objects * self._zoom)
        a, b = self._to_plane[0], self._to_plane[1] / self._zoom
        return np.round([[a.real, -a.imag, b.real], [a.imag, a.real, b.imag], [0.0, 0, 1]], DECIMALS) + 0.0

    def _step_back(self, key: np.ndarray, grey: np.ndarray) -> Similarity | None:
        """From this frame to the key frame. None where the background does not tell, as at a cut."""
        if len(self._corners) < LEAST_CORNERS:
            return None
        grey = _lit_like(grey, key)
        # Without a pyramid first, in whose coarse levels a large passing object drags the background along.
        here, before = self._followed(key, grey, levels=0)
        still = before[np.linalg.norm(here - before, axis=1) < STILL]
        if len(still) >= STILL_SHARE * len(self._corners) and self._is_spread(still):
            return IDENTITY
        here, before = self._followed(key, grey, levels=3)
        if len(here) < LEAST_CORNERS:
            return None
        matrix, marks = cv2.estimateAffinePartial2D(here, before, ransacReprojThreshold=AGREEMENT)
        agree = marks.ravel() == 1
        if matrix is None or not self._is_spread(before[agree]):
            return None
        a, b = complex(*matrix[:, 0]), complex(*matrix[:, 2])
        if agree.mean() < FLAT_SHARE:
            a, b = 1, self._shift_of_the_distance(here[agree], before[agree])
        moves = (a - 1) * (here[agree] @ (1, 1j)) + b
        least = FIRST_MOVE / agree.mean() if self._to_plane == IDENTITY else STILL
        return (a, b) if np.median(np.abs(moves)) >= least else IDENTITY

    def _followed(self, key: np.ndarray, grey: np.ndarray, levels: int) -> tuple[np.ndarray, np.ndarray]:
        """The corners that are found again: where they are, and where they were in the key frame."""
        here, status, error = cv2.calcOpticalFlowPyrLK(
            key, grey, self._corners, self._corners.copy(), winSize=(15, 15), maxLevel=levels
        )
        found = (status.ravel() == 1) & (levels > 0 or error.ravel() < MOST_ERROR)
        return here[found], self._corners[found]

    def _shift_of_the_distance(self, here: np.ndarray, before: np.ndarray) -> complex:
        """A camera that advances sees the scene stream outwards. Only what lies far ahead shows how it turns."""
        nearest = np.argsort(np.abs(here @ (1, 1j) - self._centre))[: len(here) // 3]
        return complex(*np.median(before[nearest] - here[nearest], axis=0))

    def _is_spread(self, corners: np.ndarray) -> bool:
        """Compared with all of the key frame's corners, since sky and road may have none."""
        if len(corners) < LEAST_CORNERS:
            return False
        spread, whole = (np.ptp(np.quantile(each, [0.1, 0.9], axis=0), axis=0) for each in (corners, self._corners))
        return bool((spread >= LEAST_SPREAD * whole).all() and (spread / self._working_size).max() >= LEAST_SPREAD / 2)

    def _after(self, step: Similarity) -> Similarity:
        a, b = self._to_plane[0] * step[0], self._to_plane[0] * step[1] + self._to_plane[1]
        zoom, roll = np.clip(abs(a), 1 / MOST_ZOOM, MOST_ZOOM), np.clip(np.angle(a), -MOST_ROLL, MOST_ROLL)
        bounded = zoom * np.exp(1j * roll)
        return bounded, b + (a - bounded) * self._centre  # the picture's centre keeps its place


def _lit_like(grey: np.ndarray, key: np.ndarray) -> np.ndarray:
    """Optical flow takes a change of exposure for motion."""
    gain = np.median((key[::8, ::8] + 1.0) / (grey[::8, ::8] + 1.0))
    return cv2.convertScaleAbs(grey, alpha=float(gain))


def _corners(grey: np.ndarray, objects: np.ndarray) -> np.ndarray:
    """The best corner [N, 2] of each cell that has one outside the objects."""
    strength = cv2.cornerMinEigenVal(grey, 5)
    for left, top, right, bottom in np.rint(objects + np.array([-6, -6, 6, 6])).clip(0).astype(int):
        strength[top:bottom, left:right] = 0
    return best_corners(strength, CELL)


def best_corners(strength: np.ndarray, cell: int) -> np.ndarray:
    """From a map of their strengths, the best corner [N, 2] of each square cell that has one."""
    rows, columns = strength.shape[0] // cell, strength.shape[1] // cell
    blocks = strength[: rows * cell, : columns * cell].reshape(rows, cell, columns, cell)
    cells = blocks.swapaxes(1, 2).reshape(rows * columns, cell * cell)
    row, column = np.divmod(np.arange(len(cells)), max(columns, 1))
    y, x = np.divmod(cells.argmax(1), cell)
    corners = np.column_stack([column * cell + x, row * cell + y]).astype(np.float32)
    return corners[cells.max(1) >= LEAST_CORNER]
