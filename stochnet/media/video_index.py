"""Which packet of a video file holds which frame, found without decoding wherever the container allows it."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ..core.errors import StochnetError
from .timing import Timing, timing_of, usual_step

# Containers that hold their own frames. Playlists and scripts (hls, dash, concat, sdp) name other files or hosts.
CONTAINERS = "mov,matroska,avi,gif,mpegts,mpeg,mpegvideo,flv,asf,ogg,mxf,dv,ivf,yuv4mpegpipe,h264,hevc,m4v"
# Bare streams have no timestamps at all, and FFmpeg makes some up.
RAW_STREAMS = {"h264", "hevc", "m4v", "mpegvideo"}
# These keep packets in decoding order and no time of display, so FFmpeg's order of display is a guess.
UNTIMED_CONTAINERS = {"avi", "asf", *RAW_STREAMS}
# An MPEG-4 packet this small may say only "no change", and then yields no frame.
PLACEHOLDER_BYTES = 20


@contextmanager
def open_stream(path: Path) -> Iterator[Any]:
    """The file's video stream. FFmpeg gets the bytes from Python and no protocol, so it can open nothing else."""
    import av

    options = {"format_whitelist": CONTAINERS, "protocol_whitelist": "none"}
    try:
        with path.open("rb") as file, av.open(file, "r", options=options, metadata_errors="ignore") as container:
            stream = container.streams.best("video")
            if stream is None or stream.codec_context is None:
                raise StochnetError(f"{path} holds no video that can be decoded: it has 0 frames.")
            yield stream
    except (av.FFmpegError, OSError) as error:
        raise StochnetError(f"{path} is cut off, damaged or not a video ({error.strerror}).") from error


def packets_of(stream: Any) -> Iterator[Any]:
    return (packet for packet in stream.container.demux(stream) if packet.size)


def decode(stream: Any, packets: Iterable[tuple[int, Any]]) -> Iterator[Any]:
    """Frames in display order. The `pts` of each is the number of its packet, which seeking cannot disturb."""
    for number, packet in packets:
        packet.pts = packet.dts = number
        yield from stream.codec_context.decode(packet)
    yield from stream.codec_context.decode(None)


@dataclass(frozen=True)
class KeyFrame:
    frame: int
    packet: int
    timestamp: int
    position: int  # in bytes


@dataclass(frozen=True)
class VideoIndex:
    packets: np.ndarray  # [frames]: the packet that holds each frame
    keys: list[KeyFrame]  # where decoding can begin, other than at the start of the file
    timing: Timing


def build_index(path: Path) -> VideoIndex:
    with open_stream(path) as stream:
        container = stream.container.format.name
        rows, end = [], 0.0
        for packet in stream.container.demux():
            if not packet.size:
                continue
            end = max(end, float(((packet.pts or packet.dts or 0) + (packet.duration or 0)) * packet.time_base))
            if packet.stream_index == stream.index:
                flags = packet.is_keyframe, packet.is_discard, packet.is_corrupt
                rows.append((packet.pts, packet.dts, packet.pos, packet.size, *flags))
        # What a container does not know becomes NaN.
        pts, dts, position, size, key, hidden, corrupt = np.array(rows, float).reshape(-1, 7).T
        tick, stated = float(stream.time_base), _stated_rates(stream)
        stamps = np.unique(dts[~np.isnan(dts)]) * tick
        rate = 1 / usual_step(stamps) if len(stamps) > 1 else float(stream.guessed_rate or 25)
        _refuse_cut_off(path, stream, len(rows), end, rate, bool(corrupt[-1:].any()))
        reordered = stream.codec_context.has_b_frames
        placeholders = stream.codec_context.name == "mpeg4" and size.min() <= PLACEHOLDER_BYTES

    shown = np.flatnonzero(hidden == 0)  # an edit list hides packets that only serve to decode others
    timed = container not in UNTIMED_CONTAINERS and not np.isnan(pts).any()
    packets = shown[np.argsort(pts[shown], kind="stable")] if timed else shown
    starts_midway = not key[0] or (timed and (pts[shown] < pts[0]).any())
    if placeholders or starts_midway or (len(np.unique(pts)) < len(pts) if timed else reordered):
        packets = _decoded_order(path)
    if not len(packets):
        raise StochnetError(f"{path} has 0 frames that can be decoded.")

    timestamp = np.where(np.isnan(dts) | timed, pts, dts)
    # Any frame of a GIF may show through to the one before, whatever its flag says.
    seekable = (key == 1) & (position >= 0) & ~np.isnan(timestamp) & (container != "gif")
    keys = [
        KeyFrame(int(frame), int(packets[frame]), int(timestamp[packets[frame]]), int(position[packets[frame]]))
        for frame in np.flatnonzero(seekable[packets] & (packets > 0))
    ]
    stamps = pts[packets] if timed else np.sort(dts[packets])
    timing = timing_of(np.empty(0) if container in RAW_STREAMS else stamps * tick, tick, stated)
    return VideoIndex(packets, keys, timing)


def _stated_rates(stream: Any) -> list[float]:
    """The rates that the header states or FFmpeg guesses, the most trusted first."""
    rates = [stream.average_rate, stream.guessed_rate]
    if stream.container.format.name in ("gif", "h264", "hevc"):  # their average is FFmpeg's default, or one frame's
        rates = [stream.codec_context.framerate, stream.guessed_rate]
    return [float(rate) for rate in rates if rate]


def _decoded_order(path: Path) -> np.ndarray:
    with open_stream(path) as stream:
        stream.codec_context.options = {"skip_loop_filter": "all", "skip_idct": "all"}  # the pixels are not needed
        return np.array([frame.pts for frame in decode(stream, enumerate(packets_of(stream)))], int)


def _refuse_cut_off(path: Path, stream: Any, count: int, end: float, rate: float, ends_mid_packet: bool) -> None:
    """Compare what the file holds, `count` packets that end at `end` seconds, with what its header promises."""
    container, promised = stream.container.format.name, stream.frames
    if container == "avi":
        seconds = promised * stream.time_base  # the header counts ticks, with or without a frame
        promised, short = round(seconds * rate), (seconds - end) * rate > 2.5
    elif container.startswith("mov"):
        short = count < promised and ((stream.duration or 0) * stream.time_base - end) * rate > 2.5
    elif container.startswith("matroska"):
        seconds = (stream.container.duration or 0) / 1e6
        promised, short = round(seconds * rate), seconds - end > max(2.5 / rate, 0.25)
    elif container == "gif":
        with path.open("rb") as file:
            file.seek(max(0, path.stat().st_size - 256))
            short = not file.read().rstrip(b"\0\r\n").endswith(b"\0;")  # the format's closing bytes
    else:
        short = False
    if short or ends_mid_packet or not count:
        whole = count - ends_mid_packet
        share = f"{whole:,} of its {promised:,}" if promised > whole else f"only {whole:,}"
        raise StochnetError(f"{path} is cut off: it holds {share} frames.")
