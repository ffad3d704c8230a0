"""What `stochnet sample` writes to look at."""

import dataclasses
from pathlib import Path

import numpy as np

from ..core.clip import Clip
from ..core.forecast import Forecast, PointForecast
from ..core.progress import log, track
from ..tasks.video_forecast import VideoForecast
from . import frames, futures, paths, video
from .canvas import shows_on_picture
from .media import Medium
from .views import VIEWS, kind_of

MOST_SKELETON_ANIMATIONS = 8


def write_overview(forecast: Forecast, clip: Clip | None, folder: Path) -> list[Path]:
    """Draw the forecast of one source into `folder`. With its clip, each drawing is made on its own frame."""
    if not len(forecast):
        return []
    kind = kind_of(forecast)
    if isinstance(forecast, PointForecast) and kind == "objects":
        return _write_objects(forecast, clip, folder)
    examples = list(range(len(forecast)))
    if kind == "skeletons" and len(examples) > MOST_SKELETON_ANIMATIONS:
        examples = np.linspace(0, len(examples) - 1, MOST_SKELETON_ANIMATIONS).round().astype(int).tolist()
        log.info(f"Drawing {len(examples)} of {len(forecast):,} examples. `stochnet render --example N` draws any.")
    view = next(iter(VIEWS[kind].values()))
    written = []
    for example in track(examples, "Drawing", len(examples)):
        single = forecast.take(slice(example, example + 1))
        medium = view.draw(_on_own_frame(single, clip) if isinstance(single, PointForecast) else single, 0)
        assert isinstance(medium, Medium), "a default view makes one file"
        name = "futures" if len(forecast) == 1 else f"futures-{example}"
        written.append(medium.save(folder / f"{name}{view.suffixes[0]}"))
        if isinstance(single, VideoForecast):
            written.append(video.sheet(single).save(folder / f"{name}-sheet.png"))
            written += [
                future.save(folder / f"{name}-{rank:02}.mp4")
                for rank, future in enumerate(frames.each_future(single), 1)
            ]
    return written


def _write_objects(forecast: PointForecast, clip: Clip | None, folder: Path) -> list[Path]:
    scene = futures.scene_of(forecast, 0)
    if clip is None or clip.video is None or not shows_on_picture(scene.homography, forecast.units):
        return [paths.paths(forecast).save(folder / "futures.png")]
    moments, counts = np.unique(forecast.frame, return_counts=True)
    busiest = forecast.take(forecast.frame == moments[counts.argmax()])
    written = [paths.paths(_on_own_frame(busiest, clip)).save(folder / "futures.png")]
    if len(moments) > 1 and moments[0] - clip.first_frame < len(clip.video) and moments[-1] >= clip.first_frame:
        written.append(paths.paths_on_video(forecast, clip.video, clip.first_frame, scene).save(folder / "futures.mp4"))
    return written


def _on_own_frame(forecast: PointForecast, clip: Clip | None) -> PointForecast:
    """Examples of one moment with that moment's frame as their scene, where the clip has it."""
    if clip is None or clip.video is None:
        return forecast
    if not 0 <= forecast.frame[0] - clip.first_frame < len(clip.video):
        return forecast
    scene = dataclasses.replace(futures.scene_of(forecast, 0), picture=clip.picture(int(forecast.frame[0])))
    return dataclasses.replace(forecast, scenes={str(forecast.source[0]): scene})
