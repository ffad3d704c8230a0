"""Telling a user whose moment has no motion where the video has some."""

import cv2
import numpy as np

from ...core import pictures
from ...core.clip import Clip
from ...core.progress import log
from ...perception.background import difference
from ...perception.layering import masks
from ...store.patches import frames_at

PROBES = 16  # moments that are looked at, evenly spaced
APART = 3  # frames between those that are compared
LIVELY = 0.002  # of the picture must have changed


def tell_of_stillness(clip: Clip, frame: int) -> None:
    lively = lively_frame(clip, frame)
    advice = "" if lively is None else f" Something is at frame {lively}: try --at {lively}."
    log.info(f"Nothing is moving in {clip.name} at frame {frame}, so its futures stand still.{advice}")


def lively_frame(clip: Clip, frame: int) -> int | None:
    """A frame near this one in which something moves. Only a few are decoded, so a brief motion may be missed."""
    assert clip.video is not None
    if len(clip.video) <= 2 * APART:
        return None
    places = np.unique(np.linspace(2 * APART, len(clip.video) - 1, PROBES).astype(int))
    for place in sorted(places.tolist(), key=lambda place: abs(clip.first_frame + place - frame)):
        frames = [picture for _, picture in frames_at(clip.video, place - APART * np.arange(3))]
        first, second, third = (pictures.resize(each, pictures.fitted(pictures.size_of(each), 320)) for each in frames)
        # A cut or a flash changes only one of the two pairs.
        changed = min(_changed(first, second), _changed(second, third))
        if changed > LIVELY and clip.first_frame + place != frame:
            return clip.first_frame + place
    return None


def _changed(first: np.ndarray, second: np.ndarray) -> float:
    mask = masks.mask_of(cv2.blur(difference(first, second), (3, 3)) > 20)
    return cv2.countNonZero(mask) / mask.size
