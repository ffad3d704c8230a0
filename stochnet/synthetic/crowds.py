"""Simulated tracks of every temper, in metres at 2.5 Hz: walking, halting, turning, speeding up, and noisy."""

import numpy as np

from ..core.clip import Clip, Track


def crowd(name: str, random: np.random.Generator, walkers: int = 24, rows: int = 40) -> Clip:
    """One scene. Its walkers share a temper and a tracker, and some walk in pairs."""
    restless, noise = np.exp(random.uniform(-4, -1.8)), np.exp(random.uniform(-5.5, -2.8))
    shape = (walkers, rows)

    def smoothed(values: np.ndarray, keep: float) -> np.ndarray:
        for row in range(1, rows):
            values[:, row] = keep * values[:, row - 1] + (1 - keep) * values[:, row]
        return values

    bends = smoothed(random.normal(0, 2 * restless, shape), 0.8)
    corners = smoothed((random.random(shape) < restless / 2) * random.normal(0, 1.2, shape), 0.6)
    heading = random.uniform(0, 2 * np.pi, (walkers, 1)) + (bends + corners).cumsum(1)
    walking = ((random.random(shape) < restless / 5).cumsum(1) + (random.random((walkers, 1)) < 0.9)) % 2
    pace = np.exp(random.normal(-0.8, 0.25, (walkers, 1)) + random.normal(0, 0.02 + restless / 4, shape).cumsum(1))
    steps = smoothed(pace * walking, 0.5) * np.exp(1j * heading)
    paths = steps.cumsum(1) + random.normal(0, 6, (walkers, 2)) @ np.array([[1], [1j]])
    for follower in np.flatnonzero(random.random(walkers) < 0.2):
        apart = 0.7 + random.normal(0, 0.03, rows).cumsum()
        paths[follower] = paths[follower - 1] + apart * 1j ** random.uniform(0, 4)
    points = np.stack([paths.real, paths.imag], -1)[:, :, None] + random.normal(0, noise, (*shape, 1, 2))
    tracks = [Track(str(walker), np.arange(rows), points[walker]) for walker in range(walkers)]
    return Clip(name, tracks, fps=2.5, units="m")
