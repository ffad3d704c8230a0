"""A trained model, as users hold it."""

import dataclasses
import os
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ..core import hdf, limits
from ..core.clip import Clip
from ..core.errors import StochnetError, unknown
from ..core.forecast import Forecast
from ..core.noise import Draws, key_of, mix
from ..core.options import InputOptions
from ..core.progress import track
from ..runs.run import TRAINED_ON, WEIGHTS, Run
from ..tasks import task_type
from ..tasks.moments import Moments, When
from ..tasks.task import Task, Windows
from .inputs import clips_of_array, clips_of_path

if TYPE_CHECKING:
    from .pose_to_video import VideoModel
    from .sampler import Sampler

DRAWS = ("modes", "random", "noisy")


class Model:
    def __init__(self, run: Run) -> None:
        self.run, self.config = run, run.config
        self.weights, _ = run.load(WEIGHTS)
        with hdf.reading(run.path / WEIGHTS):
            self.trained_on = self.weights.pop(TRAINED_ON)
        self._video_models: dict[str, VideoModel] = {}

    def with_video(self, video_run: str | os.PathLike[str]) -> "VideoModel":
        """This pose model followed by a video generator, if the two fit together."""
        from .pose_to_video import VideoModel

        if (name := os.fspath(video_run)) not in self._video_models:
            self._video_models[name] = VideoModel(Run.open(name), self)
        return self._video_models[name]

    @cached_property
    def sampler(self) -> "Sampler":
        from .sampler import Sampler  # imports Keras, which waits until the input has been found good

        return Sampler(self.config, self.weights)

    def draw_or_default(self, draw: str | None) -> str:
        if draw not in (None, *DRAWS):
            raise unknown("way to draw", str(draw), DRAWS)
        if draw == "noisy" and "error_spread" not in self.weights:
            raise StochnetError("--draw noisy is for `pose` and `joints` runs of the scheme `regression`.")
        return draw or ("modes" if self.config.scheme == "codebook" else "random")

    def sample(
        self,
        source: str | os.PathLike[str] | np.ndarray | list[Clip],
        n: int = 20,
        *,
        at: When = None,
        horizon: int | None = None,
        draw: str | None = None,
        seed: int = 0,
        video_run: str | os.PathLike[str] | None = None,
        **options: Any,
    ) -> Forecast:
        """n futures from each moment in `at`. Further keywords are the input options, such as `tracks` and `fps`.

        An array is uint8 frames [T, H, W, 3], or the points [N, T, J, 2] of one scene with NaN where unknown.
        Its rows are the model's own steps unless `fps` is given. With `video_run`, pose futures become videos.
        """
        if video_run:
            return self.with_video(video_run).sample(source, n, at=at, horizon=horizon, draw=draw, seed=seed, **options)
        moments, input_options = Moments.parse(at), InputOptions.of(**options)
        config = self.config
        if isinstance(source, np.ndarray):
            clips = clips_of_array(source, config, input_options)
            config = config.updated({"step_frames": 1}) if getattr(config, "step_frames", 0) else config
        else:
            clips = source if isinstance(source, list) else clips_of_path(Path(source), input_options, moments)
        if moments.frames:
            clips = [dataclasses.replace(clip, present=moments.frames[-1]) for clip in clips]
        task = task_type(config.task)(config, clips)
        windows = task.windows_at(moments)
        parts: list[Forecast] = []
        size = 0
        for part in self.forecasts(task, windows, n, draw, seed, horizon):
            size += part.nbytes
            if size * len(windows) / sum(map(len, [*parts, part])) > limits.ARRAY_BYTES:
                raise StochnetError(
                    f"{len(windows):,} forecasts of {n} futures would pass the limit of "
                    f"{limits.ARRAY_BYTES // 2**30} GiB. Ask for fewer with --at or -n."
                )
            parts.append(part)
        return dataclasses.replace(parts[0].join(parts), scenes=task.scenes(windows))

    def forecasts(
        self, task: Task[Any], windows: Windows, n: int, draw: str | None, seed: int, horizon: int | None
    ) -> Iterator[Forecast]:
        """The forecast of many windows, a few at a time."""
        limits.check_count("n", n, limits.FUTURES)
        horizon = task.horizon(windows) if horizon is None else horizon
        task.check_horizon(horizon)
        draw = self.draw_or_default(draw)
        chunks = list(task.chunks(windows, self.sampler.chunk_size(n, draw)))
        for chunk in track(chunks, "Forecasting", len(chunks)) if len(chunks) > 1 else chunks:
            inputs = task.inputs(chunk)
            draws = Draws(mix(task.keys(chunk), np.array(key_of(seed), np.uint64)))
            output, rank, probability = self.sampler.futures(inputs, draws, n, draw)
            described = {"rank": rank, "probability": probability, "draw": draw, "scheme": self.config.scheme}
            yield task.forecast(chunk, inputs, output, horizon, **described)


def load(run: str | os.PathLike[str]) -> Model:
    """A run's folder, or a bundled model by name: "frames" or "tracks"."""
    from .pose_to_video import VideoModel

    opened = Run.open(os.fspath(run))
    return VideoModel(opened) if opened.config.task == "video" else Model(opened)
