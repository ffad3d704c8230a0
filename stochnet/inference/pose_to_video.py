"""A trained video generator, with the pose model whose futures it turns into video."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ..core.errors import StochnetError
from ..core.forecast import PointForecast
from ..core.progress import track
from ..core.registry import TASKS
from ..runs.run import Run
from ..tasks.points import PointsConfig, PointsTask, at_steps
from ..tasks.task import Task, Windows
from ..tasks.video import VideoConfig, VideoTask
from ..tasks.video_forecast import VideoForecast
from .forecaster import Forecaster
from .request import Request


class PoseToVideo(Forecaster):
    """Without a pose model, `forecasts` uses the true future poses. That serves scoring, and `sample` refuses it."""

    config: VideoConfig

    def __init__(self, run: Run, pose_model: Forecaster | None = None) -> None:
        if not isinstance(run.config, VideoConfig):
            raise StochnetError(f"{run.path} forecasts {run.config.task}, and a run of `train video` is needed.")
        super().__init__(run)
        self.pose_model = pose_model
        if pose_model:
            self._refuse_misfit(pose_model)
            self.trained_on = np.union1d(self.trained_on, pose_model.trained_on)

    def _refuse_misfit(self, pose_model: Forecaster) -> None:
        own, other, config = self.run.path, pose_model.run.path, pose_model.config
        if not self.config.from_poses:
            raise StochnetError(f"{own} is a Video-GAN, which takes no poses. Give it alone, with --run.")
        if not isinstance(config, PointsConfig) or isinstance(config, VideoConfig) or config.skeleton is None:
            raise StochnetError(f"{own} draws forecast poses, and {other} forecasts {config.task}. Give a pose run.")
        assert self.config.skeleton is not None
        if config.skeleton.joints != self.config.skeleton.joints:
            raise StochnetError(
                f"{other} forecasts the skeleton '{config.skeleton.name}', and {own} draws "
                f"'{self.config.skeleton.name}'. Train one of them again with --set skeleton=NAME."
            )

    def check(self) -> None:
        if self.config.from_poses and not self.pose_model:
            raise StochnetError(
                f"{self.run.path} makes video from forecast poses. Give it with --video-run, and a pose run with --run."
            )

    def request_to_score(self, request: Request) -> Request:
        if self.pose_model and request.draw == "modes":
            raise StochnetError("Video metrics compare distributions, so they need random draws, not --draw modes.")
        return request.updated({"draw": request.draw or "random"})

    def describe(self) -> dict[str, Any]:
        poses = str(self.pose_model.run.path) if self.pose_model else "true"
        return super().describe() | ({"poses": poses} if self.config.from_poses else {})

    def forecasts(self, task: Task[Any], windows: Windows, request: Request) -> Iterator[VideoForecast]:
        """One window at a time. Without a pose model there is no noise, and so one future."""
        assert isinstance(task, VideoTask)
        task.check_horizon(request.horizon or self.config.horizon)
        futures = self._pose_futures(task, windows, request)
        for window, (poses, described) in track(
            zip(windows.chunks(1), futures, strict=True), "Generating", len(windows)
        ):
            outputs = [self.forward(task.conditions(window, future[None])) for future in poses]
            layers = {name: np.concatenate([output[name] for output in outputs]) for name in outputs[0]}
            yield task.video_forecast(window, poses, layers, **described)

    def _pose_futures(
        self, task: VideoTask, windows: Windows, request: Request
    ) -> Iterator[tuple[np.ndarray, dict[str, Any]]]:
        """For each window, poses [n, 1 + T, J, 2] on every frame, and how they are ranked."""
        if self.pose_model is None:
            yield from ((task.true_poses(window), {"rank": np.zeros((1, 1), int)}) for window in windows.chunks(1))
            return
        pose_task = TASKS[self.pose_model.config.task](self.pose_model.config, task.clips)
        self._refuse_short(pose_task, task, windows)
        frames = iter(task.times(windows, 0, self.config.horizon))
        for part in self.pose_model.forecasts(pose_task, windows, request.updated({"horizon": None})):
            assert isinstance(part, PointForecast)
            for example in range(len(part)):
                one = part.take(slice(example, example + 1))
                yield on_frames(one, next(frames)), {"rank": one.rank, "probability": one.probability, "draw": one.draw}

    def _refuse_short(self, pose_task: PointsTask[Any], task: VideoTask, windows: Windows) -> None:
        """The last pose may be held for half a step, as it is at the end of the paper's 32 frames."""
        assert self.pose_model is not None
        needed = float((self.config.horizon * task.step / pose_task.step)[windows.clip].max())
        if needed > pose_task.config.horizon + 0.5 + 1e-6:
            raise StochnetError(
                f"{self.run.path} generates {self.config.horizon} frames, which is {needed:.3g} steps of "
                f"{self.pose_model.run.path}, and that forecasts {pose_task.config.horizon}. "
                f"Train the pose run with --horizon {round(needed)}."
            )


def on_frames(forecast: PointForecast, frames: np.ndarray) -> np.ndarray:
    """One example's poses [n, F, J, 2] on the given frames: linear between steps, and held after the last."""
    known = np.append(forecast.frame, forecast.future_frame)
    steps, last = np.interp(frames, known, np.arange(len(known))), forecast.past[:, None, -1:]
    return (last + at_steps(forecast.points - last, steps[None]))[0]
