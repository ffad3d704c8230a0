"""What `sample` is given, as clips."""

import numpy as np

from ..core.clip import Clip
from ..core.config import Config
from ..core.errors import StochnetError
from ..core.options import InputOptions
from ..runs.sources import Source, read_any
from ..tasks.moments import Moments
from ..tasks.points import PointsConfig

LABELLED_SECONDS = 2  # how much video before a forecast the pose model looks at


def clips_to_forecast(
    source: Source, options: InputOptions, moments: Moments, config: Config | None = None
) -> list[Clip]:
    clips = read_any(source, options, config).clips
    if isinstance(source, np.ndarray) and clips[0].tracks:
        present = {track.id for track in clips[0].tracks if track.frames[-1] == source.shape[1] - 1}
        if absent := [number for number in range(len(source)) if str(number) not in present]:
            raise StochnetError(f"Track {absent[0]} has no point at the last step, so it cannot be forecast.")
    return [_labelled(clip, options, moments) for clip in clips] if options.pose_model else clips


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


def _labelled(clip: Clip, options: InputOptions, moments: Moments) -> Clip:
    from ..perception.labelling import label_clip

    frames = None
    if clip.video is not None and not (moments.every or moments.track_end):
        wanted = moments.among(clip.first_frame + np.arange(len(clip.video)), clip.name)
        frames = range(int(wanted[0] - LABELLED_SECONDS * (clip.fps or 30)), int(wanted[-1]) + 1)
    labelled = label_clip(clip, options, frames)
    if not labelled.tracks:
        stretch = f" in frames {max(frames.start, clip.first_frame)} to {frames[-1]}" if frames else ""
        raise StochnetError(f"The pose model found nobody in {clip.name}{stretch}. Choose another moment with --at.")
    return labelled
