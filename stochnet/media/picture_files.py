"""Picture files, alone or as the frames of a video."""

import re
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from ..core import limits, pictures
from ..core.errors import StochnetError
from ..core.outputs import atomic

PICTURE_SUFFIXES = {".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".webp", ".ppm", ".pgm"}
PICTURE_FORMATS = ("PNG", "JPEG", "BMP", "TIFF", "WEBP", "PPM", "GIF")
# Pillow's defaults make PNGs slowly and JPEGs coarsely. Each format ignores the other's settings.
ENCODING: dict[str, Any] = {"compress_level": 1, "compress_type": zlib.Z_RLE, "quality": 95}


def is_picture(path: Path) -> bool:
    return path.suffix.lower() in PICTURE_SUFFIXES and not path.name.startswith(".")


def natural_key(path: Path) -> tuple[list[int | str], str]:
    """Sorts frame2 before frame10."""
    pieces = re.split(r"([0-9]+)", path.as_posix().lower())
    return [int(piece) if index % 2 else piece for index, piece in enumerate(pieces)], path.name


def pictures_in(folder: Path) -> list[Path]:
    return sorted(filter(is_picture, folder.iterdir()), key=natural_key)


def check_size(path: Path, size: tuple[int, int]) -> None:
    limits.check_limit(f"The longer side of {path} in pixels", max(size), limits.FRAME_SIDE)


def read_picture(path: str | Path) -> np.ndarray:
    """Upright uint8 RGB. Grey is repeated, alpha is dropped and 16 bits are scaled to 8."""
    import imageio.v3 as iio
    from PIL import Image

    path = Path(path)
    if not path.is_file():
        raise StochnetError(f"{path} does not exist.")
    try:
        # imageio would try every format, and Pillow runs a program for some, so the header is checked first.
        with path.open("rb") as file, Image.open(file, formats=PICTURE_FORMATS) as header:
            check_size(path, header.size)
            mode = None if header.mode in ("RGB", "I;16") else "RGB"
            picture = iio.imread(file, plugin="pillow", index=0, mode=mode, rotate=True)
    except Image.DecompressionBombError as error:
        raise StochnetError(f"{path} is too large: the limit is {limits.FRAME_SIDE:,} pixels a side.") from error
    except (OSError, ValueError) as error:
        raise StochnetError(f"{path} is cut off, damaged or not a picture ({error}).") from error
    return np.ascontiguousarray(picture) if picture.ndim == 3 else np.dstack([(picture >> 8).astype(np.uint8)] * 3)


def write_picture(path: Path, picture: np.ndarray) -> Path:
    with atomic(path) as partial:
        partial.write_bytes(encode_picture(picture, path.suffix))
    return path


def encode_picture(picture: np.ndarray, suffix: str) -> bytes:
    import imageio.v3 as iio

    return iio.imwrite("<bytes>", picture, plugin="pillow", extension=suffix.lower(), **ENCODING)


class PictureSequence:
    fps: float | None = None
    times: np.ndarray | None = None

    def __init__(self, paths: list[Path]) -> None:
        self.paths = [path.absolute() for path in paths]
        self.size = pictures.size_of(read_picture(paths[0]))

    def __len__(self) -> int:
        return len(self.paths)

    def read(self, start: int = 0, stop: int | None = None) -> Iterator[np.ndarray]:
        for path in self.paths[start:stop]:
            picture = read_picture(path)
            if (size := pictures.size_of(picture)) != self.size:
                raise StochnetError(
                    f"{path} is {size[0]}x{size[1]}, but the first frame in its folder is "
                    f"{self.size[0]}x{self.size[1]}. The frames of a video must have one size."
                )
            yield picture
