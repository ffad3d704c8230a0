"""How far a layer may go in any future, whatever the network says. This is what keeps bodies whole.

A limit has five numbers: on the shift, on the growth, on the shrinking and on the turn, all in the pixels of a
`Track`, and on the frames for which the layer keeps leaning.
"""

import numpy as np

from ...perception.layering.tracking import Mover
from ...perception.layering.travelling import STEADY_SECONDS, ramp
from .paths import KNOTS, Track

PAN_FRAMES = 12  # the camera goes about as far as it would in so many frames at its present speed
BEND_FRAMES = 3.0  # the most frames for which a residual flow is followed
BEND_SECONDS = 0.2, 0.6  # between these times a bent layer returns to its own shape


def of_camera(track: Track, lean: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """A pan soon ends, since no frame has shown what lies beyond it."""
    shift = np.clip(PAN_FRAMES * track.pace, 0.08 * max(size), 0.18 * max(size))
    return np.array([shift, *track.radius * np.array([0.3, 0.12, 0.08]), _lean_frames(lean, 0.12, track)])


def of_mover(track: Track, lean: np.ndarray, mover: Mover, fps: float) -> np.ndarray:
    """A thing that has been travelling goes freely. What has not may be an arm, and stays near its body."""
    free = mover.freedom
    mismatch = mover.path.mismatch[: len(track.ticks)][:7].max()
    rigid = free * ramp(mismatch, 0.4, 0.2)
    span = min(STEADY_SECONDS * fps, track.ticks[-1])
    thirds = track.velocities_between(np.linspace(0, span, 4))
    come = span * np.hypot(*thirds[:, :2].mean(0))
    shift = 0.2 * track.radius + 0.6 * come + free**2 * 200 * track.pace
    # A body that straightens up seems to grow too, but not at the steady rate of a thing that comes nearer.
    # A thing that hardly matches its past has no measurable growth.
    growth = thirds[:, 2] * fps / track.radius * ramp(mismatch, 0.65, 0.5)
    nearing, leaving = (max(0, rates.min() - np.ptp(rates) / 3) for rates in (growth, -growth))
    turning = abs(thirds[:, 3].mean()) * fps / track.radius
    slack, turn = 0.06 + 0.08 * (free - rigid), 0.06 + rigid * min(2 * turning, 0.25)
    shares = slack + free * min(3 * nearing, 0.85), slack + free * min(4 * leaving, 3), turn
    return np.array([shift, *track.radius * np.array(shares), _lean_frames(lean, 0.12, track)])


def of_bends(fps: float) -> np.ndarray:
    """For each knot, the most frames for which a residual flow may have been followed."""
    start, end = BEND_SECONDS
    return BEND_FRAMES * np.interp(KNOTS, [max(2, start * fps), max(5, end * fps)], [1, 0])


def _lean_frames(lean: np.ndarray, strain: float, track: Track) -> float:
    drift = np.hypot(*lean @ [track.centre.real, track.centre.imag, 1]) / track.radius
    return min(30, strain / (np.linalg.norm(lean[:, :2], 2) + drift / 2 + 1e-6))
