"""A video's rate and the time of each frame, from its timestamps. A header's rate counts only if they agree."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

MILLISECOND = 0.001  # many files were rounded to this once, whatever unit their container has now
NEAR_USUAL = 0.4  # how far jitter may take a frame's duration from the median; a dropped frame goes further
AGREEMENT = 0.01  # how close a header's rate must be to the usual rate of uneven frames
SHORTEST_FRAME = 0.008  # seconds; any duration is a multiple of a shorter one, but for rounding
LONGEST_RUN = 1000  # of equal frames in an animation; a picture that lasts longer is a pause


@dataclass(frozen=True)
class Timing:
    fps: float | None = None  # the usual rate
    times: np.ndarray | None = None  # rising seconds of each frame, from 0; None if `fps` tells them


def timing_of(stamps: np.ndarray, tick: float, stated: Sequence[float] = ()) -> Timing:
    """From each frame's timestamp, in seconds that are rounded to `tick`, and the rates that the header states."""
    if np.isnan(stamps).any() or not (np.diff(stamps) > 0).any():
        return Timing(stated[0] if stated else None)
    times = _rising(stamps)
    average = (len(times) - 1) / times[-1]
    for rate in [*stated, _tidy(average)]:
        if _evenly_spaced(times, rate, tick):
            return Timing(rate)
    usual = 1 / usual_step(times)
    agreeing = (rate for rate in stated if abs(rate / usual - 1) < AGREEMENT)
    return Timing(next(agreeing, _tidy(usual)), times)


def animation_timing(durations: np.ndarray) -> tuple[np.ndarray, Timing]:
    """Which picture each frame of an APNG or WebP shows, and when, from the seconds that each picture lasts.

    Their encoders merge equal frames into one that lasts longer. Frame numbers count those, so they are restored.
    """
    pictures, shortest = np.arange(len(durations)), durations.min()
    if shortest >= SHORTEST_FRAME and durations.max() <= LONGEST_RUN * shortest:
        single = durations[durations < 1.5 * shortest].mean()
        repeats = np.rint(durations / single).astype(int)
        if (np.abs(durations / repeats - single) <= 1.01 * MILLISECOND).all():
            return np.repeat(pictures, repeats), Timing(_tidy(repeats.sum() / durations.sum()))
    return pictures, timing_of(np.append(0, durations[:-1].cumsum()), MILLISECOND)


def usual_step(times: np.ndarray) -> float:
    """The seconds between most frames. Pauses, dropped frames and a shorter part at another rate have no say."""
    steps = np.diff(times)
    if len(steps) == 1:
        return float(steps[0])
    # In a pair of steps, a late frame and its early successor cancel out, as do the 3 and 2 fields of film on video.
    pairs = steps[:-1] + steps[1:]
    median = np.quantile(pairs, 0.5, method="lower")
    usual = np.abs(pairs - median) <= NEAR_USUAL * median
    return float(steps[np.append(usual, False) | np.append(False, usual)].mean())


def _rising(stamps: np.ndarray) -> np.ndarray:
    """Seconds from 0. Time runs on where a clock restarts, and frames with one timestamp share the time to the next."""
    steps = np.diff(stamps)
    if (steps > 0).all():
        return stamps - stamps[0]
    usual = np.median(steps[steps > 0])
    steps = np.append(np.where(steps < 0, usual, steps), usual)
    times = np.append(0, steps.cumsum())
    distinct, frames = np.unique(times, return_index=True)
    return np.interp(np.arange(len(stamps)), frames, distinct)


def _evenly_spaced(times: np.ndarray, rate: float, tick: float) -> bool:
    """Whether rounding alone sets the frames apart from that rate."""
    # A tick may be as long as a frame, as in AVI, and a dropped frame must not pass for rounding then.
    rounding = min(2 * max(tick, MILLISECOND), 0.3 / rate)
    return bool(np.ptp(times - np.arange(len(times)) / rate) <= rounding)


def _tidy(rate: float) -> float:
    """Without the noise of floating point, so that 25 is 25."""
    return float(f"{rate:.9g}")
