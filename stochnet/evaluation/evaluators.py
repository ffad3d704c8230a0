"""For each kind of forecast: how it is scored, and the baselines that stand beside it, tuned on validation data."""

import itertools
from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any

import numpy as np

from ..core.errors import StochnetError
from ..core.events import NO_QUESTIONS, Questions
from ..core.forecast import PictureForecast, PointForecast, Scene
from ..core.noise import Draws, key_of, mix
from ..tasks.frames import FramesTask
from ..tasks.points import PointsTask
from ..tasks.task import Arrays, Windows
from . import baselines
from .bootstrap import Scores
from .dlow import DLow
from .event_metrics import event_metrics
from .frame_baselines import STANDING, Pace, last_flow, many_paces, traced_flows
from .frame_metrics import frame_metrics, psnr, squared_errors
from .point_metrics import min_ade, point_metrics, scorable
from .scene_metrics import scene_metrics


class Evaluator(ABC):
    @abstractmethod
    def score(self, forecast: Any, windows: Any, with_baselines: bool) -> dict[str, Arrays]:
        """Metrics per example: the forecast's under "", and each baseline's under its name."""

    def scores(self) -> Scores:
        """An empty collection of those, which makes a row of them."""
        return Scores()


class PointEvaluator(Evaluator):
    TURNS = (0.05, 0.1, 0.2, 0.3, 0.45, 0.7, 1.2)
    PACES = (0.05, 0.1, 0.2, 0.3, 0.45, 0.7, 1.2)
    UNTUNED = (0.3, 0.3)

    def __init__(
        self,
        task: PointsTask[Any] | None,
        n: int,
        seed: int,
        horizon: int,
        questions: Questions = NO_QUESTIONS,
        all_examples: PointForecast | None = None,
    ) -> None:
        """`all_examples` are needed of bodies in space, which are also scored on the futures of similar ones."""
        self._ups = {clip.name: clip.up for clip in task.clips} if task else {}
        self.dlow = all_examples and DLow(all_examples)
        self.task, self.n, self.seed, self.horizon, self.questions = task, n, seed, horizon, questions

    def score(self, forecast: PointForecast, windows: Windows | None, with_baselines: bool) -> dict[str, Arrays]:
        forecasts = {"": forecast}
        if with_baselines:
            forecasts["still"] = baselines.still(forecast)
            forecasts["constant-velocity"] = baselines.constant_velocity(forecast)
            forecasts["sampled-constant-velocity"] = self._sampled(forecast, *self.spread)
        return {name: self._metrics(each) for name, each in forecasts.items()}

    def _metrics(self, forecast: PointForecast) -> Arrays:
        metrics = point_metrics(forecast) | event_metrics(forecast, self.questions)
        if not forecast.skeleton:
            metrics |= scene_metrics(forecast, self.questions.near)
        return metrics | self.dlow.metrics(forecast) if self.dlow else metrics

    def _sampled(self, like: PointForecast, turn: float, pace: float) -> PointForecast:
        tracks = np.array([key_of(self.seed, *names) for names in zip(like.source, like.track, strict=True)], np.uint64)
        ups = [self._ups.get(source) or like.scenes.get(source, Scene()).up or "z" for source in like.source.tolist()]
        return baselines.sampled_constant_velocity(like, ups, Draws(mix(tracks, like.frame)), self.n, turn, pace)

    @cached_property
    def spread(self) -> tuple[float, float]:
        if self.task is None:
            return self.UNTUNED
        points = self.n * self.horizon * self.task.timeline.points.shape[1]
        windows = self.task.windows("val").spread(max(64, 250_000 // points))
        if not len(windows):
            return self.UNTUNED
        like = self.task.standing(windows, self.horizon)
        like = like.take(scorable(like))
        return min(
            itertools.product(self.TURNS, self.PACES), key=lambda pair: min_ade(self._sampled(like, *pair)).mean()
        )


class FrameEvaluator(Evaluator):
    LENGTHS = (0.25, 0.4, 0.5, 0.6, 0.75, 0.9, 1.0)
    PERSISTENCES = (0.4, 0.6, 0.75, 0.85, 0.93, 1.0)
    UNTUNED = Pace(0.5, 0.85)
    TUNING_EXAMPLES = 150

    def __init__(self, task: FramesTask, n: int, horizon: int) -> None:
        self.task, self.n, self.horizon = task, n, horizon

    def score(self, forecast: PictureForecast, windows: Windows, with_baselines: bool) -> dict[str, Arrays]:
        frames = self.task.source_frames(windows, -1, self.horizon)
        if frames.shape[2:] != forecast.last.shape[1:]:
            sizes = (f"{array.shape[-2]}x{array.shape[-3]}" for array in (forecast.last, frames))
            raise StochnetError("The forecast's frames are {}, and the data's are {}.".format(*sizes))
        forecasts = {"": forecast}
        if with_baselines:
            still, flow = self.task.standing(windows, self.horizon), self._flow(frames)
            forecasts["copy-last-frame"] = traced_flows(still, flow, [STANDING])
            forecasts["flow-extrapolation"] = traced_flows(still, flow, [self.pace])
            forecasts["sampled-flow-extrapolation"] = traced_flows(still, flow, many_paces(self.pace, self.n))
        return {name: frame_metrics(each, frames[:, 2:]) for name, each in forecasts.items()}

    def _flow(self, frames: np.ndarray) -> np.ndarray:
        return last_flow(frames[:, 0 if self.task.config.history > 1 else 1], frames[:, 1])

    @cached_property
    def pace(self) -> Pace:
        """The length that is best for the next frame, and then the persistence that is best over the horizon."""
        windows = self.task.windows("val")
        if not len(windows):
            return self.UNTUNED
        pace = self._best([Pace(length, 1.0) for length in self.LENGTHS], windows.spread(self.TUNING_EXAMPLES), 1)
        if self.horizon == 1:
            return pace
        paces = [Pace(pace.length, persistence) for persistence in self.PERSISTENCES]
        return self._best(paces, windows.spread(self.TUNING_EXAMPLES // 2), self.horizon)

    def _best(self, paces: list[Pace], windows: Windows, horizon: int) -> Pace:
        errors = np.zeros((len(windows), len(paces), horizon))
        for index, window in enumerate(windows.chunks(1)):
            frames = self.task.source_frames(window, -1, horizon)
            forecast = traced_flows(self.task.standing(window, horizon), self._flow(frames), paces)
            errors[index] = squared_errors(forecast, frames[:, 2:])[0]
        by_clip = [psnr(errors[windows.clip == clip].mean(0)) for clip in np.unique(windows.clip)]
        return paces[np.mean(by_clip, axis=(0, 2)).argmax()]
