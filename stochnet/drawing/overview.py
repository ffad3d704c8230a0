"""What `stochnet sample` writes to look at."""

import dataclasses
from collections.abc import Iterator
from pathlib import Path
from typing import cast

import numpy as np

from ..core.clip import Clip
from ..core.events import Questions
from ..core.forecast import Forecast, PointForecast
from ..core.forecast_file import ForecastFile
from ..core.progress import log, track
from ..tasks.video_forecast import VideoForecast
from . import frames, futures, on_video, paths, skeletons, video
from .canvas import shows_on_picture
from .media import Medium
from .views import VIEWS, kind_of

MOST_SKELETON_ANIMATIONS = 8
MOST_BYTES = 2**26  # of a file that is read whole to be drawn


def drawable_part(file: ForecastFile, example: int | None) -> tuple[Forecast, int | None]:
    """What drawing needs of a file that may be larger than memory, and the example's place in that."""
    rows = np.arange(len(file.frame))
    if len(rows) * file.example_bytes <= MOST_BYTES or (example is not None and example not in range(len(rows))):
        return Forecast.read(file, rows), example
    if example is not None:
        return Forecast.read(file, rows[example : example + 1]), 0
    spaced = np.linspace(0, len(rows) - 1, max(1, min(500, MOST_BYTES // file.example_bytes))).astype(int)
    return Forecast.read(file, np.union1d(spaced, rows[file.frame == file.frame[-1]][-500:])), None


def write_overview(file: ForecastFile, clip: Clip, folder: Path, questions: Questions) -> list[Path]:
    """Draw the forecast of one clip into `folder`. Each drawing is made on its own frame."""
    first = Forecast.read(file, np.arange(1))
    media = (
        _of_objects(file, first, clip, questions)
        if kind_of(first) == "objects"
        else _of_examples(file, kind_of(first), clip)
    )
    return [medium.shaped(file.scenes.values()).save(folder / name) for name, medium in media]


def _of_examples(file: ForecastFile, kind: str, clip: Clip) -> Iterator[tuple[str, Medium]]:
    count, view = len(file.frame), next(iter(VIEWS[kind].values()))
    examples = list(range(count))
    if kind == "skeletons" and count > MOST_SKELETON_ANIMATIONS:
        examples = np.linspace(0, count - 1, MOST_SKELETON_ANIMATIONS).round().astype(int).tolist()
        log.info(f"Drawing {len(examples)} of {count:,} examples. `stochnet render --example N` draws any.")
    last = np.flatnonzero(file.frame == file.frame[-1])
    if kind == "skeletons" and len(last) > 1:
        yield "futures.mp4", skeletons.everyone(_on_own_frame(cast(PointForecast, Forecast.read(file, last)), clip))
    for example in track(examples, "Drawing", len(examples)):
        single = Forecast.read(file, np.array([example]))
        medium = view.draw(_on_own_frame(single, clip) if isinstance(single, PointForecast) else single, 0)
        assert isinstance(medium, Medium), "a default view makes one file"
        name = "futures" if count == 1 else f"futures-{example}"
        yield f"{name}{view.suffixes[0]}", medium
        if isinstance(single, VideoForecast):
            yield f"{name}-sheet.png", video.sheet(single)
            for rank, future in enumerate(frames.each_future(single), 1):
                yield f"{name}-{rank:02}.mp4", future


def _of_objects(file: ForecastFile, first: Forecast, clip: Clip, questions: Questions) -> Iterator[tuple[str, Medium]]:
    def read(rows: np.ndarray) -> PointForecast:
        return cast(PointForecast, Forecast.read(file, rows))

    scene = futures.scene_of(first, 0)
    if clip.video is None or not shows_on_picture(scene.homography, first.units):
        yield "futures.png", paths.paths(cast(PointForecast, drawable_part(file, None)[0]), questions=questions)
        return
    moments, counts = np.unique(file.frame, return_counts=True)
    busiest = moments[counts == counts.max()][-1]  # the latest, whose objects have the longest past
    yield (
        "futures.png",
        on_video.still(_on_own_frame(read(np.flatnonzero(file.frame == busiest)), clip), None, questions),
    )
    if len(moments) > 1 and moments[0] - clip.first_frame < len(clip.video) and moments[-1] >= clip.first_frame:
        yield "futures.mp4", on_video.animation(file.frame, read, clip, scene, questions)


def _on_own_frame(forecast: PointForecast, clip: Clip) -> PointForecast:
    """Examples of one moment with that moment's frame as their scene, where the clip has it."""
    if clip.video is None:
        return forecast
    if not 0 <= forecast.frame[0] - clip.first_frame < len(clip.video):
        return forecast
    frame = int(forecast.frame[0])
    scene = dataclasses.replace(futures.scene_of(forecast, 0), picture=clip.picture(frame), frame=frame)
    return dataclasses.replace(forecast, scenes={str(forecast.source[0]): scene})
