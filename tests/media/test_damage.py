"""Cut, damaged and oversized files: a clear refusal or the right frames, and nothing else."""

import struct
import zlib

import av
import cv2
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageFile

from stochnet.core.errors import StochnetError
from stochnet.media.video import open_video, read_picture

pytestmark = pytest.mark.filterwarnings("ignore:::PIL")

H264 = "libx264", {"g": "8", "bf": "2", "crf": "10"}
HEVC = "libx265", {"preset": "ultrafast", "x265-params": "log-level=none:keyint=8:bframes=1:crf=10:info=0:pools=none"}
MPEG2 = "mpeg2video", {"g": "8", "bf": "2", "b": "2M"}
# The codec and the container's options.
VIDEOS = {
    "h264.ts": (H264, {}),
    "slices.ts": (("libx264", {"g": "8", "bf": "0", "slices": "2", "crf": "10"}), {}),
    "hevc.ts": (HEVC, {}),
    "mpeg2.m2ts": (MPEG2, {}),
    "a.mpg": (MPEG2, {}),
    "a.h264": (H264, {}),
    "a.hevc": (HEVC, {}),
    "a.m2v": (MPEG2, {}),
    "a.flv": (H264, {}),
    "a.wmv": (("wmv2", {"b": "2M"}), {}),
    "a.y4m": (("rawvideo", {}), {}),
    "a.mxf": (MPEG2, {}),
    "a.ogv": (("libvpx", {"deadline": "realtime", "b": "2M"}), {}),
    "a.mkv": (H264, {}),
    "live.webm": (("libvpx", {"deadline": "realtime", "b": "2M"}), {"live": "1"}),
    "fragments.mp4": (H264, {"movflags": "frag_keyframe+empty_moov"}),
}
PICTURES = ["a.png", "a.webp", "lzw.tif", "plain.tif", "16.tif", "float.tif", "colour16.tif", "one16.png", "one.jpg"]


@pytest.fixture
def write(tmp_path, encode, moving_frames):
    def write(name):
        path, frames = tmp_path / name, np.array(moving_frames(5))
        if name in VIDEOS:
            (codec, options), container_options = VIDEOS[name]
            encode(path, codec, options, range(24), container_options=container_options)
        elif name.startswith("one"):
            cv2.imwrite(path, frames[0] * np.uint16(4) if "16" in name else frames[0])
        elif name in ("a.png", "a.webp", "lzw.tif"):
            first, *rest = map(Image.fromarray, frames)
            first.save(path, save_all=True, append_images=rest, duration=40, compression="tiff_lzw")
        else:
            deep = frames * np.uint16(4)
            values = {"plain.tif": frames, "16.tif": deep[..., 0], "float.tif": frames / 255, "colour16.tif": deep}
            tifffile.imwrite(path, values[name], photometric="minisblack" if name == "16.tif" else "rgb")
        return path

    return write


def frames_or_refusal(path, start=0, stop=None):
    try:
        return [frame.tobytes() for frame in open_video(path).read(start, stop)]
    except StochnetError as error:
        assert path.name in str(error)
        return None


def is_part_of(frames, whole):
    remaining = iter(whole)
    return all(frame in remaining for frame in frames)


@pytest.mark.parametrize("name", [*VIDEOS, *PICTURES])
def test_a_cut_file_is_refused_or_gives_right_frames(write, name):
    path = write(name)
    data, whole = path.read_bytes(), frames_or_refusal(path)
    assert len(whole) in (1, 5, 24)
    lengths = np.random.default_rng(0).integers(1, len(data), 20)
    if name.endswith(".ts"):
        lengths[::2] -= lengths[::2] % 188  # as a recorder cuts them
    refused = 0
    for length in lengths:
        path.write_bytes(data[:length])
        try:
            count = len(open_video(path))
        except StochnetError as error:
            assert name in str(error)
            refused += 1
            continue
        frames = frames_or_refusal(path)
        assert len(frames) == count
        assert frames == whole if name in PICTURES else is_part_of(frames, whole)
    assert refused >= 10  # the other cuts fall between two frames, or behind the last


