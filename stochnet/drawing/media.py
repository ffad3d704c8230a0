"""What a view makes: something that can be saved. Animations cost nothing until they are."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ..core.outputs import MARK, atomic
from ..media.video import write_picture, write_video


class Medium:
    def destination(self, path: Path) -> Path:
        """What `save(path)` will write."""
        return path

    def save(self, path: Path) -> Path:
        raise NotImplementedError


@dataclass
class Still(Medium):
    picture: np.ndarray

    def save(self, path: Path) -> Path:
        return write_picture(path, self.picture)


@dataclass
class Animation(Medium):
    frames: Iterable[np.ndarray]
    fps: float | None

    def destination(self, path: Path) -> Path:
        return path.with_suffix("") if path.suffix.lower() == ".png" else path

    def save(self, path: Path) -> Path:
        return write_video(path, self.frames, self.fps)


@dataclass
class Chart(Medium):
    figure: Any  # a matplotlib Figure

    def save(self, path: Path) -> Path:
        with atomic(path) as partial:
            self.figure.savefig(partial, dpi=130, metadata={"Creator": MARK})
        return path
