"""Tell what a source is, and hand it on."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING

from ..core.clip import Dataset
from ..core.errors import StochnetError, unknown
from ..core.options import InputOptions
from ..media.video import is_video
from ..perception.classes import known_classes
from . import folders, formats, ground, mot_sequence, recording, scenery, videos
from .files.text import name_of, printable
from .space.settling import put_on_picture, settle
from .table import containers
from .table import reader as table

if TYPE_CHECKING:
    import pandas as pd


def read(path: Path, options: InputOptions) -> Dataset:
    try:
        _check_given(options, path)
        dataset = _read_attached(path, options) if options.tracks or options.poses else _read_alone(path, options)
    except OSError as error:
        raise StochnetError(f"{error.filename or path} cannot be read: {error.strerror}.") from error
    if not dataset.clips:
        raise StochnetError(f"{path} holds no clips.")
    settle(dataset, options)
    dataset.name, dataset.notes = printable(dataset.name), [printable(note) for note in dataset.notes]
    for clip in dataset.clips:
        clip.pixel_aspect = getattr(clip.video, "pixel_aspect", 1.0)  # only opened videos have one
        clip.name = printable(clip.name)
        clip.label, clip.group = clip.label and printable(clip.label), clip.group and printable(clip.group)
    return dataset if options.finds_objects else _finished(dataset, options)


def read_dataframe(frame: pd.DataFrame, options: InputOptions) -> Dataset:
    for name in ("tracks", "poses", "detect", "pose_model", "stabilise"):
        if getattr(options, name):
            raise StochnetError(f"The option `{name}` cannot apply to a DataFrame.")
    if options.format not in (None, table.NAME):
        raise StochnetError("The option `format` cannot apply to a DataFrame. Name its columns with `columns`.")
    _check_given(options)
    dataset = table.read_table(containers.from_dataframe(frame, Path("dataframe")), options)
    if options.background or options.homography:
        put_on_picture(dataset, options)
    scenery.complete(dataset, options)
    settle(dataset, options)
    return _finished(dataset, options)


def _finished(dataset: Dataset, options: InputOptions) -> Dataset:
    """Apply --classes, and --homography to tracks in pixels."""
    if options.classes:
        labels = sorted({track.label for clip in dataset.clips for track in clip.tracks if track.label})
        if not labels:
            raise StochnetError(f"--classes cannot apply to {dataset.name}, which has no tracks with classes.")
        wanted = known_classes(options.classes, labels)
        for clip in dataset.clips:
            clip.dropped += Counter({"other classes": sum(len(t.frames) for t in clip.tracks if t.label not in wanted)})
            clip.tracks = [track for track in clip.tracks if track.label in wanted]
    if options.homography and any(clip.units == "px" for clip in dataset.clips):
        matrix = scenery.read_homography(options.homography, options.homography_order)
        dataset.clips = [ground.in_metres(clip, matrix) if clip.units == "px" else clip for clip in dataset.clips]
        dataset.notes.append(ground.NOTE)
    return dataset


def _check_given(options: InputOptions, source: Path | None = None) -> None:
    for given in (source, options.tracks, options.poses, options.background, options.homography):
        if given and not given.exists():
            raise StochnetError(f"{given} does not exist.")
        if given and not (given.is_file() or given.is_dir()):
            raise StochnetError(f"{given} is neither a file nor a folder. Save it to a file first.")
    if options.format and options.format not in (known := [*formats.names(), videos.NAME]):
        raise unknown("format", options.format, known)
    if options.tracks and options.poses:
        raise StochnetError("Give --tracks or --poses, not both: a clip holds either objects or bodies.")
    if options.homography_order and not options.homography:
        raise StochnetError("--homography-order goes with --homography.")


def _read_attached(path: Path, options: InputOptions) -> Dataset:
    option, file = ("--tracks", options.tracks) if options.tracks else ("--poses", options.poses)
    assert file is not None
    video = mot_sequence.frames_in(path) if path.is_dir() and mot_sequence.is_sequence(path) else None
    if not video and not is_video(path):
        raise StochnetError(f"{option} goes with one video or one folder of frames, and {path} is neither.")
    if options.format == videos.NAME:
        raise StochnetError(f"--format {options.format} cannot apply to {option} {file}.")
    dataset = recording.read(file, options, video or path)
    dataset.name = dataset.clips[0].name = name_of(path)
    return dataset


def _read_alone(path: Path, options: InputOptions) -> Dataset:
    if options.format == videos.NAME or (path.is_file() and is_video(path)):
        return _read_videos(path, options)
    if path.is_file() and path.name != videos.LISTING:
        return recording.read(path, options)
    folder = path if path.is_dir() else path.parent
    found = folders.read(folder, options)
    if found.dataset.clips:
        return found.dataset
    if mot_sequence.is_sequence(folder) and not found.unread and (frames := mot_sequence.frames_in(folder)):
        dataset, info = _read_videos(frames, options), mot_sequence.read_info(folder)
        clip = dataset.clips[0]
        dataset.name = clip.name = name_of(folder)
        clip.first_frame, clip.group = 1, mot_sequence.group_of(clip.name)
        if info and info.fps and not options.fps:
            clip.fps, clip.times = info.fps, None
        return dataset
    wants_tracks = options.format or options.columns or mot_sequence.is_sequence(folder)
    if videos.recognises(path) and not (wants_tracks and found.unread):
        return _read_videos(path, options)
    raise next(iter(found.unread), StochnetError(f"{path} holds no videos, frames, tracks or poses."))


def _read_videos(path: Path, options: InputOptions) -> Dataset:
    if options.columns or options.format not in (None, videos.NAME):
        option = "--columns" if options.columns else f"--format {options.format}"
        raise StochnetError(f"{option} cannot apply to {path}, which is bare video. Add --tracks or --poses.")
    dataset = Dataset(name_of(path), videos.read(path, options), videos.NAME)
    clip = dataset.clips[0]
    # Tracks that are found get the rate that they would get from --tracks.
    if options.finds_objects and not options.fps and len(dataset.clips) == 1 and clip.video is not None:
        info = mot_sequence.info_beside(path, clip.video)
        if info and info.fps:
            clip.fps, clip.times = info.fps, None
            dataset.notes.append(f"The frame rate is from {mot_sequence.INFO}.")
    scenery.complete(dataset, options)
    return dataset
