"""What `watch` is given, as one sighting after another."""

import dataclasses
import io
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..core import pictures
from ..core.clip import Clip
from ..core.errors import StochnetError
from ..core.options import InputOptions
from ..core.parallel import ahead
from ..core.sighting import Sighting
from ..media.live import LiveVideo, is_live
from ..perception.boxes import Detections
from ..perception.classes import known_classes
from ..perception.model_files import YOLOX_NANO
from .sources import homography_of, read_any


@dataclass
class Feed:
    sightings: Iterator[Sighting]
    fps: float | None
    units: str = "px"
    homography: np.ndarray | None = None  # from pixels to metres
    has_pictures: bool = False
    pixel_aspect: float = 1.0
    is_uneven: bool = False  # whether frames must be placed by their seconds, and not by their numbers
    live: LiveVideo | None = None


def open_feed(source: str, options: InputOptions, needs_pictures: bool, stack: ExitStack) -> Feed:
    """A video without tracks gets `--detect objects`. Leaving the `stack` stops the reading."""
    if options.finds_poses or options.poses or options.stabilise:
        raise StochnetError("`watch` follows objects, not poses. Use `stochnet sample` for those.")
    if source == "-":
        _refuse_unused(
            options, "rows on stdin", "fps", "format", "columns", "classes", "homography", "homography_order"
        )
        return _piped(options)
    if is_live(source):
        _refuse_unused(
            options, "a live source", "fps", "detect", "detect_model", "classes", "homography", "homography_order"
        )
        options, video = _detecting(options), LiveVideo(source, options.fps)
        feed = Feed(
            iter(video), options.fps, homography=homography_of(options), has_pictures=True, is_uneven=True, live=video
        )
        feed.sightings = _found(feed.sightings, options, stack)
        stack.callback(video.close)
        return feed
    return _of_file(Path(source), options, needs_pictures, stack)


def _refuse_unused(options: InputOptions, source: str, *used: str) -> None:
    if unused := [name for name, value in options if value and name not in used]:
        raise StochnetError(f"--{unused[0].replace('_', '-')} cannot apply to {source}.")


def _detecting(options: InputOptions) -> InputOptions:
    """What can be refused is, before the first frame."""
    options = options.updated({"detect": options.detect or "objects"})
    if options.detect == "objects":
        YOLOX_NANO.path(options.detect_model)
        known_classes(options.classes or ())
    return options


def _piped(options: InputOptions) -> Feed:
    from ..readers.table.piped import PipedRows

    if isinstance(sys.stdin, io.TextIOWrapper):
        sys.stdin.reconfigure(encoding="utf-8-sig", errors="replace")
    rows = PipedRows(sys.stdin, options)
    sightings = (_of_classes(each, options.classes) for each in rows) if options.classes else iter(rows)
    return Feed(sightings, rows.fps, rows.units, homography_of(options) if rows.units != "m" else None)


def _of_classes(sighting: Sighting, classes: tuple[str, ...]) -> Sighting:
    if not sighting.classes or not any(sighting.classes):
        raise StochnetError("--classes cannot apply to rows that have no classes.")
    wanted = {name.casefold() for name in classes}
    ids = [id if label.casefold() in wanted else "" for id, label in zip(sighting.ids, sighting.classes, strict=True)]
    return dataclasses.replace(sighting, ids=ids)


def _of_file(path: Path, options: InputOptions, needs_pictures: bool, stack: ExitStack) -> Feed:
    # The stream applies the homography, and --classes may be the detector's.
    plain = options.updated({"homography": None, "homography_order": None, "classes": None})
    clips = read_any(path, plain).clips
    if len(clips) > 1:
        raise StochnetError(f"{path} holds {len(clips):,} clips, and `watch` takes one.")
    if detects := options.detect or not clips[0].tracks:
        options = _detecting(options)
    elif options.classes:
        clips = read_any(path, plain.updated({"classes": options.classes})).clips
    [clip], homography = clips, homography_of(options)
    if clip.skeleton and not detects:
        raise StochnetError(f"`watch` follows objects, and {path} holds poses. Use `stochnet sample` for those.")
    if detects:
        if clip.video is None:
            raise StochnetError(f"--detect looks at a video, and {path} has none.")
        if not clip.fps:
            raise StochnetError(f"The frame rate of {path} is unknown. Give --fps.")
        sightings, clip.units = _found(stack.enter_context(closing(ahead(_frames(clip)))), options, stack), "px"
    else:
        sightings = _replayed(clip if needs_pictures else dataclasses.replace(clip, video=None))
    homography = clip.homography if homography is None and clip.units != "px" else homography
    return Feed(
        sightings, clip.fps, clip.units, homography, clip.video is not None, clip.pixel_aspect, clip.times is not None
    )


def _frames(clip: Clip) -> Iterator[Sighting]:
    assert clip.video is not None
    for frame, picture in enumerate(clip.video.read(), clip.first_frame):
        seconds = float(clip.seconds(np.array(frame))) if clip.fps else None
        yield Sighting(frame, seconds, pictures.resize(picture, clip.video.size))


def _found(frames: Iterable[Sighting], options: InputOptions, stack: ExitStack) -> Iterator[Sighting]:
    """The detector looks at one frame while the one before it is tracked and forecast."""
    from ..perception.finding import ObjectFinder

    def detected() -> Iterator[tuple[Sighting, ObjectFinder, Detections | None]]:
        finder = None
        for each in frames:
            assert each.picture is not None
            finder = finder or ObjectFinder(pictures.size_of(each.picture), options)
            yield each, finder, finder.detect(each.picture)

    def tracked(results: Iterable[tuple[Sighting, ObjectFinder, Detections | None]]) -> Iterator[Sighting]:
        for each, finder, detections in results:
            assert each.picture is not None and each.seconds is not None
            found = finder.update(each.picture, each.seconds, detections)
            ids = list(map(str, found.ids.tolist()))
            yield dataclasses.replace(each, ids=ids, boxes=found.boxes, classes=found.labels, camera=found.camera)

    return tracked(stack.enter_context(closing(ahead(detected()))))


def _replayed(clip: Clip) -> Iterator[Sighting]:
    """A file's tracks frame by frame: every frame of its video, or else those that have rows."""
    tracks, rows = clip.tracks, [np.arange(len(track.frames)) for track in clip.tracks]
    frames = np.concatenate([track.frames for track in tracks])
    ids = np.repeat([track.id for track in tracks], list(map(len, rows)))
    labels = np.concatenate([track.labels_at(own) for track, own in zip(tracks, rows, strict=True)])
    points = np.concatenate([track.points[:, 0] for track in tracks])
    sizes = np.concatenate([track.boxes_at(own)[:, 2:] for track, own in zip(tracks, rows, strict=True)])
    has_boxes = all(track.boxes is not None for track in tracks) and bool(np.isfinite(sizes).all())
    order = np.argsort(frames, kind="stable")
    ordered = frames[order]
    for each in _frames(clip) if clip.video is not None else map(Sighting, np.unique(frames).tolist()):
        own = order[slice(*np.searchsorted(ordered, [each.frame, each.frame + 1]))]
        each.ids, each.classes = ids[own].tolist(), labels[own].tolist()
        each.seconds = float(clip.seconds(np.array(each.frame))) if clip.fps else None
        each.camera = None if clip.camera is None else clip.camera_at(each.frame)
        if has_boxes:
            each.boxes = np.hstack([points[own] - sizes[own] / 2, points[own] + sizes[own] / 2])
        else:
            each.points = points[own]
        yield each
