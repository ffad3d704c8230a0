"""The lines, boxes and tags of one frame of the overlay. Points are complex numbers."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import cv2
import numpy as np

from ..core import pictures
from ..core.camera import moved_boxes
from .canvas import draw_dots, draw_line
from .figures import Figure
from .routes import MOST_ROUTES, Route
from .style import BACKGROUND, WHITE
from .tags import Look, Tag

FADE = 0.05  # of chance, over which a route fades in
NEAR_THE_TOP = 0.7  # of the likeliest route's chance: such a route is drawn in any crowd
STANDING = 0.6  # of the object's size: a shorter route is not drawn
SMALL_BOX = 26  # pixels. A smaller object shows its id alone
MOST_MARKS = 6
MARKS_APART = 45  # pixels, for them to show their times
LONGEST_TEXT = 32
ALERT, ID, LIKELIEST, OTHER, TIME = range(5)  # kinds of tag, in the order in which they get room
CORNERS = [[0, 1], [2, 1], [2, 3], [0, 3], [0, 1]]


class Painter:
    def __init__(self, size: tuple[int, int], to_picture: np.ndarray) -> None:
        """`to_picture` maps the steady plane to a picture of that size."""
        self.tags: list[Tag] = []  # to be drawn last
        self._size, self._to_picture = size, to_picture
        self._axes = to_picture[0] + 1j * to_picture[1]
        self.unit = max(1.0, max(size) / 1280)  # of lines and text

    def pixels(self, points: Any) -> np.ndarray:
        return self._axes[0] * points.real + self._axes[1] * points.imag + self._axes[2]

    def line(self, figure: Figure, paths: np.ndarray) -> np.ndarray:
        """Paths [..., T] as lines that start at the object."""
        return self.pixels(figure.place + np.concatenate([np.zeros_like(paths[..., :1]), paths], axis=-1))

    def sees(self, pixels: np.ndarray) -> np.ndarray:
        return (pixels.real >= 0) & (pixels.real <= self._size[0]) & (pixels.imag >= 0) & (pixels.imag <= self._size[1])

    def draw_routes(self, picture: np.ndarray, figure: Figure, least_chance: float) -> None:
        routes = [route for route in figure.routes[:MOST_ROUTES] if np.abs(route.path).max() >= STANDING * figure.size]
        for route in reversed(routes):
            fade = min(1, (route.chance - min(least_chance, NEAR_THE_TOP * figure.routes[0].chance)) / FADE)
            if fade <= 0:
                continue
            line = self.line(figure, route.path)
            times, marks = _marks(line, figure.ahead)
            thickness = round(self.unit * (3 if route.chance > 0.5 else 2))
            with _translucent(picture, line, fade * min(1, 0.55 + 1.5 * route.chance)) as (layer, corner):
                points, dots = _pairs(line - corner), _pairs(marks - corner)
                draw_line(layer, points, BACKGROUND, thickness + 1)
                draw_line(layer, points, figure.colour, thickness)
                draw_dots(layer, dots, BACKGROUND, thickness / 2 + 2.4 * self.unit)
                draw_dots(layer, dots, WHITE, thickness / 2 + 1.4 * self.unit)
            self._tag_percent(figure, route, line, LIKELIEST if route is routes[0] else OTHER, fade)
            if route is routes[0]:
                self._tag_times(figure, times, marks, line[0], fade)

    def _tag_percent(self, figure: Figure, route: Route, line: np.ndarray, kind: int, fade: float) -> None:
        """Just beyond the line's end, or where it leaves the picture."""
        fine = np.interp(np.linspace(0, len(line) - 1, 200), np.arange(len(line)), line)
        if route.percent and len(seen := np.flatnonzero(self.sees(fine))):
            end = fine[seen[-1]]
            align = 0.5 + 0.5j - 0.65 * np.exp(1j * np.angle(end - fine[seen[-1] // 2]))
            look, priority = Look(figure.colour, BACKGROUND, self.unit), (kind, figure.size * route.chance)
            self.tags.append(Tag(route.key, f"{route.percent}%", look, end, align, priority, 0.9 * fade))

    def _tag_times(self, figure: Figure, times: np.ndarray, marks: np.ndarray, start: complex, fade: float) -> None:
        shown = (np.abs(np.diff(marks, prepend=start)) > MARKS_APART * self.unit) & self.sees(marks)
        look, priority = Look(WHITE, BACKGROUND, 0.8 * self.unit), (TIME, figure.size)
        for time, mark in zip(times[shown].tolist(), marks[shown].tolist(), strict=True):
            self.tags.append(Tag((figure.name, time), f"{time:g} s", look, mark, -0.25 - 0.15j, priority, 0.7 * fade))

    def draw_object(self, picture: np.ndarray, figure: Figure, drift: complex, with_box: bool) -> None:
        place = self.pixels(np.array([figure.place + drift]))
        draw_dots(picture, _pairs(place), BACKGROUND, 4.2 * self.unit)
        draw_dots(picture, _pairs(place), figure.colour, 3 * self.unit)
        corner, text, is_seen = place[0] + 6 - 4j, f"{figure.name} {figure.label}".strip(), self.sees(place[0])
        if with_box and figure.box is not None:
            [box] = moved_boxes(figure.box[None] + [drift.real, drift.imag] * 2, self._to_picture)
            is_small = figure.size * abs(self._axes[0]) < SMALL_BOX * self.unit
            draw_line(picture, box[CORNERS], figure.colour, round(self.unit * (1 if is_small else 2)))
            corner, text = complex(*box[:2] - 1), figure.name if is_small else text
            is_seen = (box[:2] < self._size).all() and (box[2:] > 0).all()
        if is_seen:
            look = Look(BACKGROUND, figure.colour, self.unit)
            self.tags.append(Tag(figure.name, text[:LONGEST_TEXT], look, corner, 1j, (ID, figure.size)))


def _marks(line: np.ndarray, ahead: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Round times, and the line's points at them. They are whole seconds, unless the horizon is very short or long."""
    if not 0 < (horizon := ahead[-1]) < np.inf:
        return np.empty(0), np.empty(0, complex)
    spacing = 0.25 if horizon < 1 else 1
    while horizon > MOST_MARKS * spacing:
        spacing *= 2
    times = spacing * np.arange(1, int(horizon / spacing + 1e-6) + 1)
    return times, np.interp(times, np.append(0, ahead), line)


@contextmanager
def _translucent(picture: np.ndarray, line: np.ndarray, opacity: float) -> Iterator[tuple[np.ndarray, complex]]:
    """Yield something to draw on around a line, and the place of its corner."""
    if opacity >= 1:
        yield picture, 0
        return
    left, top = (_pairs(line).min(0) - 12).clip(0, np.subtract(pictures.size_of(picture), 1)).astype(int)
    right, bottom = (_pairs(line).max(0) + 12).clip((left + 1, top + 1)).astype(int)
    window = picture[top:bottom, left:right]
    layer = window.copy()
    yield layer, complex(left, top)
    cv2.addWeighted(layer, opacity, window, 1 - opacity, 0, window)


def _pairs(points: np.ndarray) -> np.ndarray:
    return points.view(float).reshape(-1, 2)
