"""How cameras move, and when they take their frames."""

import numpy as np


def smooth_noise(random: np.random.Generator, seconds: np.ndarray, hertz: float, dimensions: int) -> np.ndarray:
    """[T, dimensions] of unit variance: a sum of waves whose frequencies lie widely around `hertz`."""
    frequencies = hertz * np.exp(random.normal(-0.2, 0.6, (12, dimensions)))
    phases = random.uniform(0, 2 * np.pi, frequencies.shape)
    return np.sin(2 * np.pi * frequencies * seconds[:, None, None] + phases).sum(1) / np.sqrt(6)


def integrated(velocities: np.ndarray, seconds: np.ndarray) -> np.ndarray:
    """Places [T, ...] from velocities a second. They are 0 at the time 0."""
    places = (velocities.T * np.diff(seconds, prepend=seconds[0])).T.cumsum(0)
    return places - places[np.abs(seconds).argmin()]


def log_uniform(random: np.random.Generator, low: float, high: float) -> float:
    return float(low * (high / low) ** random.random())


def frame_times(random: np.random.Generator, count: int) -> np.ndarray:
    """Which of a camera's frames a video shows. Converting a frame rate repeats or drops frames in a cycle."""
    repeated = random.choice([5 / 6, 4 / 5, 2 / 3, 1 / 2], p=[0.5, 0.3, 0.05, 0.15])  # 25, 24, 20 or 15 shown at 30
    rate = random.choice([1, repeated, random.uniform(1.1, 1.6)], p=[0.58, 0.27, 0.15])
    steps = np.diff(np.floor(random.random() + rate * np.arange(count + 1))).astype(int)
    if random.random() < 0.25:  # a recorder that stumbles now and then. Half of them only ever drop frames
        stumbles = random.integers(random.integers(2), 3, count)
        steps = np.where(random.random(count) < random.uniform(0.03, 0.35), stumbles, steps)
    return steps.cumsum()


def camera_path(
    random: np.random.Generator, seconds: np.ndarray, size: tuple[int, int], subject: np.ndarray | None = None
) -> np.ndarray:
    """Homographies [T, 3, 3] from the scene to the frames of a camera that is held, panned or carried.

    It may follow a `subject`, which has so many pixels [T, 2] of shift.
    """
    # The axes are across, down, zoom and roll, in shares of the frame's longer side.
    velocity = np.zeros((len(seconds), 4))
    if random.random() < 0.6:
        axes = np.array([1, 0.4, 0.05, 0.03]) * np.exp(random.normal(0, 0.5, 4))
        velocity += (
            log_uniform(random, 0.02, 0.5) * axes * smooth_noise(random, seconds, log_uniform(random, 0.04, 0.5), 4)
        )
    if random.random() < 0.25:  # a zoom, or a camera that goes forwards, towards some point of the picture
        nearing = log_uniform(random, 0.02, 0.4) * smooth_noise(random, seconds, log_uniform(random, 0.02, 0.2), 1)
        velocity = 0.3 * velocity + nearing * [*random.normal(0, 0.1, 2), 1, 0]
    if random.random() < 0.85 or not velocity.any():
        sway = log_uniform(random, 0.003, 0.15) * np.array([1, 0.9, 0.2, 0.5]) * np.exp(random.normal(0, 0.3, 4))
        velocity += sway * smooth_noise(random, seconds, log_uniform(random, 0.3, 2), 4)
        velocity += sway * log_uniform(random, 0.1, 1) * smooth_noise(random, seconds, log_uniform(random, 2, 7), 4)
    if random.random() < 0.1:
        velocity = np.tile(velocity[len(seconds) // 2], (len(seconds), 1))  # a motor, or a pan made in editing
    path = integrated(velocity, seconds) * [max(size), max(size), 1, 1]
    if subject is not None:
        path[:, :2] = 0.4 * path[:, :2] - subject * random.uniform(0.6, 1.05) * [1, random.random()]

    zoom, roll = np.exp(path[:, 2].clip(-0.7, 0.7)), path[:, 3].clip(-0.4, 0.4)
    views = np.tile(np.eye(3), (len(seconds), 1, 1))
    views[:, 0, 0] = views[:, 1, 1] = zoom * np.cos(roll)
    views[:, 1, 0] = zoom * np.sin(roll)
    views[:, 0, 1] = -views[:, 1, 0]
    views[:, :2, 2] = zoom[:, None] * path[:, :2]
    if random.random() < 0.35:  # a camera that is carried passes near ground faster than far
        nearness = random.normal([0, 0.6], [0.3, 0.5]) / max(size)
        views[:, :2, :2] += 0.5 * np.tanh(2 * path[:, :2, None] * nearness)
        views[:, 2, :2] = -np.tanh(2 * path[:, 2:3]) * nearness * 0.6
    centred = np.array([[1, 0, size[0] / 2], [0, 1, size[1] / 2], [0, 0, 1]])
    return centred @ views @ np.linalg.inv(centred)
