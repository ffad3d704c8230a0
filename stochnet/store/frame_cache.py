"""Frames kept in memory once decoded. Training reads each many times, and decoding can take longer than the step."""

import math
import os
from collections.abc import Iterable, Iterator

import numpy as np

from ..core.clip import Clip, Video
from ..core.errors import StochnetError
from ..core.forked import shared_array

BUDGET_VARIABLE = "STOCHNET_FRAME_CACHE_GB"


class KeptVideo:
    """Its memory is taken as frames arrive, and is shared with forked processes. Two that race write the same bytes."""

    def __init__(self, video: Video, shape: tuple[int, ...]) -> None:
        self.size, self.fps, self._video = video.size, video.fps, video
        self._frames, self._kept = shared_array(shape, np.uint8), shared_array(shape[:1], bool)

    def __len__(self) -> int:
        return len(self._frames)

    def read(self, start: int = 0, stop: int | None = None) -> Iterator[np.ndarray]:
        wanted = range(len(self))[start:stop]
        if missing := [index for index in wanted if not self._kept[index]]:
            for index, frame in enumerate(self._video.read(missing[0], missing[-1] + 1), missing[0]):
                if frame.shape != self._frames.shape[1:]:
                    raise StochnetError("The frames of one video differ in size.")
                self._frames[index], self._kept[index] = frame, True
        frames = self._frames[start:stop]
        frames.flags.writeable = False
        return iter(frames)


def keep_decoded(clips: Iterable[Clip]) -> None:
    """Have as many clips keep their frames as the budget allows. The others are decoded at each use."""
    left = _budget()
    for clip in clips:
        if clip.video is None or not len(clip.video) or isinstance(clip.video, KeptVideo):
            continue
        shape = len(clip.video), *next(clip.video.read(0, 1)).shape
        if (left := left - math.prod(shape)) < 0:
            return
        clip.video = KeptVideo(clip.video, shape)


def _budget() -> float:
    """In bytes: 4 GB, or a quarter of the memory if that is less."""
    if given := os.environ.get(BUDGET_VARIABLE):
        try:
            return float(given) * 1e9
        except ValueError:
            raise StochnetError(f"{BUDGET_VARIABLE} must be a number, not '{given}'.") from None
    return min(4e9, os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 4) if hasattr(os, "sysconf") else 1e9
