"""Frames kept in memory once decoded. Examples overlap, and decoding can take longer than a step of training."""

import math
import os
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from ..core import pictures
from ..core.clip import Clip
from ..core.errors import StochnetError
from ..core.forked import shared_array
from .patches import frames_at

BUDGET_VARIABLE = "STOCHNET_FRAME_CACHE_GB"


class FrameCache:
    """Holds the latest `window` frames that were read, and every frame of the clips given to `keep`.

    With a `size`, frames are resized to it before they are kept.
    """

    def __init__(self, clips: list[Clip], window: int = 0, size: tuple[int, int] | None = None) -> None:
        self._clips, self.window, self._size = clips, window, size
        self._latest: dict[tuple[int, int], np.ndarray] = {}  # by clip and place
        self._whole: dict[int, tuple[np.ndarray, np.ndarray]] = {}  # by clip: its frames, and which are decoded

    def keep(self, clips: Iterable[int]) -> None:
        """Reserve memory for as many of these clips as the budget allows. Forked processes share it."""
        left = _budget()
        for clip in clips:
            if length := len(self._clips[clip].video or ()):
                shape = length, *self.read(clip, [0])[0].shape
                if (left := left - math.prod(shape)) < 0:
                    return
                self._whole.setdefault(clip, (shared_array(shape, np.uint8), shared_array((length,), bool)))

    def read(self, clip: int, places: Sequence[int]) -> list[np.ndarray]:
        """Frames of a clip's video, counted from 0. They must not be written to. Any thread may call this."""
        frames = dict(self.frames_at(clip, places))
        return [frames[place] for place in places]

    def frames_at(self, clip: int, places: Iterable[int]) -> Iterator[tuple[int, np.ndarray]]:
        """The same frames, each once and in order, without holding them all."""
        video = self._clips[clip].video
        assert video is not None
        known = {place: self._find(clip, place) for place in sorted(set(places))}
        decoded = frames_at(video, [place for place, frame in known.items() if frame is None])
        for place, frame in known.items():
            yield place, self._add(clip, *next(decoded)) if frame is None else frame

    def _find(self, clip: int, place: int) -> np.ndarray | None:
        if clip not in self._whole:
            return self._latest.get((clip, place))
        frames, decoded = self._whole[clip]
        return frames[place] if decoded[place] else None

    def _add(self, clip: int, place: int, frame: np.ndarray) -> np.ndarray:
        frame = pictures.resize(frame, self._size) if self._size else frame
        if clip in self._whole:
            frames, decoded = self._whole[clip]
            if frame.shape != frames.shape[1:]:
                raise StochnetError("The frames of one video differ in size.")
            frames[place], decoded[place] = frame, True  # two workers that race write the same bytes
        elif self.window:
            self._latest = dict([*self._latest.items(), ((clip, place), frame)][-self.window :])
        return frame


def _budget() -> float:
    """In bytes: 4 GB, or a quarter of the memory if that is less."""
    if given := os.environ.get(BUDGET_VARIABLE):
        try:
            return float(given) * 1e9
        except ValueError:
            raise StochnetError(f"{BUDGET_VARIABLE} must be a number, not '{given}'.") from None
    return min(4e9, os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 4) if hasattr(os, "sysconf") else 1e9
