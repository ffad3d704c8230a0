"""Boxes as arrays [N, 4] of left, top, right and bottom, and what a detector says about them."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Detections:
    boxes: np.ndarray
    scores: np.ndarray  # [N], from 0 to 1
    labels: list[str]  # empty text where the class is not known


def from_centres(centres: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    return np.concatenate([centres - sizes / 2, centres + sizes / 2], axis=-1)


def centres_of(boxes: np.ndarray) -> np.ndarray:
    return (boxes[..., :2] + boxes[..., 2:]) / 2


def sizes_of(boxes: np.ndarray) -> np.ndarray:
    return boxes[..., 2:] - boxes[..., :2]


def areas_of(boxes: np.ndarray) -> np.ndarray:
    return sizes_of(boxes).prod(-1)


def shared_areas(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """[N, M]: the area that each of the first boxes has in common with each of the second."""
    width = np.minimum(first[:, 2, None], second[:, 2]) - np.maximum(first[:, 0, None], second[:, 0])
    height = np.minimum(first[:, 3, None], second[:, 3]) - np.maximum(first[:, 1, None], second[:, 1])
    return width.clip(0) * height.clip(0)


def iou(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """[N, M]: intersection over union."""
    shared = shared_areas(first, second)
    return shared / np.maximum(areas_of(first)[:, None] + areas_of(second) - shared, 1e-12)
