"""When a path first enters a polygon, or first comes near a point. A path is straight between its steps.

Points are complex numbers. The answers are in steps from the path's first point, and infinite for never.
"""

import numpy as np


def entry_steps(paths: np.ndarray, polygon: np.ndarray) -> np.ndarray:
    """[P] for paths [P, T] and the corners of a polygon, whose border belongs to it."""
    steps = np.full(len(paths), np.inf)
    close = np.flatnonzero(overlap(bounds_of(paths), bounds_of(polygon)))
    starts, moves = paths[close, :-1], np.diff(paths[close])
    first, inside = np.full(moves.shape, np.inf), np.zeros(len(close), bool)
    for corner, edge in zip(polygon, np.roll(polygon, -1) - polygon, strict=True):
        to_corner = corner - starts
        with np.errstate(divide="ignore", invalid="ignore"):
            turn = _cross(moves, edge)
            along_move, along_edge = _cross(to_corner, edge) / turn, _cross(to_corner, moves) / turn
        crosses = (np.abs(along_move - 0.5) <= 0.5 + 1e-9) & (np.abs(along_edge - 0.5) <= 0.5 + 1e-9)
        first = np.where(crosses, np.minimum(first, along_move), first)

        # From a point inside, a ray to the right crosses an odd number of edges.
        near_end, far_end = to_corner[:, 0], to_corner[:, 0] + edge
        side = _cross(near_end, far_end)
        inside ^= ((near_end.imag > 0) != (far_end.imag > 0)) & (side * edge.imag > 0)
        first[(side == 0) & ((near_end.conj() * far_end).real <= 0), 0] = 0  # it starts on this edge
    steps[close] = np.where(inside, 0, _earliest(first))
    return steps


def meeting_steps(offsets: np.ndarray, distance: float) -> np.ndarray:
    """[P] for the offsets [P, T] of one path from another."""
    starts, moves = offsets[:, :-1], np.diff(offsets)
    # The share s of a step at which |start + s move| = distance is the smaller root of a s² + 2 b s + c.
    a, b = moves.real**2 + moves.imag**2, starts.real * moves.real + starts.imag * moves.imag
    c = starts.real**2 + starts.imag**2 - distance**2
    with np.errstate(divide="ignore", invalid="ignore"):
        share = (-b - np.sqrt(b**2 - a * c)) / a
    return _earliest(np.where(c <= 0, 0, np.where((share >= 0) & (share <= 1), share, np.inf)))


def closest_approach(offsets: np.ndarray) -> np.ndarray:
    """[...]: the least length of offsets [..., T], also between their steps. NaN is left out."""
    starts, moves = offsets[..., :-1], np.diff(offsets)
    along = -(starts.real * moves.real + starts.imag * moves.imag) / (moves.real**2 + moves.imag**2 + 1e-20)
    return np.fmin.reduce(np.abs(starts + along.clip(0, 1) * moves), -1)


def bounds_of(paths: np.ndarray) -> np.ndarray:
    """[..., 4]: the left, top, right and bottom of the points along the last axis. NaN is left out."""
    reductions = [(reduce, axis) for reduce in (np.fmin.reduce, np.fmax.reduce) for axis in (paths.real, paths.imag)]
    return np.stack([reduce(axis, axis=-1) for reduce, axis in reductions], -1)


def overlap(first: np.ndarray, second: np.ndarray, margin: float = 0.0) -> np.ndarray:
    """Whether bounds come within `margin` of each other along both axes."""
    across = (first[..., 0] - margin <= second[..., 2]) & (second[..., 0] <= first[..., 2] + margin)
    return across & (first[..., 1] - margin <= second[..., 3]) & (second[..., 1] <= first[..., 3] + margin)


def _earliest(shares: np.ndarray) -> np.ndarray:
    return (shares.clip(0) + np.arange(shares.shape[1])).min(1)


def _cross(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return first.real * second.imag - first.imag * second.real
