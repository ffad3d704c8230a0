"""A faint density of all futures, in each object's colour."""

import cv2
import numpy as np

from ..core import pictures
from .style import Colour

CELLS = 200  # along the picture's longer side
SPACING, MOST_POINTS_PER_STEP = 2, 24  # cells between the points that stand for a path
BLUR = 1.3  # cells
HALF_AT = 0.04  # the chance of passing a cell at which the haze has half its strength
MOST_OPACITY = 0.42
STEADY_SECONDS = 0.15
BRIGHTNESS = 0.88  # of the frame, so that lines stand out

Spread = tuple[np.ndarray, np.ndarray, Colour]  # an object's futures, complex [n, steps] in pixels, and their weights


class Haze:
    def __init__(self, size: tuple[int, int]) -> None:
        self._size, self._cells = size, pictures.fitted(size, CELLS)
        self._density: np.ndarray | None = None  # [h, w, 4]: the chance of passing times a colour, and that chance

    def over(self, frame: np.ndarray, objects: list[Spread], elapsed: float) -> np.ndarray:
        """A dimmed copy of the frame, with the haze."""
        density = self._splatted(objects)
        if self._density is not None:
            share = 1 - np.exp(-elapsed / STEADY_SECONDS)
            density = cv2.addWeighted(density, share, self._density, 1 - share, 0)
        self._density = density
        # The opacity rises fastest at first, which keeps rare branches visible beside the stem that all futures share.
        chance = density[..., 3:]
        under = cv2.blur(cv2.resize(frame, self._cells), (3, 3)) * np.float32(BRIGHTNESS)
        change = MOST_OPACITY * (density[..., :3] - chance * under) / (chance + HALF_AT)
        # Blending at the haze's own size leaves one pass over the large picture.
        enlarged = cv2.resize((change + 128.5).astype(np.uint8), self._size)
        return cv2.addWeighted(frame, BRIGHTNESS, enlarged, 1, -128, enlarged)

    def _splatted(self, objects: list[Spread]) -> np.ndarray:
        width, height = self._cells
        density = np.zeros((height * width, 4), np.float32)
        for futures, weights, colour in objects:
            futures = futures * (width / self._size[0])
            steps = np.diff(futures)
            count = int(np.clip(np.ceil(np.abs(steps).max() / SPACING), 1, MOST_POINTS_PER_STEP))
            strides = steps[..., None] / count
            points = futures[:, :-1, None] + strides * np.arange(count)
            # By length, so that a future which stands still leaves no blot.
            amounts = np.broadcast_to(weights[:, None, None] * np.abs(strides).clip(max=SPACING), points.shape)
            inside = (points.real >= 0) & (points.real < width) & (points.imag >= 0) & (points.imag < height)
            cells = points[inside].imag.astype(int) * width + points[inside].real.astype(int)
            cells, which = np.unique(cells, return_inverse=True)
            density[cells] += np.bincount(which, amounts[inside])[:, None] * (*colour, 1)
        return cv2.GaussianBlur(density.reshape(height, width, 4), (0, 0), BLUR)
