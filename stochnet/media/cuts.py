"""Whether a video file is cut off, told from its container and without decoding."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, BinaryIO

from ..core.errors import StochnetError

SLACK = 2.5  # frames by which a header's duration may exceed that of a whole file
TRANSPORT_PACKETS = {188: 0, 192: 4, 204: 0}  # the sizes that MPEG-TS packets come in, and where their sync byte is


def promised_frames(stream: Any, count: int, end: float, rate: float) -> int:
    """How many frames the header promises, if plainly more than `count` packets that end at `end` seconds; else 0."""
    container = stream.container.format.name
    if container.startswith("mov"):
        seconds = (stream.duration or 0) * stream.time_base
        return stream.frames if count < stream.frames and (seconds - end) * rate > SLACK else 0
    if container == "avi":
        seconds = stream.frames * stream.time_base  # the header counts ticks, with or without a frame
        return round(seconds * rate) if (seconds - end) * rate > SLACK else 0
    if container.startswith("matroska"):
        seconds = (stream.container.duration or 0) / 1e6
        return round(seconds * rate) if seconds - end > max(SLACK / rate, 0.25) else 0
    return 0


def ends_midway(path: Path, container: str, last_packet_end: float) -> bool:
    """Whether the file stops inside one of the units that its format is made of."""
    size = path.stat().st_size
    if container in ("yuv4mpegpipe", "ivf"):  # nothing follows their last frame, and FFmpeg drops a partial one
        return size - last_packet_end > 12  # a position may or may not count a frame's header
    check = CHECKS.get(container.partition(",")[0])
    with path.open("rb") as file:
        return check is not None and check(file, size)


def cut_off(path: Path, whole: int, promised: int = 0) -> StochnetError:
    share = f"{whole:,} of its {promised:,}" if promised > whole else f"only {whole:,}"
    way_out = " To use those, copy them to a new file: ffmpeg -i FILE NEW.mp4" if whole else ""
    return StochnetError(f"{path} is cut off: it holds {share} frames.{way_out}")


def _read(file: BinaryIO, position: int, count: int) -> bytes:
    file.seek(max(0, position))
    return file.read(count)


def _mp4(file: BinaryIO, size: int) -> bool:
    """A box of frames runs past the end. Cameras append all sorts of things, so other boxes have no say."""
    position = 0
    while len(header := _read(file, position, 16)) >= 8:
        length = int.from_bytes(header[:4])
        if length == 1:
            length = int.from_bytes(header[8:])
        position += length
        if length < 8 or position > size:
            return position > size and header[4:8] in (b"mdat", b"moof")
    return False


def _matroska(file: BinaryIO, size: int) -> bool:
    """An element runs past the end. Those whose length a live recording left open are entered."""
    position = 0
    while header := _read(file, position, 12):
        # The leading zeros of an identifier and of a length tell how many bytes each has.
        start = 9 - header[0].bit_length()
        if start > 4:
            return False
        if len(header) <= start:
            return True
        width = 9 - header[start].bit_length()
        open_length = 2 ** (7 * width) - 1
        length = int.from_bytes(header[start : start + width]) & open_length
        position += start + width + (0 if length == open_length else length)
        if position > size or (header.startswith(b"\x18\x53\x80\x67") and length != open_length):  # the whole segment
            return position > size
    return False


def _transport_stream(file: BinaryIO, size: int) -> bool:
    """No size of packet lines up with the end of the file."""
    for length, sync in TRANSPORT_PACKETS.items():
        if set(_read(file, size - min(4, size // length) * length, 4 * length)[sync::length]) <= {0x47, 0}:
            return False
    return True


def _program_stream(file: BinaryIO, size: int) -> bool:
    """The last packet of video, sound or padding runs past the end."""
    tail = _read(file, size - 2**17, 2**17)
    position = tail.rfind(b"\0\0\1\xba")  # the last pack
    while position >= 0 and (position := tail.find(b"\0\0\1", position + 4)) >= 0:
        if tail[position + 3 : position + 4] > b"\xba":
            position += 2 + int.from_bytes(tail[position + 4 : position + 6])
            if position + 4 > len(tail):
                return True
    return False


def _flv(file: BinaryIO, size: int) -> bool:
    """A tag of sound, video or metadata runs past the end."""
    position = 13
    while (header := _read(file, position, 4)) and header[0] in (8, 9, 18):
        position += 11 + int.from_bytes(header[1:]) + 4
    return position - 4 > size


def _ogg(file: BinaryIO, size: int) -> bool:
    """The last page runs past the end."""
    tail = _read(file, size - 2**16, 2**16)
    page = tail[tail.rfind(b"OggS\0") :]
    return len(page) < 27 or len(page) < 27 + page[26] + sum(page[27 : 27 + page[26]])


def _asf(file: BinaryIO, size: int) -> bool:
    """The data, which follows the header, runs past the end."""
    header = min(int.from_bytes(_read(file, 16, 8), "little"), size)
    return header + int.from_bytes(_read(file, header + 16, 8), "little") > size


def _dv(file: BinaryIO, size: int) -> bool:
    return size % 120_000 != 0 and size % 144_000 != 0  # the bytes of a frame in NTSC and in PAL


def _gif(file: BinaryIO, size: int) -> bool:
    return not _read(file, size - 256, 256).rstrip(b"\0\r\n").endswith(b"\0;")  # the format's closing bytes


def _mxf(file: BinaryIO, size: int) -> bool:
    """The footer, whose place the header gives once the file is finished, lies past the end."""
    header = _read(file, 0, 64)
    start = 17 + (header[16] & 0x7F if header[16] & 0x80 else 0)  # after the key and the length
    return header.startswith(b"\x06\x0e\x2b\x34") and int.from_bytes(header[start + 24 : start + 32]) >= size


# By FFmpeg's name for the container.
CHECKS: dict[str, Callable[[BinaryIO, int], bool]] = {
    "mov": _mp4,
    "matroska": _matroska,
    "mpegts": _transport_stream,
    "mpeg": _program_stream,
    "flv": _flv,
    "ogg": _ogg,
    "asf": _asf,
    "dv": _dv,
    "gif": _gif,
    "mxf": _mxf,
}
