"""Tell what a source is, hand it to its reader, and apply the input options to the result."""

from pathlib import Path
from typing import TYPE_CHECKING

from ..core.clip import Clip, Dataset
from ..core.errors import StochnetError, unknown
from ..core.options import InputOptions
from ..media.video import is_video
from . import annotated, folders, poses, scenery, videos
from .table import dataframe
from .tracks import mot_sequence, track_file

if TYPE_CHECKING:
    import pandas as pd

FORMAT_NAMES = (*track_file.FORMATS, *(module.NAME for module in poses.FORMATS), videos.NAME)


def read(path: Path, options: InputOptions) -> Dataset:
    try:
        _check_given(path, options)
        dataset = _read_attached(path, options) if options.tracks or options.poses else _read_alone(path, options)
    except OSError as error:
        raise StochnetError(f"{error.filename or path} cannot be read: {error.strerror}.") from error
    if not dataset.clips:
        raise StochnetError(f"{path} holds no clips.")
    return _finished(dataset, options)


def read_dataframe(frame: "pd.DataFrame", options: InputOptions) -> Dataset:
    for name in ("tracks", "poses", "pose_model", "stabilise", "format"):
        if getattr(options, name):
            raise StochnetError(f"The option `{name}` cannot apply to a DataFrame.")
    return _finished(dataframe.read(frame, options), options)


def _finished(dataset: Dataset, options: InputOptions) -> Dataset:
    for clip in dataset.clips:
        clip.fps = options.fps or clip.fps
        _apply_scenery(clip, options)
        if clip.skeleton is None or options.background:  # a pose data set answers for its own pictures
            scenery.check_fit(clip)
    return dataset


def _check_given(path: Path, options: InputOptions) -> None:
    for given in (path, options.tracks, options.poses, options.background, options.homography):
        if given and not given.exists():
            raise StochnetError(f"{given} does not exist.")
        if given and not (given.is_file() or given.is_dir()):
            raise StochnetError(f"{given} is neither a file nor a folder. Save it to a file first.")
    if options.format and options.format not in FORMAT_NAMES:
        raise unknown("format", options.format, FORMAT_NAMES)
    if options.tracks and options.poses:
        raise StochnetError("Give --tracks or --poses, not both: a clip holds either objects or bodies.")


def _read_attached(path: Path, options: InputOptions) -> Dataset:
    option, file = ("--tracks", options.tracks) if options.tracks else ("--poses", options.poses)
    assert file is not None
    video = mot_sequence.frames_in(path) if path.is_dir() and mot_sequence.is_sequence(path) else None
    if not video and not is_video(path):
        raise StochnetError(f"{option} goes with one video or one folder of frames, and {path} is neither.")
    if options.format == videos.NAME or (options.poses and options.format in track_file.FORMATS):
        raise StochnetError(f"--format {options.format} cannot apply to {option} {file}.")
    module = annotated.pose_format(file, options)
    if options.poses:
        module = module or annotated.pose_format(file, InputOptions())
        if not module:
            known = ", ".join(module.NAME for module in poses.FORMATS)
            raise StochnetError(f"{file} is in none of the pose formats: {known}. Object tracks go with --tracks.")
        dataset = annotated.read_poses(module, file, options, video or path)
    elif module:
        raise StochnetError(f"{file} is read as poses ({module.NAME}). Give it with --poses.")
    elif file.is_dir():
        raise StochnetError(f"--tracks takes a file, and {file} is a folder.")
    else:
        dataset = annotated.read_tracks(file, options, video or path)
    dataset.name = dataset.clips[0].name = annotated.name_of(path)
    return dataset


def _read_alone(path: Path, options: InputOptions) -> Dataset:
    if options.format == videos.NAME or (path.is_file() and videos.recognises(path)):
        return _read_videos(path, options)
    if module := annotated.pose_format(path, options):
        return annotated.read_poses(module, path, options)
    if path.is_file():
        return annotated.read_tracks(path, options)
    found = folders.search(path, options)
    if found.files:
        return folders.read(path, found, options)
    if mot_sequence.is_sequence(path) and not found.unread and (frames := mot_sequence.frames_in(path)):
        dataset, info = _read_videos(frames, options), mot_sequence.read_info(path)
        clip = dataset.clips[0]
        dataset.name = clip.name = annotated.name_of(path)
        clip.first_frame, clip.fps = 1, (info.fps if info else None) or clip.fps
        return dataset
    wants_tracks = options.format or options.columns or mot_sequence.is_sequence(path)
    if videos.recognises(path) and not (wants_tracks and found.unread):
        return _read_videos(path, options)
    raise next(iter(found.unread.values()), StochnetError(f"{path} holds no videos, frames, tracks or poses."))


def _read_videos(path: Path, options: InputOptions) -> Dataset:
    if options.columns or options.format not in (None, videos.NAME):
        option = "--columns" if options.columns else f"--format {options.format}"
        raise StochnetError(f"{option} cannot apply to {path}, which is bare video. Add --tracks or --poses.")
    return Dataset(annotated.name_of(path), videos.read(path, options), videos.NAME)


def _apply_scenery(clip: Clip, options: InputOptions) -> None:
    if options.background:
        if clip.video is not None:
            raise StochnetError(f"--background cannot apply to '{clip.name}', which has a video.")
        scenery.set_background(clip, options.background)
    if options.homography:
        if not clip.tracks or (clip.video is None and clip.background is None):
            raise StochnetError("--homography maps a picture to tracks, so it needs both: a video or --background.")
        if clip.units == "px":
            raise StochnetError(f"--homography cannot apply to '{clip.name}', whose tracks are in pixels already.")
        clip.homography = scenery.read_homography(options.homography)
