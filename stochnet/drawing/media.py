"""What a view makes: something that can be saved. Animations cost nothing until they are."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from ..core.forecast import Scene
from ..core.outputs import MARK, atomic
from ..media.video import write_picture, write_video


class Medium:
    pixel_aspect = 1.0  # of the source that it shows

    def shaped(self, scenes: Iterable[Scene]) -> Self:
        """In the shape in which a player shows these sources, if they have one."""
        aspects = {scene.pixel_aspect for scene in scenes}
        self.pixel_aspect = aspects.pop() if len(aspects) == 1 else 1.0
        return self

    def destination(self, path: Path) -> Path:
        """What `save(path)` will write."""
        return path

    def save(self, path: Path) -> Path:
        raise NotImplementedError


@dataclass
class Still(Medium):
    picture: np.ndarray

    def save(self, path: Path) -> Path:
        return write_picture(path, self.picture, self.pixel_aspect)


@dataclass
class Animation(Medium):
    frames: Iterable[np.ndarray]
    fps: float | None

    def destination(self, path: Path) -> Path:
        return path.with_suffix("") if path.suffix.lower() == ".png" else path

    def save(self, path: Path) -> Path:
        return write_video(path, self.frames, self.fps, self.pixel_aspect)


@dataclass
class Chart(Medium):
    figure: Any  # a matplotlib Figure

    def save(self, path: Path) -> Path:
        with atomic(path) as partial:
            self.figure.savefig(partial, dpi=130, metadata={"Creator": MARK})
        return path
