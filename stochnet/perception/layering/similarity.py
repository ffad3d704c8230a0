"""Rigid moves of a picture: a turn, a zoom and a shift.

A point is the complex number x + iy. A move is the pair (a, b) on an array's last axis, and takes z to a z + b.
"""

from functools import lru_cache

import numpy as np

from ...core import pictures

STILL = np.array([1, 0], complex)


def as_complex(points: np.ndarray) -> np.ndarray:
    return points[..., 0] + 1j * points[..., 1]


def as_pairs(points: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(points, np.complex64).view(np.float32).reshape(*np.shape(points), 2)


def moved(points: np.ndarray, move: np.ndarray) -> np.ndarray:
    """Points [..., P] under moves [..., 2]."""
    return move[..., :1] * points + move[..., 1:]


def composed(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.stack([second[..., 0] * first[..., 0], second[..., 0] * first[..., 1] + second[..., 1]], -1)


def inverse(move: np.ndarray) -> np.ndarray:
    return np.stack([1 / move[..., 0], -move[..., 1] / move[..., 0]], -1)


def fitted(points: np.ndarray, targets: np.ndarray, weights: np.ndarray, stiffness: float = 1e-3) -> np.ndarray:
    """The moves [..., 2] that take points [..., P] nearest to their targets, by weighted least squares.

    `stiffness`, in square pixels, holds back the turn and the zoom of points that lie close together.
    """
    weights = weights / (weights.sum(-1, keepdims=True) + 1e-12)
    start, end = (weights * points).sum(-1, keepdims=True), (weights * targets).sum(-1, keepdims=True)
    spread = (weights * np.abs(points - start) ** 2).sum(-1, keepdims=True)
    shared = (weights * (targets - end) * np.conj(points - start)).sum(-1, keepdims=True)
    a = (shared + stiffness) / (spread + stiffness)
    return np.concatenate([a, end - a * start], -1)


def matrix(move: np.ndarray) -> np.ndarray:
    """Moves [..., 2] as matrices [..., 3, 3] on (x, y, 1)."""
    a, b, zero = move[..., 0], move[..., 1], np.zeros(move.shape[:-1])
    return np.stack([a.real, -a.imag, b.real, a.imag, a.real, b.imag, zero, zero, zero + 1], -1).reshape(*a.shape, 3, 3)


def grid(size: tuple[int, int]) -> np.ndarray:
    """Each pixel's own (x, y), for a picture of this size. It must not be written to."""
    return _large_grid(-(-size[0] // 512) * 512, -(-size[1] // 512) * 512)[: size[1], : size[0]]


@lru_cache(8)
def _large_grid(width: int, height: int) -> np.ndarray:
    y, x = np.indices((height, width), np.float32)
    return np.dstack([x, y])


def values_at(picture: np.ndarray, points: np.ndarray) -> np.ndarray:
    """A picture's values at points [..., P]. Places outside it repeat the border."""
    places = as_pairs(points).reshape(-1, points.shape[-1], 2)
    return pictures.remap(picture, places).reshape(*points.shape, *picture.shape[2:])


def inside(points: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    return (points.real >= 0) & (points.imag >= 0) & (points.real <= size[0] - 1) & (points.imag <= size[1] - 1)
