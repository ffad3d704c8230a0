"""Which packet of a video file holds which frame, and when, found without decoding wherever the container allows it."""

import itertools
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..core.errors import StochnetError
from . import cuts
from .fields import allows_fields, first_fields
from .timing import Timing, timing_of, usual_step
from .video_stream import decode, open_stream, packets_of

# Bare streams have no timestamps at all, and FFmpeg makes some up.
RAW_STREAMS = {"h264", "hevc", "m4v", "mpegvideo"}
# These keep packets in decoding order and no time of display, so FFmpeg's order of display is a guess.
UNTIMED_CONTAINERS = {"avi", "asf", *RAW_STREAMS}
# These state no lengths, and FFmpeg seeks in them by the time of decoding.
MPEG_STREAMS = {"mpegts", "mpeg"}
# An MPEG-4 packet this small may say only "no change", and then yields no frame.
PLACEHOLDER_BYTES = 20
MOST_REORDERED = 16  # frames; the limit of H.264 and HEVC


@dataclass(frozen=True)
class KeyFrame:
    frame: int
    packet: int
    timestamp: float  # NaN if there is none to seek by
    position: float  # in bytes
    size: int


@dataclass(frozen=True)
class VideoIndex:
    container: str
    codec: str
    strict: bool  # how to open the stream
    first_key: int  # the packet at which decoding begins: those before it lack what they build on
    packets: np.ndarray  # [frames]: the packet that holds each frame
    keys: list[KeyFrame]  # where decoding can begin, other than at the start of the file
    timing: Timing
    incomplete: frozenset[int]  # packets of which the container knows that a part was lost
    reordering: int  # how many frames later than itself a frame may be predicted from


class Packets(NamedTuple):
    """A number for each packet of the video stream. What a container does not know is NaN."""

    pts: np.ndarray  # the time of display, in ticks
    dts: np.ndarray  # the time of decoding
    position: np.ndarray
    size: np.ndarray
    key: np.ndarray
    hidden: np.ndarray  # an edit list hides packets that only serve to decode others
    corrupt: np.ndarray


def build_index(path: Path) -> VideoIndex:
    with open_stream(path) as stream:
        container, codec = stream.container.format.name, stream.codec_context.name
        tick, stated = float(stream.time_base), _stated_rates(stream)
        found, end = _scan(stream)
        _refuse_cut_off(path, stream, found, end)
        timed = container not in UNTIMED_CONTAINERS and not np.isnan(found.pts).any()
        fields = codec == "h264" and allows_fields(stream.codec_context.extradata or b"")
        placeholders = codec == "mpeg4" and found.size.min() <= PLACEHOLDER_BYTES
        reordered = stream.codec_context.has_b_frames

    packets: np.ndarray | None
    if placeholders or not found.key[0]:
        packets = None
    elif timed:
        packets = _timed_order(found, container)
        if fields and packets is not None:
            packets = first_fields(packets, found.pts, _decoded_order(path, found, 4))
    else:
        packets = None if reordered or fields else np.flatnonzero(found.hidden == 0)
    if packets is None:
        packets = _decoded_order(path, found)
    if not len(packets):
        raise StochnetError(f"{path} has 0 frames that can be decoded.")

    stamps = found.pts[packets] if timed else found.dts[np.sort(packets)]
    timing = timing_of(np.empty(0) if container in RAW_STREAMS else stamps * tick, tick, stated)
    # Any frame of a GIF may show through to the one before, whatever its flag says.
    keys = [] if container == "gif" else _key_frames(packets, found, timed and container not in MPEG_STREAMS)
    return VideoIndex(
        container=container,
        codec=codec,
        # HEVC's decoder hides damage unless it is strict, and gives an earlier frame's pixels.
        strict=codec == "hevc" and _bears_strictness(path),
        first_key=int(found.key.argmax()),
        packets=packets,
        keys=keys,
        timing=timing,
        incomplete=_incomplete(found),
        reordering=min(int((np.argsort(packets) - np.arange(len(packets))).max()), MOST_REORDERED),
    )


