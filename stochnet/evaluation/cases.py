"""A case is what gets scored: some examples, and the forecasts that a run, a file or a function gives of them."""

import dataclasses
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from ..core.clip import Dataset
from ..core.config import Config, Count, setting
from ..core.errors import StochnetError
from ..core.events import Questions
from ..core.forecast import Forecast, PointForecast
from ..core.noise import key_of
from ..core.progress import log
from ..core.registry import TASKS
from ..inference.forecaster import Forecaster
from ..inference.request import Request
from ..store.leaks import leaks
from ..store.splits import period
from ..tasks.objects import ObjectsTask
from ..tasks.points import PointsTask
from ..tasks.task import Task, Windows
from .forecast_files import on_windows, with_truth
from .functions import forecasts_of_function


class EvaluationRequest(Request):
    split: Literal["train", "val", "test", "all"] | None = setting(None, "By default test for runs, and all for files")
    most: Count | None = setting(None, "At most so many evenly spaced examples")
    classifier: Literal["imagenet", "untrained", "none"] = setting("imagenet", "The encoder behind the video metrics")
    zones: dict[str, list[list[float]]] = setting({}, "The corners of zones, whose chances are scored")
    near: float | None = setting(None, "The distance whose chances are scored")

    @property
    def questions(self) -> Questions:
        return Questions({name: np.array(corners) for name, corners in self.zones.items()}, self.near)


@dataclass
class Examples:
    task: Task[Any] | None  # None for a forecast that holds its own truth
    windows: Windows | None
    fingerprint: str  # of the data
    n: int  # the futures that a baseline may give
    described: dict[str, Any]  # the `data`, `split`, `history` and `horizon` of the rows
    left_out: str | None = None  # a sentence on what has no example
    whole: Forecast | None = None  # a forecast of all of them, where there is one in memory

    def in_space(self) -> PointForecast | None:
        """Their pasts and true futures, if they are of bodies in three dimensions."""
        if isinstance(self.whole, PointForecast):
            return self.whole if self.whole.points.shape[-1] == 3 else None
        if isinstance(self.task, PointsTask) and self.windows and self.task.config.dimensions == 3:
            return self.task.standing(self.windows, self.described["horizon"])
        return None

    @property
    def protocol(self) -> int:
        """Cases that have this in common share their baselines."""
        keys = self.task.keys(self.windows) if self.task and self.windows else None
        return key_of(self.fingerprint, self.described, self.n, keys, getattr(self.task, "step", None))


@dataclass
class Case:
    examples: Examples
    forecasts: Iterable[Forecast]  # a few examples at a time, in their order
    n: int
    described: dict[str, Any] = field(default_factory=dict)  # further fields of its row


def examples_for(config: Config, dataset: Dataset, request: EvaluationRequest) -> Examples:
    split, horizon = request.split or "test", request.horizon or config.horizon
    task = TASKS[config.task].to_score(config, dataset.clips, horizon)
    windows = task.windows(split)
    left_out = task.left_out(windows, split)
    if not len(windows):
        raise StochnetError(
            f"The {split} split of {dataset.name} has no stretch of {config.history} observed and "
            f"{task.config.horizon} future steps. `--split all` uses every example."
        )
    windows = windows.spread(request.most or len(windows))
    if request.near or isinstance(task, ObjectsTask):  # objects can only be paired if those of one moment come together
        windows = windows[np.lexsort((windows.frame, windows.clip))]
    described = {"data": task.data_name(dataset.name), "split": split, "history": config.history, "horizon": horizon}
    return Examples(task, windows, dataset.fingerprint, request.n, described, left_out)


def case_of_run(forecaster: Forecaster, examples: Examples, request: EvaluationRequest) -> Case:
    task, windows, described = examples.task, examples.windows, examples.described
    assert task and windows
    if described["split"] == "test" and leaks(task.recorded, forecaster.trained_on):
        raise StochnetError(
            f"It was trained on tracks or frames that are in the test split of {described['data']}, so a test "
            "score would flatter it. `--split all` scores them, and says so."
        )
    asked = forecaster.request_to_score(request.updated({"horizon": described["horizon"]}))
    return Case(examples, forecaster.forecasts(task, windows, asked), request.n, forecaster.describe())


def case_of_function(function: Callable[..., Any], examples: Examples) -> Case:
    assert examples.task and examples.windows
    horizon = examples.described["horizon"]
    return Case(
        examples, forecasts_of_function(function, examples.task, examples.windows, horizon, examples.n), examples.n
    )


def case_beside(name: str, forecast: Forecast, examples: Examples) -> Case | None:
    """The forecast on those of a run's examples that it holds, if there are any, with no more futures than the run."""
    if not (isinstance(forecast, PointForecast) and isinstance(examples.task, PointsTask) and examples.windows):
        return None
    shared, windows = on_windows(forecast, examples.task, examples.windows, examples.described["horizon"])
    if not len(windows):
        return None
    if len(windows) < len(examples.windows):
        log.info(f"{name} has {len(windows):,} of the runs' {len(examples.windows):,} examples, so those get a table.")
    if len(windows) < len(forecast):
        log.info(
            f"{name} has {len(forecast):,} examples, and is scored on the {len(windows):,} that the runs have too."
        )
    if shared.rank.shape[1] > examples.n:
        log.info(f"{name} has {shared.rank.shape[1]} futures. Its top {examples.n} are scored, as -n says.")
        shared = shared.top(examples.n)
    return _case_of(shared, dataclasses.replace(examples, windows=windows))


def case_of_forecast(forecast: Forecast, dataset: Dataset | None, request: EvaluationRequest) -> Case:
    """The forecast on all of its examples whose future is known."""
    forecast, task, windows = with_truth(forecast, dataset)
    if request.split and task and windows:
        inside = _inside(task, windows, request.split)
        if not inside.any():
            raise StochnetError(f"None of its examples is in the {request.split} split.")
        forecast, windows = forecast.take(inside), windows[inside]
    described = {
        "data": dataset.name if dataset else forecast.source[0].item(),
        "split": (task and request.split) or "all",
        "history": task.config.history if task else vars(forecast)["past"].shape[1],
        "horizon": forecast.future_frame.shape[1],
    }
    fingerprint = dataset.fingerprint if dataset else str(key_of(vars(forecast)["past"], vars(forecast)["truth"]))
    examples = Examples(task, windows, fingerprint, forecast.rank.shape[1], described)
    return _case_of(forecast, examples, by_moment=isinstance(forecast, PointForecast))


def _case_of(forecast: Forecast, examples: Examples, by_moment: bool = False) -> Case:
    n, order = forecast.rank.shape[1], np.lexsort((forecast.frame, forecast.source))
    if by_moment:
        forecast, examples.windows = forecast.take(order), examples.windows and examples.windows[order]
    examples.whole = forecast
    size = max(1, 4096 // n) if isinstance(forecast, PointForecast) else 1
    return Case(examples, (forecast.take(slice(start, start + size)) for start in range(0, len(forecast), size)), n)


def _inside(task: Task[Any], windows: Windows, split: str) -> np.ndarray:
    inside = []
    for clip, track, frame in zip(windows.clip, windows.track, windows.frame, strict=True):
        frames = period(task.clips[clip], task.tracks[track] if track >= 0 else None, split)
        inside.append(frames is not None and frames[0] <= frame <= frames[1])
    return np.array(inside)