@pytest.mark.parametrize("name", ["h264.ts", "hevc.ts", "mpeg2.m2ts", "a.mpg", "a.hevc"])
def test_a_stream_that_lacks_its_start_begins_at_a_key_frame(write, frames_of, name):
    path = write(name)
    data, whole = path.read_bytes(), frames_of(path)
    path.write_bytes(data[len(data) // 4 :])
    frames = frames_of(path)
    assert 0 < len(frames) < len(whole)
    np.testing.assert_array_equal(frames, whole[-len(frames) :])


@pytest.mark.parametrize("name", ["h264.ts", "slices.ts", "hevc.ts"])
def test_frames_that_build_on_a_lost_packet_are_refused(write, name):
    path = write(name)
    data, whole = path.read_bytes(), frames_or_refusal(path)
    with av.open(path) as container:
        lost = [packet.pos for packet in container.demux() if packet.is_keyframe][1] + 2 * 188
    path.write_bytes(data[:lost] + data[lost + 188 :])
    frames = [frames_or_refusal(path, start, start + 1) for start in range(24)]
    assert all(frame in (None, [right]) for frame, right in zip(frames, whole, strict=True))
    assert [frames[0], frames[10], frames[-1]] == [whole[:1], None, whole[-1:]]


@pytest.mark.parametrize("name", ["h264.ts", "hevc.ts"])
def test_joined_streams_are_one_video(write, frames_of, name):
    path = write(name)
    whole = frames_of(path)
    path.write_bytes(path.read_bytes() * 2)
    np.testing.assert_array_equal(frames_of(path), [*whole, *whole])
    assert (open_video(path).fps, open_video(path).times) == (25, None)


def test_a_cameras_faulty_metadata_is_no_damage(write):
    path = write("a.hevc")
    data, whole = path.read_bytes(), frames_or_refusal(path)
    first_slice = data.index(b"\0\0\1\x28\x01")
    path.write_bytes(data[:first_slice] + b"\0\0\1\x4e\x01\x05\xf0too short\x80" + data[first_slice:])
    assert frames_or_refusal(path) == whole


@pytest.mark.parametrize("name", [*VIDEOS, *PICTURES])
def test_changed_bytes_give_frames_or_a_clear_error(write, name):
    path = write(name)
    data, whole = np.fromfile(path, np.uint8), frames_or_refusal(path)
    random = np.random.default_rng(0)
    for reach in [min(300, len(data)), len(data)] * 8:  # in the headers, and anywhere
        damaged = data.copy()
        damaged[random.integers(reach, size=3)] = random.integers(256, size=3)
        damaged.tofile(path)
        frames = frames_or_refusal(path)
        if name.endswith(".png"):  # only PNG has checksums
            assert frames in (None, whole)


def test_tiff_pages_in_a_circle_are_refused(write):
    path = write("lzw.tif")
    data = bytearray(path.read_bytes())
    with tifffile.TiffFile(path) as tiff:
        struct.pack_into("<I", data, tiff.pages.next_page_offset, tiff.pages[1].offset)
    path.write_bytes(data)
    with pytest.raises(StochnetError, match="cut off or damaged"):
        open_video(path)


@pytest.mark.parametrize("name", ["a.png", "a.webp", "a.jpg", "a.tif", "page.tif", "float.tif"])
def test_a_picture_past_the_limit_is_refused_before_decoding(tmp_path, monkeypatch, name):
    path, wide = tmp_path / name, Image.new("L", (8200, 2))
    if name == "page.tif":
        Image.new("L", (8, 8)).save(path, save_all=True, append_images=[wide])
    elif name == "float.tif":
        tifffile.imwrite(path, np.zeros((2, 8200, 3), np.float32), photometric="rgb")
    else:
        wide.save(path)
    monkeypatch.setattr(ImageFile.ImageFile, "load", None)
    monkeypatch.setattr(cv2, "imdecodemulti", None)
    with pytest.raises(StochnetError, match="8,200, and the limit is 8,192"):
        open_video(path)


def test_absurd_headers_are_refused(write):
    path = write("a.png")
    data = path.read_bytes()
    for chunk, length, values, message in [
        (b"IHDR", 13, (60_000, 60_000), "too large"),
        (b"acTL", 8, (2**31 - 1, 0), "damaged"),
    ]:
        changed, start = bytearray(data), data.index(chunk)
        struct.pack_into(">II", changed, start + 4, *values)
        struct.pack_into(">I", changed, start + 4 + length, zlib.crc32(changed[start : start + 4 + length]))
        path.write_bytes(changed)
        with pytest.raises(StochnetError, match=message):
            len(open_video(path))


def test_a_stream_that_grows_past_the_limit_is_refused(tmp_path):
    def jpeg(width, height):
        data = bytearray(cv2.imencode(".jpg", np.zeros((16, 16, 3), np.uint8))[1])
        struct.pack_into(">HH", data, data.index(b"\xff\xc0") + 5, height, width)
        return av.Packet(bytes(data))

    with av.open(tmp_path / "a.avi", "w") as container:
        stream = container.add_stream("mjpeg", 25)
        encoder = stream.codec_context
        encoder.width, encoder.height, encoder.pix_fmt = 16, 16, "yuvj420p"
        for number, packet in enumerate([jpeg(16, 16), jpeg(9000, 9000)]):
            packet.stream, packet.pts, packet.dts = stream, number, number
            container.mux(packet)
    with pytest.raises(StochnetError, match="frame 1 of its 2 cannot be decoded"):
        list(open_video(tmp_path / "a.avi").read())


def test_other_formats_under_a_pictures_name_are_not_opened(tmp_path):
    for kind in ("EPS", "PCX"):  # Pillow would run Ghostscript for the first
        Image.new("RGB", (8, 8)).save(tmp_path / "a.png", kind)
        with pytest.raises(StochnetError, match=r"not a picture\.$"):
            read_picture(tmp_path / "a.png")


def test_a_tiff_that_names_another_file_is_read_alone(tmp_path):
    tifffile.imwrite(tmp_path / "b.ome.tif", np.full((8, 8), 200, np.uint8))
    other = '<TiffData FirstT="1"><UUID FileName="b.ome.tif">urn:uuid:1</UUID></TiffData>'
    description = f'<OME><Image><Pixels SizeX="8" SizeY="8" SizeT="2">{other}</Pixels></Image></OME>'
    tifffile.imwrite(tmp_path / "a.ome.tif", np.full((8, 8), 7, np.uint8), description=description, metadata=None)
    assert [frame.max() for frame in open_video(tmp_path / "a.ome.tif").read()] == [7]
