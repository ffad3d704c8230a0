"""What the tracker takes from the frame itself: each box's colours, and whether the border cuts it off."""

import cv2
import numpy as np

from .boxes import sizes_of

BORDER = 0.03  # of its size: a box this near the frame's border is cut off by it
COLOUR_BINS = 8, 5, 5  # of brightness and the two colour differences


def colours_of(frame: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """[N, bins]: a histogram of the middle of each box, with its upper and lower half apart."""
    bins = int(np.prod(COLOUR_BINS))
    if not len(boxes):
        return np.empty((0, 2 * bins))
    across, down = np.meshgrid(np.linspace(0.25, 0.75, 10), np.linspace(0.1, 0.9, 24))
    places = boxes[:, None, :2] + sizes_of(boxes)[:, None] * np.column_stack([across.ravel(), down.ravel()])
    x, y = np.moveaxis(places.astype(int).clip(0, np.array(frame.shape[1::-1]) - 1), -1, 0)
    samples = cv2.cvtColor(frame[y, x], cv2.COLOR_RGB2YCrCb)
    # Greys lie in the middle of a bin, so that noise does not split them.
    levels = ((samples - np.array([0, 93, 93])) // (32, 14, 14)).clip(0, np.subtract(COLOUR_BINS, 1))
    slots = np.ravel_multi_index(tuple(np.moveaxis(levels, -1, 0)), COLOUR_BINS) + bins * (down.ravel() > 0.5)
    return np.array([np.bincount(own, minlength=2 * bins) for own in slots]) / across.size


def cut_sides_of(boxes: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """[M, 2]: along x and y, -1 where the frame's border cuts off a box's start, 1 where it cuts its end, or else 0."""
    margin = BORDER * sizes_of(boxes) + 1
    return (boxes[:, 2:] > size - margin).astype(int) - (boxes[:, :2] < margin)


def uncut(measured: np.ndarray, cut_sides: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """[N, M, 4]: each box as each object. One that leaves the frame keeps its size, or it would seem to slow down."""
    hidden = (sizes[:, None] - measured[:, 2:]).clip(0) * np.abs(cut_sides)
    return measured + np.concatenate([cut_sides * hidden / 2, hidden], axis=-1)
