"""Frames to MP4, GIF or numbered PNGs, one frame in memory at a time."""

import itertools
import tempfile
from collections.abc import Iterable, Iterator
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np

from ..core import pictures
from ..core.errors import StochnetError
from ..core.outputs import atomic
from .picture_files import encode_picture

DEFAULT_FPS = 25.0
FASTEST_GIF = 50  # viewers slow anything faster down to 10 frames a second
BT601 = 6  # FFmpeg's number for the colour matrix it converts with; untagged HD video is shown with another


def write_video(path: str | Path, frames: Iterable[np.ndarray], fps: float | None) -> Path:
    """Write uint8 RGB frames, whole or not at all, and return where they are.

    `NAME.png` stands for the folder `NAME`, which gets 000000.png, 000001.png and so on.
    """
    path = Path(path)
    suffix = path.suffix.lower()
    if suffix not in (".mp4", ".gif", ".png"):
        raise StochnetError(f"{path} must end in .mp4, .gif or .png.")
    frames = iter(frames)
    if (first := next(frames, None)) is None:
        raise StochnetError(f"{path} would have 0 frames.")
    frames = itertools.chain([first], frames)
    if suffix == ".png":
        return _write_pngs(path.with_suffix(""), frames)

    import av

    fps = fps or DEFAULT_FPS
    rate = max(Fraction(fps).limit_denominator(max(1, min(1001, int(65535 / fps)))), Fraction(1, 1000))
    encode = _encode_gif if suffix == ".gif" else _encode_mp4
    # Through a Python file, a name such as "tcp:x.mp4" is only a name.
    with atomic(path) as partial, partial.open("wb") as file, av.open(file, "w", format=suffix[1:]) as container:
        converted = (av.VideoFrame.from_ndarray(np.ascontiguousarray(frame), format="rgb24") for frame in frames)
        encode(container, converted, pictures.size_of(first), rate)
    return path


def _encode_mp4(container: Any, frames: Iterator[Any], size: tuple[int, int], rate: Fraction) -> None:
    if size[0] % 2 or size[1] % 2:
        # H.264 takes odd sizes only in 4:4:4, which the players of Windows and macOS refuse.
        stream = container.add_stream("mpeg4", rate, options={"qmin": "2", "qmax": "2"})
    else:
        stream = container.add_stream("libx264", rate, options={"preset": "ultrafast", "crf": "22"})
    stream.width, stream.height = size
    stream.pix_fmt = "yuv420p"
    stream.codec_context.colorspace = BT601
    for frame in frames:
        container.mux(stream.encode(frame))
    container.mux(stream.encode())


def _encode_gif(container: Any, frames: Iterator[Any], size: tuple[int, int], rate: Fraction) -> None:
    import av

    rate = min(rate, Fraction(FASTEST_GIF))
    stream = container.add_stream("gif", rate)
    stream.width, stream.height = size
    stream.pix_fmt = "pal8"
    # A palette for each frame, since one for the whole clip would need every frame first.
    graph = av.filter.Graph()
    source = graph.add_buffer(width=size[0], height=size[1], format=av.VideoFormat("rgb24"), time_base=1 / rate)
    split, choose = graph.add("split"), graph.add("palettegen", "stats_mode=single")
    apply = graph.add("paletteuse", "new=1:dither=none")
    source.link_to(split)
    split.link_to(apply, 0, 0)
    split.link_to(choose, 1, 0)
    choose.link_to(apply, 0, 1)
    apply.link_to(graph.add("buffersink"))
    graph.configure()

    def drain() -> None:
        while True:
            try:
                ready = graph.pull()
            except (av.BlockingIOError, av.EOFError):
                return
            container.mux(stream.encode(ready))

    for number, frame in enumerate(frames):
        frame.pts, frame.time_base = number, 1 / rate
        graph.push(frame)
        drain()
    graph.push(None)
    drain()
    container.mux(stream.encode())


def _write_pngs(folder: Path, frames: Iterator[np.ndarray]) -> Path:
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=folder.parent) as scratch:
        staged = Path(scratch, "frames")
        staged.mkdir()
        for number, frame in enumerate(frames):
            (staged / f"{number:06}.png").write_bytes(encode_picture(frame, ".png"))
        if not folder.exists():
            return staged.rename(folder)
        # The frames of an earlier, longer video go. Whatever else the folder holds is not ours to remove.
        for stale in list(folder.glob("[0-9]" * 6 + ".png")):
            stale.unlink()
        for picture in list(staged.iterdir()):
            picture.replace(folder / picture.name)
    return folder
