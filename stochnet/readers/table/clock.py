"""From the times of rows to frame numbers, a frame rate and, where frames are unevenly spaced, each frame's time."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ...core import limits
from .rows import by_track

LEEWAY = 0.3  # how far from its frame a time may lie, in frames
GAP = 2.5  # among uneven times, a step this many times as long as those around it has frames missing
LONGEST_GAP = 100  # frames; their times tell how long a longer gap is
SLOWER_RATE = 8  # so many long steps in a row are another rate, and not gaps


@dataclass(frozen=True)
class Timing:
    frames: np.ndarray  # of each row; not yet rounded
    fps: float | None
    times: np.ndarray | None = None  # of each frame, from that of the earliest row


def extended(x: np.ndarray, known_x: np.ndarray, known_y: np.ndarray, slope: float) -> np.ndarray:
    """Linear interpolation that continues with `slope` outside the known range."""
    return np.interp(x, known_x, known_y) + (x - x.clip(known_x[0], known_x[-1])) * slope


def from_times(seconds: np.ndarray, tracks: np.ndarray) -> Timing:
    """One frame for each usual step in time. Counting steps along each track keeps rounded times from drifting."""
    order, steps = steps_of(tracks, seconds)
    moving = steps[steps > 0]
    if not len(moving):
        return Timing(np.unique(seconds, return_inverse=True)[1], None)
    usual = np.quantile(moving, 0.5, method="lower")
    fps = usual_rate(1 / moving[np.abs(moving / usual - 1) < 0.4].mean())
    counts = np.rint(moving * fps)
    off_the_beat = (counts == 0) | ((np.abs(moving * fps - counts) > LEEWAY) & (counts < 5))
    if off_the_beat.any() or _slows_down(seconds, usual):
        return _uneven(seconds, order, steps)
    starts = np.isnan(steps)
    elapsed, track = np.cumsum(np.nan_to_num(np.rint(steps * fps))), np.cumsum(starts) - 1
    frames = np.empty(len(seconds))
    frames[order] = elapsed + (np.rint(seconds[order][starts] * fps) - elapsed[starts])[track]
    return Timing(frames, fps)


def _slows_down(seconds: np.ndarray, usual: float) -> bool:
    long = np.diff(np.unique(seconds)) > 1.5 * usual
    return len(long) >= SLOWER_RATE and bool(sliding_window_view(long, SLOWER_RATE).all(axis=1).any())


def _uneven(seconds: np.ndarray, order: np.ndarray, steps: np.ndarray) -> Timing:
    """Each moment at which something was seen is a frame. Only a pause that stands out has further frames."""
    moments, moment = np.unique(seconds, return_inverse=True)
    moving = steps > 0
    shortest, usual = steps[moving].min(), np.median(steps[moving])
    # The rows of one frame are often stamped one after the other.
    begins = np.diff(moments, prepend=-np.inf) > shortest / 10
    merged = np.cumsum(begins) - 1
    if begins.mean() < 0.7 and (moments - moments[begins][merged]).max() < LEEWAY * shortest:
        moments, moment = moments[begins], merged[moment]
    pauses = np.diff(moments)
    around = np.maximum(np.median(sliding_window_view(np.pad(pauses, 2, constant_values=usual), 5), axis=1), usual)
    counts = np.where(pauses > GAP * around, np.rint(pauses / around).clip(1, LONGEST_GAP), 1)
    numbers = np.append(0, np.cumsum(counts))
    frames = numbers[moment]
    fps = usual_rate(np.median(np.diff(frames[order], prepend=0)[moving]) / usual)
    return Timing(frames, fps, np.interp(np.arange(numbers[-1] + 1), numbers, moments))


def from_both(frames: np.ndarray, seconds: np.ndarray, tracks: np.ndarray) -> Timing:
    """The rate of a table that has frames and times, and those times if one rate does not give them."""
    order, steps = steps_of(tracks, seconds)
    within = ~np.isnan(steps)
    counted, elapsed = np.diff(frames[order], prepend=0)[within].sum(), steps[within].sum()
    if not (counted > 0 and elapsed > 0):
        return Timing(frames, None)
    mean_rate = counted / elapsed
    if np.ptp(seconds * mean_rate - frames) <= 2.5 * LEEWAY:
        return Timing(frames, usual_rate(mean_rate))
    numbers, first, place = np.unique(frames, return_index=True, return_inverse=True)
    moments = seconds[first]
    one_clock = (np.diff(moments) > 0).all() and np.abs(seconds - moments[place]).max() * mean_rate < 0.5
    if not one_clock or numbers[-1] - numbers[0] > limits.ROWS:  # coarse times, or each track counts from its start
        return Timing(frames, usual_rate(mean_rate))
    fps = usual_rate(np.median(np.diff(numbers) / np.diff(moments)))
    return Timing(frames, fps, np.interp(np.arange(numbers[0], numbers[-1] + 1), numbers, moments))


def usual_rate(fps: float) -> float:
    """Rounded times give 30.003 for 30 and 29.968 for 29.97."""
    nearest = min([np.rint(fps * 2) / 2, np.rint(fps) / 1.001], key=lambda rate: abs(rate - fps))
    if abs(nearest - fps) < 0.004 * fps:
        return float(nearest)
    return float(f"{fps:.6g}") if fps > 1 else 1 / float(f"{1 / fps:.6g}")


def steps_of(tracks: np.ndarray, times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The order by track, and in that order the time since the row before: NaN where a track begins."""
    order = by_track(tracks, times)
    steps = np.diff(times[order], prepend=np.nan)
    steps[np.diff(tracks[order], prepend=-1) != 0] = np.nan
    return order, steps
