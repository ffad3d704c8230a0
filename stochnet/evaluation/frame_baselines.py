"""Forecasts of frames that need no training: the last optical flow, traced along itself."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import NormalDist
from typing import Any, NamedTuple

import cv2
import numpy as np

from ..core import pictures
from ..core.forecast import PictureForecast
from ..perception.layering.similarity import as_pairs, grid
from ..perception.optical_flow import measure_flow
from ..tasks.frame_forecast import picture_fields


class Pace(NamedTuple):
    length: float  # the first step, as a share of the last flow
    persistence: float  # the share of its speed that each later step keeps


STANDING = Pace(0.0, 0.0)


@dataclass(kw_only=True)
class TracedFlows(PictureForecast):
    flow: np.ndarray  # [N, H, W, (dx, dy)]: into each last frame
    paces: Sequence[Pace]  # of each future

    def pictures(self, example: int, future: int, size: tuple[int, int] | None = None) -> Iterator[np.ndarray]:
        (length, persistence), last = self.paces[future], self.last[example]
        steps = self.future_frame.shape[1]
        if not length:
            yield from [last] * steps
            return
        # OpenCV warps four channels twice as fast as two or three. So a step carries itself and the total at once.
        last, places = cv2.cvtColor(last, cv2.COLOR_RGB2RGBA), grid(pictures.size_of(last))
        step = length * self.flow[example]
        total = np.zeros_like(step)
        for _ in range(steps):
            carried = pictures.remap(cv2.merge([step, total]), cv2.subtract(places, step))
            total = cv2.add(step, _pair(carried, 1))
            step = persistence * _pair(carried, 0)
            yield cv2.cvtColor(pictures.remap(last, cv2.subtract(places, total)), cv2.COLOR_RGBA2RGB)


def _pair(flows: np.ndarray, which: int) -> np.ndarray:
    """One of two flows [H, W, 4]. As complex numbers, NumPy copies it several times as fast."""
    return as_pairs(flows.view(np.complex64)[..., which])


def last_flow(before: np.ndarray, last: np.ndarray) -> np.ndarray:
    """The optical flow into each last frame, [N, H, W, 2], at the source's size."""
    return np.stack([measure_flow(pictures.grey(a), pictures.grey(b)) for a, b in zip(before, last, strict=True)])


def traced_flows(like: PictureForecast, flow: np.ndarray, paces: Sequence[Pace]) -> TracedFlows:
    """One future for each pace, ranked in that order, of the examples of another forecast."""
    rank = np.tile(np.arange(len(paces)), (len(like), 1))
    ranking: dict[str, Any] = {"rank": rank, "probability": None, "scheme": None, "draw": None}
    return TracedFlows(flow=flow, paces=paces, **picture_fields(like) | ranking)


def many_paces(best: Pace, n: int) -> list[Pace]:
    """The best one, standing still, and others whose lengths lie around 1 and whose persistences reach 1."""
    others = max(0, n - 2)
    lengths = [NormalDist(0.95, 0.33).inv_cdf((index + 0.5) / others) for index in range(others)]
    persistences = 1 - 0.6 * np.square((np.arange(others) - others // 2) * 0.618034 % 1)
    return [best, STANDING, *map(Pace, lengths, persistences.tolist(), strict=True)][:n]
