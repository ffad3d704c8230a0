"""Whatever differs from the background. It needs no weights."""

from collections.abc import Iterator

import cv2
import numpy as np

from ..core import pictures
from .background import Background, View, difference
from .boxes import Detections, areas_of, shared_areas

WORKING_SIDE = 640
LEAST_CHANGE = 16  # grey levels
NOISE_FACTOR = 3  # times a pixel's usual change is added to that, so leaves and water stay background
CORE_FACTOR = 1.75  # some of a mover must change by this much more
LEAST_AREA = 6  # working pixels
LARGEST_SHARE = 0.6  # of the picture. If more changes, it is a cut or the lights, and the background starts afresh
GHOST_RATIO = 1.5  # by which a blob's outline is sharper in the background, if the object was there and has left
DARKEST_SHADOW = 0.4  # as a share of the background's brightness
SHADOW_TINT = 12  # grey levels by which a shadow may differ from the darkened background
LEAST_BODY = 0.2  # of a blob. With less that is unlike a shadow, the object itself is grey
SCORE = 0.6  # of every mover. With it, the tracker reports none before its third frame


class MoverFinder:
    def __init__(self, size: tuple[int, int]) -> None:
        self._size = pictures.fitted(size, WORKING_SIDE)
        self._zoom = np.diag([*np.divide(self._size, size), 1])
        self._background = Background()

    def update(self, frame: np.ndarray, seconds: float, camera: np.ndarray) -> Detections:
        """`camera` is this frame's matrix to the steady plane."""
        picture = cv2.GaussianBlur(pictures.resize(frame, self._size), (3, 3), 0)
        view = View(picture, self._zoom @ camera @ np.linalg.inv(self._zoom))
        background, noise = self._background.update(view, seconds)
        excess = difference(picture, background) / (LEAST_CHANGE + NOISE_FACTOR * noise.astype(np.float32))
        changed, found = excess > 1, []
        if changed.mean() > LARGEST_SHARE:
            self._background = Background()
        else:
            found = list(_movers(changed, excess > CORE_FACTOR, picture, background))
        boxes = _joined(np.reshape(found, (-1, 4)).astype(float)) / np.tile(self._zoom.diagonal()[:2], 2)
        return Detections(boxes, np.full(len(boxes), SCORE), [""] * len(boxes))


def _movers(changed: np.ndarray, core: np.ndarray, picture: np.ndarray, background: np.ndarray) -> Iterator[np.ndarray]:
    for outline in _outlines(changed, 5):
        left, top, width, height = cv2.boundingRect(outline)
        window, corner = np.s_[top : top + height, left : left + width], np.array([left, top], np.int32)
        blob = cv2.drawContours(np.zeros((height, width), np.uint8), [outline - corner], 0, (1,), -1) > 0
        if np.count_nonzero(core[window] & blob) < max(LEAST_AREA, 0.1 * blob.sum()):
            continue
        body = blob & changed[window] & ~_like_shadow(picture[window], background[window])
        parts = [outline]
        if body.sum() >= LEAST_BODY * blob.sum():
            parts = [part + corner for part in _outlines(body, round(0.08 * min(width, height)) * 2 + 1)]
            largest = max(map(len, parts), default=0)
            parts = [part for part in parts if len(part) >= 0.2 * largest]
        for part in parts:
            if _sharpness(background, part) <= GHOST_RATIO * _sharpness(picture, part):
                yield np.append(part.min((0, 1)), part.max((0, 1)) + 1)


def _outlines(mask: np.ndarray, gap: int) -> list[np.ndarray]:
    """Of the blobs in a mask, once gaps narrower than `gap` are closed. Each is [N, 1, 2]."""
    padded = cv2.copyMakeBorder(mask.astype(np.uint8), gap, gap, gap, gap, cv2.BORDER_CONSTANT)
    closed = cv2.morphologyEx(padded, cv2.MORPH_CLOSE, np.ones((gap, gap), np.uint8))
    outlines, _ = cv2.findContours(closed, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE, offset=(-gap, -gap))
    return [outline for outline in outlines if len(outline) >= LEAST_AREA]


def _like_shadow(picture: np.ndarray, background: np.ndarray) -> np.ndarray:
    """Where the picture has the background's colour, only darker."""
    share = pictures.grey(picture) / (pictures.grey(background) + np.float32(1))
    darkened = cv2.multiply(background, cv2.merge([share] * 3), dtype=cv2.CV_8U)
    return (share > DARKEST_SHADOW) & (share < 1) & (difference(picture, darkened) < SHADOW_TINT)


def _sharpness(picture: np.ndarray, outline: np.ndarray) -> float:
    """The mean contrast across an outline."""
    x, y = (outline[:, 0, axis] for axis in (0, 1))
    height, width = picture.shape[:2]
    across = picture[y, (x + 2).clip(max=width - 1)].astype(float) - picture[y, (x - 2).clip(0)]
    down = picture[(y + 2).clip(max=height - 1), x].astype(float) - picture[(y - 2).clip(0), x]
    return float(np.hypot(across, down).max(1).mean())


def _joined(boxes: np.ndarray) -> np.ndarray:
    """An object falls apart where it has the background's colour. A box that lies mostly in a larger one joins it."""
    joined = np.empty((0, 4))
    for box in boxes[np.argsort(-areas_of(boxes), kind="stable")]:
        reach = 0.1 * (joined[:, 2:] - joined[:, :2])
        holders = shared_areas(box[None], joined + np.hstack([-reach, reach]))[0] > 0.5 * areas_of(box)
        if holders.any():
            holder = joined[holders.argmax()]
            holder[:2], holder[2:] = np.minimum(holder[:2], box[:2]), np.maximum(holder[2:], box[2:])
        else:
            joined = np.vstack([joined, box])
    return joined
