"""Bodies: several futures side by side, over the last observed frame or, in three dimensions, on a floor."""

import colorsys
from collections.abc import Iterator, Sequence
from dataclasses import replace

import cv2
import numpy as np

from ..core.errors import StochnetError
from ..core.forecast import PointForecast
from ..core.skeleton import Skeleton
from . import futures
from .canvas import Canvas, close_up, draw_dots, draw_line
from .grid import tile
from .media import Animation, Still
from .perspective import Angle, Stage, side_colours, stage_for
from .style import BACKGROUND, MUTED, PALETTE, WHITE, Colour, labelled

MOST_PANELS, SCENE_PANELS = 8, 4
SHEET_ROWS, SHEET_COLUMNS = 5, 6
SMOOTH_FPS = 25


def limb_colours(count: int) -> list[Colour]:
    """Hues around the wheel, so that left and right stay apart when limbs cross."""
    shades = (colorsys.hsv_to_rgb(index / count, 0.75, 255) for index in range(count))
    return [(round(red), round(green), round(blue)) for red, green, blue in shades]


def draw_skeleton(
    picture: np.ndarray,
    pose: np.ndarray,
    skeleton: Skeleton | None,
    thickness: int = 3,
    colour: Colour | None = None,
    by_limb: Sequence[Colour] = (),
) -> None:
    """Paint a pose [J, 2], in pixels, in place: one colour per limb unless one is given. NaN joints are left out."""
    limbs = skeleton.limbs if skeleton else ()
    for limb, own in zip(limbs, by_limb or limb_colours(len(limbs)), strict=True):
        if np.isfinite(ends := pose[list(limb)]).all():
            draw_line(picture, ends, BACKGROUND, thickness + 2)
            draw_line(picture, ends, colour or own, thickness)
    if limbs:
        draw_dots(picture, pose, colour or WHITE, 0.5 * thickness + 0.5)
    else:
        for joint, own in zip(pose, limb_colours(len(pose)), strict=True):
            draw_dots(picture, joint[None], colour or own, thickness + 1)


def draw_pose(
    picture: np.ndarray, canvas: Canvas | Stage, pose: np.ndarray, skeleton: Skeleton | None, thickness: int = 3
) -> None:
    """The same for a pose in the source's units. On a stage, nearer limbs cover those behind them."""
    by_limb = []
    if isinstance(canvas, Stage) and skeleton and skeleton.limbs:
        limbs, colours = np.array(skeleton.limbs), side_colours(skeleton)
        canvas.draw_shadow(picture, pose, limbs)
        order = canvas.far_to_near(pose, limbs)
        skeleton, by_limb = (
            replace(skeleton, limbs=tuple(skeleton.limbs[at] for at in order)),
            [colours[at] for at in order],
        )
    draw_skeleton(picture, canvas.project(pose), skeleton, thickness, by_limb=by_limb)


def animation(forecast: PointForecast, example: int | None = None, angle: Angle | None = None) -> Animation:
    """The observed poses and then the futures, in real time, eased between steps."""
    example = example or 0
    panels = _panels(forecast, example, MOST_PANELS)
    return _played(forecast, [example], _canvas(forecast, [example], panels, (320, 360), angle), panels)


def everyone(forecast: PointForecast, example: int | None = None, angle: Angle | None = None) -> Animation:
    """All bodies of one moment in their scene: by default the last. Panel k has each one's k-th future."""
    chosen = -1 if example is None else example
    rows = np.flatnonzero((forecast.source == forecast.source[chosen]) & (forecast.frame == forecast.frame[chosen]))
    order = forecast.rank[rows].argsort(1)[:, :SCENE_PANELS].T
    panels = {f"#{place}": forecast.points[rows, each] for place, each in enumerate(order, 1)}
    return _played(forecast, rows.tolist(), _canvas(forecast, rows.tolist(), panels, (640, 480), angle), panels)


