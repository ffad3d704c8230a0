"""Objects: where they were, where they may go, and where they went."""

import dataclasses
import zlib
from collections.abc import Sequence

import cv2
import numpy as np

from ..core import camera
from ..core.events import NO_QUESTIONS, Questions
from ..core.forecast import PointForecast, Scene
from ..core.progress import log
from . import futures
from .alerts import draw_zone
from .canvas import Canvas, close_up, draw_dots, draw_line, known, whole_scene
from .grid import tile
from .media import Still
from .style import BACKGROUND, MUTED, PALETTE, WHITE, Colour, footer, heat_over, labelled, text_width, write_text

MOST_AT_ONE_FRAME = 40
MOST_OF_MIXED_FRAMES = 12
MOST_SOURCES = 9
MOST_FUTURES = 100  # of one object; more lines only fill the same area


def paths(
    forecast: PointForecast, example: int | None = None, as_density: bool = False, questions: Questions = NO_QUESTIONS
) -> Still:
    """One example close up, or else a readable selection on each source's scene."""
    draw, forecast = draw_density if as_density else draw_paths, _on_kept_pictures(forecast)
    if example is not None:
        scene = futures.scene_of(forecast, example)
        canvas = close_up(scene, all_points(forecast, [example]), forecast.units, (960, 720))
        title = f"{forecast.source[example]}, track {forecast.track[example]}, frame {forecast.frame[example]}"
        return Still(_with_key(labelled(draw(canvas, forecast, [example]), title), forecast, [example], as_density))
    sources = list(dict.fromkeys(forecast.source.tolist()))
    if len(sources) > MOST_SOURCES:
        log.info(f"Drawing {MOST_SOURCES} of {len(sources):,} sources. Choose any example with --example.")
    cells, shown = [], []
    for source in sources[:MOST_SOURCES]:
        chosen = readable_selection(forecast, np.flatnonzero(forecast.source == source))
        scene = forecast.scenes.get(source, Scene())
        points = np.concatenate([all_points(forecast, chosen), *questions.zones.values()])
        canvas = whole_scene(scene, points, forecast.units, 1280 if len(sources) == 1 else 720)
        for name, polygon in questions.zones.items():
            if (corner := draw_zone(canvas.picture, polygon, canvas.to_pixels, MUTED)) is not None:
                write_text(canvas.picture, name, (round(corner.real) + 6, round(corner.imag) + 18))
        cells.append(labelled(draw(canvas, forecast, chosen), source))
        shown += chosen
    return Still(_with_key(tile(cells), forecast, shown, as_density))


def density(forecast: PointForecast, example: int | None = None) -> Still:
    return paths(forecast, example, as_density=True)


def _on_kept_pictures(forecast: PointForecast) -> PointForecast:
    """Under a moving camera, every example as the camera of its scene's one picture would see it."""
    for source, scene in forecast.scenes.items():
        if scene.camera is None or scene.frame is None:
            continue
        to_plane = scene.camera_at(scene.frame)
        if scene.homography is not None:
            seen = dataclasses.replace(scene, homography=scene.homography @ to_plane)
            forecast = dataclasses.replace(forecast, scenes=forecast.scenes | {source: seen})
            continue
        own = (forecast.source == source)[:, None, None]
        matrices = np.where(own, np.linalg.inv(to_plane) @ scene.camera_at(forecast.frame), camera.FIXED)
        past, points, truth = (
            camera.moved(each, matrices) for each in (forecast.past, forecast.points, forecast.truth)
        )
        forecast = dataclasses.replace(forecast, past=past, points=points, truth=truth)
    return forecast


def readable_selection(forecast: PointForecast, examples: np.ndarray) -> list[int]:
    """The latest moment if it shows a fair share of the tracks; else far-moving objects that stay apart."""
    latest = examples[forecast.frame[examples] == forecast.frame[examples].max()]
    tracks = len(set(forecast.track[examples]))
    if tracks == len(examples) <= MOST_OF_MIXED_FRAMES:
        return examples.tolist()
    if 3 * len(latest) >= tracks:
        candidates, most = latest, MOST_AT_ONE_FRAME
        if len(latest) <= most:
            return latest.tolist()
    else:
        # Objects whose truth is known to the end are not about to leave the picture.
        staying = examples[np.isfinite(forecast.truth[examples]).all((1, 2, 3))]
        candidates, most = staying if len(staying) >= MOST_OF_MIXED_FRAMES else examples, MOST_OF_MIXED_FRAMES
    top = forecast.points[candidates, forecast.rank[candidates].argmin(1), :, 0]
    routes = np.concatenate([forecast.past[candidates, :, 0], top], axis=1)
    low, high = np.fmin.reduce(routes, axis=1), np.fmax.reduce(routes, axis=1)
    length = np.nan_to_num(np.linalg.norm(high - low, axis=1))
    low, high = low - 0.05 * length[:, None], high + 0.05 * length[:, None]
    free, chosen = np.ones(len(candidates), bool), list[int]()
    while free.any() and len(chosen) < most:
        pick = np.where(free, length, -1).argmax()
        chosen.append(int(candidates[pick]))
        free &= ((low > high[pick]) | (high < low[pick])).any(1)
        free &= forecast.track[candidates] != forecast.track[candidates[pick]]
    return chosen


