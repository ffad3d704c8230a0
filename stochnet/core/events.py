"""What `--zones` and `--near` ask of a forecast, and the answers as rows of events.csv."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np

from .forecast import Forecast, PointForecast
from .forecast_csv import cell

HEADER = "source,last_frame,track,event,target,probability,seconds\n"
LEAST_CHANCE = 0.001  # below which an event is not reported


class Event(NamedTuple):
    example: int
    event: str  # "enters" or "near"
    target: str  # the zone or the other track
    probability: float
    seconds: float  # the expected time if it happens; NaN at an unknown rate


@dataclass(frozen=True)
class Questions:
    zones: dict[str, np.ndarray] = field(default_factory=dict)  # the corners of each, in the source's units
    near: float | None = None

    def __bool__(self) -> bool:
        return bool(self.zones or self.near)

    def events(self, forecast: PointForecast) -> list[Event]:
        """In the order of the examples. Two tracks that may meet each have an event."""
        if not (self and len(forecast)):
            return []
        outlook, events = forecast.outlook(), []
        for name, polygon in self.zones.items():
            probability, seconds = (each.tolist() for each in outlook.entering(polygon))
            events += [Event(row, "enters", name, probability[row], seconds[row]) for row in range(len(forecast))]
        if self.near:
            (pairs, chances), names = outlook.meeting(self.near), forecast.track.tolist()
            for (one, other), *chance in zip(pairs.tolist(), *(each.tolist() for each in chances), strict=True):
                events += [Event(one, "near", names[other], *chance), Event(other, "near", names[one], *chance)]
        return sorted((event for event in events if event.probability >= LEAST_CHANCE), key=lambda each: each.example)


NO_QUESTIONS = Questions()


def write_events(parts: Iterable[PointForecast], questions: Questions, path: Path) -> None:
    """Each part must hold whole moments."""
    with path.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
        file.write(HEADER)
        for part in parts:
            for example, event, target, probability, seconds in questions.events(part):
                who = f"{cell(part.source[example])},{part.frame[example]},{cell(part.track[example])}"
                when = "" if math.isnan(seconds) else f"{seconds:.4g}"
                file.write(f"{who},{event},{cell(target)},{probability:.6g},{when}\n")


def is_own_events(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(HEADER)) == HEADER.encode()


def whole_moments(parts: Iterable[Forecast]) -> Iterator[Forecast]:
    """The same examples, which come moment by moment, cut so that no moment is in two parts."""
    rest: list[Forecast] = []
    for part in parts:
        part = part.join([*rest, part])
        start = int(((part.frame == part.frame[-1]) & (part.source == part.source[-1])).argmax())
        if start:
            yield part.take(slice(start))
        rest = [part.take(slice(start, None))]
    yield from rest
