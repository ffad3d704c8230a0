"""The eight ways to turn or mirror a picture, as EXIF tags and videos' display matrices ask for them."""

from typing import Any, NamedTuple

import cv2
import numpy as np


class Orientation(NamedTuple):
    """What to do with the stored picture, in this order."""

    transpose: bool = False
    flip_x: bool = False
    flip_y: bool = False

    def apply(self, picture: np.ndarray) -> np.ndarray:
        if self.transpose:
            picture = cv2.transpose(picture)
        if self.flip_x:
            picture = cv2.flip(picture, 1)
        if self.flip_y:
            picture = cv2.flip(picture, 0)
        return np.ascontiguousarray(picture)


EXIF_ORIENTATIONS = {
    2: Orientation(flip_x=True),
    3: Orientation(flip_x=True, flip_y=True),
    4: Orientation(flip_y=True),
    5: Orientation(transpose=True),
    6: Orientation(transpose=True, flip_x=True),
    7: Orientation(transpose=True, flip_x=True, flip_y=True),
    8: Orientation(transpose=True, flip_y=True),
}


def orientation_of(frame: Any) -> Orientation:
    """From a PyAV frame's display matrix, to the nearest quarter turn. Its `rotation` alone misses any mirroring."""
    matrix = frame.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return Orientation()
    # The stored point (x, y) is shown at (a x + c y, b x + d y).
    a, b, _, c, d = np.frombuffer(matrix, np.int32, 5).tolist()
    if abs(b) > abs(a):
        return Orientation(transpose=True, flip_x=c < 0, flip_y=b < 0)
    return Orientation(flip_x=a < 0, flip_y=d < 0)