def all_points(forecast: PointForecast, examples: Sequence[int]) -> np.ndarray:
    parts = forecast.past, forecast.points, forecast.truth
    return np.concatenate([part[list(examples)].reshape(-1, 2) for part in parts])


def track_colour(name: str) -> Colour:
    """The same in every frame and picture. Consecutive ids, which often appear together, differ."""
    return PALETTE[(int(name[-9:]) if name.isdecimal() else zlib.crc32(name.encode())) % len(PALETTE)]


def draw_paths(canvas: Canvas, forecast: PointForecast, examples: Sequence[int]) -> np.ndarray:
    """Likelier futures are bolder and more opaque."""
    lines = []
    for example in examples:
        weights, colour = futures.weights(forecast, example), track_colour(str(forecast.track[example]))
        strength = weights / weights.max()
        if forecast.probability is None and len(weights) > 1:
            strength = np.full(len(weights), 0.4)
        routes = canvas.project(_routes(forecast, example))
        lines += [(strength[i], routes[i], colour) for i in futures.ranked(forecast, example)[:MOST_FUTURES]]
    # Lines go on a layer of premultiplied RGBA, faintest first, so that one blend serves every opacity.
    layer = np.zeros((*canvas.picture.shape[:2], 4), np.uint8)
    for share, route, colour in sorted(lines, key=lambda line: line[0]):
        opacity = 0.3 + 0.7 * float(share) ** 0.7
        ink = tuple(opacity * value for value in (*colour, 255))
        draw_line(layer, route, ink, 2 if share > 0.45 else 1)
        draw_dots(layer, route[-1:], ink, 1.5 + 2.5 * share)
    clear = cv2.cvtColor(255 - cv2.extractChannel(layer, 3), cv2.COLOR_GRAY2RGB)
    picture = cv2.add(cv2.multiply(canvas.picture, clear, scale=1 / 255), cv2.cvtColor(layer, cv2.COLOR_RGBA2RGB))
    return _draw_known(picture, canvas, forecast, examples)


def draw_density(canvas: Canvas, forecast: PointForecast, examples: Sequence[int]) -> np.ndarray:
    """How likely each object is to pass each place."""
    passing = np.zeros(canvas.picture.shape[:2], np.float32)
    reach = max(3, max(canvas.size) // (70 if len(examples) == 1 else 180))
    for example in examples:
        routes = canvas.project(_routes(forecast, example))
        for weight, route in zip(futures.weights(forecast, example), map(known, routes), strict=True):
            if not len(route):
                continue
            low, high = np.clip([route.min(0) - reach, route.max(0) + reach + 2], 0, canvas.size).astype(int)
            if (region := passing[low[1] : high[1], low[0] : high[0]]).size:
                stroke = np.zeros(region.shape, np.uint8)
                draw_line(stroke, route - low, (255,), 2 * reach)
                region[stroke > 127] += weight
    # The square root keeps rare branches visible beside the stem that all futures share.
    heat = np.sqrt(cv2.GaussianBlur(passing, (0, 0), 0.7 * reach))
    return _draw_known(heat_over(canvas.picture, heat), canvas, forecast, examples)


def _routes(forecast: PointForecast, example: int) -> np.ndarray:
    """[n, steps, 2]: each future, led by the last observed point if there is one."""
    ahead, now = forecast.points[example, :, :, 0], known(forecast.past[example, :, 0])[-1:]
    return np.concatenate([np.broadcast_to(now, (len(ahead), *now.shape)), ahead], axis=1)


def _draw_known(picture: np.ndarray, canvas: Canvas, forecast: PointForecast, examples: Sequence[int]) -> np.ndarray:
    for example in examples:
        past, truth = (known(canvas.project(part[example, :, 0])) for part in (forecast.past, forecast.truth))
        draw_dots(picture, truth, BACKGROUND, 3.2)
        draw_dots(picture, truth, WHITE, 2)
        draw_line(picture, past, BACKGROUND, 4)
        draw_line(picture, past, WHITE, 2)
        draw_dots(picture, past[-1:], WHITE, 5.5)
        draw_dots(picture, past[-1:], track_colour(str(forecast.track[example])), 3.8)
    return picture


def _with_key(picture: np.ndarray, forecast: PointForecast, shown: list[int], as_density: bool) -> np.ndarray:
    strip = footer(picture.shape[1])
    if as_density:
        name = "chance of passing"
    else:
        name = "futures" if forecast.probability is None else "futures, bolder if likelier"
    entries = [("past", forecast.past), ("truth", forecast.truth), (name, forecast.points)]
    left = 12
    for text in (text for text, points in entries if np.isfinite(points[shown]).any()):
        sample = np.linspace((left, 15), (left + 27, 15), 4)
        if text == "truth":
            draw_dots(strip, sample, WHITE, 2)
        elif text == name and as_density:
            swatch = strip[10:20, left : left + 28]
            swatch[:] = heat_over(swatch.copy(), np.tile(np.linspace(0.2, 1, 28), (10, 1)))
        else:
            draw_line(strip, sample, WHITE if text == "past" else PALETTE[0], 2)
        write_text(strip, text, (left + 36, 20), MUTED)
        left += text_width(text) + 60
    if len(shown) < len(forecast):
        write_text(strip, f"{len(shown)} of {len(forecast):,} examples", (left + 12, 20), MUTED)
    return np.vstack([picture, strip])
