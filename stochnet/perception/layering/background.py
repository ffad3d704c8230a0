"""What lies behind the movers and beyond the frame's edge, from earlier frames."""

from collections.abc import Sequence

import cv2
import numpy as np

from ...core import pictures
from ..background import difference, median_of
from .masks import mask_of, opened, shrunk
from .past import Past

MOST_FRAMES = 9
GRAIN = 8  # levels: stronger detail than this is taken to be a shape


def evenly_spaced(ticks: np.ndarray) -> np.ndarray:
    """Key frames that cover the past evenly, so that a slow mover is in few of them at any one place."""
    return np.unique(np.abs(ticks - np.linspace(0, ticks[-1], MOST_FRAMES)[:, None]).argmin(1))


def median(past: Past, masks: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Each pixel's median over the key frames whose masks have it, and a mask of the pixels that any has."""
    # Missing values count as black and white by turns, which leaves the median of the others in the middle.
    filler, known, values = np.zeros_like(masks[0]), np.zeros_like(masks[0]), []
    for index in evenly_spaced(past.ticks):
        values.append(cv2.copyTo(past.frames[index], masks[index], cv2.merge([filler] * 3)))
        filler, known = filler ^ ~masks[index], known | masks[index]
    if len(values) % 2 == 0:
        values.append(cv2.merge([filler] * 3))
    return median_of(values), known


def plate(past: Past, clear: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """The background, given masks of where each key frame shows it, and a mask of where it is known."""
    picture, known = median(past, clear)
    # A stray limb is in few frames. So where most of them disagree with the median, it is not to be trusted.
    votes = np.zeros(known.shape, np.int16)
    for index in evenly_spaced(past.ticks):
        agrees = cv2.blur(difference(past.frames[index], picture), (3, 3)) < 20
        votes += np.where(agrees, np.int16(3), np.int16(-2)) * (clear[index] > 0)
    known = known & opened(mask_of(votes > 1), 1)
    return cv2.copyTo(past.frames[0], clear[0], picture), known | clear[0]


def filled(picture: np.ndarray, known: np.ndarray) -> np.ndarray:
    """The picture with the pixels outside a mask blended from the known ones around them."""
    if known.all() or not known.any():
        return picture
    weight = known.astype(np.float32) / 255
    levels = [cv2.merge([*cv2.split(cv2.copyTo(picture, known).astype(np.float32)), weight])]
    while min(levels[-1].shape[:2]) > 1 or levels[-1][..., 3].min() <= 0:
        levels.append(cv2.pyrDown(levels[-1]))
    guess: np.ndarray = levels.pop()
    guess = guess / guess[..., 3:]
    for level in levels[::-1]:
        blended = level + 0.02 * pictures.resize(guess, pictures.size_of(level))
        guess = blended / blended[..., 3:]
    return cv2.copyTo(picture, known, cv2.convertScaleAbs(guess[..., :3]))


def continued(mirrored: np.ndarray, known: np.ndarray) -> np.ndarray:
    """A guess at what lies outside a mask, from a picture that is mirrored there.

    The known colours go ever more out of focus. Run straight on, they would stretch a car that the edge cuts. The
    mirror image lends them its grain, but not its shapes, which would show a face twice.
    """
    # The outermost pixels of a video are often dark.
    inner = shrunk(known, 4)
    colours = filled(mirrored, inner if inner.any() else known)
    detail = mirrored.astype(np.float32) - cv2.GaussianBlur(mirrored, (0, 0), 3)
    strength = cv2.blur(np.square(detail), (7, 7)) / GRAIN**2
    return (colours + detail / (1 + np.square(strength))).clip(0, 255).astype(np.uint8)
