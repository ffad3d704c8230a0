"""Dense optical flow between two pictures."""

import cv2
import numpy as np

SMALLEST = 32  # OpenCV's DIS needs pictures of about this many pixels each way


def measure_flow(before: np.ndarray, after: np.ndarray, finest: int | None = None) -> np.ndarray:
    """How each pixel of the grey picture `after` has moved since `before`: [H, W, (dx, dy)].

    By default this is OpenCV's medium preset. With `finest`, it is a quicker search that foretells the next frame as
    well, and that ends on the picture halved so many times.
    """
    height, width = after.shape
    if min(height, width) < SMALLEST:
        margins = 0, max(0, SMALLEST - height), 0, max(0, SMALLEST - width)
        before, after = (cv2.copyMakeBorder(picture, *margins, cv2.BORDER_REPLICATE) for picture in (before, after))
    search = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    if finest is not None:
        search.setFinestScale(finest)
        search.setPatchStride(4)
        search.setGradientDescentIterations(12)
        search.setVariationalRefinementIterations(2)
    return -search.calc(after, before, None)[:height, :width]  # type: ignore[call-overload]
