"""Square pictures of a body. One box, that of its last observed pose, crops the whole history."""

import math

import cv2
import numpy as np

from ..core import pictures
from ..core.clip import Clip
from ..core.errors import StochnetError
from ..core.skeleton import Skeleton
from ..store.patches import Reader
from ..synthetic.figures import LOOKS, look_numbered, paint_figure
from .glimpses import FROM_MAP


def filmed(clip: Clip, read: Reader, frames: np.ndarray, to_source: np.ndarray, side: int) -> list[np.ndarray]:
    """Crops of some frames of a clip's video. `to_source` [2, 3] takes a crop's pixel to the source's."""
    assert clip.video is not None
    # Rounding down keeps to frames that have been observed, and a history that starts too early repeats the first.
    indices = [max(math.floor(frame + 1e-6) - clip.first_frame, 0) for frame in frames.tolist()]
    if max(indices) >= len(clip.video):
        raise StochnetError(f"{clip.name} has {len(clip.video)} frames, and its poses reach frame {frames.max():.0f}.")
    decoded = dict(read(indices))
    size = pictures.size_of(decoded[indices[0]])
    zoom = np.divide(size, clip.video.size)[:, None]
    region, halvings, matrix = _reduction(zoom * to_source + (zoom - 1) * [0, 0, 0.5], side, size)
    crops = {}
    for index, frame in decoded.items():
        part = frame[region]
        for _ in range(halvings):
            part = cv2.resize(part, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        crops[index] = cv2.warpAffine(part, matrix, (side, side), flags=FROM_MAP)
    return [crops[index] for index in indices]


def _reduction(matrix: np.ndarray, side: int, size: tuple[int, int]) -> tuple[tuple[slice, ...], int, np.ndarray]:
    """Bilinear sampling aliases beyond a factor of two, so the part of a frame under a crop is first averaged down.

    Returns that part, how often to halve it, and the matrix from the crop's pixels to the result's.
    """
    (a, b, _), (c, d, _) = rows = matrix.tolist()
    shrinking, cell = math.sqrt(abs(a * d - b * c)), 1
    while shrinking > 2 * cell and min(size) >= 2 * cell:
        cell *= 2
    region = []
    for row, length in zip(rows, size, strict=True):
        corners = [row[2] + side * (row[0] * x + row[1] * y) for x in (0, 1) for y in (0, 1)]
        first = min(max(0, math.floor(min(corners) / cell) - 1), length // cell - 1)
        last = min(max(first, math.ceil(max(corners) / cell) + 1), length // cell - 1)
        region.append(slice(first * cell, (last + 1) * cell))
        row[2] -= first * cell + (cell - 1) / 2
    return tuple(region[::-1]), cell.bit_length() - 1, np.array(rows) / cell


def rendered(
    poses: np.ndarray, skeleton: Skeleton, key: int, to_source: np.ndarray, side: int, extent: float
) -> list[np.ndarray]:
    """The same crops of a textured figure, painted from poses [Nf, J, 2] in the crop's own pixels."""
    look = look_numbered(key % LOOKS)
    backdrop = cv2.warpAffine(look.backdrop, to_source / 4, (side, side), flags=FROM_MAP, borderMode=cv2.BORDER_REFLECT)
    crops = [backdrop.copy() for _ in poses]
    for crop, pose in zip(crops, poses, strict=True):
        paint_figure(crop, pose, skeleton, look, extent)
    return crops
