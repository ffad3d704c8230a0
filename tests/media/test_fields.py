"""Interlaced video. No free encoder codes fields apart, so these tests write such H.264 themselves, uncompressed."""

import io
from fractions import Fraction

import av
import numpy as np
import pytest

from stochnet.media import video_index
from stochnet.media.fields import allows_fields
from stochnet.media.video import open_video


def golomb(number):
    return f"{number + 1:b}".zfill(2 * (number + 1).bit_length() - 1)


def unit(kind, bits):
    bits += "1" + "0" * (-(len(bits) + 1) % 8)
    return b"\0\0\0\1" + bytes([0x60 | kind]) + int(bits, 2).to_bytes(len(bits) // 8)


def parameter_sets():
    """Main profile, 32x32, with frames or fields as each picture chooses."""
    sequence = f"{77:08b}{0:08b}{30:08b}111{golomb(4)}{golomb(2)}0{golomb(1)}100100"
    return unit(7, sequence) + unit(8, "1100111000111000")


def picture(frame, field, luma):
    """A flat picture: the whole frame if `field` is None, else the top (0) or bottom (1) field."""
    key = frame % 5 == 0 and not field
    bits = f"1{golomb(7)}1{frame % 5:04b}" + ("0" if field is None else f"1{field}")
    bits += golomb(frame % 2) if key else ""
    bits += f"{2 * (frame % 5) + (field or 0):08b}" + ("00" if key else "0") + "1"
    for _ in range(4 if field is None else 2):
        bits += golomb(25)
        bits += "0" * (-len(bits) % 8) + f"{luma:08b}" * 256 + f"{128:08b}" * 128
    return parameter_sets() + unit(5, bits) if key else unit(1, bits)


def write_fields(path, frames, whole=()):
    """A packet for each field, but one for each frame in `whole`. Frame f has the luma 20 + 2 f."""
    pictures = [(frame, field) for frame in frames for field in ([None] if frame in whole else [0, 1])]
    data = b"".join(picture(frame, field, 20 + 2 * frame) for frame, field in pictures)
    with av.open(io.BytesIO(data), format="h264") as source, av.open(path, "w") as container:
        stream = container.add_stream_from_template(source.streams.video[0])
        stream.time_base = Fraction(1, 50)
        for (frame, field), packet in zip(pictures, source.demux(), strict=False):
            packet.stream, packet.time_base = stream, Fraction(1, 50)
            packet.pts = packet.dts = 2 * frame + (field or 0)
            packet.duration = 2 if field is None else 1
            container.mux(packet)
    return path


@pytest.mark.parametrize("name", ["paff_field_per_pes.mts", "paff_remuxed.mp4"])
def test_real_files_with_a_packet_for_each_field(real_data, assert_seeks_like_plain_decoding, name):
    assert_seeks_like_plain_decoding(real_data / "cases/interlaced" / name, 20)
    video = open_video(real_data / "cases/interlaced" / name)
    assert (video.fps, video.times) == (25, None)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts", "a.avi"])
@pytest.mark.parametrize("whole", [(), (6, 7, 13, 19), range(8)])
def test_two_fields_are_one_frame(tmp_path, frames_of, name, whole):
    path = write_fields(tmp_path / name, range(20), whole)
    np.testing.assert_allclose(frames_of(path).mean((1, 2, 3)), (4 + 2 * np.arange(20)) * 255 / 219, atol=1.5)
    assert (open_video(path).fps, open_video(path).times) == (25, None)


def test_counting_fields_decodes_only_the_first_few(tmp_path, monkeypatch):
    frames = [*range(40), *range(45, 100)]
    video, decoded, decode = open_video(write_fields(tmp_path / "a.mp4", frames)), [], video_index.decode

    def counting(stream, packets):
        for frame in decode(stream, packets):
            decoded.append(frame.pts)
            yield frame

    monkeypatch.setattr(video_index, "decode", counting)
    np.testing.assert_allclose(video.times, np.array(frames) / 25)
    assert len(decoded) <= 4


@pytest.mark.parametrize("codec", ["libx264", "mpeg2video"])
@pytest.mark.parametrize("name", ["a.mp4", "a.ts"])
def test_interlaced_frames_stay_woven(tmp_path, encode, assert_seeks_like_plain_decoding, codec, name):
    path = encode(tmp_path / name, codec, {"flags": "+ildct+ilme", "g": "8", "bf": "2"}, range(20))
    assert_seeks_like_plain_decoding(path, 20)
    assert (open_video(path).fps, open_video(path).times) == (25, None)


@pytest.mark.parametrize("name", ["a.mp4", "a.ts"])
@pytest.mark.parametrize(
    "settings", ["cabac=0:8x8dct=0", "bframes=0", "cqm=jvt", "cqm4=" + ",".join(map(str, range(9, 25)))]
)
@pytest.mark.parametrize("interlaced", [0, 1])
def test_the_header_tells_whether_there_can_be_fields(tmp_path, encode, name, settings, interlaced):
    path = encode(tmp_path / name, options={"x264-params": f"{settings}:interlaced={interlaced}"}, times=range(3))
    with av.open(path) as container:
        assert allows_fields(container.streams.video[0].codec_context.extradata) == interlaced


def test_a_video_that_doubles_its_rate_has_no_fields(tmp_path, encode, assert_seeks_like_plain_decoding):
    assert_seeks_like_plain_decoding(encode(tmp_path / "a.mp4", times=[*range(0, 20, 2), *range(20, 50)]), 40)
