"""The pages of a TIFF file, from their headers. Pillow opens no page that it cannot decode, and misses a cut."""

import math
import re
from pathlib import Path
from typing import Any, BinaryIO

from ..core.errors import StochnetError

SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")  # the last two are BigTIFF
SUBFILE_TYPE, WIDTH, HEIGHT, BITS, DESCRIPTION, SAMPLES, PLANAR, SAMPLE_FORMAT = 254, 256, 257, 258, 270, 277, 284, 339
STRIP_OFFSETS, STRIP_BYTES, TILE_WIDTH, TILE_HEIGHT, TILE_OFFSETS, TILE_BYTES = 273, 279, 322, 323, 324, 325
THUMBNAIL_OR_MASK = 0b101  # of the subfile type


def read_pages(path: Path, file: BinaryIO) -> dict[int, Any]:
    """The tags of each page that is a frame, by the page's number in the file."""
    from PIL.TiffImagePlugin import ImageFileDirectory_v2

    header, size = file.read(16), path.stat().st_size
    byte_order = header[:2]
    # Pillow knows BigTIFF by its little-endian signature alone, and takes the true byte order as a prefix.
    header = b"II+\0" + header[4:] if b"+" in header[:4] else header[:8]
    pages: dict[int, Any] = {}  # by position
    position = ImageFileDirectory_v2(header, byte_order).next
    while position:
        if position in pages or position >= size:
            raise _cut_off(path, len(pages))
        tags = pages[position] = ImageFileDirectory_v2(header, byte_order)
        file.seek(position)
        tags.load(file)  # where that fails, it only warns, and `next` still leads to the first page
        if _last_byte(tags) > size:
            raise _cut_off(path, len(pages) - 1)
        position = tags.next
    frames = {
        number: tags for number, tags in enumerate(pages.values()) if not tags.get(SUBFILE_TYPE, 0) & THUMBNAIL_OR_MASK
    }
    frames = frames or {0: next(iter(pages.values()))}
    _check_axes(path, str(next(iter(frames.values())).get(DESCRIPTION, "")), frames)
    return frames


def is_beyond_pillow(signature: bytes, tags: Any) -> bool:
    """Whether Pillow would refuse this page, cut it to 8 bits, or swap its bytes."""
    bits = tags.get(BITS, (1,))[0]
    if bits == 64 or (bits > 8 and tags.get(SAMPLES, 1) > 1) or signature == b"MM\0+":
        return True
    unsigned = tags.get(SAMPLE_FORMAT, (1,))[0] == 1
    return signature.startswith(b"MM") and (bits == 32 or not unsigned)


def _last_byte(tags: Any) -> float:
    offsets = tags.get(STRIP_OFFSETS) or tags.get(TILE_OFFSETS)
    counts = tags.get(STRIP_BYTES) or tags.get(TILE_BYTES) or (1,)
    return max(map(sum, zip(offsets, counts, strict=False))) if offsets else math.inf


def _cut_off(path: Path, whole: int) -> StochnetError:
    return StochnetError(f"{path} is cut off or damaged: it holds only {whole:,} whole pictures.")


def _check_axes(path: Path, description: str, frames: dict[int, Any]) -> None:
    """ImageJ and OME-TIFF say what the pages are. Channels or depths in turn would pass for moments in time."""
    if description.startswith("ImageJ="):
        axes = re.findall(r"^(channels|slices|frames)=(\d+)", description, re.MULTILINE)
    else:
        axes = re.findall(r'\b(SizeZ|SizeC|SizeT)="(\d+)"', description)[:3]
    lengths = {name: int(length) for name, length in axes if int(length) > 1}
    if next(iter(frames.values())).get(SAMPLES, 1) > 1:
        lengths.pop("SizeC", None)  # the colours of one page
    stated = ", ".join(f"{name}={length:,}" for name, length in lengths.items())
    if len(frames) > 1 and len(lengths) > 1:
        raise StochnetError(
            f"{path} is a hyperstack ({stated}), so its pages are not one video. Save one channel and one slice of it."
        )
    # The description of an OME-TIFF may cover other files too, such as one for each frame.
    if description.startswith("ImageJ=") and math.prod(lengths.values()) > len(frames):
        raise StochnetError(
            f"{path} states {stated}, but has {len(frames):,} pages. It is cut off, or ImageJ saved more than 4 GB "
            "in a layout of its own: save it as an image sequence."
        )
