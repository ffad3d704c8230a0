"""Object paths as other cameras and trackers would give them. Points are complex numbers here."""

import cv2
import numpy as np
from pydantic import NonNegativeFloat

from ...core.config import ExampleSettings, Share, Spread, setting
from ...core.noise import Draws
from .pace import paced

NEVER = -1e15  # a frame at which nothing is seen


class ObjectsAugmentation(ExampleSettings):
    """Augmentation"""

    mirror: bool = setting(True, "Mirror half of the examples")
    swap_axes: bool = setting(False, "Turn scenes by right angles, so that no axis is favoured")
    pace: Spread = setting(0.0, "The spread of the log speed at which half of the examples are played")
    reverse: Share = setting(0.0, "The share that is played backwards")
    slide: Share = setting(0.0, "The share that is forecast from an earlier step, with a shorter history")
    tint: Spread = setting(0.15, "The spread of the glimpses' log brightness, and twice that of each colour")
    zoom: Spread = setting(0.2, "The spread of log scale")
    stretch: Spread = setting(0.0, "The same along one axis, as under perspective")
    jitter: NonNegativeFloat = setting(0.0, "The most noise added to points, in typical steps")
    blind: Share = setting(0.1, "How often the picture, the neighbours and the older history are each withheld")


def retimed(times: np.ndarray, config: ObjectsAugmentation, draws: Draws) -> np.ndarray:
    """The frames [B, history + horizon] of examples, with some reversed, some at another speed and some begun later."""
    times = np.where(draws.chance(config.reverse)[:, None], times[:, ::-1], times)
    if config.pace:  # only half, since interpolation also smooths a tracker's noise
        times = paced(times, times[:, config.history - 1], config.pace * draws.chance(0.5, 1), draws)
    slid = draws.chance(config.slide) * draws.uniform(high=config.history - 1).astype(int)
    places = np.arange(times.shape[1]) - slid[:, None]
    return np.where(places < 0, NEVER, np.take_along_axis(times, np.maximum(places, 0), 1))


def sheared(config: ObjectsAugmentation, draws: Draws) -> np.ndarray:
    """For each example, s such that z + s conj(z) stretches the plane along one axis, as perspective does."""
    return np.tanh(config.stretch * draws.normal() / 2) * np.exp(2j * np.pi * draws.uniform())


def disturbed(
    path: np.ndarray, crowd: np.ndarray, scale: float, config: ObjectsAugmentation, draws: Draws
) -> tuple[np.ndarray, np.ndarray]:
    """Imitate other trackers: noise, lone objects, young tracks and lost frames."""
    history = crowd.shape[-1]
    if config.jitter:
        spread = config.jitter * scale * np.maximum(draws.uniform(1, low=-1), 0)
        noise = spread * (draws.normal(path.shape[1]) + 1j * draws.normal(path.shape[1]))
        path = path + noise - noise[:, history - 1, None]
    crowd[draws.chance(config.blind)] = np.nan
    young = draws.chance(config.blind)[:, None] & (np.arange(history - 1) < draws.uniform(1, high=history - 1))
    lost = draws.chance(config.blind / 4)[:, None] & draws.chance(0.3, history - 1)
    path[:, : history - 1][young | lost] = np.nan
    return path, crowd


def ages(past: np.ndarray, config: ObjectsAugmentation, draws: Draws) -> np.ndarray:
    """The steps for which each object has been seen. Some are made younger than a step, by changing `past` in place."""
    newborn, part = draws.chance(config.blind / 2), draws.uniform()
    past[newborn, :-1] = np.nan
    whole = past.shape[1] - 1 - np.isfinite(past).argmax(1)
    return whole + part


def tint(views: np.ndarray, spread: float, draws: Draws) -> None:
    """Change the brightness and colours of glimpses [B, S, S, 3 Nf] in place."""
    if spread:
        gains = np.exp(spread * (draws.normal(1) + draws.normal(3) / 2))[:, None] * np.eye(3, dtype=np.float32)
        for pixels, matrix in zip(views.reshape(len(views), 1, -1, 3), gains, strict=True):
            cv2.transform(pixels, matrix, pixels)
