"""Forecasts of points that need no training. Each is made from the past that another forecast saw."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from ..core.axes import uprights
from ..core.forecast import PointForecast
from ..core.noise import Draws
from ..tasks.augmentation.bodies import turns


def still(like: PointForecast) -> PointForecast:
    return _moving(like, np.zeros_like(_velocity(like)))


def constant_velocity(like: PointForecast) -> PointForecast:
    """The last observed step, repeated."""
    return _moving(like, _velocity(like))


def sampled_constant_velocity(
    like: PointForecast, ups: Sequence[str], draws: Draws, n: int, turn: float, pace: float
) -> PointForecast:
    """The same with Gaussian noise on the heading (`turn`, in radians) and on the speed (`pace`, as a share of it).

    Each example turns about its axis in `ups`, which is z for points in a plane.
    """
    noise = draws.normal(n, 2)
    dimensions, rank = like.past.shape[-1], np.square(noise).sum(-1).argsort(1).argsort(1)
    axes = uprights(ups)[:, None, :dimensions, :dimensions]
    turned = turns(turn * noise[..., 1].ravel(), dimensions).reshape(len(like), n, dimensions, dimensions)
    velocity = _velocity(like) @ (axes @ turned @ axes.swapaxes(2, 3)).swapaxes(2, 3)
    velocity *= 1 + pace * noise[..., :1, None]
    return dataclasses.replace(_moving(like, velocity), rank=rank, draw="random")


def _velocity(like: PointForecast) -> np.ndarray:
    """[N, 1, J, D], since the latest earlier point that is known; zero where there is none."""
    backwards = like.past[:, ::-1]
    steps = 1 + np.isfinite(backwards[:, 1:]).argmax(1, keepdims=True) if backwards.shape[1] > 1 else 0
    earlier = np.take_along_axis(backwards, steps + np.zeros_like(backwards[:, :1], int), 1)
    return np.nan_to_num((backwards[:, :1] - earlier) / np.maximum(steps, 1))


def _moving(like: PointForecast, velocity: np.ndarray) -> PointForecast:
    points = like.past[:, None, -1:] + velocity[:, :, None] * like.steps()[:, None, :, None, None]
    rank = np.zeros(velocity.shape[:2], int)
    return dataclasses.replace(like, points=points, rank=rank, probability=None, scheme=None, draw=None)
