"""Whether a mover travels on its own, as a walker does, or only sways or belongs to something that stays."""

import cv2
import numpy as np

from . import similarity
from .past import Past
from .regions import Regions
from .tracking import Mover

STEADY_SECONDS = 0.6  # of past over which a mover must have kept going
LINGERING_SECONDS = 1.8  # the same for one that a long past still shows in its place


def is_unusual(mover: Mover, regions: Regions) -> bool:
    """Whether the usual scene lacks it: most of it differs from that, and it has left no ghost."""
    mask, box = mover.patch
    changed = cv2.countNonZero(regions.change[box] & mask)
    return changed > 0.55 * mover.patch.area and cv2.countNonZero(regions.ghosts[box]) < 0.1 * changed


def is_passing(mover: Mover, past: Past, regions: Regions) -> bool:
    """Whether a long past has shown the scene without it."""
    return past.is_long and is_unusual(mover, regions)


def has_left(mover: Mover) -> bool:
    """Whether it was followed back to a place that lies clear of its present one."""
    shifts = similarity.moved(np.array([mover.centre]), mover.path.moves)[:, 0] - mover.centre
    shifts = shifts[mover.path.known & (mover.path.mismatch < 0.5)]
    _, _, width, height = cv2.boundingRect(mover.patch.mask)
    return bool(((np.abs(shifts.real) > width) | (np.abs(shifts.imag) > height)).any())


def has_entered(mover: Mover) -> bool:
    """Whether its path leads back out of the picture."""
    known = np.count_nonzero(mover.path.known)
    return not mover.path.in_view[known : known + 2].all()


def freedom(mover: Mover, past: Past, regions: Regions, fps: float) -> float:
    """From 0 to 1, how surely it travels on its own."""
    path, passing = mover.path, is_passing(mover, past, regions)
    ticks, moves = past.ticks[path.known], path.moves[path.known]
    entered = has_entered(mover)
    lingers = past.is_long and not entered and not has_left(mover)
    span = min((LINGERING_SECONDS if lingers else STEADY_SECONDS) * fps, ticks[-1])
    centres = similarity.moved(np.array([mover.centre]), moves)[:, 0]
    places = centres.real, centres.imag, mover.radius * np.log(np.abs(moves[:, 0]))
    thirds = np.diff([np.interp(np.linspace(0, span, 4), ticks, each) for each in places]).T
    mean = thirds.mean(0)
    steady = ramp((thirds @ mean).min() / float(mean @ mean + 1e-6), 0.15, 0.5)
    # A short path is enough for something that has just come into view, or that has not changed its shape.
    rigid = ramp(path.mismatch[path.known].max(), 0.25, 0.12)
    if lingers:
        # A raised arm is new to the scene too, but it is neither as stiff nor as quick as a car that was lost early.
        stiff = ramp(path.mismatch[:4].max(), 0.35, 0.2)
        quick = ramp(np.linalg.norm(thirds[0]) * 3 / (span + 1e-6) * fps / mover.radius, 2, 4)
        return steady * max(rigid, ramp(span / fps, 0.4, 1.0), 0.7 * passing * max(stiff, quick))
    return steady * max(float(entered), rigid, ramp(span / fps, 0, 0.45), 0.7 * passing)


def ramp(value: float, zero: float, one: float) -> float:
    return float(np.clip((value - zero) / (one - zero), 0, 1))
