"""Poses as other people, cameras and detectors would give them."""

import numpy as np

from ...core.config import ExampleSettings, Share, Spread, setting
from ...core.noise import Draws
from .pace import paced


class BodiesAugmentation(ExampleSettings):
    """Augmentation"""

    mirror: bool = setting(True, "Mirror half of the examples, which swaps left and right")
    turn: Spread = setting(0.0, "The spread of the camera's roll, or of a 3D body's heading, in radians")
    stretch: Spread = setting(0.0, "The spread of log scale, along each axis apart")
    pace: Spread = setting(0.0, "The spread of log speed")
    reverse: Share = setting(0.0, "How often an example is played backwards")
    build: Spread = setting(0.0, "The spread of a lasting shift of each joint, in half bodies, as in another person")
    hide: Share = setting(0.0, "How often an observed joint is withheld")
    blind: Share = setting(0.05, "How often the picture and the older history are each withheld")


def retimed(times: np.ndarray, now: np.ndarray, config: BodiesAugmentation, draws: Draws) -> np.ndarray:
    """The frames [B, T] of examples, played faster, slower or backwards around the last observed ones [B]."""
    if config.pace:
        times = paced(times, now, config.pace, draws)
    return np.where(draws.chance(config.reverse, 1), 2 * now[:, None] - times, times) if config.reverse else times


def cameras(config: BodiesAugmentation, dimensions: int, draws: Draws) -> np.ndarray:
    """Other views of the same motion, as matrices [B, D, D] from the view to the body's own axes."""
    angle, scales = config.turn * draws.normal(), np.exp(config.stretch * draws.normal(dimensions))
    scales[:, 0] *= np.where(draws.chance(0.5 * config.mirror), -1, 1)
    return turns(angle, dimensions) * scales[:, None]


def turns(angle: np.ndarray, dimensions: int) -> np.ndarray:
    """Rotations [B, D, D] from x towards y."""
    matrices = np.tile(np.eye(dimensions, dtype=angle.dtype), (len(angle), 1, 1))
    matrices[:, :2, :2] = np.stack([np.cos(angle), -np.sin(angle), np.sin(angle), np.cos(angle)], -1).reshape(-1, 2, 2)
    return matrices


def withheld(config: BodiesAugmentation, joints: int, draws: Draws) -> np.ndarray:
    """Observed places [B, history, J] to hide, as if a joint were occluded or the track had only just begun."""
    begun = draws.chance(config.blind, 1) * draws.uniform(1, high=config.history - 1)
    return (np.arange(config.history) < begun)[..., None] | draws.chance(config.hide, config.history, joints)
