"""`--detect objects` and `--detect motion`: from a plain video to model-labelled tracks.

The rows up to frame t never depend on a later frame.
"""

import dataclasses
from collections import Counter, defaultdict
from contextlib import closing

import numpy as np

from ..core import camera, pictures, progress
from ..core.clip import Clip, Track
from ..core.errors import StochnetError
from ..core.options import InputOptions
from ..core.parallel import CORES, ordered_map
from ..store.patches import frames_at
from .boxes import Detections, centres_of, sizes_of
from .camera import Camera
from .classes import MOVING, known_classes
from .movers import MoverFinder
from .tracker import ASSUMED_FPS, Tracked, Tracker
from .yolox import Detector

DECIMALS = 2  # of a pixel, so that tracks.csv holds each box exactly
LEAST_TRAVEL = 0.02  # of the longer side, for a mover to be reported. A swaying branch covers less
MOST_WORKERS = 8  # each holds a network and two frames


class ObjectFinder:
    """The detector, the camera and the tracker for frames of one size. Its memory does not grow."""

    def __init__(self, size: tuple[int, int], options: InputOptions) -> None:
        self._detector: Detector | None = None
        self._classes = [""]
        if options.detect == "objects":
            self._classes = known_classes(options.classes or MOVING)
            self._detector = Detector(options.detect_model, self._classes)
        self._movers, self._camera = MoverFinder(size), Camera(size)
        self._tracker = Tracker(0 if self._detector else LEAST_TRAVEL * max(size))
        self._latest = np.empty((0, 4))

    def detect(self, frame: np.ndarray) -> Detections | None:
        """The part of `update` that needs no earlier frame, so that other threads can do it ahead."""
        return self._detector(frame) if self._detector else None

    def update(self, frame: np.ndarray, seconds: float, detections: Detections | None = None) -> Tracked:
        """The objects in the next uint8 RGB frame. Frames may be skipped, since each comes with its time."""
        detections = detections or self.detect(frame)
        view = self._camera.update(frame, seconds, self._latest if detections is None else detections.boxes)
        detections = detections or self._movers.update(frame, seconds, view)
        self._latest = detections.boxes
        tracked = self._tracker.update(detections, seconds, frame, view)
        return tracked.take([row for row, label in enumerate(tracked.labels) if label in self._classes])


def find_objects(clip: Clip, options: InputOptions, places: np.ndarray | None = None) -> Clip:
    """The clip with the objects in its video, in place of the tracks it had, and with its camera's motion.

    `places` limits the work to some frames, in rising order and counted from 0.
    """
    if (video := clip.video) is None:
        raise StochnetError(f"--detect looks at a video, and '{clip.name}' has none.")
    places = np.arange(len(video)) if places is None else places
    seconds = clip.seconds(places + clip.first_frame) if clip.fps else places / ASSUMED_FPS
    finder = ObjectFinder(video.size, options)

    def detected(numbered: tuple[int, np.ndarray]) -> tuple[np.ndarray, Detections | None]:
        frame = pictures.resize(numbered[1], video.size)
        return frame, finder.detect(frame)

    rows: dict[int, list[tuple[int, np.ndarray, str]]] = defaultdict(list)
    views = np.empty((len(places), 3, 3))
    with closing(ordered_map(detected, frames_at(video, places), min(CORES, MOST_WORKERS))) as frames:
        for index, (frame, detections) in enumerate(progress.track(frames, "Finding objects", len(places))):
            tracked = finder.update(frame, float(seconds[index]), detections)
            views[index] = tracked.camera
            for who, box, label in zip(tracked.ids.tolist(), tracked.boxes, tracked.labels, strict=True):
                rows[who].append((places[index] + clip.first_frame, box, label))
    return dataclasses.replace(
        clip,
        tracks=[_track(str(who), rows[who]) for who in sorted(rows)],
        camera=camera.held(places, views),
        skeleton=None,
        size=video.size,
        homography=None,
        units="px",
        dropped=Counter(),
    )


def _track(who: str, rows: list[tuple[int, np.ndarray, str]]) -> Track:
    frames, boxes, labels = (np.array(column) for column in zip(*rows, strict=True))
    centres, sizes = np.round(centres_of(boxes), DECIMALS), np.round(sizes_of(boxes), DECIMALS)
    return Track(who, frames, centres[:, None], sizes).with_labels(labels)
