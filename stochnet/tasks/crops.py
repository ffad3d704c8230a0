"""Square pictures of a body. One box, that of its last observed pose, crops the whole history."""

import cv2
import numpy as np

from .. import pictures
from ..data.clip import Clip
from ..data.figures import LOOKS, look_numbered, paint_figure
from ..data.patches import frames_at
from ..errors import StochnetError
from ..skeleton import Skeleton
from .glimpses import FROM_MAP


def filmed(clip: Clip, frames: np.ndarray, to_source: np.ndarray, side: int) -> list[np.ndarray]:
    """Crops of some frames of a clip's video. `to_source` [2, 3] takes a crop's pixel to the source's."""
    assert clip.video is not None
    # Rounding down keeps to frames that have been observed, and a history that starts too early repeats the first.
    indices = np.maximum(np.floor(frames + 1e-6).astype(int) - clip.first_frame, 0)
    if indices.max() >= len(clip.video):
        raise StochnetError(f"{clip.name} has {len(clip.video)} frames, and its poses reach frame {frames.max():.0f}.")
    shrinking = np.sqrt(abs(np.linalg.det(to_source[:, :2])))
    crops = {}
    for index, frame in frames_at(clip.video, indices):
        # Bilinear sampling aliases beyond a factor of two, so larger frames are first averaged down.
        while frame.shape[1] / clip.video.size[0] * shrinking > 2 and min(frame.shape[:2]) > 1:
            frame = pictures.resize(frame, (frame.shape[1] // 2, frame.shape[0] // 2))
        zoom = np.divide(pictures.size_of(frame), clip.video.size)[:, None]
        matrix = zoom * to_source + (zoom - 1) * [0, 0, 0.5]
        crops[index] = cv2.warpAffine(frame, matrix, (side, side), flags=FROM_MAP)
    return [crops[index] for index in indices]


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
