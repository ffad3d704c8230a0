"""Bodies: several futures side by side, over the last observed frame."""

import colorsys
from collections.abc import Iterator

import cv2
import numpy as np

from ..core.forecast import PointForecast
from ..core.skeleton import Skeleton
from . import futures
from .canvas import Canvas, close_up, draw_dots, draw_line
from .grid import tile
from .media import Animation, Still
from .style import BACKGROUND, MUTED, PALETTE, WHITE, Colour, labelled

MOST_PANELS = 8
SHEET_ROWS, SHEET_COLUMNS = 5, 6
SMOOTH_FPS = 25


def limb_colours(count: int) -> list[Colour]:
    """Hues around the wheel, so that left and right stay apart when limbs cross."""
    shades = (colorsys.hsv_to_rgb(index / count, 0.75, 255) for index in range(count))
    return [(round(red), round(green), round(blue)) for red, green, blue in shades]


def draw_skeleton(
    picture: np.ndarray, pose: np.ndarray, skeleton: Skeleton | None, thickness: int = 3, colour: Colour | None = None
) -> None:
    """Paint a pose [J, 2], in pixels, in place: one colour per limb unless one is given. NaN joints are left out."""
    limbs = skeleton.limbs if skeleton else ()
    for limb, own in zip(limbs, limb_colours(len(limbs)), strict=True):
        if np.isfinite(ends := pose[list(limb)]).all():
            draw_line(picture, ends, BACKGROUND, thickness + 2)
            draw_line(picture, ends, colour or own, thickness)
    if limbs:
        draw_dots(picture, pose, colour or WHITE, 0.5 * thickness + 0.5)
    else:
        for joint, own in zip(pose, limb_colours(len(pose)), strict=True):
            draw_dots(picture, joint[None], colour or own, thickness + 1)


def animation(forecast: PointForecast, example: int | None = None) -> Animation:
    """The observed poses and then the futures, in real time, eased between steps."""
    example = example or 0
    panels = _panels(forecast, example, MOST_PANELS)
    canvas = _canvas(forecast, example, panels, (320, 360))
    past = canvas.project(forecast.past[example])
    backdrop = _with_ghost(canvas, forecast, example)
    sequences = {name: np.concatenate([past, canvas.project(poses)]) for name, poses in panels.items()}
    pace = futures.steps_per_second(forecast, example) or 5
    between = int(np.clip(round(SMOOTH_FPS / pace), 1, 12))
    steps = len(past) + forecast.future_frame.shape[1]

    def frames() -> Iterator[np.ndarray]:
        for tick in range((steps - 1) * between + 1):
            step, share = tick // between, tick % between / between
            observed = step + share <= len(past) - 1
            cells = []
            for name, poses in sequences.items():
                cell = (canvas.picture if observed else backdrop).copy()
                pose = poses[step] + share * (poses[step + 1] - poses[step]) if share else poses[step]
                draw_skeleton(cell, pose, forecast.skeleton)
                cells.append(labelled(cell, "observed") if observed else labelled(cell, name, PALETTE[0]))
            yield (grid := tile(cells))
        yield from [grid] * max(1, round(0.6 * pace * between))  # a pause before a looping player starts again

    return Animation(frames(), pace * between)


def sheet(forecast: PointForecast, example: int | None = None) -> Still:
    """A row for each future and a column for each step."""
    example = example or 0
    panels = _panels(forecast, example, SHEET_ROWS)
    canvas = _canvas(forecast, example, panels, (220, 240))
    backdrop = _with_ghost(canvas, forecast, example)
    horizon = forecast.future_frame.shape[1]
    steps = np.linspace(horizon - 1, 0, min(horizon, SHEET_COLUMNS)).round().astype(int)[::-1]
    cells = []
    for name, poses in panels.items():
        for step in steps:
            cell = backdrop.copy()
            draw_skeleton(cell, canvas.project(poses[step]), forecast.skeleton, 2)
            cells.append(labelled(cell, f"{name}  frame {forecast.future_frame[example, step]}"))
    return Still(tile(cells, len(steps)))


def _panels(forecast: PointForecast, example: int, most: int) -> dict[str, np.ndarray]:
    """Poses [T, J, 2] by caption: the truth if it is known, then the top futures."""
    panels = {"truth": forecast.truth[example]} if np.isfinite(forecast.truth[example]).any() else {}
    for future in futures.ranked(forecast, example)[: most - len(panels)]:
        panels[futures.caption(forecast, example, future)] = forecast.points[example, future]
    return panels


def _canvas(forecast: PointForecast, example: int, panels: dict[str, np.ndarray], size: tuple[int, int]) -> Canvas:
    points = np.concatenate([forecast.past[example], *panels.values()])
    return close_up(futures.scene_of(forecast, example), points, forecast.units, size)


def _with_ghost(canvas: Canvas, forecast: PointForecast, example: int) -> np.ndarray:
    """The scene with the last observed pose in faint grey, to judge motion against."""
    ghost = canvas.picture.copy()
    for pose in canvas.project(forecast.past[example, -1:]):
        draw_skeleton(ghost, pose, forecast.skeleton, 2, MUTED)
    return cv2.addWeighted(ghost, 0.45, canvas.picture, 0.55, 0)
