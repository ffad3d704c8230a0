"""Objects and their futures over a video, one frame at a time and never looking ahead."""

import numpy as np

from ..core import pictures
from ..core.camera import FIXED, facing
from ..core.events import NO_QUESTIONS, Questions
from ..core.forecast import PointForecast
from .alerts import Alerts
from .canvas import scaled
from .figures import Figure, figures_of, free_colour
from .haze import Haze
from .painter import Painter
from .tags import Tags

SHORTEST_SIDE, LONGEST_SIDE = 960, 1920  # limits on the drawing's longer side
MISSED_SECONDS = 0.3  # for which an object that is not seen stays up, so that a missed detection does not blink
BOX_SECONDS = 0.6  # for which a box moves on along its likeliest route, between sparse forecasts
COLOUR_SECONDS = 3.0  # for which an object that is not seen keeps its colour
FAINT, FAINT_PER_OBJECT = 0.04, 0.012  # the chance from which a route is drawn. A crowd has room for fewer
CROWD_SECONDS = 1.0  # over which the number of objects is averaged for that


class Overlay:
    """It remembers only the objects of the last few seconds."""

    def __init__(
        self,
        size: tuple[int, int],
        homography: np.ndarray | None = None,
        lifetime: float = 0.0,
        questions: Questions = NO_QUESTIONS,
    ) -> None:
        """For frames of `size`. `homography` is the clip's, and `lifetime` the seconds between sparse forecasts."""
        self.size = scaled(size, min(max(*size, SHORTEST_SIDE), LONGEST_SIDE))
        self._source, self._lifetime = size, lifetime
        self._from_ground = None if homography is None else np.linalg.inv(facing(homography, size))
        self._zoom = np.diag([*np.divide(self.size, size), 1])
        self._figures: dict[str, Figure] = {}
        self._haze, self._tags, self._alerts = Haze(self.size), Tags(), Alerts(questions)
        self._seconds = self._forecast_seconds = self._crowd = 0.0

    def draw(
        self, frame: np.ndarray, seconds: float, forecast: PointForecast | None, camera: np.ndarray = FIXED
    ) -> np.ndarray:
        """A copy of the next frame at `self.size`. `forecast` is that made at this frame, if there is one."""
        kept = max(COLOUR_SECONDS, self._lifetime)
        self._figures = {name: each for name, each in self._figures.items() if seconds - each.seconds <= kept}
        if forecast is not None:
            self.take(forecast, seconds, camera)
        elapsed, self._seconds = seconds - self._seconds, seconds
        painter = Painter(self.size, self._zoom @ np.linalg.inv(camera))
        shown = [figure for figure in self._figures.values() if self._is_up(figure, painter)]
        shown.sort(key=lambda figure: figure.size)  # near objects cover far ones
        share = 1 - np.exp(-elapsed / CROWD_SECONDS) if self._crowd else 1
        self._crowd += share * (len(shown) - self._crowd)

        spreads = [(painter.line(figure, figure.futures), figure.weights, figure.colour) for figure in shown]
        picture = self._haze.over(pictures.resize(frame, self.size), spreads, elapsed)
        # Zones in pixels stay where they are in the picture, and those in metres on the ground.
        to_view = FIXED if self._from_ground is None else np.linalg.inv(camera) @ self._from_ground
        self._alerts.draw(picture, painter, shown, self._zoom @ to_view)
        for figure in shown:
            painter.draw_routes(picture, figure, FAINT + FAINT_PER_OBJECT * self._crowd)
        for figure in shown:
            is_fresh = seconds - figure.seconds <= BOX_SECONDS
            painter.draw_object(picture, figure, figure.drift(seconds) if is_fresh else 0, with_box=is_fresh)
        self._tags.draw(picture, painter.tags, seconds)
        return picture

    def take(self, forecast: PointForecast, seconds: float, camera: np.ndarray) -> None:
        """The examples of one moment, with that moment's camera."""
        to_plane = camera if self._from_ground is None else self._from_ground
        for figure in figures_of(forecast, seconds, to_plane, camera, self._source):
            before = self._figures.get(figure.name)
            if before is None:
                figure.colour = free_colour(figure, list(self._figures.values()))
            figure.follow(before)
            self._figures[figure.name] = figure
        self._alerts.take(forecast, seconds)
        self._forecast_seconds = seconds

    def _is_up(self, figure: Figure, painter: Painter) -> bool:
        age = self._seconds - figure.seconds + 1e-6
        if figure.seconds == self._seconds or (figure.seconds == self._forecast_seconds and age < self._lifetime):
            return True
        # What has left the picture was not missed.
        return age < MISSED_SECONDS and bool(painter.sees(painter.pixels(figure.place + figure.drift(self._seconds))))
