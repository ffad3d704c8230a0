"""What `sample` is given, as clips. A detector looks only at the frames that the forecasts use."""

import numpy as np

from ..core.clip import Clip
from ..core.config import Config
from ..core.errors import StochnetError
from ..core.options import InputOptions
from ..core.progress import log
from ..runs.sources import Source, read_any, with_objects
from ..tasks.moments import Moments
from ..tasks.points import PointsConfig, frames_per_step

LABELLED_SECONDS = 2  # how much video before a forecast the pose model looks at
SETTLING_SECONDS = {"objects": 0.6, "motion": 3.0}  # before a model's history, for the tracker and the background
RECENT_RATE = 10  # frames a second that suffice during that history, unless the model's steps are shorter
MEMORY_SECONDS, MEMORY_RATE = 20, 4  # for a model that learns from earlier tracks


def clips_to_forecast(
    source: Source, options: InputOptions, moments: Moments, config: Config | None = None
) -> list[Clip]:
    clips = read_any(source, options, config).clips
    if isinstance(source, np.ndarray) and clips[0].tracks:
        scene = source[None] if source.shape[2:] == (3,) else source  # one body [T, J, 3]
        present = {track.id for track in clips[0].tracks if track.frames[-1] == scene.shape[1] - 1}
        if absent := [number for number in range(len(scene)) if str(number) not in present]:
            raise StochnetError(f"Track {absent[0]} has no point at the last step, so it cannot be forecast.")
    if options.finds_objects:
        return _with_objects(clips, options, moments, config)
    return [_labelled(clip, options, moments) for clip in clips] if options.finds_poses else clips


def refuse_unused_rate(configs: list[Config], options: InputOptions) -> None:
    """A model that counts in frame numbers cannot follow another rate, which is what giving one would mean."""
    if (
        options.fps
        and configs
        and all(isinstance(config, PointsConfig) and not config.step_seconds for config in configs)
    ):
        raise StochnetError(
            "--fps cannot apply: this run was trained without a frame rate, so its steps are frame numbers. "
            "Leave it out, or train with --fps."
        )


def _wanted(clip: Clip, moments: Moments) -> np.ndarray | None:
    """The frame numbers to forecast from; None where that takes the whole video."""
    if clip.video is None or moments.every or moments.track_end:
        return None
    return moments.among(clip.first_frame + np.arange(len(clip.video)), clip.name)


def _labelled(clip: Clip, options: InputOptions, moments: Moments) -> Clip:
    from ..perception.labelling import label_clip

    frames = None
    if (wanted := _wanted(clip, moments)) is not None:
        frames = range(int(wanted[0] - LABELLED_SECONDS * (clip.fps or 30)), int(wanted[-1]) + 1)
    labelled = label_clip(clip, options, frames)
    if not labelled.tracks:
        stretch = f" in frames {max(frames.start, clip.first_frame)} to {frames[-1]}" if frames else ""
        raise StochnetError(f"The pose model found nobody in {clip.name}{stretch}. Choose another moment with --at.")
    return labelled


def _with_objects(clips: list[Clip], options: InputOptions, moments: Moments, config: Config | None) -> list[Clip]:
    if isinstance(config, PointsConfig):
        if config.skeleton:
            raise StochnetError(f"The model forecasts bodies, so it needs --detect poses, not {options.detect}.")
        for clip in clips:
            frames_per_step(config, clip)  # an unknown rate is refused before the work, not after it
    found = [_tracked(clip, options, _wanted(clip, moments), config) for clip in clips]
    if not any(clip.tracks for clip in found):
        ways = [] if moments.every or moments.track_end else ["another moment with --at"]
        ways += ["--detect motion, which also works from overhead"] if options.detect == "objects" else []
        where = f"in {clips[0].name}" if moments.every or moments.track_end else f"at that moment of {clips[0].name}"
        advice = f" Try {', or '.join(ways)}." if ways else ""
        raise StochnetError(f"--detect {options.detect} found nothing {where}.{advice}")
    for clip in found:
        if len(found) > 1 and not clip.tracks:
            log.warning(f"Left out: {clip.name}, in which nothing was found.")
    return found


def _tracked(clip: Clip, options: InputOptions, wanted: np.ndarray | None, config: Config | None) -> Clip:
    if wanted is None:
        return with_objects(clip, options)
    memory = MEMORY_SECONDS if getattr(config, "memory", 0) else 0
    places = places_to_look_at(clip, wanted, options, config, memory)
    # A homography holds for the first frame. If the camera has left that view, it is followed all the way from there.
    tracked = with_objects(clip, options, np.union1d(0, places) if options.homography else places)
    if options.homography and tracked.camera is not None and places[0] > 0:
        tracked = with_objects(clip, options, places_to_look_at(clip, wanted, options, config, np.inf))
    latest = max((int(track.frames[-1]) for track in tracked.tracks), default=wanted[-1])
    if latest < wanted[-1]:
        log.info(f"Nothing is found in {clip.name} after frame {latest}.")
    return tracked


def places_to_look_at(
    clip: Clip, wanted: np.ndarray, options: InputOptions, config: Config | None, memory: float
) -> np.ndarray:
    """Frames counted from 0: many in the history of each wanted frame, and a few in the `memory` seconds before it.

    They lie on a grid that starts with the video, so a further forecast changes no earlier one.
    """
    fps = clip.fps or 30
    step = frames_per_step(config, clip) if isinstance(config, PointsConfig) else 1
    recent = max(1, int(min(step, fps / RECENT_RATE)))
    sparse = recent * max(1, int(fps / MEMORY_RATE / recent + 0.5))
    history = (config.history - 1 if config else 0) * step / fps + SETTLING_SECONDS[str(options.detect)]

    places = np.arange(wanted[-1] - clip.first_frame + 1)
    seconds = places / fps if clip.times is None else clip.times[: len(places)]
    ends = wanted - clip.first_frame
    ahead = seconds[ends[np.searchsorted(ends, places)]] - seconds  # until the next forecast
    is_recent = (ahead <= history) & _on_grid(seconds * fps, recent)
    is_remembered = (ahead <= memory) & _on_grid(seconds * fps, sparse)
    return np.union1d(places[is_recent | is_remembered], ends)


def _on_grid(ticks: np.ndarray, spacing: int) -> np.ndarray:
    """Marks the first frame at or after each multiple, since frames may be unevenly spaced."""
    return np.diff(np.rint(ticks) // spacing, prepend=-1) > 0
