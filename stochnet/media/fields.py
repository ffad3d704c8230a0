"""H.264 may code the two fields of an interlaced frame apart, and each is then a packet."""

import re

import numpy as np

HIGH_PROFILES = {44, 83, 86, 100, 110, 118, 122, 128, 134, 135, 138, 139, 244}


def first_fields(packets: np.ndarray, pts: np.ndarray, decoded: np.ndarray) -> np.ndarray | None:
    """Those of the ordered `packets` that begin a frame, or None if their timestamps do not tell.

    The first few frames, `decoded`, show how long a frame lasts. A second field comes half of that after its first.
    """
    if len(decoded) < 2 or (frame := np.diff(pts[decoded]).min()) <= 0:
        return None
    fields = np.rint(np.diff(pts[packets]) / (frame / 2))  # from each packet to the next
    second = fields.cumsum() % 2 == 1
    if (fields == 0).any() or (fields[second] != 1).any():
        return None
    return packets[np.append(True, ~second)]


def allows_fields(extradata: bytes) -> bool:
    """Whether the sequence parameter set lacks `frame_mbs_only_flag` (H.264, 7.3.2.1.1), which FFmpeg does not tell."""
    # It follows either MP4's fixed header or a start code.
    found = re.search(rb"(?:^\x01.{7}|\0\0\x01)[\x27\x47\x67](.{4,400})", extradata, re.DOTALL)
    if found is None:
        return False
    data = found[1].replace(b"\0\0\3", b"\0\0")
    bits = _Bits(data[3:])
    bits.numbers(1)  # its id
    if data[0] in HIGH_PROFILES:
        _skip_sample_format(bits)
    bits.numbers(1)  # the range of frame numbers
    order_type = bits.number()
    if order_type == 0:
        bits.numbers(1)
    elif order_type == 1:
        bits.flag()
        bits.numbers(2)
        bits.numbers(min(bits.number(), 255))
    bits.numbers(1)  # how many reference frames
    bits.flag()
    bits.numbers(2)  # the width and height
    return not bits.flag()


class _Bits:
    """Reads ones beyond the end, so that a damaged header ends quickly."""

    def __init__(self, data: bytes) -> None:
        self._bits = iter(np.unpackbits(np.frombuffer(data, np.uint8)).tolist())

    def flag(self) -> int:
        return next(self._bits, 1)

    def number(self) -> int:
        """An Exp-Golomb code: n zeros, a one, and n more bits."""
        zeros, value = 0, 1
        while not self.flag():
            zeros += 1
        for _ in range(zeros):
            value = 2 * value + self.flag()
        return value - 1

    def numbers(self, count: int) -> None:
        for _ in range(count):
            self.number()


def _skip_sample_format(bits: _Bits) -> None:
    full_chroma = bits.number() == 3
    if full_chroma:
        bits.flag()
    bits.numbers(2)  # the bit depths
    bits.flag()
    if bits.flag():
        for matrix in range(12 if full_chroma else 8):
            if bits.flag():
                _skip_scaling_list(bits, 16 if matrix < 6 else 64)


def _skip_scaling_list(bits: _Bits, length: int) -> None:
    scale = 8
    for _ in range(length):
        code = bits.number()
        scale += (code + 1) // 2 if code % 2 else -(code // 2)
        if scale % 256 == 0:  # the rest repeats the last value
            return
