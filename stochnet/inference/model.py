"""A trained model, as users hold it."""

import dataclasses
import os
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

import numpy as np
from pydantic import PositiveFloat

from ..core import limits
from ..core.arguments import PathLike, checked
from ..core.axes import Up
from ..core.clip import Clip
from ..core.config import StochasticConfig
from ..core.errors import StochnetError
from ..core.forecast import Forecast, Scene
from ..core.options import InputOptions
from ..core.registry import TASKS
from ..runs.run import Run
from ..runs.sources import Source
from ..tasks.moments import Moments
from ..tasks.points import PointsConfig
from .forecaster import Forecaster
from .inputs import clips_to_forecast, refuse_unused_rate
from .pose_to_video import PoseToVideo
from .request import Request
from .sampler import Sampler
from .stream import Stream


class Model:
    """A trained run, as `stochnet.load` gives it.

    Attributes:
        config: The run's settings, as attributes: `model.config.horizon`.
        network: The `keras.Model`, with the trained weights.
    """

    def __init__(self, run: Run) -> None:
        self.run, self.config = run, run.config
        self.forecaster = Sampler(run) if isinstance(run.config, StochasticConfig) else PoseToVideo(run)
        self._with_video: dict[str, Forecaster] = {}

    @property
    def network(self) -> Any:
        self.forecaster.on_litert = False  # whoever holds the network may change its weights
        return self.forecaster.network

    @checked
    def sample(
        self,
        source: Source,
        n: int = 20,
        *,
        at: Any = None,
        horizon: int | None = None,
        draw: str | None = None,
        seed: int = 0,
        video_run: PathLike | None = None,
        **options: Any,
    ) -> Forecast:
        """Forecast n futures of each object, body or video in a source.

        Args:
            source: A path, a DataFrame, a list of clips, or an array: uint8 frames [T, H, W, 3], or the points
                [N, T, J, D] of one scene, with NaN where unknown. Rows are the model's steps unless `fps` is given.
            n: Futures of each example.
            at: The last observed frames: "last", "track-end", "every:10", a frame number or a list of them.
            horizon: Steps to forecast.
            draw: "modes" for representative futures with probabilities, "random" for independent draws, or "scenes"
                for futures of all objects together.
            seed: The same seed gives the same futures.
            video_run: A run of `train video`, which turns each pose future into a video.
            **options: The input options, such as `tracks` and `fps`.

        Example:
            stochnet.load("tracks").sample("clip.mp4", n=20, tracks="tracks.txt", at=[30])
        """
        request, moments = Request.of({"n": n, "draw": draw, "horizon": horizon, "seed": seed}), Moments.parse(at)
        forecaster = self.forecaster_with(video_run)
        config = forecaster.config
        if isinstance(source, np.ndarray) and isinstance(config, PointsConfig) and config.step_frames:
            config = config.updated({"step_frames": 1})  # an array's rows are the model's own steps
        input_options = InputOptions.given(**options)
        refuse_unused_rate([config], input_options)
        clips = clips_to_forecast(source, input_options, moments, config)
        examples, scenes, parts = forecast_clips(forecaster, config, clips, moments, request)
        first = next(parts)
        if first.nbytes * examples / len(first) > limits.ARRAY_BYTES:
            raise StochnetError(
                f"{examples:,} forecasts of {n} futures would pass the limit of {limits.ARRAY_BYTES // 2**30} GiB in "
                "memory. Ask for fewer, or use `stochnet sample`, which writes them as it goes."
            )
        return dataclasses.replace(first.join([first, *parts]), scenes=scenes)

    @checked
    def stream(
        self,
        fps: PositiveFloat | None = None,
        n: int = 20,
        *,
        horizon: int | None = None,
        draw: str | None = None,
        seed: int = 0,
        units: Literal["px", "m"] | None = None,
        up: Up = "z",
    ) -> Stream:
        """A stream, whose `update` takes a tracker's output once a frame and returns the forecast.

        Args:
            fps: Frame numbers per second.
            n, horizon, draw, seed: As for `sample`.
            units: Those of the positions. Boxes count as pixels. Say "m" for metres.
            up: For bodies in three dimensions, the axis that points up, such as "y" or "-y".

        Example:
            stream = stochnet.load("tracks").stream(fps=25)
            forecast = stream.update(frame, ids, boxes=xyxy)
        """
        refuse_unused_rate([self.config], InputOptions.given(fps=fps))
        request = Request.of({"n": n, "draw": draw, "horizon": horizon, "seed": seed})
        return Stream(self.forecaster_with(None), request, fps, units, up=up)

    def forecaster_with(self, video_run: PathLike | None) -> Forecaster:
        """This model's, followed by a video generator if one is given and the two fit together."""
        if not video_run:
            self.forecaster.check()
            return self.forecaster
        if (name := os.fspath(video_run)) not in self._with_video:
            self._with_video[name] = PoseToVideo(Run.open(name), self.forecaster)
        return self._with_video[name]


class Forecasts(NamedTuple):
    examples: int
    scenes: dict[str, Scene]
    parts: Iterator[Forecast]  # a few examples at a time, made as they are asked for


def forecast_clips(
    forecaster: Forecaster, config: Any, clips: list[Clip], moments: Moments, request: Request
) -> Forecasts:
    if moments.frames:
        clips = [dataclasses.replace(clip, present=moments.frames[-1]) for clip in clips]
    task = TASKS[config.task](config, clips)
    windows = task.windows_at(moments)
    return Forecasts(len(windows), task.scenes(windows), forecaster.forecasts(task, windows, request))
