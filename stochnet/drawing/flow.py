"""The motion inside a frame forecast: each future's flow, and where the futures disagree."""

from collections import deque

import cv2
import numpy as np

from ..core import pictures
from ..tasks.frame_forecast import MovedPictures
from . import futures
from .canvas import scaled
from .grid import cell_size, tile
from .media import Still
from .style import BACKGROUND, MUTED, footer, heat_over, labelled, text_width, write_text

SMALLEST_SCALE = 0.5  # in pixels; without it the noise of a still scene would be drawn as vivid motion
FLOW_SIDE = 384  # at which flows are computed to be drawn


def flow_colours(flow: np.ndarray, fastest: float) -> np.ndarray:
    """Hue is direction (red to the right) and saturation is speed, so what stands still is white."""
    dx, dy = flow[..., 0], flow[..., 1]
    hsv = np.dstack([np.degrees(np.arctan2(dy, dx)) % 360, np.minimum(np.hypot(dx, dy) / fastest, 1), np.ones_like(dx)])
    return np.rint(255 * cv2.cvtColor(hsv.astype(np.float32), cv2.COLOR_HSV2RGB)).astype(np.uint8)


def flow(forecast: MovedPictures, example: int | None = None) -> Still:
    """The last observed frame, the next frame's flow in every future on one scale, and the key to the colours."""
    example = example or 0
    source = pictures.size_of(forecast.last[example])
    small = pictures.fitted(source, FLOW_SIDE)
    flows = [next(forecast.flows(example, future, small)) for future in range(forecast.rank.shape[1])]
    flows = [pictures.scale_flow(each, small, source) for each in flows]
    fastest = max(float(np.percentile(np.linalg.norm(flows, axis=-1), 99.8)), SMALLEST_SCALE)
    size = cell_size(len(flows) + 2, source)
    cells = [labelled(pictures.resize(forecast.last[example], size), "observed")]
    for future in futures.ranked(forecast, example):
        colours = flow_colours(pictures.resize(flows[future], size), fastest)
        cells.append(labelled(colours, futures.caption(forecast, example, future)))
    grid = tile([*cells, _wheel(size)])
    note = f"Hue is direction, as on the wheel. Its rim is {fastest:.1f} px a frame; white stands still."
    return Still(np.vstack([grid, footer(grid.shape[1], note)]))


def spread(forecast: MovedPictures, example: int) -> np.ndarray:
    """[h, w]: the standard deviation over futures of the whole displacement, in source pixels."""
    source = pictures.size_of(forecast.last[example])
    size = pictures.fitted(source, FLOW_SIDE)
    mean, square = np.zeros((2, size[1], size[0], 2))
    for future, weight in enumerate(futures.weights(forecast, example)):
        total = deque(forecast.flows(example, future, size), maxlen=1)[0] * np.divide(source, size)
        mean += weight * total
        square += weight * total**2
    return np.sqrt(np.maximum(square - mean**2, 0).sum(-1)).astype(np.float32)


def disagreement(forecast: MovedPictures, example: int | None = None) -> Still:
    example = example or 0
    deviation = spread(forecast, example)
    widest = max(float(np.percentile(deviation, 99.8)), SMALLEST_SCALE)
    size = scaled(pictures.size_of(forecast.last[example]), 960)
    grey = pictures.grey(pictures.resize(forecast.last[example], size))
    scene = cv2.cvtColor(cv2.convertScaleAbs(grey, alpha=0.7), cv2.COLOR_GRAY2RGB)
    text = "Spread of the futures:  0"
    strip, left = footer(size[0], text), text_width(text) + 18
    if (bar := strip[9:21, left : left + 160]).size:
        bar[:] = heat_over(bar.copy(), np.tile(np.linspace(0, 1, bar.shape[1]), (len(bar), 1)))
    write_text(strip, f"{widest:.1f} px", (left + 168, 20), MUTED)
    return Still(np.vstack([heat_over(scene, pictures.resize(deviation, size) / widest), strip]))


def _wheel(size: tuple[int, int]) -> np.ndarray:
    radius = 0.45 * min(size)
    offsets = np.dstack(np.meshgrid(np.arange(size[0]) - size[0] / 2, np.arange(size[1]) - size[1] / 2))
    inside = np.clip(radius - np.linalg.norm(offsets, axis=-1, keepdims=True), 0, 1)
    return (inside * flow_colours(offsets, radius) + (1 - inside) * BACKGROUND).astype(np.uint8)
