"""Pictures of 16 bits, 32 bits or floats as 8-bit RGB. Such files do not say which value is white."""

from collections.abc import Iterable
from dataclasses import dataclass

import cv2
import numpy as np

# A sensor of 8 to 14 bits fills only the low end of a 16-bit file.
INTEGER_WHITES = (2**8 - 1, 2**10 - 1, 2**12 - 1, 2**14 - 1, 2**16 - 1)
NARROW = 1 / 32  # a picture that uses less of its range, as a thermal camera's does, would be one flat grey


@dataclass(frozen=True)
class Levels:
    black: float = 0
    white: float = 255

    def apply(self, picture: np.ndarray) -> np.ndarray:
        """uint8 RGB, from grey [H, W] or colour [H, W, 3]. Values beyond the levels are clipped, and NaN is black."""
        if picture.dtype != np.uint8:
            with np.errstate(over="ignore", invalid="ignore"):
                scaled = picture.astype(np.promote_types(picture.dtype, np.float32))
                scaled -= self.black
                scaled *= 255 / (self.white - self.black)
            picture = np.rint(np.fmin(np.fmax(scaled, 0), 255)).astype(np.uint8)
        return cv2.cvtColor(picture, cv2.COLOR_GRAY2RGB) if picture.ndim == 2 else picture


def levels_of(pictures: Iterable[np.ndarray]) -> Levels:
    """One scale for a clip, from its first picture that is not blank. No frame then depends on a later one."""
    for picture in pictures:
        values = picture[np.isfinite(picture)]
        if picture.dtype != np.uint8 and values.any():
            return _levels_between(float(values.min()), float(values.max()), picture.dtype.kind == "f")
    return Levels()


def _levels_between(low: float, high: float, floats: bool) -> Levels:
    whites = (1,) if floats else INTEGER_WHITES
    white = next((white for white in whites if high <= white), None)
    if low == high:
        return Levels(min(low, 0), white or high)
    if white is None or low < 0 or (white != 255 and high - low < NARROW * white):
        return Levels(low, high)
    return Levels(0, white)
