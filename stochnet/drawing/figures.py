"""What the overlay remembers of each object. Points are complex, in the pixels of the steady plane."""

from dataclasses import dataclass, field

import numpy as np

from ..core.camera import moved, moved_boxes, zoom_of
from ..core.forecast import PointForecast
from . import futures, routes
from .canvas import projected
from .routes import Route, Sight
from .style import PALETTE, Colour

COLOURS = (*PALETTE, (245, 245, 130), (110, 150, 255))
MOST_FUTURES = 100
POINT_SIZE = 0.02  # of the picture's longer side: the size of an object that has no box
LEAST_ROOM = 0.05  # of that side
PERCENT_SECONDS = 0.5  # between changes of the percentages, so that they can be read
STALE_PERCENT = 12  # unless one is off by this much
FARTHEST = 1e5  # pixels


@dataclass
class Figure:
    name: str
    label: str
    seconds: float  # of its latest forecast
    place: complex
    box: np.ndarray | None  # left, top, right and bottom
    size: float
    room: np.ndarray  # to the picture's left, top, right and bottom border
    futures: np.ndarray  # [n, T], as offsets from `place`
    weights: np.ndarray  # [n]
    ahead: np.ndarray  # [T]: the seconds of each step; NaN where the rate is unknown
    in_scenes: bool = False  # whether its futures are parts of whole scenes
    colour: Colour = COLOURS[0]
    routes: list[Route] = field(default_factory=list)
    percent_seconds: float = -np.inf

    def follow(self, before: Figure | None) -> None:
        """Take over from the same object's figure of an earlier frame."""
        elapsed = 0.0
        if before:
            self.colour, self.percent_seconds, elapsed = (
                before.colour,
                before.percent_seconds,
                self.seconds - before.seconds,
            )
        earlier, sight = before.routes if before else [], Sight(self.size, self.room)
        self.routes = routes.updated(earlier, self.futures, self.weights, sight, elapsed, self.in_scenes)
        is_stale = any(abs(100 * route.chance - route.percent) > STALE_PERCENT for route in self.routes)
        if is_stale or self.seconds - self.percent_seconds >= PERCENT_SECONDS:
            self.percent_seconds = self.seconds
            for route in self.routes:
                route.percent = int(100 * route.chance + 1e-4)

    def drift(self, seconds: float) -> complex:
        """How far it has probably gone since its forecast."""
        if not self.routes or np.isnan(self.ahead[0]):
            return 0
        return complex(np.interp(seconds - self.seconds, np.append(0, self.ahead), np.append(0, self.routes[0].path)))


def figures_of(
    forecast: PointForecast, seconds: float, to_plane: np.ndarray, camera: np.ndarray, size: tuple[int, int]
) -> list[Figure]:
    """`to_plane` maps the forecast's units to the steady plane, and `camera` maps its frame's pixels there."""
    # Another tool's CSV has no past, so its paths begin at their first step.
    now = forecast.past[:, -1, 0] if forecast.past.shape[1] else forecast.points[:, :, 0, 0].mean(1)
    places, paths = (projected(points, to_plane) @ (1, 1j) for points in (now, forecast.points[:, :, :, 0]))
    boxes = np.full((len(forecast), 4), np.nan) if forecast.box is None else moved_boxes(forecast.box, camera)
    pixels = moved(np.column_stack([places.real, places.imag]), np.linalg.inv(camera))
    rooms = np.hstack([pixels, size - pixels]).clip(LEAST_ROOM * max(size)) * zoom_of(camera)
    ahead, figures = forecast.seconds(), []
    for example in np.flatnonzero(np.abs(places) < FARTHEST).tolist():
        top, weights = futures.ranked(forecast, example)[:MOST_FUTURES], futures.weights(forecast, example)
        box = boxes[example] if (np.abs(boxes[example]) < FARTHEST).all() else None
        figure = Figure(
            name=str(forecast.track[example]),
            label="" if forecast.label is None else str(forecast.label[example]),
            seconds=seconds,
            place=places[example],
            box=box,
            size=POINT_SIZE * max(size) if box is None else float(np.sqrt(np.abs((box[2:] - box[:2]).prod()))),
            room=rooms[example],
            futures=_while_in_sight(paths[example, top] - places[example]),
            weights=weights[top] / weights[top].sum(),
            ahead=ahead[example],
            in_scenes=forecast.draw == "scenes",
        )
        figures.append(figure)
    return figures


def _while_in_sight(paths: np.ndarray) -> np.ndarray:
    """A path that goes behind the camera stops at its last point in front."""
    known = np.abs(paths) < FARTHEST
    if known.all():
        return paths
    latest = np.maximum.accumulate(known * np.arange(paths.shape[1]), axis=1)
    return np.take_along_axis(np.where(known, paths, 0), latest, 1)


def free_colour(figure: Figure, others: list[Figure]) -> Colour:
    """The colour that is least like those of the objects near it and near its way."""
    if not others:
        return COLOURS[0]

    def way(each: Figure) -> np.ndarray:
        return each.place + np.append(0, each.weights @ each.futures)

    distances = np.array([np.abs(way(figure)[:, None] - way(other)).min() + figure.size for other in others])
    unlike = np.linalg.norm(np.array(COLOURS)[:, None] - [other.colour for other in others], axis=-1)
    return COLOURS[int((np.exp(-unlike / 50) / (distances + 1) ** 2).sum(1).argmin())]
