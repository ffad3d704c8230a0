"""Self-labelling: from a plain video to tracks of model-labelled poses.

The rows up to frame t, and whether they are kept, never depend on a later frame.
"""

import dataclasses
from collections import defaultdict
from concurrent.futures import CancelledError
from contextlib import closing
from functools import partial
from threading import Event
from typing import NamedTuple

import numpy as np

from ..core import camera, pictures, progress
from ..core.clip import Clip, Track
from ..core.errors import StochnetError
from ..core.options import InputOptions
from ..core.parallel import ordered_map
from ..core.progress import log
from ..skeleton import convert
from ..skeletons import BLAZEPOSE_33, COCO_18
from . import blazepose
from .camera import Camera
from .following import BoxFollower, PeopleFinder, boxes_of, is_sure
from .model_files import YOLOX_NANO
from .smoothing import smooth
from .stabilising import StabilisedVideo, Stabiliser
from .yolox import Detector

ASSUMED_FPS = 30.0  # only the strength of the smoothing depends on it
EDGE_TOLERANCE = 0.15  # of the frame's size: a joint further outside than this is a guess


class Row(NamedTuple):
    frame: int
    points: np.ndarray
    body_size: float


def label_clips(clips: list[Clip], options: InputOptions) -> list[Clip]:
    """Several at a time. One alone shows its progress by frames."""
    if len(clips) == 1:
        return [label_clip(clips[0], options)]
    # Once, before the threads ask for them.
    blazepose.load(options.pose_model or options.detect_model)
    detector = None if all(map(_box_tracks, clips)) else people_detector(options)
    stopped = Event()
    with closing(
        ordered_map(partial(_labelled, options=options, detector=detector, stopped=stopped), clips, stopped=stopped)
    ) as labelled:
        return list(progress.track(labelled, "Finding poses", len(clips)))


def label_clip(clip: Clip, options: InputOptions, frames: range | None = None) -> Clip:
    """The clip with a track of 18 joints for each person in its video, in place of the tracks it had.

    Object tracks say where the people are and lend them their ids; without any, people are searched for.
    `frames` limits the work to a stretch of the source's frame numbers.
    """
    blazepose.load(options.pose_model or options.detect_model)  # a bad file is refused before anything is fetched
    return _labelled(clip, options, None if _box_tracks(clip) else people_detector(options), frames)


def people_detector(options: InputOptions) -> Detector | None:
    """Poses can be found without it. Somebody who gives their own pose model does not expect a download."""
    if not (options.pose_model or options.detect_model) or YOLOX_NANO.is_at_hand():
        try:
            return Detector(classes=["person"])
        except StochnetError as error:
            log.warning(f"{error} Without it, small people are missed.")
    return None


def _labelled(
    clip: Clip,
    options: InputOptions,
    detector: Detector | None,
    frames: range | None = None,
    stopped: Event | None = None,
) -> Clip:
    model = blazepose.load(options.pose_model or options.detect_model)
    if (video := clip.video) is None:
        raise StochnetError(f"The pose model looks for people in a video, and '{clip.name}' has none.")
    boxes = _box_tracks(clip)
    follower = BoxFollower(model, boxes) if boxes else PeopleFinder(model, detector)
    stabiliser = Stabiliser(video.size) if options.stabilise else None
    start = 0 if frames is None else max(0, frames.start - clip.first_frame)
    stop = len(video) if frames is None else min(len(video), frames.stop - clip.first_frame)

    rows: dict[str, list[Row]] = defaultdict(list)
    homographies, views, moving = [], [], Camera(video.size)
    fps = clip.fps or video.fps or ASSUMED_FPS
    dropped = clip.dropped.copy()
    stretch = progress.track(video.read(start, stop), "Finding poses", stop - start) if start < stop else ()
    for number, frame in enumerate(stretch, start + clip.first_frame):
        if stopped and stopped.is_set():
            raise CancelledError
        frame = pictures.resize(frame, video.size)
        bodies = follower.bodies(number, frame)
        sure = {who: body for who, body in bodies.items() if is_sure(body)}
        dropped["poses of low confidence"] += len(bodies) - len(sure)
        if stabiliser:
            homographies.append(stabiliser.advance(frame, [body.points for body in sure.values()]))
        else:
            views.append(moving.update(frame, number / fps, boxes_of(bodies.values())))
        for who, body in sure.items():
            points = _inside(convert(body.points, BLAZEPOSE_33, COCO_18), video.size)
            points = pictures.mapped(points, homographies[-1]) if stabiliser else points
            rows[who].append(Row(number, points, max(2 * body.region.radius, 1.0)))

    splits = {track.id: track.split for track in boxes}
    return dataclasses.replace(
        clip,
        tracks=[_smoothed_track(who, seen, fps, splits.get(who)) for who, seen in rows.items()],
        skeleton=COCO_18,
        video=StabilisedVideo(video, np.array(homographies), start) if homographies else video,
        size=video.size,
        homography=None,
        camera=camera.held(start + np.arange(len(views)), np.array(views)) if views else None,
        units="px",
        dropped=+dropped,
    )


def _box_tracks(clip: Clip) -> list[Track]:
    if clip.skeleton is not None:
        return []
    if clip.tracks and (clip.homography is not None or any(track.boxes is None for track in clip.tracks)):
        raise StochnetError(
            f"The pose model needs boxes in the video's pixels, and the tracks of '{clip.name}' have none. "
            "Give tracks with a width and a height, or leave out --tracks to have people searched for."
        )
    return clip.tracks


def _inside(points: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    outside = (np.abs(points / size - 0.5) > 0.5 + EDGE_TOLERANCE).any(axis=-1, keepdims=True)
    return np.where(outside, np.nan, points)


def _smoothed_track(who: str, rows: list[Row], fps: float, split: str | None) -> Track:
    frames, points, body_sizes = (np.array(column) for column in zip(*rows, strict=True))
    return Track(who, frames, smooth(points, frames / fps, body_sizes), split=split)
