"""The overlay of a scene that goes on, drawn and encoded on a thread of its own."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from queue import Full, Queue

import numpy as np

from ..core import pictures
from ..core.camera import FIXED
from ..core.events import Questions
from ..core.forecast import PointForecast
from ..core.sighting import Sighting
from ..media.video_writer import DEFAULT_FPS, write_video
from .overlay import Overlay

WAITING = 16  # frames
LONGEST_PAUSE = 1.0  # seconds of the video, for a break in the source


class Recorder:
    def __init__(
        self, path: Path, fps: float | None, homography: np.ndarray | None, questions: Questions, pixel_aspect: float
    ) -> None:
        self._fps, self._homography, self._questions = fps or DEFAULT_FPS, homography, questions
        self._waiting: Queue[tuple[Sighting, float, PointForecast] | None] = Queue(WAITING)
        self._pool = ThreadPoolExecutor(1)
        self._written = self._pool.submit(write_video, path, self._frames(), self._fps, pixel_aspect)

    def add(self, sighting: Sighting, seconds: float, forecast: PointForecast, may_drop: bool) -> None:
        self._put((sighting, seconds, forecast), may_drop)

    def close(self) -> None:
        """Finish the video. Ctrl-C again does not spoil it, since there are only a few frames to go."""
        while not self._written.done():
            with suppress(KeyboardInterrupt):
                self._put(None, may_drop=False)
                self._pool.shutdown()
        self._written.result()

    def _put(self, item: tuple[Sighting, float, PointForecast] | None, may_drop: bool) -> None:
        while not self._written.done():
            with suppress(Full):
                return self._waiting.put(item, block=not may_drop, timeout=0.1)
            if may_drop:
                return None
        self._written.result()  # raises why it stopped, as when the disk is full
        return None

    def _frames(self) -> Iterator[np.ndarray]:
        """At one rate: a frame stays up until the next is due."""
        overlay, drawn, due = None, None, 0.0
        while item := self._waiting.get():
            sighting, seconds, forecast = item
            assert sighting.picture is not None
            if overlay is None:
                overlay = Overlay(pictures.size_of(sighting.picture), self._homography, questions=self._questions)
                due = seconds
            due = max(due, seconds - LONGEST_PAUSE)
            while drawn is not None and due < seconds - 0.5 / self._fps:
                yield drawn
                due += 1 / self._fps
            camera = FIXED if sighting.camera is None else sighting.camera
            drawn = overlay.draw(sighting.picture, seconds, forecast if len(forecast) else None, camera)
        if drawn is not None:
            yield drawn
