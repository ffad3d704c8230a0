"""Any range of a video file's frames, decoded from the nearest key frame. A frame that builds on damage is refused."""

import bisect
import itertools
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from ..core.errors import StochnetError
from .video_index import KeyFrame, VideoIndex
from .video_stream import decode, open_stream, packets_of


def decode_range(path: Path, index: VideoIndex, start: int, stop: int) -> Iterator[Any]:
    """PyAV's frames from `start` up to `stop`."""
    passed = bisect.bisect_right(index.keys, start, key=lambda key: key.frame)
    # A key frame may be missed by the seek, or not suffice to decode what follows. The file's start always does.
    for key in [*reversed(index.keys[max(0, passed - 2) : passed]), None]:
        if start < stop:
            for frame in _decode_from(path, index, key, start, stop):
                yield frame
                start += 1
    if start < stop:
        raise StochnetError(f"{path} is damaged: frame {start:,} of its {len(index.packets):,} cannot be decoded.")


def _decode_from(path: Path, index: VideoIndex, key: KeyFrame | None, start: int, stop: int) -> Iterator[Any]:
    """Ends early at a frame that is missing, is damaged, or may be predicted from a damaged one."""
    # A frame may be predicted from one that is shown later, so it is held back until those have proved sound.
    expected = index.packets[start : stop + index.reordering]
    held: deque[Any] = deque()
    with open_stream(path, index.strict) as stream:
        frames = _marking_damage(decode(stream, _packets_from(stream, index, key)), index)
        frames = itertools.dropwhile(lambda marked: marked[0].pts not in expected, frames)
        sound = 0
        for packet, (frame, damaged) in zip(expected, frames, strict=False):
            if frame.pts != packet or damaged:
                return
            sound += 1
            held.append(frame)
            if len(held) > index.reordering:
                yield held.popleft()
        if sound == len(expected):
            yield from itertools.islice(held, stop - start - (sound - len(held)))


def _marking_damage(frames: Iterator[Any], index: VideoIndex) -> Iterator[tuple[Any, bool]]:
    """Each frame, and whether it or any since the last key frame is damaged. Ends where the decoder fails."""
    import av

    damaged = False
    with suppress(av.InvalidDataError):
        for frame in frames:
            if frame.key_frame:
                damaged = False
            damaged = damaged or frame.is_corrupt or frame.pts in index.incomplete
            yield frame, damaged


def ends_inside_a_frame(path: Path, index: VideoIndex) -> bool:
    """Whether the last packet is only part of a frame. A stream that states no lengths shows a cut in no other way."""
    last = _last_frame(path, index)
    if last is None or last.is_corrupt:
        return True
    if index.codec != "hevc":
        return False
    # HEVC's decoder reads on past the end and reports nothing. A whole frame does not depend on what follows it.
    again = _last_frame(path, index, appended=bytes(range(1, 256)))
    return again is None or not np.array_equal(last.to_ndarray(format="rgb24"), again.to_ndarray(format="rgb24"))


def _last_frame(path: Path, index: VideoIndex, appended: bytes = b"") -> Any:
    """The frame that is decoded last, with `appended` added to its packet; None if it cannot be decoded."""
    import av

    last = int(index.packets.max())
    for key in [*reversed(index.keys[-2:]), None]:
        with open_stream(path, index.strict) as stream:
            packets = (
                (number, av.Packet(bytes(packet) + appended) if number == last and appended else packet)
                for number, packet in _packets_from(stream, index, key)
            )
            try:
                found = [frame for frame in decode(stream, packets) if frame.pts == last]
            except av.InvalidDataError:
                return None
            if found:
                return found[0]
    return None


def _packets_from(stream: Any, index: VideoIndex, key: KeyFrame | None) -> Iterator[tuple[int, Any]]:
    """Numbered packets from the key frame on, or none if the seek lands behind it. Without a key, from the start."""
    import av

    if key is None or np.isnan(key.timestamp):  # passing over packets still costs far less than decoding them
        yield from itertools.islice(enumerate(packets_of(stream)), key.packet if key else index.first_key, None)
        return
    try:
        stream.container.seek(int(key.timestamp), stream=stream)
    except av.FFmpegError:
        return
    packets = packets_of(stream)
    for packet in packets:
        if (packet.pos or 0) > key.position:
            return
        # In an MPEG program stream, the end of an earlier frame may share the key frame's position, or take it.
        if packet.size == key.size and (packet.pos == key.position or (packet.pos is None and packet.is_keyframe)):
            yield from enumerate(itertools.chain([packet], packets), key.packet)
            return
