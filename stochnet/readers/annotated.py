"""One track or pose file, with whatever lies around it and the video that goes with it."""

from dataclasses import replace
from pathlib import Path
from types import ModuleType

from ..core.clip import Dataset
from ..core.errors import StochnetError
from ..core.options import InputOptions
from ..media.video import open_video
from . import benchmarks, poses
from .scenery import check_fit, set_video
from .tracks import mot_sequence, track_file


def pose_format(path: Path, options: InputOptions) -> ModuleType | None:
    """The one that --format names, else the first that knows the file."""
    if options.format or options.columns:
        return next((module for module in poses.FORMATS if options.format == module.NAME), None)
    return next((module for module in poses.FORMATS if module.recognises(path)), None)


def read_poses(module: ModuleType, path: Path, options: InputOptions, video_path: Path | None = None) -> Dataset:
    if options.columns:
        raise StochnetError(f"--columns cannot apply to {path}: it is for tables of tracks, and these are poses.")
    dataset = Dataset(name_of(path), module.read(path, options), module.NAME)
    if video_path:
        _check_single(dataset, path)
        clip, video = dataset.clips[0], open_video(video_path)
        if clip.size and clip.size != video.size:
            sizes = "{}x{}, but {} is {}x{}".format(*clip.size, video_path, *video.size)
            raise StochnetError(f"{path} has poses from pictures of {sizes}.")
        dataset.name = clip.name = name_of(video_path)
        clip.fps = video.fps or clip.fps
        set_video(clip, video, video_path)
        check_fit(clip)
    return dataset


def read_tracks(path: Path, options: InputOptions, video_path: Path | None = None) -> Dataset:
    """Without `video_path`, a file in a MOT sequence or in Stanford Drone finds its own video."""
    sequence = mot_sequence.folder_of(path)
    given = video_path
    if sequence and not given:
        video_path = mot_sequence.frames_in(sequence)
    info = mot_sequence.read_info(sequence) if sequence else None
    video = open_video(video_path) if video_path else None
    if given and video and not info:
        beside = mot_sequence.read_info(given.absolute().parent)
        info = beside if beside and beside.size in (None, video.size) else None
    # A table by time is numbered at this rate, so that its frames are the video's.
    fps = options.fps or (info and info.fps) or (video.fps if video else None)
    dataset = track_file.read(path, replace(options, fps=fps))
    if video_path:
        _check_single(dataset, path)
    for clip in dataset.clips:
        if len(dataset.clips) == 1:
            benchmarks.complete(clip, path, with_video=not given)
        clip.fps = fps or clip.fps
        clip.size = clip.size or (info.size if info else None)
    if len(dataset.clips) == 1:
        clip = dataset.clips[0]
        if given or (sequence and path.stem in ("gt", "det")):
            clip.name = name_of(given or sequence or path)
        dataset.name = clip.name
        if video and video_path:
            if info:
                info.check(video, video_path)
            set_video(clip, video, video_path)
    if info and info.fps and not options.fps:
        dataset.notes.append(f"The frame rate is from {mot_sequence.INFO}.")
    return dataset


def name_of(path: Path) -> str:
    return path.resolve().name if path.is_dir() else path.stem


def _check_single(dataset: Dataset, path: Path) -> None:
    if len(dataset.clips) != 1:
        raise StochnetError(f"{path} holds {len(dataset.clips)} clips, so it cannot go with one video.")
