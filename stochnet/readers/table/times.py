"""A table's column of times as seconds: numbers in any unit, clock times, or dates."""

import re
from typing import TYPE_CHECKING

import numpy as np

from .advice import UnsettledError, Way
from .clock import steps_of
from .table import Table
from .text_layout import is_number

if TYPE_CHECKING:
    import pandas as pd

DAY = 86400.0
SECONDS_IN = {"s": 1.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9, "min": 60.0, "h": 3600.0, "days": DAY}
CALENDAR = 1e8  # seconds; a time beyond this is a date, not a place in a recording
LATEST = 1e20  # beyond nanoseconds since 1970
GLANCE = 100_000  # rows that are enough to judge the unit
CLOCK_TIME = r"^(?:(\d+):)?(\d+):(\d+(?:\.\d+)?)$"
YEAR_LAST = r"^(\d{1,2})([./-])(\d{1,2})[./-](\d{4}|\d{2})\b"
NOT_A_TIME = "is not a time such as 12.5, 00:01:12.5 or 2024-01-31 09:30:12.5."


def read_seconds(table: Table, column: int, unit: str | None, tracks: np.ndarray, date: int | None) -> np.ndarray:
    """Seconds since the start of the recording, which for dates is the earliest row."""
    cells = table.cells[column]
    if cells.dtype.kind in "mM":
        seconds = (cells - cells.min() if cells.dtype.kind == "M" else cells).dt.total_seconds()
        table.refuse(seconds.isna().to_numpy(), column, NOT_A_TIME)
        return seconds.to_numpy(float)
    if cells.dtype.kind not in "iuf" and not any(is_number(str(cell).strip()) for cell in cells.iloc[:200]):
        return _written_times(table, column, date)
    times = table.numbers(column)
    table.refuse(np.isnan(times), column, NOT_A_TIME)
    table.refuse(np.abs(times) > LATEST, column, "is too large for a time.")
    start = float(times.min())
    if unit not in SECONDS_IN:
        unit = _unsaid_unit(table, column, start, steps_of(tracks[:GLANCE], times[:GLANCE])[1])
    seconds = (times - start if start * SECONDS_IN[unit] > CALENDAR else times) * SECONDS_IN[unit]
    return np.where(np.abs(seconds) < 1e-15, 0, seconds)  # nothing is divided by what is zero but for rounding


def _unsaid_unit(table: Table, column: int, start: float, steps: np.ndarray) -> str:
    """Seconds, unless the times themselves speak against it."""
    for unit in ("s", "ms", "us", "ns"):
        if 5e8 < start * SECONDS_IN[unit] < 5e9:  # the present, counted from 1970
            return unit
    step = np.median(steps[steps > 0]) if (steps > 0).any() else 1
    spreadsheet_days = 2e4 < start < 8e4 and step < 1e-3
    if step >= 10 or spreadsheet_days:
        raise UnsettledError(
            f"{table.path} has times {step:g} apart, and does not say in what unit. Name the column time_ms, time_s "
            "or time_days.",
            [Way("they are frame numbers", {"frame": str(column + 1)})],
        )
    return "s"


def _written_times(table: Table, column: int, date: int | None) -> np.ndarray:
    import pandas as pd

    codes, texts = table.labels(column)
    clock = pd.Series(texts).str.replace(",", ".").str.extract(CLOCK_TIME).astype(float)
    if clock[2].isna()[codes[0]]:
        return _dates(table, column)
    seconds = (3600 * clock[0].fillna(0) + 60 * clock[1] + clock[2]).to_numpy(float)[codes]
    table.refuse(np.isnan(seconds), column, NOT_A_TIME)
    if date is not None and len(table.labels(date)[1]) > 1:
        return _dates(table, date) + seconds
    return _past_midnight(seconds)


def _past_midnight(seconds: np.ndarray) -> np.ndarray:
    """A recording that runs over midnight leaves its longest pause in the middle of the day."""
    moments = np.unique(seconds)
    if len(moments) < 2 or moments[-1] >= DAY:
        return seconds
    last = np.diff(moments).argmax()
    pause, over_midnight = moments[last + 1] - moments[last], moments[0] + DAY - moments[-1]
    if pause > DAY / 2 or (pause > over_midnight and seconds[0] > moments[last]):
        return np.where(seconds <= moments[last], seconds + DAY, seconds)
    return seconds


def _dates(table: Table, column: int) -> np.ndarray:
    import pandas as pd

    codes, texts = table.labels(column)
    text = _year_first(table, column, pd.Series(texts).str.replace(r"(?<=:\d\d),", ".", regex=True))
    dates = pd.to_datetime(text, format="ISO8601", utc=True, errors="coerce")
    # Month names, AM and PM need the slow parser, which would make a date of almost anything without a year.
    if dates.isna().any() and text.str.contains(r"\b\d{4}\b|^\d+:\d\d.*[AaPp][Mm]$").all():
        dates = pd.to_datetime(text, format="mixed", utc=True, errors="coerce")
    seconds = (dates - dates.min()).dt.total_seconds().to_numpy(float)[codes]
    table.refuse(np.isnan(seconds), column, NOT_A_TIME)
    return seconds


def _year_first(table: Table, column: int, text: pd.Series) -> pd.Series:
    """31/01/2024 as 2024-01-31. Points always follow the day; otherwise a number above 12 must tell it."""
    parts = text.str.extract(YEAR_LAST).dropna()
    if parts.empty:
        return text
    first, second = parts[0].astype(int), parts[2].astype(int)
    day_first = bool((first > 12).any() or ((parts[1] == ".").all() and (second <= 12).all()))
    if not day_first and not (second > 12).any():
        cause = "could have the day or the month first. Write dates as 2024-01-31."
        table.refuse(np.full(len(table), (first != second).any()), column, cause)

    def rewritten(date: re.Match[str]) -> str:
        day, month = (date[1], date[3]) if day_first else (date[3], date[1])
        return f"{date[4] if len(date[4]) == 4 else '20' + date[4]}-{month:0>2}-{day:0>2}"

    return text.str.replace(YEAR_LAST, rewritten, regex=True)
