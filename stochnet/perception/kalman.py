"""A constant-velocity Kalman filter for each of many boxes, in continuous time, so that frames may come unevenly."""

import numpy as np

# Standard deviations, in box sizes and seconds, of the centre's x and y, the width and the height.
DETECTION_NOISE = np.array([0.07, 0.05, 0.14, 0.09])
WANDER = np.array([0.35, 0.2, 0.15, 0.15])  # the change of velocity in a second
WANDER_PER_SPEED = np.array([0.35, 0.35, 0.1, 0.1])  # perspective speeds fast things up and slows them down
FIRST_GROWTH = 0.5

STATE = np.dtype([(name, float, 4) for name in ("value", "velocity", "value_var", "covar", "velocity_var")])


def started(measured: np.ndarray, speeds: np.ndarray) -> np.ndarray:
    """States for boxes [N, 4] as centre and size, which may move at about `speeds` [N] box sizes a second."""
    states, scale = np.zeros(len(measured), STATE), _scale(measured)
    states["value"], states["value_var"] = measured, (DETECTION_NOISE * scale) ** 2
    states["velocity_var"] = (np.where([True, True, False, False], speeds[:, None], FIRST_GROWTH) * scale) ** 2
    return states


def predict(states: np.ndarray, seconds: float, agility: float = 1.0) -> None:
    """With more `agility`, the filter follows a change of velocity sooner, and smooths less."""
    speed = np.linalg.norm(states["velocity"][:, :2], axis=1, keepdims=True)
    wander = (WANDER * _scale(states["value"])) ** 2 + (WANDER_PER_SPEED * speed) ** 2
    wander *= agility**2
    sizes = states["value"][:, 2:].copy()
    states["value"] += seconds * states["velocity"]
    states["value"][:, 2:] = np.maximum(states["value"][:, 2:], sizes / 2)
    states["value_var"] += seconds * (2 * states["covar"] + seconds * states["velocity_var"]) + wander * seconds**3 / 3
    states["covar"] += seconds * states["velocity_var"] + wander * seconds**2 / 2
    states["velocity_var"] += wander * seconds


def surprise(states: np.ndarray, measured: np.ndarray) -> np.ndarray:
    """[N, M]: the negative log-likelihood of boxes [N, M, 4] under each state; 0 for a certain and exact prediction.

    The tails are Student's, since a box jumps when its object is partly hidden.
    """
    noise = (DETECTION_NOISE * _scale(states["value"])) ** 2
    variance = states["value_var"] + noise
    squared = (measured - states["value"][:, None]) ** 2 / variance[:, None]
    tails = 5 * np.log1p(squared[..., :2].sum(-1) / 8) + 3 * np.log1p(squared[..., 2:].sum(-1) / 4)
    return tails + 0.5 * np.log(variance / noise)[:, :2].sum(-1, keepdims=True)


def corrected(states: np.ndarray, measured: np.ndarray) -> np.ndarray:
    states, miss = states.copy(), measured - states["value"]
    variance = states["value_var"] + (DETECTION_NOISE * _scale(measured)) ** 2
    gain, velocity_gain = states["value_var"] / variance, states["covar"] / variance
    states["value"] += gain * miss
    states["velocity"] += velocity_gain * miss
    states["velocity_var"] -= velocity_gain * states["covar"]
    states["covar"] *= 1 - gain
    states["value_var"] *= 1 - gain
    return states


def _scale(boxes: np.ndarray) -> np.ndarray:
    """[N, 1]: the side of a square of the same area."""
    return np.sqrt(boxes[:, 2:].prod(1, keepdims=True)).clip(1e-9)
