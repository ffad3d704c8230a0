"""Zones on the overlay, and the events that are likely enough to point out."""

import cv2
import numpy as np

from ..core.events import Event, Questions
from ..core.forecast import PointForecast
from .canvas import SUBPIXEL_BITS, draw_line, fixed_point, projected
from .figures import Figure
from .painter import ALERT, LONGEST_TEXT, Painter
from .style import BACKGROUND, WHITE, Colour
from .tags import Look, Tag

CALM, OCCUPIED, ALARMED = WHITE, (255, 190, 60), (235, 45, 45)
RAISED_AT, DROPPED_BELOW = 0.4, 0.25  # two chances, so that an alert does not blink
TEXT_SECONDS = 0.3  # between changes of an alert's figures, so that they can be read
TINT = 0.18
PIECES = 64  # of each edge, so that a zone that reaches behind the camera is drawn as far as it is seen


class Alerts:
    def __init__(self, questions: Questions) -> None:
        self._questions = questions
        self._raised: dict[tuple[str, str, str], tuple[str, float]] = {}  # by track, event and target: text and time
        self._occupied: set[str] = set()

    def take(self, forecast: PointForecast, seconds: float) -> None:
        """The examples of one moment."""
        before, self._raised, self._occupied = self._raised, {}, set()
        for event in self._questions.events(forecast):
            key = track, kind, target = str(forecast.track[event.example]), event.event, event.target
            if event.seconds == 0 and kind == "enters":
                self._occupied.add(target)
            if event.seconds == 0 or (kind == "near" and track > target):
                continue
            if event.probability >= (DROPPED_BELOW if key in before else RAISED_AT):
                is_fresh = key in before and seconds - before[key][1] < TEXT_SECONDS
                self._raised[key] = before[key] if is_fresh else (_text(event), seconds)

    def draw(self, picture: np.ndarray, painter: Painter, figures: list[Figure], to_picture: np.ndarray) -> None:
        """`to_picture` maps the zones' units to the picture."""
        places = {figure.name: painter.pixels(np.array(figure.place)).item() for figure in figures}
        look, alarmed = Look(WHITE, ALARMED, painter.unit), set()
        for key, (text, _) in self._raised.items():
            track, kind, target = key
            if track not in places or (kind == "near" and target not in places):
                continue
            place = places[track]
            if kind == "near":
                ends = np.array([[end.real, end.imag] for end in (place, places[target])])
                draw_line(picture, ends, ALARMED, round(2 * painter.unit))
                place = (place + places[target]) / 2
            else:
                alarmed.add(target)
            painter.tags.append(Tag(key, text, look, place, 0.5 - 0.6j, (ALERT, 1)))
        for name, polygon in self._questions.zones.items():
            colour = ALARMED if name in alarmed else OCCUPIED if name in self._occupied and figures else CALM
            if (corner := draw_zone(picture, polygon, to_picture, colour)) is not None:
                look = Look(colour, BACKGROUND, painter.unit)
                painter.tags.append(Tag(("zone", name), name[:LONGEST_TEXT], look, corner, 0, (ALERT, 0)))


def draw_zone(picture: np.ndarray, polygon: np.ndarray, to_picture: np.ndarray, colour: Colour) -> complex | None:
    """Returns the place for its name, if any of it is in the picture."""
    border = np.linspace(polygon, np.roll(polygon, -1, axis=0), PIECES, axis=1).reshape(-1, 2)
    border = projected(border, to_picture)
    border = border[np.isfinite(border).all(1)]
    if not len(border):
        return None
    left, top = border.min(0).clip(0, picture.shape[1::-1]).astype(int)
    right, bottom = (border.max(0) + 1).clip(0, picture.shape[1::-1]).astype(int)
    if not (window := picture[top:bottom, left:right]).size:
        return None
    filled = cv2.fillPoly(window.copy(), [fixed_point(border - (left, top))], colour, shift=SUBPIXEL_BITS)
    cv2.addWeighted(filled, TINT, window, 1 - TINT, 0, window)
    draw_line(picture, border, colour, 2)
    seen = border.clip((left, top), (right, bottom))
    return complex(*seen[seen.sum(1).argmin()])


def _text(event: Event) -> str:
    what = f"enters {event.target[:LONGEST_TEXT]}" if event.event == "enters" else "near"
    when = "" if np.isnan(event.seconds) else f" in {event.seconds:.1f} s"
    return f"{what}{when}: {int(100 * event.probability + 1e-4)}%"
