"""The flow network's forecast, and its rule for the frames after the first."""

from collections.abc import Iterator
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from ..core import pictures
from ..core.forecast import PictureForecast


def picture_fields(forecast: PictureForecast) -> dict[str, Any]:
    """The fields that all forecasts of pictures have, from which to make one of another kind."""
    return {field.name: getattr(forecast, field.name) for field in fields(PictureForecast)}


@dataclass(kw_only=True)
class MovedPictures(PictureForecast):
    """Futures that move the pixels of the last frame."""

    def flows(self, example: int, future: int, size: tuple[int, int] | None = None) -> Iterator[np.ndarray]:
        """For each step, how far each pixel has come since the last observed frame, in pixels of `size`."""
        raise NotImplementedError


@dataclass(kw_only=True)
class FrameForecast(MovedPictures):
    """Futures of a picture, kept as the last frame and one small flow each; pictures are made on demand."""

    kind = "frames"

    flow: np.ndarray  # [N, n, h, w, (dx, dy)] float16, in source pixels: how each pixel of the next frame has moved
    deferred: np.ndarray | None = None  # [N, h', w', 2]: motion that pauses for a repeated frame, and then goes on
    persistence: float = 1.0  # the share of its speed that motion keeps from one frame to the next
    divergence: float = 0.0  # after the first frame, futures part from the top one faster by this factor

    def flows(self, example: int, future: int, size: tuple[int, int] | None = None) -> Iterator[np.ndarray]:
        source_size = pictures.size_of(self.last[example])
        size = size or source_size
        grid = min(size, pictures.size_of(self.flow[example, future]))

        def on_grid(flow: np.ndarray) -> np.ndarray:
            return pictures.scale_flow(pictures.resize(flow.astype(np.float32), grid), source_size, grid)

        step = total = on_grid(self.flow[example, future])
        if self.divergence and self.future_frame.shape[1] > 1:
            step = step + self.divergence * (step - on_grid(self.flow[example, self.rank[example].argmin()]))
        reach = int(np.clip(np.abs(step).max() + 1, max(grid) / 100, max(grid) / 20))
        if self.deferred is not None:
            step = step + on_grid(self.deferred[example])
        for index in range(self.future_frame.shape[1]):
            if index:
                # Motion travels with what moves. Spreading it first stretches the ground, not the body.
                step = pictures.spread(step, reach, power=1)
                step = self.persistence * pictures.warp(step, step)
                total = step + pictures.warp(total, step)
            yield pictures.resize(pictures.scale_flow(total, grid, size), size)

    def pictures(self, example: int, future: int, size: tuple[int, int] | None = None) -> Iterator[np.ndarray]:
        """One future's frames. Each is a single warp of the last observed frame, so none is blurrier than the first."""
        last = pictures.resize(self.last[example], size) if size else self.last[example]
        return (pictures.warp(last, flow) for flow in self.flows(example, future, size))
