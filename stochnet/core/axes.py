"""Which way is up. Points of three dimensions keep their source's axes, and their clip names the one that is up."""

from collections.abc import Sequence
from typing import Literal, get_args

import numpy as np

Up = Literal["x", "y", "z", "-x", "-y", "-z"]
UPS: tuple[Up, ...] = get_args(Up)


def upright(up: str) -> np.ndarray:
    """The rotation whose columns are two horizontal axes and then up, so that `points @ upright(up)` has z up."""
    axis, sign = "xyz".index(up[-1]), -1.0 if up.startswith("-") else 1.0
    first, upward = np.eye(3)[(axis + 1) % 3], sign * np.eye(3)[axis]
    return np.column_stack([first, np.cross(upward, first), upward])


def uprights(ups: Sequence[str]) -> np.ndarray:
    """The same for many, [N, 3, 3]."""
    kinds, which = np.unique(ups, return_inverse=True)
    return np.array([upright(up) for up in kinds])[which]


def ground_axes(up: str) -> list[int]:
    """The two axes that are not up, in the source's order."""
    return [axis for axis in range(3) if "xyz"[axis] != up[-1]]
