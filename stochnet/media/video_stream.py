"""A video file's packets and decoded frames, as PyAV gives them."""

import errno
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ..core import limits
from ..core.errors import StochnetError

# Containers that hold their own frames. Playlists and scripts (hls, dash, concat, sdp) name other files or hosts.
CONTAINERS = "mov,matroska,avi,gif,apng,mpegts,mpeg,mpegvideo,flv,asf,ogg,mxf,dv,ivf,yuv4mpegpipe,h264,hevc,m4v"
# FFmpeg decodes a frame as it opens a file, and a stream may change its size later, so the decoder has a limit too.
DECODING: dict[str, Any] = {"max_pixels": str(limits.FRAME_SIDE**2)}


@contextmanager
def open_stream(path: Path, strict: bool = False) -> Iterator[Any]:
    """The file's video stream. FFmpeg gets the bytes from Python and no protocol, so it can open nothing else.

    A `strict` decoder fails at any fault in the data, where others carry on.
    """
    import av

    options = {"format_whitelist": CONTAINERS, "protocol_whitelist": "none", **DECODING}
    try:
        with path.open("rb") as file, av.open(file, "r", options=options) as container:
            stream = container.streams.best("video")
            if stream is None or stream.codec_context is None:
                raise StochnetError(f"{path} holds no video that can be decoded: it has 0 frames.")
            stream.codec_context.options = DECODING | ({"err_detect": "explode"} if strict else {})
            if stream.codec_context.name == "h264":
                stream.codec_context.thread_count = 1  # with threads, this decoder does not report damage
            yield stream
    except (av.FFmpegError, OSError) as error:
        message = f"{path} is cut off, damaged or not a video ({error.strerror})."
        if error.errno == errno.EINVAL:  # which is all that a decoder says about its limit
            message += f" Or else its frames are too large: the limit is {limits.FRAME_SIDE:,} pixels a side."
        raise StochnetError(message) from error


def packets_of(stream: Any) -> Iterator[Any]:
    return (packet for packet in stream.container.demux(stream) if packet.size)


def decode(stream: Any, packets: Iterable[tuple[int, Any]]) -> Iterator[Any]:
    """Frames in display order. The `pts` of each is the number of its packet, which seeking cannot disturb."""
    for number, packet in packets:
        packet.pts = packet.dts = number
        yield from stream.codec_context.decode(packet)
    yield from stream.codec_context.decode(None)
