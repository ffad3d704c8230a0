"""From a run or a forecast file to a trial: its forecasts, and the examples that they are of."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ..core import limits
from ..core.clip import Dataset
from ..core.errors import StochnetError, unknown
from ..core.forecast import Forecast, PointForecast
from ..inference.model import DRAWS, Model
from ..inference.pose_to_video import VideoModel
from ..runs.run import Run
from ..store.splits import SPLITS, period
from ..tasks import task_type
from ..tasks.task import Task, Windows
from ..tasks.video import VideoConfig
from .forecast_files import read_forecast, with_truth
from .video_evaluator import CLASSIFIERS


@dataclass(frozen=True)
class Request:
    """What is asked of every item alike."""

    split: str | None
    n: int
    draw: str | None
    horizon: int | None
    seed: int
    most: int | None
    classifier: str

    def __post_init__(self) -> None:
        limits.check_count("n", self.n, limits.FUTURES)
        for kind, value, known in (
            ("split", self.split, (*SPLITS, "all")),
            ("way to draw", self.draw, DRAWS),
            ("classifier", self.classifier, CLASSIFIERS),
        ):
            if value not in (None, *known):
                raise unknown(kind, str(value), known)


@dataclass
class Trial:
    forecasts: Iterable[Forecast]  # a few examples at a time, in the order of `windows`
    task: Task[Any] | None  # None for a file that holds its own truth
    windows: Windows | None
    n: int
    described: dict[str, Any]  # the `data`, `split`, `history` and `horizon` of its rows
    poses: str | None = None  # where a video generator's come from


def takes_poses(run: Run) -> bool:
    return isinstance(run.config, VideoConfig) and run.config.from_poses


def trial_of_run(run: Run, pose_run: Run | None, dataset: Dataset, request: Request) -> Trial:
    model = VideoModel(run, Model(pose_run) if pose_run else None) if run.config.task == "video" else Model(run)
    split, horizon = request.split or "test", request.horizon or run.config.horizon
    # A frame model is trained on one step and forecasts any number, so its examples must be that long.
    config = run.config.updated({"horizon": horizon}) if run.config.task == "frames" else run.config
    task = task_type(config.task)(config, dataset.clips)
    windows = task.windows(split)
    windows = windows.spread(request.most or len(windows))
    if not len(windows):
        raise StochnetError(
            f"The {split} split of {dataset.name} has no stretch of {config.history} observed and "
            f"{config.horizon} future steps. `--split all` uses every example."
        )
    if split == "test" and (seen := np.isin(task.origins(windows), model.trained_on).sum()):
        raise StochnetError(
            f"It was trained on {seen:,} of the tracks or clips in the test split of {dataset.name}, so a test "
            "score would flatter it. `--split all` scores them, and says so."
        )
    if pose_run and request.draw == "modes":
        raise StochnetError("Video metrics compare distributions, so they need random draws, not --draw modes.")
    draw = request.draw or ("random" if pose_run else None)
    return Trial(
        model.forecasts(task, windows, request.n, draw, request.seed, horizon),
        task,
        windows,
        request.n,
        {"data": task.data_name(dataset.name), "split": split, "history": config.history, "horizon": horizon},
        str(pose_run.path) if pose_run else "true" if takes_poses(run) else None,
    )


def trial_of_file(path: Path, dataset: Dataset | None, request: Request) -> Trial:
    forecast, task, windows = with_truth(read_forecast(path), dataset)
    if request.split and task and windows:
        inside = _inside(task, windows, request.split)
        if not inside.any():
            raise StochnetError(f"None of its examples is in the {request.split} split.")
        forecast, windows = forecast.take(inside), windows[inside]
    n, size, history = forecast.rank.shape[1], 1, task and task.config.history
    if isinstance(forecast, PointForecast):
        size, history = max(1, 4096 // n), forecast.past.shape[1]
    described = {
        "data": dataset.name if dataset else forecast.source[0].item(),
        "split": (task and request.split) or "all",
        "history": history,
        "horizon": forecast.future_frame.shape[1],
    }
    parts = (forecast.take(slice(start, start + size)) for start in range(0, len(forecast), size))
    return Trial(parts, task, windows, n, described)


def _inside(task: Task[Any], windows: Windows, split: str) -> np.ndarray:
    inside = []
    for clip, track, frame in zip(windows.clip, windows.track, windows.frame, strict=True):
        frames = period(task.clips[clip], task.tracks[track] if track >= 0 else None, split)
        inside.append(frames is not None and frames[0] <= frame <= frames[1])
    return np.array(inside)
