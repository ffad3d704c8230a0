"""An object's own frame: it stands at the origin, heads along x, and has a unit of length.

Points are complex numbers here, so that turning and scaling are one multiplication.
"""

from dataclasses import dataclass

import numpy as np

from .points import with_presence


@dataclass
class OwnFrames:
    """One for each of B objects."""

    heading: np.ndarray
    length: np.ndarray
    mirrored: np.ndarray
    shear: np.ndarray | None = None  # see `augmentation.sheared`

    def seen(self, offsets: np.ndarray) -> np.ndarray:
        """Offsets [B, ...] from the objects' places, as (x, y, present) in their frames."""
        shape = (-1,) + (1,) * (offsets.ndim - 1)
        turned = offsets * (self.heading.conj() / np.where(self.length > 0, self.length, 1)).reshape(shape)
        if self.shear is not None:
            turned += self.shear.reshape(shape) * turned.conj()
        return with_presence(pairs(np.where(self.mirrored.reshape(shape), turned.conj(), turned)))

    def compass(self) -> np.ndarray:
        """[B, 2, 2]: twice and four times the heading, as directions. Those are the same both ways along a street."""
        return pairs(np.where(self.mirrored, self.heading.conj(), self.heading)[:, None] ** np.array([2, 4]))

    def axes(self) -> np.ndarray:
        """[B, 2, 2]: the frames' x and y directions in the source, as columns."""
        return np.stack([pairs(self.heading), pairs(self.heading * np.where(self.mirrored, -1j, 1j))], -1)


def last_velocity(past: np.ndarray) -> np.ndarray:
    """The mean step [B] since the latest earlier point; 0 if there is none. The last point is the origin."""
    earlier = np.column_stack([past[:, -2::-1], np.zeros(len(past))])
    steps = np.isfinite(earlier).argmax(1)
    return -earlier[np.arange(len(past)), steps] / (1 + steps)


def heading_of(past: np.ndarray, velocity: np.ndarray) -> np.ndarray:
    """The direction [B] from the latest point that differs from the origin, or else that of the velocity."""
    moved = np.abs(past) > 0
    latest = past[np.arange(len(past)), past.shape[1] - 1 - moved[:, ::-1].argmax(1)]
    return np.exp(1j * np.angle(np.where(moved.any(1), -latest, velocity)))


def mean_step(paths: np.ndarray) -> np.ndarray:
    steps = np.abs(np.diff(paths)).reshape(len(paths), -1)
    return np.nansum(steps, 1) / np.maximum(np.isfinite(steps).sum(1), 1)


def as_complex(points: np.ndarray) -> np.ndarray:
    """From an object's points [..., 1, 2]."""
    return points[..., 0, 0] + 1j * points[..., 0, 1]


def pairs(points: np.ndarray) -> np.ndarray:
    return np.stack([points.real, points.imag], -1)
