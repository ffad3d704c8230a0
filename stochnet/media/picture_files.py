"""Picture files, alone or as the frames of a video."""

import re
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from ..core import limits, pictures
from ..core.errors import StochnetError
from ..core.outputs import atomic

PICTURE_SUFFIXES = {".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".webp", ".ppm", ".pgm"}
PICTURE_FORMATS = ("PNG", "JPEG", "BMP", "TIFF", "WEBP", "PPM", "GIF")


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
    from PIL import Image

    path = Path(path)
    if not path.is_file():
        raise StochnetError(f"{path} does not exist.")
    try:
        # OpenCV cannot tell a size without decoding, so Pillow reads the header first.
        with Image.open(path, formats=PICTURE_FORMATS) as header:
            check_size(path, header.size)
        picture = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_COLOR_RGB)
    except Image.DecompressionBombError as error:
        raise StochnetError(f"{path} is too large: the limit is {limits.FRAME_SIDE:,} pixels a side.") from error
    except (OSError, ValueError, cv2.error) as error:
        raise StochnetError(f"{path} is damaged, or is not a picture ({error}).") from error
    if picture is None:
        raise StochnetError(f"{path} is cut off or damaged.")
    return picture


def write_picture(path: Path, picture: np.ndarray) -> Path:
    with atomic(path) as partial:
        partial.write_bytes(encode_picture(picture, path.suffix))
    return path


def encode_picture(picture: np.ndarray, suffix: str) -> bytes:
    return cv2.imencode(suffix, cv2.cvtColor(picture, cv2.COLOR_RGB2BGR))[1].tobytes()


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
