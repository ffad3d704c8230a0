"""A video file or GIF, read through PyAV: each real frame once, upright, from any position."""

import bisect
import itertools
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from ..core.errors import StochnetError
from .picture_files import check_size
from .video_index import KeyFrame, VideoIndex, build_index, decode, open_stream, packets_of

VIDEO_SUFFIXES = {
    *(".mp4", ".m4v", ".mov", ".3gp", ".mkv", ".webm", ".avi", ".gif", ".mpg", ".mpeg", ".ts", ".mts", ".m2ts"),
    *(".flv", ".wmv", ".ogv", ".mxf", ".dv", ".y4m", ".h264", ".264", ".hevc"),
}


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
            # The rotation tag reaches PyAV only with a decoded frame.
            first = next(decode(stream, enumerate(packets_of(stream))), None)
            if first is None:
                raise StochnetError(f"{path} has 0 frames that can be decoded.")
            self._stored_size = first.width, first.height
            self._quarter_turns = round(first.rotation / 90) % 4
        check_size(path, self._stored_size)
        self.size: tuple[int, int] = self._stored_size[::-1] if self._quarter_turns % 2 else self._stored_size

    @cached_property
    def _index(self) -> VideoIndex:
        return build_index(self.path)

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
        passed = bisect.bisect_right(self._index.keys, start, key=lambda key: key.frame)
        # A key frame may be missed by the seek, or not suffice to decode what follows. The file's start always does.
        for key in [*reversed(self._index.keys[max(0, passed - 2) : passed]), None]:
            if start < stop:
                for picture in self._read_from(key, start, stop):
                    yield picture
                    start += 1
        if start < stop:
            raise StochnetError(f"{self.path} is damaged: frame {start:,} of its {len(self):,} cannot be decoded.")

    def _read_from(self, key: KeyFrame | None, start: int, stop: int) -> Iterator[np.ndarray]:
        """Ends early at a frame that is missing or damaged."""
        from av.video.reformatter import VideoReformatter

        wanted = self._index.packets[start:stop]
        converter = VideoReformatter()
        with open_stream(self.path) as stream:
            packets = _seek(stream, key) if key else enumerate(packets_of(stream))
            frames = itertools.dropwhile(lambda frame: frame.pts not in wanted, decode(stream, packets))
            for packet, frame in zip(wanted, frames, strict=False):
                if frame.pts != packet or frame.is_corrupt:
                    return
                # Its own threads would only compete with those that read other clips, or that take these frames.
                picture = converter.reformat(frame, *self._stored_size, "rgb24", threads=1).to_ndarray()
                yield np.ascontiguousarray(np.rot90(picture, self._quarter_turns))


def _seek(stream: Any, key: KeyFrame) -> Iterator[tuple[int, Any]]:
    """Numbered packets from the key frame on, or none if the seek lands behind it."""
    import av

    try:
        stream.container.seek(key.timestamp, stream=stream)
    except av.FFmpegError:
        return
    packets = itertools.dropwhile(lambda packet: (packet.pos or 0) < key.position, packets_of(stream))
    first = next(packets, None)
    if first is not None and first.pos == key.position:
        yield from enumerate(itertools.chain([first], packets), key.packet)
