"""The scene without what moves in it: the median of a few earlier frames."""

from collections import deque
from typing import NamedTuple

import cv2
import numpy as np

from ..core import pictures

SAMPLES = 11
# Between samples. They are close at first, so that what stood in the first frame is soon forgotten.
SHORTEST_PAUSE, LONGEST_PAUSE = 0.15, 1.5
PAUSE_PER_AGE = 0.12
MOVING_PAUSE = 0.3  # the longest while the camera moves, which brings new ground into view


class View(NamedTuple):
    picture: np.ndarray
    camera: np.ndarray  # from its pixels to the steady plane


class Background:
    def __init__(self) -> None:
        self._samples: deque[View] = deque(maxlen=SAMPLES)
        self._began = self._sampled = 0.0

    def update(self, view: View, seconds: float) -> tuple[np.ndarray, np.ndarray]:
        """The background as this view would show it, and how much each of its pixels usually differs."""
        if not self._samples:
            self._began = seconds
        if not self._samples or seconds - self._sampled >= self._pause(view, seconds):
            self._samples.append(view)
            self._sampled = seconds
            aligned = [lit_like(_seen_from(view, sample, view.picture), view.picture) for sample in self._samples]
            self._median = View(median_of(aligned), view.camera)
            self._noise = View(median_of([difference(each, self._median.picture) for each in aligned]), view.camera)
        background = lit_like(_seen_from(view, self._median, view.picture), view.picture)
        return background, _seen_from(view, self._noise, np.zeros_like(self._noise.picture))

    def _pause(self, view: View, seconds: float) -> float:
        shift = np.abs(view.camera - self._samples[-1].camera)[:2, 2].max()
        longest = MOVING_PAUSE if shift > 0.02 * max(view.picture.shape) else LONGEST_PAUSE
        return float(np.clip(PAUSE_PER_AGE * (seconds - self._began), SHORTEST_PAUSE, longest))


def difference(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """In the colour that differs most."""
    red, green, blue = cv2.split(cv2.absdiff(first, second))
    return cv2.max(cv2.max(red, green), blue)


def _seen_from(view: View, other: View, unseen: np.ndarray) -> np.ndarray:
    """The other's picture from this view's camera, with `unseen` where it shows nothing."""
    if (view.camera == other.camera).all():
        return other.picture
    step = (np.linalg.inv(view.camera) @ other.camera)[:2]
    size = pictures.size_of(unseen)
    return cv2.warpAffine(other.picture, step, size, unseen.copy(), cv2.INTER_LINEAR, cv2.BORDER_TRANSPARENT)


def lit_like(picture: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Cameras change their exposure and their white balance, above all when something large comes in."""
    gain = np.median((other[::12, ::12] + 1.0) / (picture[::12, ::12] + 1.0), axis=(0, 1))
    return picture if (gain == 1).all() else cv2.transform(picture, np.diag(gain))


def median_of(stack: list[np.ndarray]) -> np.ndarray:
    """By half of a bubble sort, which on whole pictures is many times as fast as `np.median`."""
    stack = list(stack)
    middle = len(stack) // 2
    for end in range(len(stack) - 1, middle - 1, -1):
        for place in range(end):
            pair = stack[place], stack[place + 1]
            stack[place], stack[place + 1] = cv2.min(*pair), cv2.max(*pair)
    return stack[middle]
