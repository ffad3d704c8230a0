"""The last few seconds of a scene that goes on, as a clip."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..core import camera, pictures
from ..core.clip import Clip, Track

FIRST_ROWS = 16


@dataclass
class RecentClip(Clip):
    """Its rows are too few to tell their usual distance, so it is told that of all rows so far."""

    frame_step: int = 1


class RecentTrack:
    """Its arrays have room to spare, so that adding a row seldom copies any."""

    def __init__(self, number: int, shape: tuple[int, ...], label: str) -> None:
        self.number, self.first_label, self.last_frame = number, label, 0
        self._frames, self._count = np.empty(FIRST_ROWS, np.int64), 0
        self._values = np.empty((FIRST_ROWS, *shape))  # the points, and then the box's size

    def add(self, frame: int, values: np.ndarray, earliest: float) -> None:
        if self._count == len(self._frames):
            kept = self._frames >= earliest
            self._frames, self._values, self._count = self._frames[kept], self._values[kept], int(kept.sum())
            rows = self._count + max(FIRST_ROWS, self._count // 4)
            self._frames, self._values = np.resize(self._frames, rows), np.resize(self._values, (rows, *values.shape))
        self._frames[self._count], self._values[self._count], self.last_frame = frame, values, frame
        self._count += 1

    def track(self, id: str, with_boxes: bool) -> Track:
        values = self._values[: self._count]
        boxes = values[:, -1] if with_boxes else None
        return Track(id, self._frames[: self._count], values[:, :-1], boxes, label=self.first_label or None)


class RecentFrames:
    """A video of which only the latest frames can be read. One that was skipped shows the frame before it."""

    fps = None

    def __init__(self, frames: dict[int, np.ndarray], first_frame: int) -> None:
        self._frames, self._numbers = list(frames.values()), np.array(list(frames)) - first_frame
        self.size = pictures.size_of(self._frames[-1])

    def __len__(self) -> int:
        return int(self._numbers[-1]) + 1

    def read(self, start: int = 0, stop: int | None = None) -> Iterator[np.ndarray]:
        places = np.searchsorted(self._numbers, np.arange(start, stop or len(self)), side="right") - 1
        return (self._frames[place] for place in places.clip(0))


class Recent:
    def __init__(self) -> None:
        self.tracks: dict[str, RecentTrack] = {}  # the one seen longest ago comes first
        self._gaps: Counter[int] = Counter()
        self._cameras: dict[int, np.ndarray] = {}
        self._pictures: dict[int, np.ndarray] = {}
        self._numbered, self._has_moved = 0, False

    @property
    def frame_step(self) -> int:
        return min(self._gaps, key=lambda gap: (-self._gaps[gap], gap), default=1)

    def add(self, frame: int, ids: list[str], values: np.ndarray, labels: list[str], earliest: float) -> None:
        """A row [joints + 1, D] for each id. What was last seen before the frame `earliest` is forgotten."""
        gaps = []
        for id, row, label in zip(ids, values, labels, strict=True):
            if track := self.tracks.pop(id, None):
                gaps.append(frame - track.last_frame)
            else:
                track, self._numbered = RecentTrack(self._numbered, row.shape, label), self._numbered + 1
            track.add(frame, row, earliest)
            self.tracks[id] = track
        self._gaps.update(gaps)
        while self.tracks and self.tracks[oldest := next(iter(self.tracks))].last_frame < earliest:
            del self.tracks[oldest]

    def add_camera(self, frame: int, matrix: np.ndarray, earliest: float) -> None:
        """A row from before `earliest` gets a wrong camera, which no forecast shows."""
        self._cameras[frame] = matrix
        self._has_moved = self._has_moved or bool((matrix != camera.FIXED).any())
        while (oldest := next(iter(self._cameras))) < earliest:
            del self._cameras[oldest]

    def add_picture(self, frame: int, picture: np.ndarray, earliest: float) -> None:
        self._pictures = {number: each for number, each in self._pictures.items() if number >= earliest}
        self._pictures[frame] = picture.copy()

    def clip(self, name: str, ids: list[str], with_boxes: bool) -> RecentClip:
        """Of the objects in the latest frame. No forecast depends on the others."""
        clip = RecentClip(name, [self.tracks[id].track(id, with_boxes) for id in ids], frame_step=self.frame_step)
        if self._has_moved or self._pictures:
            clip.first_frame = min(int(track.frames[0]) for track in clip.tracks)
        if self._pictures:
            clip.video = RecentFrames(self._pictures, clip.first_frame)
            clip.size = clip.video.size
        if self._has_moved:
            clip.camera = camera.held(
                np.array(list(self._cameras)) - clip.first_frame, np.array([*self._cameras.values()])
            )
        return clip
