"""Single pictures, in and out, and the names of picture files."""

import re
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ..core import pictures
from ..core.outputs import MARK, atomic
from .levels import Levels, levels_of
from .picture_decoding import PictureFile

PICTURE_SUFFIXES = {".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".webp", ".ppm", ".pgm"}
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


def is_stack(path: Path) -> bool:
    """Whether a picture file holds several frames, judged by its header."""
    return len(PictureFile(path).pages) > 1


def read_picture(path: str | Path) -> np.ndarray:
    """Upright uint8 RGB; of a stack, the first frame. Grey is repeated, alpha is dropped, and more bits become 8."""
    file = PictureFile(Path(path))
    (picture,) = file.read(0, 1)
    levels = Levels() if picture.dtype == np.uint8 else levels_of([picture])
    return file.orientation.apply(levels.apply(picture))


@dataclass(frozen=True)
class StillPicture:
    """A clip's background, which is read when it is called for."""

    path: Path

    def __call__(self) -> np.ndarray:
        return read_picture(self.path)


def write_picture(path: Path, picture: np.ndarray, pixel_aspect: float = 1.0) -> Path:
    """Write uint8 RGB, whole or not at all, and with square pixels."""
    with atomic(path) as partial:
        partial.write_bytes(encode_picture(with_square_pixels(picture, pixel_aspect), path.suffix))
    return path


def with_square_pixels(picture: np.ndarray, pixel_aspect: float) -> np.ndarray:
    """The shape in which a player shows it. The picture is stretched and never shrunk, so that no detail is lost."""
    width, height = pictures.size_of(picture)
    return pictures.resize(picture, (round(width * max(pixel_aspect, 1)), round(height / min(pixel_aspect, 1))))


def encode_picture(picture: np.ndarray, suffix: str) -> bytes:
    import imageio.v3 as iio
    from PIL.PngImagePlugin import PngInfo

    (text := PngInfo()).add_text("Comment", MARK)
    comment: dict[str, Any] = {"pnginfo": text, "comment": MARK}  # for PNG and for JPEG
    return iio.imwrite("<bytes>", picture, plugin="pillow", extension=suffix.lower(), **ENCODING, **comment)
