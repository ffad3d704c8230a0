"""One track or pose file, with whatever lies around it and the video that goes with it."""

from pathlib import Path

from ..core.clip import Clip, Dataset
from ..core.errors import StochnetError
from ..core.options import InputOptions
from ..core.progress import log
from ..media.video import open_video
from ..media.video_file import is_video_file
from . import benchmarks, formats, mot_sequence, motion_check, scenery
from .files.text import name_of
from .space.settling import put_on_picture
from .table.dialects import OWN_FORMAT
from .table.rows import FRACTIONS


def read(path: Path, options: InputOptions, given_video: Path | None = None) -> Dataset:
    """Without `given_video`, a file in a MOT sequence or Stanford Drone, or a folder of labels, finds its own."""
    sequence = mot_sequence.folder_of(path)
    video_path = given_video or (mot_sequence.frames_in(sequence) if sequence else None)
    video = open_video(video_path) if video_path else None
    info = mot_sequence.read_info(sequence) if sequence else None
    if given_video and video is not None and not info:
        info = mot_sequence.info_beside(given_video, video)
    stated_fps = options.fps or (info.fps if info else None)
    # A table by time is numbered by these, so that its frames are the video's.
    fps = stated_fps or (video.fps if video is not None else None)
    frame_times = scenery.times_of(video) if video is not None and not stated_fps else None
    dataset = formats.read(path, options.updated({"fps": fps}), frame_times)
    _check_kind(dataset, path, options)
    if video_path or options.background or options.homography:
        put_on_picture(dataset, options)
    is_own = dataset.format == OWN_FORMAT  # its tracks come from the video, and it says how their frames are numbered
    if dataset.format.startswith("mot") and dataset.clips[0].first_frame == 0:
        log.warning(f"{path} has a frame 0, which MOT files do not. It is taken for the video's first frame.")

    if video_path:
        dataset.clips = [_clip_of_video(dataset, path, video_path)]
    if len(dataset.clips) == 1 and path.is_file():
        clip = dataset.clips[0]
        benchmarks.complete(clip, path, options, with_video=not given_video)
        clip.group = clip.group or mot_sequence.group_of(sequence.name if sequence else path.stem)
        if sequence and path.stem in ("gt", "det"):
            clip.name = name_of(sequence)
        clip.size = clip.size or (info.size if info else None)
        dataset.name = clip.name
    if given_video:
        dataset.name = dataset.clips[0].name = name_of(given_video)
    if info and video is not None and video_path:
        info.check(video, video_path)

    placed = []
    for clip in dataset.clips:
        if own_path := video_path or _video_beside(path, clip):
            scenery.set_video(clip, open_video(own_path) if video is None else video, own_path, is_numbered=is_own)
            placed.append((clip, own_path))
        if stated_fps:
            clip.fps, clip.times = stated_fps, None
    if info and info.fps and not options.fps:
        dataset.notes.append(f"The frame rate is from {mot_sequence.INFO}.")
    scenery.complete(dataset, options, check_bodies=bool(placed))
    # A MOT sequence vouches for its own tracks.
    if not (options.trust_tracks or is_own) and (given_video or not sequence):
        for clip, own_path in placed:
            motion_check.check(clip, own_path)
    return dataset


def _check_kind(dataset: Dataset, path: Path, options: InputOptions) -> None:
    has_bodies = any(clip.skeleton for clip in dataset.clips)
    if options.poses and not has_bodies:
        raise StochnetError(f"{path} is in none of the pose formats, and holds objects. Give it with --tracks.")
    if options.tracks and has_bodies:
        raise StochnetError(f"{path} is read as poses ({dataset.format}). Give it with --poses.")
    if not any(clip.tracks for clip in dataset.clips) and path.is_file() and dataset.format == formats.table.NAME:
        raise StochnetError(f"{path} has no usable rows: no joint is known in any of them.")


def _clip_of_video(dataset: Dataset, path: Path, video_path: Path) -> Clip:
    """The only clip, or the one that is named after the video."""
    named = [clip for clip in dataset.clips if Path(clip.name).name in (name_of(video_path), video_path.name)]
    if len(dataset.clips) != 1 and len(named) != 1:
        raise StochnetError(f"{path} holds {len(dataset.clips)} clips, so it cannot go with one video.")
    return (named or dataset.clips)[0]


def _video_beside(path: Path, clip: Clip) -> Path | None:
    """Labels in fractions of the picture need its size, which the video of their name beside their folder has."""
    if clip.units != FRACTIONS or not path.is_dir():
        return None
    folder = path.resolve()
    candidates = [*sorted(folder.iterdir()), *sorted(folder.parent.iterdir())]
    return next((file for file in candidates if file.stem == clip.name and is_video_file(file)), None)
