"""Finding a forecast file's examples in a data set, so that any tool's output is scored like a run's."""

import dataclasses
from typing import Any

import numpy as np

from ..core.clip import Clip, Dataset
from ..core.errors import StochnetError
from ..core.forecast import Forecast, PictureForecast, PointForecast
from ..tasks.frame_forecast import MovedPictures
from ..tasks.frames import FramesConfig, FramesTask
from ..tasks.points import PointsConfig, PointsTask
from ..tasks.task import Task, Windows
from ..tasks.video import VideoConfig, VideoTask
from .point_metrics import scorable

Matched = tuple[Forecast, Task[Any] | None, Windows | None]


def on_windows(
    forecast: PointForecast, task: PointsTask[Any], windows: Windows, horizon: int
) -> tuple[PointForecast, Windows]:
    """The windows that the forecast holds, and its futures of those, with the task's past and truth."""
    like = task.standing(windows, horizon)
    own_joints = forecast.skeleton.joints if forecast.skeleton else ("",)
    joints = like.skeleton.joints if like.skeleton else ("",)
    if forecast.future_frame.shape[1] < horizon or not set(joints) <= set(own_joints):
        return like, windows[:0]
    _refuse_other_dimensions(forecast, like.dimensions)
    sources = np.where(forecast.source == "", task.clip_names[0] if len(task.clips) == 1 else "", forecast.source)
    places = {key: row for row, key in enumerate(zip(sources, forecast.track, forecast.frame, strict=True))}
    rows = np.array([places.get(key, -1) for key in zip(like.source, like.track, like.frame, strict=True)])
    order = [own_joints.index(joint) for joint in joints]
    held = (rows >= 0) & np.isclose(forecast.future_frame[rows, :horizon], like.future_frame, 0, 1e-3).all(1)
    if forecast.past.shape[1]:  # another recording may have the same names
        held &= np.isclose(forecast.past[rows, -1][:, order], like.past[:, -1], equal_nan=True).all((1, 2))
    shared = forecast.take(rows[held])
    futures = {name: getattr(shared, name) for name in ("rank", "probability", "scheme", "draw")}
    return dataclasses.replace(like.take(held), points=shared.points[:, :, :horizon, order], **futures), windows[held]


def with_truth(forecast: Forecast, dataset: Dataset | None) -> Matched:
    """The examples whose future is known: from the data if it is given, else from the file itself."""
    task: Task[Any] | None = None
    windows = None
    if isinstance(forecast, PointForecast):
        if dataset:
            task, windows, forecast = _match_points(forecast, dataset)
        known = np.zeros(len(forecast), bool)
        if forecast.past.shape[1]:
            known = scorable(forecast)
    elif isinstance(forecast, PictureForecast) and dataset:
        history, horizon = forecast.observed.shape[1], forecast.future_frame.shape[1]
        if isinstance(forecast, MovedPictures):
            height, width = forecast.last.shape[1:3]
            crop = {"centred": any(forecast.track), "crop_height": height, "crop_width": width}
            task = FramesTask(FramesConfig(history=history, horizon=horizon, stride=4).updated(crop), dataset.clips)
        else:
            step = float(np.median(forecast.future_frame[:, -1] - forecast.frame)) / horizon
            task = VideoTask(VideoConfig(history=history, horizon=horizon, step_frames=step), dataset.clips)
        windows = _find(forecast, task)
        ends = np.array([clip.first_frame + len(clip.video or ()) for clip in task.clips])
        known = forecast.future_frame[:, -1] < ends[windows.clip]
    else:
        known = np.zeros(len(forecast), bool)
    if not known.any():
        where = "The data ends before its futures do." if dataset else "Give the truth with --data."
        raise StochnetError(f"There is nothing to score the forecast against. {where}")
    return forecast.take(known), task, windows and windows[known]


def _match_points(forecast: PointForecast, dataset: Dataset) -> tuple[Task[Any], Windows, PointForecast]:
    horizon = forecast.future_frame.shape[1]
    step = (forecast.future_frame[:, -1] - forecast.frame) / horizon if forecast.step is None else forecast.step
    if forecast.skeleton is None and any(clip.skeleton for clip in dataset.clips):
        raise StochnetError("The data holds poses, and the forecast names no joints.")
    _refuse_other_dimensions(forecast, max(clip.dimensions for clip in dataset.clips))
    config = PointsConfig(
        history=forecast.past.shape[1] or 2,
        horizon=horizon,
        step_frames=float(np.median(step)),
        skeleton=forecast.skeleton,
        dimensions=forecast.dimensions,
    )
    task = PointsTask(config, dataset.clips)
    windows = _find(forecast, task)
    past = task.points(windows, windows.frame[:, None] + step[:, None] * np.arange(1 - config.history, 1))
    truth, units = task.points(windows, forecast.future_frame), task.clips[windows.clip[0]].units
    past, truth = task.in_view(windows, past), task.in_view(windows, truth)
    source = task.clip_names[windows.clip]
    if forecast.box is not None:
        _refuse_other_ids(forecast, task.standing(windows, 1))
    return task, windows, dataclasses.replace(forecast, past=past, truth=truth, step=step, units=units, source=source)


def _refuse_other_dimensions(forecast: PointForecast, dimensions: int) -> None:
    if forecast.dimensions != dimensions:
        raise StochnetError(
            f"The forecast's points have {forecast.dimensions} dimensions, and the data's {dimensions}."
        )


def _refuse_other_ids(forecast: PointForecast, data: PointForecast) -> None:
    """A tracker that starts at another frame gives the same objects other ids."""
    assert forecast.box is not None and data.box is not None
    apart = ((forecast.box[:, :2] > data.box[:, 2:]) | (forecast.box[:, 2:] < data.box[:, :2])).any(1)
    if apart.any():
        track, frame = forecast.track[apart][0], forecast.frame[apart][0]
        raise StochnetError(
            f"At frame {frame}, the data's track '{track}' is another object than the forecast's. Give the tracks that "
            "the forecast was made from."
        )


def _find(forecast: Forecast, task: Task[Any]) -> Windows:
    clips: dict[str, tuple[int, Clip]] = {clip.name: (index, clip) for index, clip in enumerate(task.clips)}
    if len(clips) == 1 and len(set(forecast.source)) == 1:
        clips = {forecast.source[0]: (0, task.clips[0])}
    numbers = {id(track): number for number, track in enumerate(task.tracks)}
    places = {
        (name, track.id): (index, numbers[id(track)]) for name, (index, clip) in clips.items() for track in clip.tracks
    }
    if isinstance(forecast, MovedPictures):
        places |= {(name, ""): (index, -1) for name, (index, _) in clips.items()}
    found = []
    for source, track in zip(forecast.source, forecast.track, strict=True):
        if (source, track) not in places:
            missing = f"track '{track}' in '{source}'" if source in clips else f"source '{source}'"
            raise StochnetError(f"The data has no {missing}. Its sources are named like '{next(iter(clips))}'.")
        found.append(places[source, track])
    clip, track = np.array(found).T
    return Windows(clip, track, forecast.frame)
