"""Frames and point tracks: what every reader makes and every task takes."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Protocol

import numpy as np

from . import camera, pictures
from .axes import Up
from .skeleton import Skeleton


class Video(Protocol):
    """Upright uint8 RGB frames, indexed from 0."""

    @property
    def size(self) -> tuple[int, int]:
        """Width and height in the source's pixels. A store may yield smaller frames than this."""

    @property
    def fps(self) -> float | None: ...

    def __len__(self) -> int: ...

    def read(self, start: int = 0, stop: int | None = None) -> Iterator[np.ndarray]: ...


@dataclass
class Track:
    """One object or body. Rows are in rising frame order, and frames in which it was not seen have no row."""

    id: str
    frames: np.ndarray  # int64 [T], the source's own frame numbers
    points: np.ndarray  # float64 [T, J, D] as (x, y) or (x, y, z), NaN for a missing joint; J = 1 for an object
    boxes: np.ndarray | None = None  # [T, 2]: width and height of a box centred on the point
    split: str | None = None  # set when the data is split by track; otherwise the clip's holds
    patches: Sequence[np.ndarray] | None = None  # the video around each row, in a store that keeps no frames
    label: str | None = None  # the object's class, such as "car"
    labels: np.ndarray | None = None  # str [T]: the class as it was known at each row, if that changed on the way
    pixel_boxes: np.ndarray | None = None  # [T, 4]: the centre and size of the boxes whose feet became metres

    def with_labels(self, labels: np.ndarray) -> Track:
        """With the class that was known at each row. The last is the best informed."""
        return replace(self, label=str(labels[-1]) or None, labels=labels if (labels != labels[0]).any() else None)

    def labels_at(self, rows: np.ndarray) -> np.ndarray:
        return np.full(len(rows), self.label or "") if self.labels is None else self.labels[rows]

    def boxes_at(self, rows: np.ndarray) -> np.ndarray:
        """[rows, 4]: the centre and size of each box as it was read or found; NaN where there is none."""
        if self.pixel_boxes is not None:
            return self.pixel_boxes[rows]
        if self.boxes is None:
            return np.full((len(rows), 4), np.nan)
        return np.hstack([self.points[rows, 0], self.boxes[rows]])


@dataclass
class Clip:
    name: str  # unique within its data set
    tracks: list[Track] = field(default_factory=list)
    skeleton: Skeleton | None = None  # None for objects
    video: Video | None = None
    background: Callable[[], np.ndarray] | None = None  # loads a still RGB picture of the scene
    size: tuple[int, int] | None = None  # width and height of the scene in pixels, where known
    homography: np.ndarray | None = None  # from pixel (x, y, 1) to the tracks' units; None if those are pixels
    # [F, 3, 3]: from each frame's pixels to a steady plane, which is what `homography` then takes. None if fixed.
    camera: np.ndarray | None = None
    first_frame: int = 0  # the frame number of the video's first frame: 1 for MOT
    fps: float | None = None  # frame numbers per second; the usual rate, if `times` is given
    times: np.ndarray | None = None  # rising seconds of each frame from `first_frame` on; None where `fps` tells them
    units: str = "px"  # "px", "m", or "units" where the file does not say
    label: str | None = None  # the action class
    group: str | None = None  # clips of one group (a person, a source video) share a split
    split: str | None = None  # "train", "val" or "test"
    recording: str | None = None  # a digest of its video's content, which a store keeps in place of the source
    pixel_aspect: float = 1.0  # a pixel's width over its height, as a player shows it
    up: Up | None = None  # the axis that points up, for bodies in three dimensions
    linked: bool = False  # whether its file held bare detections, so that the ids are stochnet's
    present: float = np.inf  # when forecasting, the last observed frame
    dropped: Counter[str] = field(default_factory=Counter)  # how much was left out, by reason

    @property
    def dimensions(self) -> int:
        """2, or 3 for bodies in space."""
        if self.tracks:
            return self.tracks[0].points.shape[-1]
        return 3 if self.up else 2

    def picture(self, frame: int) -> np.ndarray | None:
        """That frame of the video, or else the still picture, at the source's size."""
        found = None
        if self.video is not None:
            found = next(self.video.read(frame - self.first_frame, frame - self.first_frame + 1), None)
        elif self.background:
            found = self.background()
        return pictures.resize(found, self.size) if found is not None and self.size else found

    def camera_at(self, frames: np.ndarray | int) -> np.ndarray:
        return camera.at_frames(self.camera, frames - self.first_frame)

    def steadied(self) -> Clip:
        """With its tracks in the steady plane. Tracks that went through a homography are steady already."""
        if self.camera is None or self.homography is not None:
            return self
        tracks = []
        for track in self.tracks:
            views = self.camera_at(track.frames)
            boxes = None if track.boxes is None else track.boxes * camera.zoom_of(views)
            tracks.append(replace(track, points=camera.moved(track.points, views), boxes=boxes))
        return replace(self, tracks=tracks)

    def seconds(self, frames: np.ndarray) -> np.ndarray:
        """The time of frame numbers, which need not be whole. Outside `times`, the usual rate goes on."""
        assert self.fps
        places = frames - self.first_frame
        if self.times is None:
            return places / self.fps
        outside = places - np.clip(places, 0, len(self.times) - 1)
        return np.interp(places, np.arange(len(self.times)), self.times) + outside / self.fps

    def frames_at(self, seconds: np.ndarray) -> np.ndarray:
        """The inverse of `seconds`, for a clip that has `times`."""
        assert self.fps and self.times is not None
        outside = seconds - np.clip(seconds, self.times[0], self.times[-1])
        return self.first_frame + np.interp(seconds, self.times, np.arange(len(self.times))) + outside * self.fps

    @property
    def frame_step(self) -> int:
        """The usual distance between a track's rows, in frame numbers. Rows after the present have no say."""
        observed = (track.frames[track.frames <= self.present] for track in self.tracks)
        gaps = np.concatenate([np.empty(0), *(frames[1:] - frames[:-1] for frames in observed)])
        if len(gaps) and 2 * np.count_nonzero(gaps == gaps[0]) > len(gaps):  # no need to sort
            return int(gaps[0])
        values, counts = np.unique(gaps, return_counts=True)
        return int(values[counts.argmax()]) if len(values) else 1


@dataclass
class Dataset:
    name: str  # the preset for a known data set ("drone", "sdd", "eth-ucy-zara1"), else the source's name
    clips: list[Clip]
    format: str = ""  # what the source was understood to be
    notes: list[str] = field(default_factory=list)  # further things understood, such as which column is which
    fingerprint: str = ""  # tells whether two stores hold the same data
    store: Path | None = None  # the file it was read from, if prepared
