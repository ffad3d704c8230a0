"""Frames to MP4, GIF or numbered PNGs, a few frames in memory at a time."""

import gc
import itertools
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from fractions import Fraction
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from ..core import pictures
from ..core.errors import StochnetError
from ..core.outputs import MARK, atomic
from ..core.parallel import ordered_map
from .picture_files import encode_picture, with_square_pixels

DEFAULT_FPS = 25.0
FASTEST_GIF = 50  # viewers slow anything faster down to 10 frames a second
# The tag names the colour matrix that FFmpeg converts with; untagged HD video is shown with another.
H264 = {"preset": "ultrafast", "crf": "22", "colorspace": "smpte170m"}
VP9 = {"deadline": "realtime", "cpu-used": "8", "crf": "24", "b": "0", "row-mt": "1", "colorspace": "smpte170m"}
# One palette for the whole clip would need every frame first.
PALETTE_FILTERS = {
    "split": ("split", ""),
    "choose": ("palettegen", "stats_mode=single"),
    "use": ("paletteuse", "new=1:dither=none"),
}
PALETTE_LINKS = [
    *(("video_in", "split", 0, 0), ("split", "use", 0, 0), ("split", "choose", 1, 0)),
    *(("choose", "use", 0, 1), ("use", "video_out", 0, 0)),
]


def write_video(path: str | Path, frames: Iterable[np.ndarray], fps: float | None, pixel_aspect: float = 1.0) -> Path:
    """Write uint8 RGB frames, whole or not at all and with square pixels, and return where they are.

    `NAME.png` stands for the folder `NAME`, which gets 000000.png, 000001.png and so on.
    """
    path = Path(path)
    suffix = path.suffix.lower()
    if suffix not in (".mp4", ".gif", ".png"):
        raise StochnetError(f"{path} must end in .mp4, .gif or .png.")
    frames = (with_square_pixels(frame, pixel_aspect) for frame in frames)
    if (first := next(frames, None)) is None:
        raise StochnetError(f"{path} would have 0 frames.")
    frames = itertools.chain([first], frames)
    if suffix == ".png":
        return _write_pngs(path.with_suffix(""), frames)

    fps = fps or DEFAULT_FPS
    rate = float(max(Fraction(fps).limit_denominator(max(1, min(1001, int(65535 / fps)))), Fraction(1, 1000)))
    # imageio collects all garbage when it closes a video. With Keras loaded, that takes longer than a short video does.
    gc.freeze()
    try:
        # Given an open file, neither imageio nor FFmpeg can take a name such as "tcp:x.mp4" for anything else.
        with atomic(path) as partial:
            with partial.open("wb") as file:
                _encode(file, suffix, frames, pictures.size_of(first), rate)
            if suffix == ".gif":
                _add_comment(partial)
    finally:
        gc.unfreeze()
    return path


def _encode(file: BinaryIO, suffix: str, frames: Iterator[np.ndarray], size: tuple[int, int], rate: float) -> None:
    import imageio.v3 as iio

    with iio.imopen(file, "w", plugin="pyav", extension=suffix) as writer:
        if suffix == ".gif":
            writer.init_video_stream("gif", fps=min(rate, FASTEST_GIF), pixel_format="pal8")
            writer.set_video_filter([("scale", f"{size[0]}:{size[1]}")], (PALETTE_FILTERS, PALETTE_LINKS))
        else:
            # Browsers play H.264 only in 4:2:0, which has no odd sizes. They play VP9 at any size.
            codec, options = ("libvpx-vp9", VP9) if size[0] % 2 or size[1] % 2 else ("libx264", H264)
            writer.container_metadata["comment"] = MARK
            writer.init_video_stream(codec, fps=rate, pixel_format="yuv420p")
            stream: Any = writer._video_stream  # imageio has no argument for an encoder's options
            stream.codec_context.options = dict(options)
        for frame in frames:
            writer.write_frame(frame)


def _add_comment(gif: Path) -> None:
    """FFmpeg writes none into a GIF. It is a block of its own, which goes after the header and its palette."""
    with atomic(gif) as partial, gif.open("rb") as plain, partial.open("wb") as file:
        header = plain.read(13)
        palette = plain.read(3 * 2 ** (1 + header[10] % 8) if header[10] >= 128 else 0)
        file.write(header + palette + b"\x21\xfe" + bytes([len(MARK)]) + MARK.encode() + b"\0")
        shutil.copyfileobj(plain, file)


def _write_pngs(folder: Path, frames: Iterator[np.ndarray]) -> Path:
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=folder.parent) as scratch:
        staged = Path(scratch, "frames")
        staged.mkdir()
        # Each frame is copied, since its maker may draw the next one over it while a thread encodes it.
        encoded = ordered_map(lambda frame: encode_picture(frame, ".png"), map(np.array, frames))
        for number, data in enumerate(encoded):
            (staged / f"{number:06}.png").write_bytes(data)
        if not folder.exists():
            return staged.rename(folder)
        # The frames of an earlier, longer video go. Whatever else the folder holds is not ours to remove.
        for stale in list(folder.glob("[0-9]" * 6 + ".png")):
            stale.unlink()
        for picture in list(staged.iterdir()):
            picture.replace(folder / picture.name)
    return folder
