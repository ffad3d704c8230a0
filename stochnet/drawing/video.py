"""Generated video as sheets: The Pose Knows' Figure 7, and the samples that training saves."""

import cv2
import numpy as np

from ..core import pictures
from ..tasks.video_forecast import VideoForecast
from . import futures
from .canvas import scaled
from .grid import tile
from .media import Still
from .skeletons import draw_skeleton
from .style import MUTED, labelled

SHEET_ROWS, SHEET_FRAMES, SHEET_CELL = 8, 4, 192


def sheet(forecast: VideoForecast, example: int | None = None) -> Still:
    """A row for each future: the input, the observed poses, the forecast poses, and generated frames."""
    example = example or 0
    size = scaled(pictures.size_of(forecast.last[example]), SHEET_CELL)
    last = pictures.resize(forecast.last[example], size)
    steps = _spaced(forecast.future_frame.shape[1])
    cells = []
    for future in futures.ranked(forecast, example)[:SHEET_ROWS]:
        cells.append(labelled(last, f"input {forecast.frame[example]}"))
        if forecast.poses is not None:
            zoom = np.divide(size, pictures.size_of(forecast.last[example]))
            observed, ahead = forecast.past[example], forecast.poses[example, future]
            for name, poses in (("poses", observed), (futures.caption(forecast, example, future), ahead)):
                cells.append(labelled(_with_poses(last, (poses[_spaced(len(poses))] + 0.5) * zoom, forecast), name))
        frames = list(forecast.pictures(example, future, size))
        cells += [labelled(frames[step], f"frame {forecast.future_frame[example, step]:g}") for step in steps]
    return Still(tile(cells, len(steps) + (1 if forecast.poses is None else 3)))


def training_sheet(last: np.ndarray, skeletons: np.ndarray | None, generated: np.ndarray, real: np.ndarray) -> Still:
    """A row for each example: its last frame, then for three moments the skeleton, the generated and the real frame."""
    videos = {"skeleton": skeletons, "generated": generated, "real": real}
    size, rows = scaled(pictures.size_of(last[0]), 144), []
    for example, picture in enumerate(last):
        row = [("input", picture)]
        for step in _spaced(real.shape[1], 3):
            row += [(f"{name} {step + 1}", video[example, step]) for name, video in videos.items() if video is not None]
        rows.append([labelled(pictures.resize(cell, size), name) for name, cell in row])
    return Still(tile([cell for row in rows for cell in row], len(rows[0])))


def _spaced(count: int, most: int = SHEET_FRAMES) -> np.ndarray:
    """Evenly spaced indices that end with the last."""
    return np.unique(np.ceil(np.arange(1, most + 1) * count / most).astype(int) - 1)


def _with_poses(picture: np.ndarray, poses: np.ndarray, forecast: VideoForecast) -> np.ndarray:
    """The last pose in colour, over the earlier ones in grey."""
    picture = cv2.convertScaleAbs(picture, alpha=0.5)
    for pose in poses[:-1]:
        draw_skeleton(picture, pose, forecast.skeleton, 1, MUTED)
    draw_skeleton(picture, poses[-1], forecast.skeleton, 2)
    return picture
