"""One frame of a scene that goes on, with the objects in it."""

from dataclasses import dataclass, field

import numpy as np


@dataclass
class Sighting:
    frame: int  # the source's own number
    seconds: float | None = None  # where the source tells them
    picture: np.ndarray | None = None  # uint8 RGB
    camera: np.ndarray | None = None  # [3, 3]: from its pixels to the steady plane
    ids: list[str] = field(default_factory=list)
    boxes: np.ndarray | None = None  # [N, 4]: left, top, right and bottom
    points: np.ndarray | None = None  # [N, 2], where there are no boxes
    classes: list[str] | None = None
    dropped: int = 0  # frames since the one before that came too fast to be looked at