def _played(
    forecast: PointForecast, rows: list[int], canvas: Canvas | Stage, panels: dict[str, np.ndarray]
) -> Animation:
    """`panels` has the futures [rows, T, J, D] under each caption."""
    past, backdrop = forecast.past[rows], _with_ghosts(canvas, forecast, rows)
    sequences = {name: np.concatenate([past, poses], axis=1).swapaxes(0, 1) for name, poses in panels.items()}
    pace = futures.steps_per_second(forecast, rows[0]) or 5
    between = int(np.clip(round(SMOOTH_FPS / pace), 1, 12))
    steps = past.shape[1] + forecast.future_frame.shape[1]

    def frames() -> Iterator[np.ndarray]:
        for tick in range((steps - 1) * between + 1):
            step, share = tick // between, tick % between / between
            observed = step + share <= past.shape[1] - 1
            cells = []
            for name, poses in sequences.items():
                cell = (canvas.picture if observed else backdrop).copy()
                for pose in poses[step] + share * (poses[step + 1] - poses[step]) if share else poses[step]:
                    draw_pose(cell, canvas, pose, forecast.skeleton)
                cells.append(labelled(cell, "observed") if observed else labelled(cell, name, PALETTE[0]))
            yield (grid := tile(cells))
        yield from [grid] * max(1, round(0.6 * pace * between))  # a pause before a looping player starts again

    return Animation(frames(), pace * between)


def sheet(forecast: PointForecast, example: int | None = None, angle: Angle | None = None) -> Still:
    """A row for each future and a column for each step."""
    example = example or 0
    panels = _panels(forecast, example, SHEET_ROWS)
    canvas = _canvas(forecast, [example], panels, (220, 240), angle)
    backdrop = _with_ghosts(canvas, forecast, [example])
    horizon = forecast.future_frame.shape[1]
    steps = np.linspace(horizon - 1, 0, min(horizon, SHEET_COLUMNS)).round().astype(int)[::-1]
    cells = []
    for name, poses in panels.items():
        for step in steps:
            cell = backdrop.copy()
            draw_pose(cell, canvas, poses[0, step], forecast.skeleton, 2)
            cells.append(labelled(cell, f"{name}  frame {forecast.future_frame[example, step]}"))
    return Still(tile(cells, len(steps)))


def _panels(forecast: PointForecast, example: int, most: int) -> dict[str, np.ndarray]:
    """Poses [1, T, J, D] by caption: the truth if it is known, then the top futures."""
    panels = {"truth": forecast.truth[example, None]} if np.isfinite(forecast.truth[example]).any() else {}
    for future in futures.ranked(forecast, example)[: most - len(panels)]:
        panels[futures.caption(forecast, example, future)] = forecast.points[example, future, None]
    return panels


def _canvas(
    forecast: PointForecast, rows: list[int], panels: dict[str, np.ndarray], size: tuple[int, int], angle: Angle | None
) -> Canvas | Stage:
    example, points = rows[0], np.concatenate(np.concatenate([forecast.past[rows], *panels.values()], axis=1))
    scene = futures.scene_of(forecast, example)
    if forecast.dimensions == 2:
        return close_up(scene, points, forecast.units, size)
    if scene.up is None or forecast.skeleton is None:
        raise StochnetError("The poses of this forecast do not show which axis points up. Draw its forecast.h5.")
    # Another tool's CSV has no past, so its first step stands for it.
    seen = forecast.past[example] if forecast.past.shape[1] else forecast.points[example, :, 0]
    return stage_for(seen, points, forecast.skeleton, scene.up, forecast.units, size, angle or Angle())


def _with_ghosts(canvas: Canvas | Stage, forecast: PointForecast, rows: list[int]) -> np.ndarray:
    """The scene with the last observed poses in faint grey, to judge motion against."""
    ghost = canvas.picture.copy()
    for pose in canvas.project(np.concatenate(forecast.past[rows, -1:])):
        draw_skeleton(ghost, pose, forecast.skeleton, 2, MUTED)
    return cv2.addWeighted(ghost, 0.45, canvas.picture, 0.55, 0)
