"""A moving camera: for each frame a similarity, as a 3x3 matrix, from its pixels to a plane that stands still."""

from collections.abc import Sequence

import numpy as np

FIXED = np.eye(3)
FIXED.flags.writeable = False


def at_frames(camera: np.ndarray | None, places: np.ndarray | int) -> np.ndarray:
    """[..., 3, 3] at frames counted from 0. Frames outside `camera` take its nearest matrix."""
    if camera is None:
        return np.broadcast_to(FIXED, (*np.shape(places), 3, 3))
    return camera[np.clip(places, 0, len(camera) - 1)]


def held(places: np.ndarray, matrices: np.ndarray) -> np.ndarray | None:
    """A matrix for each frame, from those of some rising `places`; each holds until the next. None if none moves."""
    if (matrices == FIXED).all():
        return None
    return matrices[(np.searchsorted(places, np.arange(places[-1] + 1), side="right") - 1).clip(0)]


def moved(points: np.ndarray, matrices: np.ndarray) -> np.ndarray:
    """Points [N, ..., 2] through one matrix, or each of the N through its own."""
    if matrices.ndim == 3:
        matrices = np.expand_dims(matrices, tuple(range(1, points.ndim - 1)))
    return points[..., :1] * matrices[..., :2, 0] + points[..., 1:] * matrices[..., :2, 1] + matrices[..., :2, 2]


def zoom_of(matrices: np.ndarray) -> np.ndarray:
    """[..., 1]: by how much lengths grow."""
    return np.hypot(matrices[..., 0, :1], matrices[..., 1, :1])


def moved_boxes(boxes: np.ndarray, matrices: np.ndarray) -> np.ndarray:
    """Boxes [N, 4] by their corners. They stay upright."""
    centres, reach = moved((boxes[:, :2] + boxes[:, 2:]) / 2, matrices), (boxes[:, 2:] - boxes[:, :2]) / 2
    return np.hstack([centres - reach * zoom_of(matrices), centres + reach * zoom_of(matrices)])


def facing(homography: np.ndarray, size: Sequence[float]) -> np.ndarray:
    """A homography with the sign that makes its third coordinate positive on the ground, at the picture's bottom."""
    return homography * np.sign(homography[2] @ (size[0] / 2, size[1], 1))
