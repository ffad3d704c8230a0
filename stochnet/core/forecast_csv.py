"""Writing point forecasts as CSV, one row a point. `readers/forecast_csv.py` reads them, and those of other tools."""

import itertools
import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

import numpy as np

from .forecast import PointForecast
from .outputs import atomic

COLUMNS = ("source", "track", "last_frame", "sample", "probability", "frame", "joint", "x", "y", "seconds", "class")
# A spreadsheet would run text that starts like a formula, unless an apostrophe leads it. A signed number is harmless.
FORMULA = re.compile(r"'*(?![-+]\d+(\.\d+)?\Z)\s*[=+\-@]")


def write_csv(forecast: PointForecast, path: str | Path) -> None:
    with open_csv(Path(path), forecast.dimensions) as file:
        file.writelines(csv_rows(forecast))


@contextmanager
def open_csv(path: Path, dimensions: int) -> Iterator[TextIO]:
    with atomic(path) as partial, partial.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
        file.write(",".join(COLUMNS) + (",z\n" if dimensions == 3 else "\n"))
        yield file


def csv_rows(forecast: PointForecast) -> Iterator[str]:
    """The text of each example."""
    joints = [""] if forecast.points.shape[3] == 1 else [str(joint) for joint in range(forecast.points.shape[3])]
    if forecast.skeleton:
        joints = [cell(joint).replace("%", "%%") for joint in forecast.skeleton.joints]
    seconds = forecast.seconds()
    z = ",%.10g" if forecast.dimensions == 3 else ""  # last, so that the other columns keep their places
    for example, points in enumerate(forecast.points):
        who = f"{cell(forecast.source[example])},{cell(forecast.track[example])},{forecast.frame[example]}"
        chances = [""] * len(points)
        if forecast.probability is not None:
            chances = [f"{probability:.8g}" for probability in forecast.probability[example].tolist()]
        heads = [f"{who},{sample},{chance},".replace("%", "%%") for sample, chance in enumerate(chances)]
        # Ten digits keep millimetres in map coordinates.
        frames = np.round(forecast.future_frame[example], 6).tolist()
        times = ["" if math.isnan(time) else f"{time:.6g}" for time in seconds[example].tolist()]
        label = "" if forecast.label is None else cell(forecast.label[example]).replace("%", "%%")
        tails = [
            f"{frame},{joint},%.10g,%.10g,{time},{label}{z}\n"
            for frame, time in zip(frames, times, strict=True)
            for joint in joints
        ]
        # One template for the whole example leaves the loop over its numbers to C.
        known = np.isfinite(points).all(-1)
        template = "".join(
            head + head.join(kept)
            for head, mask in zip(heads, known.reshape(len(heads), -1).tolist(), strict=True)
            if (kept := list(itertools.compress(tails, mask)))
        )
        yield template % tuple(points[known].ravel().tolist())


def without_formula(text: str) -> str:
    """With a leading apostrophe if a spreadsheet would otherwise run it."""
    return f"'{text}" if FORMULA.match(text) else str(text)


def cell(text: str) -> str:
    text = without_formula(text)
    return '"' + text.replace('"', '""') + '"' if re.search(r"[^\w./+\-]", text) else text
