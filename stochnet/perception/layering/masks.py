"""Small operations on masks, which are uint8 pictures of 0 and 255."""

from typing import NamedTuple

import cv2
import numpy as np


def mask_of(condition: np.ndarray) -> np.ndarray:
    return condition.view(np.uint8) * np.uint8(255)


def _disc(radius: int) -> np.ndarray:
    return cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * radius + 1,) * 2)


def pieces_where(chosen: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """A mask of the pixels whose label is chosen."""
    return mask_of(chosen.take(labels))


def grown(mask: np.ndarray, radius: int) -> np.ndarray:
    return cv2.dilate(mask, _disc(radius))


def shrunk(mask: np.ndarray, radius: int) -> np.ndarray:
    return cv2.erode(mask, _disc(radius))


def closed(mask: np.ndarray, radius: int) -> np.ndarray:
    return shrunk(grown(mask, radius), radius)


def opened(mask: np.ndarray, radius: int) -> np.ndarray:
    return grown(shrunk(mask, radius), radius)


def without_holes(mask: np.ndarray) -> np.ndarray:
    outlines, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    return cv2.drawContours(np.zeros_like(mask), outlines, -1, (255,), cv2.FILLED)


def touching(mask: np.ndarray, seeds: np.ndarray) -> np.ndarray:
    """The connected pieces of a mask that hold a seed."""
    count, pieces = cv2.connectedComponents(mask)
    kept = np.bincount(pieces[seeds > 0].astype(int), minlength=count) > 0
    kept[0] = False
    return pieces_where(kept, pieces)


def largest(mask: np.ndarray) -> np.ndarray:
    """Its largest connected piece."""
    count, labels, boxes, _ = cv2.connectedComponentsWithStats(mask)
    return mask_of(labels == 1 + boxes[1:, 4].argmax()) if count > 1 else mask


class Patch(NamedTuple):
    """A mask of a small part of a picture."""

    mask: np.ndarray
    box: tuple[slice, slice]  # its rows and columns in the picture

    @property
    def corner(self) -> complex:
        return complex(self.box[1].start, self.box[0].start)

    @property
    def area(self) -> int:
        return cv2.countNonZero(self.mask)

    @property
    def surroundings(self) -> tuple[slice, slice]:
        """A box that reaches further each way."""
        (rows, columns), reach = self.box, max(self.mask.shape) * 2 // 3
        top, left = max(0, rows.start - reach), max(0, columns.start - reach)
        return np.s_[top : rows.stop + reach, left : columns.stop + reach]

    def placed(self, shape: tuple[int, ...]) -> np.ndarray:
        """As a mask of the whole picture."""
        whole = np.zeros(shape, np.uint8)
        whole[self.box] = self.mask
        return whole


def patch_of(mask: np.ndarray, margin: int) -> Patch:
    """All of a mask, with a margin."""
    left, top, width, height = cv2.boundingRect(mask)
    box = np.s_[max(0, top - margin) : top + height + margin, max(0, left - margin) : left + width + margin]
    return Patch(mask[box].copy(), box)


def pieces(mask: np.ndarray, smallest: int) -> list[Patch]:
    """The connected pieces of at least the `smallest` area, largest first."""
    _, labels, boxes, _ = cv2.connectedComponentsWithStats(mask)
    found = []
    for label in 1 + np.argsort(-boxes[1:, 4], kind="stable"):
        left, top, width, height, area = boxes[label].tolist()
        if area >= smallest:
            box = np.s_[top : top + height, left : left + width]
            found.append(Patch(mask_of(labels[box] == label), box))
    return found
