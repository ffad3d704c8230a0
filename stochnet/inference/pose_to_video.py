"""A trained video generator, with the pose model whose futures it turns into video."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any

import numpy as np

from ..core.errors import StochnetError
from ..core.forecast import Forecast, PointForecast, VideoForecast
from ..core.progress import track
from ..runs.run import Run
from ..tasks import task_type
from ..tasks.points import PointsConfig, PointsTask, at_steps
from ..tasks.task import Arrays, Task, Windows
from ..tasks.video import VideoConfig, VideoTask
from .model import Model


class VideoModel(Model):
    """Without a pose model, `forecasts` uses the true future poses. That serves scoring, and `sample` refuses it."""

    config: VideoConfig

    def __init__(self, run: Run, pose_model: Model | None = None) -> None:
        if not isinstance(run.config, VideoConfig):
            raise StochnetError(f"{run.path} forecasts {run.config.task}, and a run of `train video` is needed.")
        super().__init__(run)
        self.pose_model = pose_model
        if pose_model:
            self._refuse_misfit(pose_model)
            self.trained_on = np.union1d(self.trained_on, pose_model.trained_on)

    def _refuse_misfit(self, pose_model: Model) -> None:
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

    def sample(self, source: Any, *arguments: Any, **keywords: Any) -> Forecast:
        if self.config.from_poses and not self.pose_model:
            raise StochnetError(
                f"{self.run.path} makes video from forecast poses. Give it with --video-run, and a pose run with --run."
            )
        if isinstance(source, np.ndarray):
            raise StochnetError("A video model needs frames and poses together, so give a path, not an array.")
        return super().sample(source, *arguments, **keywords)

    def forecasts(
        self, task: Task[Any], windows: Windows, n: int, draw: str | None, seed: int, horizon: int | None
    ) -> Iterator[VideoForecast]:
        """One window at a time. Without a pose model there is no noise, and so one future."""
        assert isinstance(task, VideoTask)
        task.check_horizon(self.config.horizon if horizon is None else horizon)
        futures = self._pose_futures(task, windows, n, draw, seed)
        for window, (poses, described) in track(
            zip(windows.chunks(1), futures, strict=True), "Generating", len(windows)
        ):
            outputs = [self.generate(task.conditions(window, future[None])) for future in poses]
            layers = {name: np.concatenate([output[name] for output in outputs]) for name in outputs[0]}
            yield task.video_forecast(window, poses, layers, **described)

    def _pose_futures(
        self, task: VideoTask, windows: Windows, n: int, draw: str | None, seed: int
    ) -> Iterator[tuple[np.ndarray, dict[str, Any]]]:
        """For each window, poses [n, 1 + T, J, 2] on every frame, and how they are ranked."""
        if self.pose_model is None:
            yield from ((task.true_poses(window), {"rank": np.zeros((1, 1), int)}) for window in windows.chunks(1))
            return
        pose_task = task_type(self.pose_model.config.task)(self.pose_model.config, task.clips)
        assert isinstance(pose_task, PointsTask)
        self._refuse_short(pose_task, task, windows)
        frames = iter(task.times(windows, 0, self.config.horizon))
        for part in self.pose_model.forecasts(pose_task, windows, n, draw, seed, None):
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

    @cached_property
    def generate(self) -> Callable[[Arrays], Arrays]:
        """The generator, from `VideoTask.conditions` to its video and the layers of that."""
        from .. import backend  # imports Keras, which waits until the input has been found good
        from ..networks import build, make_network, set_weights

        network = make_network(self.config)
        forward = backend.compile_forward(network, network, xla=bool(backend.gpu()))

        def generate(inputs: Arrays) -> Arrays:
            if not network.built:
                build(network, inputs)
                set_weights(network, self.weights)
            return forward(inputs)

        return generate


def on_frames(forecast: PointForecast, frames: np.ndarray) -> np.ndarray:
    """One example's poses [n, F, J, 2] on the given frames: linear between steps, and held after the last."""
    known = np.append(forecast.frame, forecast.future_frame)
    steps, last = np.interp(frames, known, np.arange(len(known))), forecast.past[:, None, -1:]
    return (last + at_steps(forecast.points - last, steps[None]))[0]
