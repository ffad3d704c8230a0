"""`stochnet render --video`: a forecast's overlay on the video that the user names."""

from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import cast

import cv2
import numpy as np

from ..core import pictures
from ..core.clip import Clip
from ..core.errors import StochnetError
from ..core.forecast import Forecast, PointForecast, Scene
from ..core.forecast_file import ForecastFile
from ..drawing import futures, on_video
from ..drawing.canvas import shows_on_picture
from ..drawing.media import Animation
from ..media.video import open_video
from ..readers import mot_sequence
from ..readers.scenery import times_of

MOST_DIFFERENCE = 12  # grey levels, on average, between a frame and the forecast's JPEG of it


def overlay_on(path: Path, file: Path | None, forecast: PointForecast, _example: None = None) -> Animation:
    """With a `file`, the `forecast` may be only a part of it, and the examples are read as they are drawn."""
    scene = futures.scene_of(forecast, 0)
    if len(sources := set(forecast.source.tolist())) > 1:
        raise StochnetError(f"The forecast holds {len(sources):,} sources, and --video goes with one.")
    if not shows_on_picture(scene.homography, forecast.units):
        raise StochnetError(f"The forecast is in {forecast.units} with no homography, so it has no place on a video.")
    is_sequence = path.is_dir() and mot_sequence.is_sequence(path)
    video = open_video((is_sequence and mot_sequence.frames_in(path)) or path)
    clip = Clip(str(path), video=video, size=video.size, first_frame=scene.first_frame, fps=scene.fps or video.fps)
    clip.times = times_of(video) if clip.fps == video.fps else None
    _check_same_video(clip, len(video), scene, forecast)

    def frames() -> Iterator[np.ndarray]:
        with ExitStack() as stack:
            opened = stack.enter_context(ForecastFile(file)) if file else None

            def read(rows: np.ndarray) -> PointForecast:
                return cast(PointForecast, Forecast.read(opened, rows)) if opened else forecast.take(rows)

            yield from on_video.animation((opened or forecast).frame, read, clip, scene).frames

    return Animation(frames(), clip.fps)


def _check_same_video(clip: Clip, length: int, scene: Scene, forecast: PointForecast) -> None:
    question = "Is it the video that the forecast was made from?"
    if scene.picture is not None and pictures.size_of(scene.picture) != clip.size:
        sizes = "The forecast is of {}x{} pixels, and {} is {}x{}.".format(
            *pictures.size_of(scene.picture), clip.name, *(clip.size or ())
        )
        raise StochnetError(f"{sizes} {question}")
    # A file that does not say how its frames are numbered may count them from 1.
    latest = clip.first_frame + length - (scene.frame is not None)
    if forecast.frame.max() > latest or forecast.frame.min() >= clip.first_frame + length:
        raise StochnetError(
            f"The forecast reaches frame {forecast.frame.max():,}, and {clip.name} has {length:,} frames. {question}"
        )
    if forecast.frame.max() < clip.first_frame:
        raise StochnetError(f"The forecast ends before the first frame of {clip.name}. {question}")
    if scene.picture is not None and scene.frame is not None:
        frame = clip.picture(scene.frame)
        if frame is None or cv2.absdiff(frame, scene.picture).mean() > MOST_DIFFERENCE:
            raise StochnetError(
                f"Frame {scene.frame:,} of {clip.name} is not the one that the forecast keeps. {question}"
            )
