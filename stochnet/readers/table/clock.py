"""From a table's times to frame numbers and a frame rate."""

import numpy as np

from ...core.errors import StochnetError
from ...core.progress import log
from .text_layout import is_number
from .text_table import LARGEST, Table
from .track_rows import by_track

SECONDS_IN = {"s": 1.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9, "min": 60.0, "days": 86400.0}
CALENDAR = 1e8  # seconds; a time beyond this is a date, not a place in a recording
GLANCE = 100_000  # rows that are enough to judge the unit
LEEWAY = 0.3  # how far from its frame a time may lie, in frames


def read_seconds(table: Table, column: int, unit: str | None, codes: np.ndarray) -> np.ndarray:
    """Seconds since the start of the recording, which for dates is the first row."""
    if not any(map(is_number, table.layout.column(column)) if column < table.layout.width else ()):
        return _read_clock(table, column)
    times = table.numbers(column)
    table.refuse(np.isnan(times), column, "is not a time.")
    start = float(times.min())
    if unit not in SECONDS_IN:
        unit = _unsaid_unit(table, column, start, _steps(codes[:GLANCE], times[:GLANCE])[1])
    return (times - start if start * SECONDS_IN[unit] > CALENDAR else times) * SECONDS_IN[unit]


def _unsaid_unit(table: Table, column: int, start: float, steps: np.ndarray) -> str:
    """Seconds, unless the times themselves speak against it."""
    for unit in ("s", "ms", "us", "ns"):
        if 5e8 < start * SECONDS_IN[unit] < 5e9:  # the present, counted from 1970
            return unit
    step = np.median(steps[steps > 0]) if (steps > 0).any() else 1
    spreadsheet_days = 2e4 < start < 8e4 and step < 1e-3
    if step >= 10 or spreadsheet_days:
        raise StochnetError(
            f"{table.path} has times {step:g} apart, and does not say in what unit. Name the column time_ms, time_s "
            f"or time_days, or read it as frame numbers with --columns frame={column + 1}."
        )
    return "s"


def _read_clock(table: Table, column: int) -> np.ndarray:
    import pandas as pd

    text = table.cells[column].astype("string").fillna("").str.strip().str.replace(",", ".")
    clock = text.str.extract(r"^(?:(\d+):)?(\d+):(\d+(?:\.\d+)?)$").astype(float)
    if clock[2].notna().iloc[0]:
        seconds = (3600 * clock[0].fillna(0) + 60 * clock[1] + clock[2]).to_numpy(float)
    else:
        # Only ISO dates: in 01/02/2024 nobody can tell the day from the month.
        dates = pd.to_datetime(text, format="ISO8601", utc=True, errors="coerce")
        seconds = (dates - dates.min()).dt.total_seconds().to_numpy(float)
    table.refuse(np.isnan(seconds), column, "is not a time such as 12.5, 00:01:12.5 or 2024-01-31 09:30:12.5.")
    return seconds


def frames_at(table: Table, seconds: np.ndarray, fps: float) -> np.ndarray:
    """The nearest frames at a known rate."""
    exact = seconds * fps
    frames = _whole(table, exact)
    if (late := np.abs(exact - frames) > LEEWAY).any():
        log.warning(f"{table.path}: {late.sum():,} times fall between frames at {fps:g} fps, and move to the nearest.")
    return frames


def frames_and_rate(table: Table, seconds: np.ndarray, codes: np.ndarray) -> tuple[np.ndarray, float | None]:
    """One frame for each usual step in time. Counting steps along each track keeps rounded times from drifting."""
    order, steps = _steps(codes, seconds)
    if not (steps > 0).any():
        return np.unique(seconds, return_inverse=True)[1].astype(np.int64), None
    usual = np.quantile(steps[steps > 0], 0.5, method="lower")
    fps = usual_rate(1 / steps[np.abs(steps / usual - 1) < 0.4].mean())
    counts = np.rint(steps * fps)
    if (uneven := (np.abs(steps * fps - counts) > LEEWAY) & (counts < 5)).any():
        raise table.fault(
            order[uneven][0],
            f"this row comes {steps[uneven][0]:g} s after its track's last, where the usual step is {1 / fps:g} s. "
            "Give --fps to move every time to the nearest frame.",
        )
    starts = np.isnan(steps)
    elapsed, track = np.cumsum(np.nan_to_num(counts)), np.cumsum(starts) - 1
    frames = np.empty(len(seconds))
    frames[order] = elapsed + (np.rint(seconds[order][starts] * fps) - elapsed[starts])[track]
    return _whole(table, frames), fps


def rate_of(frames: np.ndarray, seconds: np.ndarray, codes: np.ndarray) -> float | None:
    """The rate of a table that has both."""
    order, steps = _steps(codes, seconds)
    within = ~np.isnan(steps)
    counted, elapsed = np.diff(frames[order], prepend=0)[within].sum(), steps[within].sum()
    return usual_rate(counted / elapsed) if counted > 0 and elapsed > 0 else None


def usual_rate(fps: float) -> float:
    """Rounded times give 30.003 for 30 and 29.968 for 29.97."""
    nearest = min([round(fps * 2) / 2, round(fps) / 1.001], key=lambda rate: abs(rate - fps))
    return float(nearest) if abs(nearest - fps) < 0.004 * fps else float(f"{fps:.6g}")


def _steps(codes: np.ndarray, times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The order by track, and in that order the time since the row before: NaN where a track begins."""
    order = by_track(codes, times)
    steps = np.diff(times[order], prepend=np.nan)
    steps[np.diff(codes[order], prepend=-1) != 0] = np.nan
    return order, steps


def _whole(table: Table, frames: np.ndarray) -> np.ndarray:
    if (faulty := ~(np.abs(frames) < LARGEST)).any():
        raise table.fault(int(faulty.argmax()), "the time is too far from the others to have a frame number.")
    return np.rint(frames).astype(np.int64)