def _scan(stream: Any) -> tuple[Packets, float]:
    """The video's packets, and the second at which the last packet of any stream ends."""
    rows, end = [], 0.0
    for packet in stream.container.demux():
        if not packet.size:
            continue
        end = max(end, float(((packet.pts or packet.dts or 0) + (packet.duration or 0)) * packet.time_base))
        if packet.stream_index == stream.index:
            flags = packet.is_keyframe, packet.is_discard, packet.is_corrupt
            rows.append((packet.pts, packet.dts, packet.pos, packet.size, *flags))
    return Packets(*np.array(rows, float).reshape(-1, 7).T), end


def _stated_rates(stream: Any) -> list[float]:
    """The rates that the header states or FFmpeg guesses, the most trusted first."""
    rates = [stream.average_rate, stream.guessed_rate]
    if stream.container.format.name == "gif" or stream.container.format.name in RAW_STREAMS:
        rates = [stream.codec_context.framerate, stream.guessed_rate]  # the average is a default, or one frame's
    return [float(rate) for rate in rates if rate]


def _refuse_cut_off(path: Path, stream: Any, found: Packets, end: float) -> None:
    if not (count := len(found.size)):
        raise cuts.cut_off(path, 0, stream.frames)
    stamps = np.unique(found.dts[~np.isnan(found.dts)]) * float(stream.time_base)
    rate = 1 / usual_step(stamps) if len(stamps) > 1 else float(stream.guessed_rate or 25)
    promised = cuts.promised_frames(stream, count, end, rate)
    partial = int(found.corrupt[-1])
    last_byte = found.position[-1] + found.size[-1]
    if promised or partial or cuts.ends_midway(path, stream.container.format.name, last_byte):
        raise cuts.cut_off(path, count - partial, promised)


def _timed_order(found: Packets, container: str) -> np.ndarray | None:
    """The packets in the order of their timestamps, or None if that need not be the order of the frames."""
    shown = np.flatnonzero(found.hidden == 0)
    starts_midway = (found.pts[shown] < found.pts[0]).any()
    repeats = len(np.unique(found.pts)) < len(found.pts)
    restarts = container in MPEG_STREAMS and (np.diff(found.dts) < 0).any()  # as where two recordings were joined
    if starts_midway or repeats or restarts:
        return None
    return shown[np.argsort(found.pts[shown])]


def _decoded_order(path: Path, found: Packets, count: int | None = None) -> np.ndarray:
    """The packets of the frames that decoding yields, from the first key frame on."""
    first = int(found.key.argmax())
    with open_stream(path) as stream:
        stream.codec_context.options |= {"skip_loop_filter": "all", "skip_idct": "all"}  # the pixels are not needed
        frames = decode(stream, itertools.islice(enumerate(packets_of(stream)), first, None))
        order = np.array([frame.pts for frame in itertools.islice(frames, count)], int)
    return order[np.argmax(order == first) :] if len(order) else order


def _key_frames(packets: np.ndarray, found: Packets, seeks_by_pts: bool) -> list[KeyFrame]:
    timestamp = np.where(np.isnan(found.dts) | seeks_by_pts, found.pts, found.dts)
    timestamp[~(found.position >= 0)] = np.nan  # without a position, there is no telling where a seek has landed
    frames = np.flatnonzero((found.key[packets] == 1) & (packets > 0))
    return [
        KeyFrame(int(frame), int(packet), timestamp[packet], found.position[packet], int(found.size[packet]))
        for frame, packet in zip(frames, packets[frames], strict=True)
    ]


def _incomplete(found: Packets) -> frozenset[int]:
    """Where MPEG-TS lost data, FFmpeg flags that packet or the one before. Joining two files looks the same."""
    flagged = np.flatnonzero(found.corrupt).tolist()
    lost = [packet for packet in flagged if not found.key[packet + 2 : packet + 3].any()]  # a join has a key frame next
    return frozenset(lost + [packet + 1 for packet in lost])


def _bears_strictness(path: Path) -> bool:
    """Some cameras put faulty metadata before each key frame, which a strict decoder would refuse."""
    import av

    decoder = av.CodecContext.create("hevc", "r")
    decoder.options = {"err_detect": "explode", "threads": "1"}
    with open_stream(path) as stream:
        key = next((packet for packet in packets_of(stream) if packet.is_keyframe), None)
        try:
            # A fault in the pixels is damage, so the units that hold those must have no say here.
            metadata = av.BitStreamFilterContext("hevc_mp4toannexb,filter_units=remove_types=0-31", stream)
            for packet in metadata.filter(key):
                decoder.decode(packet)
        except av.FFmpegError:
            return False
    return True
