"""The frames around a window: whole ones or, for a `centred` model, crops around its track."""

from typing import Any

import cv2
import numpy as np

from ..core import limits, pictures
from ..core.clip import Clip
from ..store.frame_cache import FrameCache
from ..store.patches import patch_span, to_pixels
from .frames_config import FramesConfig
from .task import Windows

USUAL_FPS = 15  # of frames that come without a rate


class FrameReader:
    def __init__(self, config: FramesConfig, clips: list[Clip]) -> None:
        self.config, self.clips = config, clips
        self.tracks = [track for clip in clips for track in clip.tracks]
        self.crop = config.crop_width, config.crop_height
        self.span = config.frames_seen + config.horizon + 2  # of the frames that one window may ask for
        self.cache = FrameCache(clips, window=self.span)

    def fps(self, window: Windows) -> float:
        return self.clips[window.clip[0]].fps or USUAL_FPS

    def known(self, window: Windows) -> int:
        """How many observed frames a window has; fewer than the model sees near the start of a video."""
        return min(self.config.frames_seen, int(window.frame[0]) - self.clips[window.clip[0]].first_frame + 1)

    def read(self, window: Windows, offsets: np.ndarray) -> list[np.ndarray]:
        """Frames around one window's last. Offsets past either end of the video repeat that end."""
        index, number = int(window.clip[0]), int(window.track[0])
        clip = self.clips[index]
        assert clip.video is not None
        places = np.clip(window.frame[0] - clip.first_frame + offsets, 0, len(clip.video) - 1).tolist()
        frames = self.cache.read(index, places)
        return frames if number < 0 else self._around(frames, clip, number, int(window.frame[0]))

    def reduced(self, frames: Any) -> list[np.ndarray]:
        """At the size at which the model sees them."""
        size = self.crop if self.config.squeeze else pictures.fitted(pictures.size_of(frames[0]), self.config.side)
        return [pictures.resize(frame, size) for frame in frames]

    def _around(self, frames: list[np.ndarray], clip: Clip, number: int, last: int) -> list[np.ndarray]:
        """The last observed box crops every frame, so that the subject moves and the background stays."""
        assert clip.video is not None
        track = self.tracks[number]
        row = np.searchsorted(track.frames, last)
        points = to_pixels(clip, track.points[row])
        low, high = np.nanmin(points, 0), np.nanmax(points, 0)
        extent = (high - low).max() if track.boxes is None else track.boxes[row].max()
        zoom = frames[0].shape[1] / clip.video.size[0]
        box = np.multiply(self.crop, zoom * (1.5 * extent or patch_span(clip.video.size)) / min(self.crop))
        side, centre = np.clip(box, 2, limits.FRAME_SIDE).astype(int).tolist(), (zoom * (low + high) / 2).tolist()
        return [pictures.resize(cv2.getRectSubPix(frame, side, centre), self.crop) for frame in frames]
