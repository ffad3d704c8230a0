"""What is drawn over a video and stays put when the camera moves: black bars, captions and logos."""

from collections.abc import Sequence
from functools import reduce

import cv2
import numpy as np

from ...core import pictures
from . import masks, similarity
from .camera import CameraPath
from .past import edge_strength

BLACK = 24  # the brightest grey of a bar


def picture_box(frames: Sequence[np.ndarray]) -> tuple[int, int, int, int]:
    """The left, top, right and bottom of what lies between black bars."""
    brightest = reduce(cv2.max, map(pictures.grey, frames))
    height, width = brightest.shape
    top, bottom = _bar(brightest), height - _bar(brightest[::-1])
    columns = brightest[top:bottom].T
    return _bar(columns), top, width - _bar(columns[::-1]), bottom


def _bar(rows: np.ndarray) -> int:
    """How many of the first rows are a bar: black but for any subtitle, and ending in a straight edge."""
    rows = rows[: round(0.42 * len(rows))]
    if len(rows) < 8 or (black := int(np.median(rows[0]))) > BLACK:
        return 0
    lit = (rows > black + 6).mean(1)
    end = int(np.argmax(lit > 0.5))
    if not end or lit[max(0, end - 4) : end].min() > 0.03:
        return 0
    return end + 1  # the next row is often half dark


def captions(greys: Sequence[np.ndarray], camera: CameraPath) -> np.ndarray:
    """A mask of the sharp marks that have kept their place in the frame while the scene moved under them."""
    size = pictures.size_of(greys[0])
    moved = np.flatnonzero(camera.shifts > 2.5)[:8]
    if len(moved) < 2:
        return np.zeros_like(greys[0])
    edges = edge_strength(greys[0])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    change, expected = np.zeros_like(edges), np.zeros_like(edges)
    for index in moved:
        change = cv2.max(change, cv2.absdiff(greys[0], greys[index]))
        # An edge that runs along the camera's move does not change either, so a change must have been expected.
        shifted = cv2.warpAffine(
            greys[0], similarity.matrix(camera.moves[index])[:2], size, greys[0].copy(), flags, cv2.BORDER_TRANSPARENT
        )
        expected = cv2.max(expected, cv2.absdiff(greys[0], shifted))
    steady = masks.mask_of((change < 14) & (change < expected // 6) & (masks.grown(edges, 1) > 20))
    dense = masks.mask_of(cv2.blur(steady, (15, 7)) > 45)
    found = np.zeros_like(steady)
    for patch in masks.pieces(masks.closed(dense, 4), 60):
        if not _has_corners(greys[0][patch.box], steady[patch.box]):
            continue
        strokes = masks.touching(masks.mask_of(change < 14) & masks.grown(steady, 2), steady)[patch.box]
        found[patch.box] |= strokes & masks.grown(patch.mask, 3)
    return masks.grown(masks.closed(found, 2), 1)


def _has_corners(grey: np.ndarray, mask: np.ndarray) -> bool:
    """Whether the edges in a mask run in all directions, as those of letters do."""
    slopes = (cv2.Sobel(grey, cv2.CV_32F, 1, 0) + 1j * cv2.Sobel(grey, cv2.CV_32F, 0, 1))[mask > 0]
    return bool(abs((slopes**2).sum()) < 0.6 * (np.abs(slopes) ** 2).sum())
