"""A user's function as a forecaster: `function(past, horizon, n)` gives futures, or futures and their probabilities."""

import dataclasses
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..core.errors import StochnetError
from ..core.forecast import Forecast, PictureForecast
from ..schemes.scheme import ranks
from ..tasks.frame_forecast import picture_fields
from ..tasks.frames import FramesTask
from ..tasks.points import at_steps
from ..tasks.task import Task, Windows
from ..tasks.video import VideoTask


@dataclass(kw_only=True)
class GivenPictures(PictureForecast):
    given: np.ndarray  # uint8 [N, n, T, H, W, 3]

    def pictures(self, example: int, future: int, size: tuple[int, int] | None = None) -> Iterator[np.ndarray]:
        return iter(self.given[example, future])


def forecasts_of_function(
    function: Callable[..., Any], task: Task[Any], windows: Windows, horizon: int, n: int
) -> Iterator[Forecast]:
    if isinstance(task, VideoTask):
        raise StochnetError("A function can forecast points or frames, and not generated video.")
    for chunk in task.chunks(windows, max(1, 4096 // n)):
        still: Any = task.standing(chunk, horizon)
        past = task.source_frames(chunk, 1 - task.config.history, 0) if isinstance(task, FramesTask) else still.past
        futures, described = _checked(function(past.copy(), horizon, n), past, horizon, n)
        if isinstance(task, FramesTask):
            yield GivenPictures(
                given=np.clip(np.round(futures), 0, 255).astype(np.uint8), **picture_fields(still) | described
            )
        else:
            offsets = at_steps(futures - past[:, None, -1:], still.steps())
            yield dataclasses.replace(still, points=still.points + offsets, **described)


def _checked(result: Any, past: np.ndarray, horizon: int, n: int) -> tuple[np.ndarray, dict[str, Any]]:
    """The futures [N, n, T, ...] with their `rank` and `probability`."""
    futures, probability = result if isinstance(result, tuple) else (result, None)
    futures, one = np.asarray(futures), (horizon, *past.shape[2:])
    futures = futures[:, None] if futures.shape[1:] == one else futures
    if futures.dtype.kind not in "fiu" or futures.shape[2:] != one or len(futures) != len(past) or futures.shape[1] > n:
        raise StochnetError(
            f"For a past of shape {list(past.shape)}, it must return futures {[len(past), n, *one]}, or one future "
            f"{[len(past), *one]}. It returned {futures.dtype} {list(futures.shape)}."
        )
    if probability is None:
        return futures, {"rank": ranks(np.zeros(futures.shape[:2]))}
    probability = np.asarray(probability, float)
    if probability.shape != futures.shape[:2] or not ((probability >= 0).all() and (probability.sum(1) > 0).all()):
        raise StochnetError(f"It must return probabilities of shape {list(futures.shape[:2])}, none negative.")
    return futures, {"rank": ranks(-probability), "probability": probability / probability.sum(1, keepdims=True)}
