"""Features of paths and a basis for them, for the networks on objects and on bodies."""

import math

import numpy as np
from keras import ops

from .basic import Tensor, flat, merge_draws, split_draws


def velocities(paths: Tensor) -> Tensor:
    """The step into each point of paths [..., T, (x, y, ..., present)]; zero unless both its ends are present."""
    earlier = ops.concatenate([ops.zeros_like(paths[..., :1, :]), paths[..., :-1, :]], axis=-2)
    return (paths[..., :-1] - earlier[..., :-1]) * paths[..., -1:] * earlier[..., -1:]


def squashed(vectors: Tensor) -> Tensor:
    """The same directions with logarithmic lengths, so that far and fast things stay in range."""
    length = ops.sqrt(ops.sum(ops.square(vectors), axis=-1, keepdims=True) + 1e-6)
    return vectors * ops.log1p(length) / length


def over_time(series: Tensor, weights: np.ndarray) -> Tensor:
    """Weighted sums [B, S, ...] of a series [B, T, ...], by weights [S, T]. LiteRT crashes on the same as an einsum."""
    sums = ops.matmul(merge_draws(ops.swapaxes(flat(series, 2), 1, 2)), weights.T)
    sums = ops.swapaxes(split_draws(sums, math.prod(series.shape[2:])), 1, 2)
    return ops.reshape(sums, (-1, len(weights), *series.shape[2:]))


def slowest_cosines(steps: int, terms: int) -> np.ndarray:
    """[steps, terms]. The first is constant."""
    return np.cos(np.pi * np.outer(np.arange(steps) + 0.5, np.arange(terms)) / steps)


def smooth_basis(steps: int, terms: int) -> np.ndarray:
    """[steps, terms]: the paths that have those velocities. The first goes straight on."""
    return np.cumsum(slowest_cosines(steps, terms), axis=0).astype(np.float32)
