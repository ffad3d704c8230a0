"""A layer's path in the network's terms, and back.

A place on a path has four numbers, all in pixels: the shift of the layer's centre over its zoom, 1 - 1 / zoom, and
its turn. The last two are multiplied by its radius. At a steady velocity in space all four change evenly, so a car
that comes nearer grows and speeds up by itself. The network sees them along the layer's heading, in units of its pace.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...perception.layering import similarity

PAST = np.array([0, 1, 2, 3, 4, 5, 6, 9, 13, 18, 32, 60])  # frames ago; the network is given the velocities between
KNOTS = np.array([1, 2, 3, 4, 5, 6, 8, 10, 14, 20, 30, 45, 60])  # the frames ahead for which it gives places
CHANNELS = 7  # a place, how far the layer has gone along its lean, and how far along each of the two residual flows
NEAREST = 0.25  # the least 1 / zoom


@dataclass
class Track:
    """One layer's past."""

    centre: complex
    radius: float
    moves: np.ndarray  # [J, 2]: from the last frame to each key frame in which it is known
    ticks: np.ndarray  # [J]: how long ago those were
    least_pace: float

    @cached_property
    def places(self) -> np.ndarray:
        """[J, 4]."""
        zoom = np.abs(self.moves[:, 0])
        shift = (similarity.moved(np.array([self.centre]), self.moves)[:, 0] - self.centre) / zoom
        return np.c_[shift.real, shift.imag, self.radius * (1 - 1 / zoom), self.radius * np.angle(self.moves[:, 0])]

    def velocities_between(self, ago: np.ndarray) -> np.ndarray:
        """[len(ago) - 1, 4], a frame. The oldest that is known stands in for those that are not."""
        ago = np.minimum(ago, self.ticks[-1])
        places = np.stack([np.interp(ago, self.ticks, column) for column in self.places.T], 1)
        spans = np.diff(ago)
        velocities = -np.diff(places, axis=0) / np.maximum(spans, 1e-9)[:, None]
        return velocities[np.minimum(np.arange(len(spans)), max(0, int(np.count_nonzero(spans)) - 1))]

    @cached_property
    def velocities(self) -> np.ndarray:
        return self.velocities_between(PAST)

    @cached_property
    def heading(self) -> complex:
        return complex(np.exp(1j * np.angle(similarity.as_complex(self.velocities[:4]) @ [3, 2, 1, 1])))

    @cached_property
    def pace(self) -> float:
        """Its usual speed of late, in pixels a frame."""
        return float(np.sqrt(np.square(self.velocities[:7]).sum(1).mean() + self.least_pace**2))

    def in_own_terms(self, velocities: np.ndarray) -> np.ndarray:
        along = similarity.as_complex(velocities) / self.heading
        return np.concatenate([similarity.as_pairs(along), velocities[..., 2:]], -1) / max(self.pace, 1e-6)


def at_every_step(knots: np.ndarray, horizon: int) -> np.ndarray:
    """The network's output [..., KNOTS, CHANNELS] for each step. After the last knot, a layer keeps its velocity."""
    times = np.append(0, KNOTS)
    steps = np.arange(1, horizon + 1)
    after = np.minimum(np.searchsorted(times, steps), len(KNOTS))
    share = ((steps - times[after - 1]) / (times[after] - times[after - 1]))[:, None]
    knots = np.concatenate([np.zeros_like(knots[..., :1, :]), knots], -2)
    start, end = knots[..., after - 1, :], knots[..., after, :]
    only_shift_and_zoom = np.where(np.arange(CHANNELS) < 3, share, np.minimum(share, 1))
    return start + only_shift_and_zoom * (end - start)


def rigid_moves(track: Track, steps: np.ndarray) -> np.ndarray:
    """The network's places [..., CHANNELS] as matrices [..., 3, 3] on the last frame's pixels."""
    places = track.pace * steps[..., :4]
    zoom = 1 / np.maximum(1 - places[..., 2] / track.radius, NEAREST)
    a = zoom * np.exp(1j * places[..., 3] / track.radius)
    b = track.centre * (1 - a) + zoom * track.heading * similarity.as_complex(places)
    return similarity.matrix(np.stack([a, b], -1))
