"""Plain surfaces, such as a lorry's side or a dark coat. Only their ends change as they move."""

import cv2
import numpy as np

from ..background import difference
from . import masks
from .tracking import SMALLEST, Mover

STEPS = 5, 9, 14  # levels: an edge between two surfaces is taken to be each of these in turn


def own_surfaces(mover: Mover, picture: np.ndarray, change: np.ndarray, taken: np.ndarray) -> np.ndarray:
    """A mask of the surfaces on which a mover has changed the picture, but for what other movers have `taken`."""
    mask, box = mover.patch
    # A fainter change is a soft shadow on the ground.
    core = masks.shrunk(mask, 2) & masks.mask_of(change[box] > 0.2 * np.quantile(change[box][mask > 0], 0.85))
    hull = cv2.fillConvexPoly(np.zeros_like(mask), cv2.convexHull(cv2.findNonZero(mask)), (255,))
    steps = difference(masks.grown(picture[box], 1), masks.shrunk(picture[box], 1))
    whole, merging = np.zeros_like(mask), np.zeros_like(mask)
    for step in STEPS:
        count, labels, boxes, _ = cv2.connectedComponentsWithStats(masks.mask_of(steps < step), connectivity=4)
        changed, enclosed = (np.bincount(labels[each > 0].astype(int), minlength=count) for each in (core, hull))
        changed[0] = 0  # the edges between the surfaces
        own = changed > np.maximum(SMALLEST / 2, 0.15 * enclosed)
        whole |= masks.pieces_where(own & (enclosed > 0.85 * boxes[:, 4]), labels)
        merging |= masks.pieces_where(own & (changed > 0.1 * cv2.countNonZero(core)), labels)
    # One that merges with the background has no end, so it only fills the mover's bays.
    found = whole | (merging & hull & _without_bays(mask, 0.5 * mover.radius))
    return masks.grown(found, 2) & (mask | ~taken[box])


def _without_bays(mask: np.ndarray, radius: float) -> np.ndarray:
    """As `masks.closed`, which is slow with a large radius."""
    near = masks.mask_of(cv2.distanceTransform(~mask, cv2.DIST_L2, 3) <= radius)
    return masks.mask_of(cv2.distanceTransform(near, cv2.DIST_L2, 3) > radius)
