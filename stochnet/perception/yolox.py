"""Megvii's YOLOX (Ge et al. 2021), run by OpenCV: the boxes and classes of the objects in one frame."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

import cv2
import numpy as np

from ..core import limits, pictures
from ..core.errors import StochnetError
from .boxes import Detections, from_centres, iou
from .classes import COCO, MOVING, group_of
from .model_files import YOLOX_NANO

STRIDES = (8, 16, 32)
LONGER_SIDE = 640
PANORAMA_AREA = 640 * 360  # a wider picture gets this many pixels, or its objects would be too small to find
TRAINED_SIDE = 416  # a smaller picture is enlarged to this
PADDING = 114
LEAST_SCORE = 0.1  # weak detections start no track, but may continue one
SAME_OBJECT_IOU = 0.55
MOST_CANDIDATES = 1000


class Detector:
    """Several threads may call it at once."""

    def __init__(self, model: Path | None = None, classes: Sequence[str] = MOVING) -> None:
        self._path = YOLOX_NANO.path(model)
        limits.check_limit("The detector's size in bytes", self._path.stat().st_size, 2**30)
        self._content = np.fromfile(self._path, np.uint8)  # given a path, OpenCV would open files that it names
        self._idle: dict[tuple[int, ...], list[cv2.dnn.Net]] = {}  # by the shape of their input
        groups = set(map(group_of, classes))
        self._wanted = np.array([group_of(name) in groups for name in COCO])
        self._groups = np.unique([group_of(name) for name in COCO], return_inverse=True)[1]

    def __call__(self, frame: np.ndarray) -> Detections:
        """Of the wanted classes and their groups, the surest first."""
        size = pictures.size_of(frame)
        width, height = _input_size(size)
        padded = np.full((-(-height // 32) * 32, -(-width // 32) * 32, 3), PADDING, np.uint8)
        padded[:height, :width] = _reduced(frame, (width, height))
        rows, (cells, strides) = self._forward(padded), _grid(*padded.shape[:2])

        likely = np.flatnonzero(rows[:, 4] >= LEAST_SCORE)
        kinds = rows[likely, 5:].argmax(1)
        scores = rows[likely, 4] * rows[likely, 5 + kinds]
        order = np.argsort(-scores, kind="stable")
        order = order[self._wanted[kinds[order]] & (scores[order] >= LEAST_SCORE)][:MOST_CANDIDATES]
        likely, kinds, scores = likely[order], kinds[order], scores[order].astype(float)

        to_frame = strides[likely] * np.divide(size, (width, height))
        boxes = from_centres((rows[likely, :2] + cells[likely]) * to_frame, np.exp(rows[likely, 2:4]) * to_frame)
        boxes, kept = _merged(boxes.clip(0, np.tile(size, 2)), scores, self._groups[kinds])
        return Detections(boxes, scores[kept], [COCO[kind] for kind in kinds[kept]])

    def _forward(self, picture: np.ndarray) -> np.ndarray:
        """A row for each cell: the centre's offset and the log size in cells, objectness, and the classes."""
        idle = self._idle.setdefault(picture.shape, [])
        refusal = f"{self._path} is damaged, or is not a YOLOX model of COCO's classes. {YOLOX_NANO.advice}"
        try:
            try:
                network = idle.pop()
            except IndexError:  # other threads have them all
                network = cv2.dnn.readNetFromONNX(self._content)
            network.setInput(cv2.dnn.blobFromImage(picture, swapRB=True))
            rows = network.forward()[0].copy()
        except cv2.error as error:
            raise StochnetError(refusal) from error
        if rows.shape != (len(_grid(*picture.shape[:2])[0]), 5 + len(COCO)):
            raise StochnetError(refusal)
        idle.append(network)
        return rows


def _input_size(size: tuple[int, int]) -> tuple[int, int]:
    zoom = max(LONGER_SIDE / max(size), (PANORAMA_AREA / (size[0] * size[1])) ** 0.5)
    zoom = min(zoom, max(1, TRAINED_SIDE / max(size)))
    return max(1, round(size[0] * zoom)), max(1, round(size[1] * zoom))


def _reduced(frame: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """Averaging is quick only by whole factors, so it halves the frame, and interpolation does the rest."""
    while frame.shape[1] >= 2 * size[0] and frame.shape[0] >= 2:
        frame = cv2.resize(frame, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return cv2.resize(frame, size)


@cache
def _grid(height: int, width: int) -> tuple[np.ndarray, np.ndarray]:
    """The column and row [C, 2] of each cell, and its stride [C, 1]."""
    cells = [np.indices((height // stride, width // stride))[::-1].reshape(2, -1).T for stride in STRIDES]
    return np.concatenate(cells), np.repeat(STRIDES, [len(each) for each in cells])[:, None]


def _merged(boxes: np.ndarray, scores: np.ndarray, groups: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """One box for each object, and the index of its surest candidate. The candidates come surest first."""
    same = (groups[:, None] == groups) & (iou(boxes, boxes) > SAME_OBJECT_IOU)
    free, kept, weights = same.diagonal().copy(), [], []  # a box with no area is not even the same as itself
    while free.any():
        kept.append(best := free.argmax())
        weights.append((free & same[best]) * scores**2)
        free &= ~same[best]
    # Neighbouring cells fire for one object, and their mean is steadier than the best of them.
    shares = np.reshape(weights, (len(kept), len(boxes)))
    return shares @ boxes / shares.sum(1, keepdims=True), np.array(kept, int)
