"""Frame forecasts as pictures: all futures at once, or each at the source's size."""

from collections import deque
from collections.abc import Iterable, Iterator

import numpy as np

from ..core import pictures
from ..core.forecast import PictureForecast
from ..core.parallel import ordered_map
from ..tasks.frame_forecast import MovedPictures
from . import futures
from .grid import cell_size, tile
from .media import Animation, Still
from .style import PALETTE, labelled

GRID_FPS = 10  # at full speed, a future is over before the eye has found its cell
GRID_SIDE = 1920  # pixels
PAUSE_FRAMES = 5


def grid_video(
    observed: Iterable[np.ndarray], ahead: dict[str, Iterable[np.ndarray]], steps: int, fps: float | None
) -> Animation:
    """Every cell plays the observed frames and then its own future. All pictures have the cell's size."""
    cells = zip(*ahead.values(), strict=True)

    def next_grid(_: int) -> np.ndarray:
        return tile([labelled(cell, name, PALETTE[0]) for name, cell in zip(ahead, next(cells), strict=True)])

    def frames() -> Iterator[np.ndarray]:
        for picture in observed:
            yield tile([labelled(picture, "observed")] * len(ahead))
        # A thread draws the next steps while the caller encodes this one.
        for grid in ordered_map(next_grid, range(steps), workers=1):
            yield grid
        yield from [grid] * PAUSE_FRAMES

    return Animation(frames(), min(fps or GRID_FPS, GRID_FPS))


def grid(forecast: PictureForecast, example: int | None = None) -> Animation:
    example = example or 0
    size = _cell(forecast, example)
    # The stored history ends with a reduced copy of the last frame, and the futures continue from the sharp one.
    observed = [pictures.resize(frame, size) for frame in (*forecast.observed[example, :-1], forecast.last[example])]
    steps = forecast.future_frame.shape[1]
    return grid_video(observed, _small_futures(forecast, example), steps, futures.steps_per_second(forecast, example))


def sheet(forecast: MovedPictures, example: int | None = None) -> Still:
    """The last step of every future."""
    ahead = _small_futures(forecast, example or 0)
    return Still(tile([labelled(deque(frames, maxlen=1)[0], name) for name, frames in ahead.items()]))


def each_future(forecast: PictureForecast, example: int | None = None) -> list[Animation]:
    """Top first, at the source's size and speed, with nothing written on them."""
    example = example or 0
    fps = futures.steps_per_second(forecast, example)
    return [Animation(forecast.pictures(example, future), fps) for future in futures.ranked(forecast, example)]


def _cell(forecast: PictureForecast, example: int) -> tuple[int, int]:
    return cell_size(forecast.rank.shape[1], pictures.size_of(forecast.last[example]), GRID_SIDE)


def _small_futures(forecast: PictureForecast, example: int) -> dict[str, Iterable[np.ndarray]]:
    size = _cell(forecast, example)
    return {
        futures.caption(forecast, example, future): forecast.pictures(example, future, size)
        for future in futures.ranked(forecast, example)
    }
