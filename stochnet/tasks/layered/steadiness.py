"""Keeping a proven traveller at its speed.

The network slows down whatever changes its shape, since most such things in its training are players who soon stop.
One that has kept going through a long past is a walker, so its futures are drawn towards its steady velocity.
"""

import numpy as np

from ...perception.layering.travelling import LINGERING_SECONDS, ramp
from .scene import MeasuredScene

SPAN = 5  # frames over which the steady velocity is measured
PULL = 0.75  # the share of the way that the first future is drawn towards it
EASING = 4  # steps until that share is reached. In the first ones the network knows better, as of repeated frames


def steadied(scene: MeasuredScene, steps: np.ndarray) -> np.ndarray:
    """The network's output [n, LAYERS, T, CHANNELS]. All futures move with the first, so they differ as before."""
    rate = scene.layers.rhythm.rate
    if scene.layers.past.ticks[-1] < LINGERING_SECONDS * scene.fps * rate:
        return steps
    steps, ahead = steps.copy(), np.arange(1, steps.shape[2] + 1)[:, None]
    for number, mover in enumerate(scene.layers.movers, 1):
        track = scene.tracks[number]
        velocity = track.in_own_terms(track.velocities_between(np.array([0, SPAN])))[0, :2]
        shifts = steps[:, number, :, :2]
        pull = PULL * mover.freedom**2 * ramp(mover.path.mismatch[:7].max(), 0.1, 0.25)
        shifts += pull * np.minimum(ahead / EASING, 1) * (rate * ahead * velocity - shifts[0])
    return steps
