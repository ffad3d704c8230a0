"""Videos made of pictures: a file for each frame, or one file with many."""

from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

import numpy as np

from ..core import pictures
from ..core.errors import StochnetError
from .levels import Levels, levels_of
from .picture_decoding import PictureFile
from .timing import Timing, animation_timing


class PictureVideo:
    """Frames of one size and on one scale of brightness."""

    pixel_aspect = 1.0

    def __init__(self) -> None:
        file, picture = next(self._decode(0, 1))
        size = pictures.size_of(picture)
        self.size = size[::-1] if file.orientation.transpose else size

    def _decode(self, start: int, stop: int | None) -> Iterator[tuple[PictureFile, np.ndarray]]:
        """Each picture as it is stored, with its file."""
        raise NotImplementedError

    @cached_property
    def _levels(self) -> Levels:
        return levels_of(picture for _, picture in self._decode(0, None))

    def _shown(self, start: int, stop: int | None) -> Iterator[np.ndarray]:
        for file, picture in self._decode(start, stop):
            levels = Levels() if picture.dtype == np.uint8 else self._levels
            picture = file.orientation.apply(levels.apply(picture))
            if (size := pictures.size_of(picture)) != self.size:
                raise StochnetError(
                    f"{file.path} is {size[0]}x{size[1]}, but the first frame is "
                    f"{self.size[0]}x{self.size[1]}. The frames of a video must have one size."
                )
            yield picture


class PictureSequence(PictureVideo):
    fps: float | None = None
    times: np.ndarray | None = None

    def __init__(self, paths: list[Path]) -> None:
        self.paths = [path.absolute() for path in paths]
        super().__init__()

    def __len__(self) -> int:
        return len(self.paths)

    def read(self, start: int = 0, stop: int | None = None) -> Iterator[np.ndarray]:
        return self._shown(start, stop)

    def _decode(self, start: int, stop: int | None) -> Iterator[tuple[PictureFile, np.ndarray]]:
        for path in self.paths[start:stop]:
            file = PictureFile(path)
            if len(file.pages) > 1:
                raise StochnetError(
                    f"{path} holds several frames, so it is a video and not one frame of its folder. "
                    "Give the file itself."
                )
            (picture,) = file.read()
            yield file, picture


class PictureStack(PictureVideo):
    """The pages of a TIFF, an APNG, an animated WebP, or a picture as a video of one frame."""

    def __init__(self, path: Path) -> None:
        self._file = PictureFile(path)
        self.path = self._file.path
        super().__init__()

    @cached_property
    def _timeline(self) -> tuple[np.ndarray, Timing]:
        """Which picture each frame shows, and when."""
        if self._file.animated:
            return animation_timing(self._file.durations())
        return np.arange(len(self._file.pages)), Timing()

    @property
    def fps(self) -> float | None:
        return self._timeline[1].fps

    @property
    def times(self) -> np.ndarray | None:
        return self._timeline[1].times

    def __len__(self) -> int:
        return len(self._timeline[0])

    def read(self, start: int = 0, stop: int | None = None) -> Iterator[np.ndarray]:
        shown, repeats = np.unique(self._timeline[0][start:stop], return_counts=True)
        if not len(shown):
            return
        for picture, count in zip(self._shown(shown[0], shown[-1] + 1), repeats, strict=True):
            for _ in range(count - 1):
                yield picture.copy()
            yield picture

    def _decode(self, start: int, stop: int | None) -> Iterator[tuple[PictureFile, np.ndarray]]:
        return ((self._file, picture) for picture in self._file.read(start, stop))
