"""Causal smoothing of detected joints: the One Euro filter (Casiez, Roussel and Vogel 2012)."""

import numpy as np

RESTING_CUTOFF = 2.0  # Hz
CUTOFF_PER_SPEED = 8.0  # Hz for each body size per second
SPEED_CUTOFF = 2.0  # Hz
LONGEST_GAP = 0.15  # seconds; after a longer one the filter starts afresh


def smooth(points: np.ndarray, seconds: np.ndarray, body_sizes: np.ndarray) -> np.ndarray:
    """Points [T, J, 2] with their jitter removed. A joint is smoothed less the faster it moves, so it lags little."""
    smoothed = points.copy()
    velocity = np.zeros(points.shape[1:])
    for row, step in enumerate(np.diff(seconds), start=1):
        if step > LONGEST_GAP:
            velocity[:] = 0
            continue
        change = np.nan_to_num(points[row] - smoothed[row - 1])
        velocity += _gain(SPEED_CUTOFF, step) * (change / step - velocity)
        speed = np.linalg.norm(velocity, axis=-1, keepdims=True) / body_sizes[row]
        smoothed[row] -= (1 - _gain(RESTING_CUTOFF + CUTOFF_PER_SPEED * speed, step)) * change
    return smoothed


def _gain(cutoff: float | np.ndarray, step: float) -> float | np.ndarray:
    return 1 / (1 + 1 / (2 * np.pi * cutoff * step))
