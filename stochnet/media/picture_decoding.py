"""What one picture file holds: a picture, or the frames of a stack or an animation."""

import itertools
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import cv2
import numpy as np

from ..core import limits
from ..core.errors import StochnetError
from . import tiff_pages as tiff
from .orientation import EXIF_ORIENTATIONS, Orientation
from .video_stream import decode, open_stream, packets_of

PICTURE_FORMATS = ("PNG", "JPEG", "BMP", "TIFF", "WEBP", "PPM", "GIF")
ANIMATED_FORMATS = ("PNG", "WEBP", "GIF")  # the further pictures in a phone's JPEG are previews and gain maps
EXIF_ORIENTATION = 0x0112
OPENCV_BYTES = 2**31 - 1  # it counts them in 32 bits
PLAIN_MODES = ("RGB", "RGBA", "L", "I", "I;16", "F")  # Pillow's modes whose arrays need no palette or conversion


def check_size(path: Path | str, size: tuple[int, int]) -> None:
    limits.check_limit(f"The longer side of {path} in pixels", max(size), limits.FRAME_SIDE)


class PictureFile:
    """Opening reads the headers alone, and refuses other formats and sizes past the limit."""

    def __init__(self, path: Path) -> None:
        if not path.is_file():
            raise StochnetError(f"{path} does not exist.")
        self.path = path.absolute()
        self.pages: Sequence[int] = []  # the numbers, in the file, of the pictures that are frames
        self.animated = False
        self.orientation = Orientation()
        self._mode: str | None = None  # what Pillow is to convert to
        self._beyond_pillow = False  # such as 16 bits a colour, which Pillow would cut to 8
        with self._open() as file:
            signature = file.read(4)
            file.seek(0)
            if signature in tiff.SIGNATURES:
                self._read_tiff_header(file, signature)
            else:
                self._read_header(file)

    def _read_header(self, file: BinaryIO) -> None:
        from PIL import Image

        # imageio would try every format, and Pillow runs a program for some, so the format is settled here.
        formats = [name for name in PICTURE_FORMATS if name != "TIFF"]
        with Image.open(file, formats=formats) as header:
            check_size(self.path, header.size)
            self.animated = header.format in ANIMATED_FORMATS and getattr(header, "is_animated", False)
            # An APNG may begin with a still picture for viewers that do not animate.
            first = int(header.info.get("default_image", False))
            self.pages = range(first, getattr(header, "n_frames", 1)) if self.animated else [0]
            self._mode = None if header.mode in PLAIN_MODES else "RGBA"
            self._beyond_pillow = _is_deep_colour(header)
            if "exif" in header.info:  # asked for a tag that its header lacks, a PNG decodes all its pixels
                self.orientation = EXIF_ORIENTATIONS.get(header.getexif().get(EXIF_ORIENTATION, 1), Orientation())
            header.verify()  # Pillow skips a PNG's checksums as it decodes

    def _read_tiff_header(self, file: BinaryIO, signature: bytes) -> None:
        """Both decoders turn a TIFF upright by themselves."""
        pages = tiff.read_pages(self.path, file)
        self.pages = list(pages)
        for tags in pages.values():
            check_size(self.path, (tags[tiff.WIDTH], tags[tiff.HEIGHT]))
            check_size(self.path, (tags.get(tiff.TILE_WIDTH, 0), tags.get(tiff.TILE_HEIGHT, 0)))
        kinds = {(tags.get(tiff.BITS, (1,))[0], tags.get(tiff.SAMPLES, 1)) for tags in pages.values()}
        if len(kinds) > 1:
            raise StochnetError(f"{self.path} has pages that differ in bits or colours, so they are not one video.")
        ((bits, samples),) = kinds
        self._mode = "RGB" if bits <= 8 else None
        self._beyond_pillow = tiff.is_beyond_pillow(signature, pages[self.pages[0]])
        if bits > 8 and samples > 1 and pages[self.pages[0]].get(tiff.PLANAR) == 2:
            raise StochnetError(
                f"{self.path} keeps {samples} colours of {bits} bits in separate planes, which cannot be read. "
                "Save them interleaved or, if they are frames, as grey pages."
            )

    def read(self, start: int = 0, stop: int | None = None) -> Iterator[np.ndarray]:
        """Grey [H, W] or RGB [H, W, 3], in the file's own depth and before `orientation`."""
        if not self._beyond_pillow:
            return self._read_with_imageio(self.pages[start:stop])
        if self.animated:
            return itertools.islice(self._read_with_pyav(), start, stop)
        return self._read_with_opencv(self.pages[start:stop])

    def _read_with_imageio(self, pages: Sequence[int]) -> Iterator[np.ndarray]:
        import imageio.v3 as iio

        reader: Any
        # Given an open file, imageio cannot take a name for a URL, a camera or a part of an archive.
        with self._open() as file, iio.imopen(file, "r", plugin="pillow") as reader:
            for page in pages:
                picture = reader.read(index=page, mode=self._mode)
                yield cv2.cvtColor(picture, cv2.COLOR_RGBA2RGB) if picture.shape[2:] == (4,) else picture

    def _read_with_opencv(self, pages: Sequence[int]) -> Iterator[np.ndarray]:
        with self._open() as file:
            data = np.memmap(file, np.uint8, "r")
            limits.check_limit(f"For its kind of pixel, the size of {self.path} in bytes", len(data), OPENCV_BYTES)
            for page in pages:
                decoded = cv2.imdecodemulti(data, cv2.IMREAD_UNCHANGED, range=(page, page + 1))[1]
                if not decoded:
                    raise StochnetError(f"{self.path} is cut off or damaged, or its kind of pixel cannot be read.")
                yield decoded[0] if decoded[0].ndim == 2 else decoded[0][..., 2::-1]

    def _read_with_pyav(self) -> Iterator[np.ndarray]:
        with open_stream(self.path) as stream:
            frames = decode(stream, enumerate(packets_of(stream)))
            for _ in self.pages:
                if (frame := next(frames, None)) is None:
                    raise StochnetError(f"{self.path} is cut off or damaged.")
                yield frame.to_ndarray(format="rgb48le", threads=1)

    def durations(self) -> np.ndarray:
        """The seconds for which an animation shows each picture. Pillow tells them only as it decodes."""
        from PIL import Image

        milliseconds = []
        with self._open() as file, Image.open(file, formats=ANIMATED_FORMATS) as animation:
            for page in self.pages:
                animation.seek(page)
                animation.load()
                milliseconds.append(animation.info.get("duration", 0))
        return np.array(milliseconds) / 1000

    @contextmanager
    def _open(self) -> Iterator[BinaryIO]:
        from PIL import Image

        try:
            with self.path.open("rb") as file:
                yield file
        except StochnetError:
            raise
        except Image.DecompressionBombError as error:
            message = f"{self.path} is too large: the limit is {limits.FRAME_SIDE:,} pixels a side."
            raise StochnetError(message) from error
        except Image.UnidentifiedImageError as error:
            raise StochnetError(f"{self.path} is cut off, damaged or not a picture.") from error
        except Exception as error:  # on damaged files, Pillow raises a dozen kinds, from KeyError to SyntaxError
            raise StochnetError(f"{self.path} is cut off, damaged or not a picture ({error}).") from error


def _is_deep_colour(header: Any) -> bool:
    if header.format not in ("PNG", "PPM"):
        return False
    decoder, _, _, stored_mode = header.tile[0]
    return stored_mode in ("RGB;16B", "RGBA;16B", "LA;16B") if header.format == "PNG" else decoder != "raw"
