"""A video file or GIF, read through PyAV: each real frame once, as a player shows it, from any position."""

import itertools
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from ..core.errors import StochnetError
from . import hdr
from .cuts import cut_off
from .levels import Levels, levels_of
from .orientation import orientation_of
from .picture_decoding import check_size
from .video_index import MPEG_STREAMS, RAW_STREAMS, VideoIndex, build_index
from .video_seeking import decode_range, ends_inside_a_frame
from .video_stream import decode, open_stream, packets_of

VIDEO_SUFFIXES = {
    *(".mp4", ".m4v", ".mov", ".3gp", ".mkv", ".webm", ".avi", ".gif", ".apng", ".mpg", ".mpeg", ".vob", ".m2v"),
    *(".ts", ".mts", ".m2ts", ".m2t", ".flv", ".wmv", ".asf", ".ogv", ".mxf", ".dv", ".y4m"),
    *(".h264", ".264", ".hevc", ".h265", ".265"),
}
WIDEST_PIXEL = 8  # no camera comes near, so a tag beyond it is a fault
DEEP_GREY = ("gray16le", "gray16be")  # as scientific cameras write; like a 16-bit picture, it has no fixed white


def is_video_file(path: Path) -> bool:
    return path.suffix.lower() in VIDEO_SUFFIXES and not path.name.startswith(".")


class VideoFile:
    def __init__(self, path: Path) -> None:
        self.path = path.absolute()
        if not path.stat().st_size:
            raise StochnetError(f"{path} is empty: it has 0 frames.")
        with open_stream(path) as stream:
            check_size(path, (stream.codec_context.width, stream.codec_context.height))
            stream.codec_context.thread_count = 1  # starting threads costs more than one frame does
            # The display matrix reaches PyAV only with a decoded frame.
            packets = itertools.dropwhile(lambda packet: not packet.is_keyframe, packets_of(stream))
            first = next(decode(stream, enumerate(packets)), None)
            if first is None:
                raise StochnetError(f"{path} has 0 frames that can be decoded.")
            self._stored_size = first.width, first.height
            self._orientation = orientation_of(first)
            aspect = _pixel_aspect(stream)
        check_size(path, self._stored_size)
        self.size: tuple[int, int] = self._stored_size[::-1] if self._orientation.transpose else self._stored_size
        self.pixel_aspect = 1 / aspect if self._orientation.transpose else aspect

    @cached_property
    def _index(self) -> VideoIndex:
        index = build_index(self.path)
        if index.container in MPEG_STREAMS | RAW_STREAMS and ends_inside_a_frame(self.path, index):
            raise cut_off(self.path, len(index.packets) - 1)
        return index

    @cached_property
    def _levels(self) -> Levels:
        return levels_of(self._converted(decode_range(self.path, self._index, 0, len(self))))

    @property
    def fps(self) -> float | None:
        return self._index.timing.fps

    @property
    def times(self) -> np.ndarray | None:
        return self._index.timing.times

    def __len__(self) -> int:
        return len(self._index.packets)

    def read(self, start: int = 0, stop: int | None = None) -> Iterator[np.ndarray]:
        start, stop, _ = slice(start, stop).indices(len(self))
        for picture in self._converted(decode_range(self.path, self._index, start, stop)):
            if picture.dtype != np.uint8:
                picture = self._levels.apply(picture)
            yield self._orientation.apply(picture)

    def _converted(self, frames: Iterable[Any]) -> Iterator[np.ndarray]:
        """uint8 RGB by the colour matrix and range in each frame's tags, or uint16 grey."""
        import av
        from av.video.reformatter import VideoReformatter

        converter = VideoReformatter()

        def convert(frame: Any, pixel_format: str) -> np.ndarray:
            try:
                # Its own threads would only compete with those that read other clips, or that take these frames.
                return converter.reformat(frame, *self._stored_size, pixel_format, threads=1).to_ndarray()
            except av.FFmpegError as error:
                raise StochnetError(f"{self.path} has colours that FFmpeg cannot convert to RGB.") from error

        for frame in frames:
            if frame.color_trc in (hdr.PQ, hdr.HLG):
                yield hdr.tone_map(convert(frame, "rgb48le"), frame.color_trc, frame.color_primaries)
            else:
                yield convert(frame, "gray16le" if frame.format.name in DEEP_GREY else "rgb24")


def _pixel_aspect(stream: Any) -> float:
    """A stored pixel's width over its height, as shown."""
    aspect = float(stream.sample_aspect_ratio or 1)
    if stream.container.format.name == "gif":  # browsers ignore the tag, and encoders fill it in carelessly
        return 1.0
    return aspect if 1 / WIDEST_PIXEL <= aspect <= WIDEST_PIXEL else 1.0
