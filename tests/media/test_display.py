"""Video as a player shows it: turned, mirrored, in its colours and in its shape."""

import struct
from fractions import Fraction

import av
import numpy as np
import pytest

from stochnet.media import hdr
from stochnet.media.video import open_video, read_picture, write_picture, write_video

PATCHES = np.array([(200, 30, 30), (30, 180, 60), (40, 60, 200), (128, 128, 128)])
BT709_TO_BT2020 = np.array([[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.0880, 0.8956]])
RED_AND_BLUE_WEIGHTS = {1: (0.2126, 0.0722), 6: (0.299, 0.114), 9: (0.2627, 0.0593)}  # by the matrix's number


def red_centre(frame):
    rows, columns = np.nonzero((frame[..., 0] > 150) & (frame[..., 1] < 100))
    return columns.mean(), rows.mean()


def patches_in(frame):
    height, width = frame.shape[:2]
    return frame[height // 2, width // 8 :: width // 4]


def write_patches(path, signal, bits=8, full_range=False, **tags):
    """Four patches of R'G'B' from 0 to 1, turned into Y'CbCr by the standards' formulas and stored without loss."""
    red, blue = RED_AND_BLUE_WEIGHTS[tags["colorspace"]]
    luma = signal @ [red, 1 - red - blue, blue]
    yuv = np.c_[luma, (signal[:, 2] - luma) / (2 - 2 * blue), (signal[:, 0] - luma) / (2 - 2 * red)]
    codes = yuv * 255 + [0, 128, 128] if full_range else yuv * [219, 224, 224] + [16, 128, 128]
    codes = np.rint(codes * 2 ** (bits - 8)).astype(np.uint8 if bits == 8 else np.uint16)
    with av.open(path, "w") as container:
        stream = container.add_stream("libx264", 25, options={"qp": "0"})
        encoder = stream.codec_context
        encoder.width, encoder.height, encoder.pix_fmt = 256, 16, "yuv444p" if bits == 8 else "yuv444p10le"
        frame = av.VideoFrame(256, 16, encoder.pix_fmt)
        for name, value in {"color_range": 2 if full_range else 1, **tags}.items():
            setattr(encoder, name, value)
            setattr(frame, name, value)
        for plane, values in zip(frame.planes, codes.T, strict=True):
            plane.update(np.tile(values.repeat(64), (16, 1)))
        container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def set_display_matrix(path, a, b, c, d):
    data = bytearray(path.read_bytes())
    struct.pack_into(">5i", data, data.index(b"tkhd") + 44, *(65536 * value for value in (a, b, 0, c, d)))
    path.write_bytes(data)


def test_real_mirrored_videos(real_data, frames_of):
    assert red_centre(frames_of(real_data / "cases/mirrored/selfie.mp4")[0]) == pytest.approx((279.5, 59.5), abs=0.5)
    for name, size, bottom in ("vflip.mp4", (128, 96), True), ("transpose.mp4", (96, 128), False):
        frame = frames_of(real_data / "cases/mirrored" / name)[0]
        x, y = red_centre(frame)
        assert (frame.shape[1::-1], x < size[0] / 2, y > size[1] / 2) == (size, True, bottom)


@pytest.mark.parametrize(
    ("matrix", "red"),
    [
        ((1, 0, 0, 1), (11.5, 5.5)),
        ((-1, 0, 0, 1), (51.5, 5.5)),
        ((1, 0, 0, -1), (11.5, 41.5)),
        ((-1, 0, 0, -1), (51.5, 41.5)),
        ((0, 1, 1, 0), (5.5, 11.5)),
        ((0, 1, -1, 0), (41.5, 11.5)),
        ((0, -1, 1, 0), (5.5, 51.5)),
        ((0, -1, -1, 0), (41.5, 51.5)),
    ],
)
def test_all_eight_display_matrices(tmp_path, frames_of, matrix, red):
    frame = np.zeros((48, 64, 3), np.uint8)
    frame[2:10, 8:16] = 255, 0, 0
    set_display_matrix(write_video(tmp_path / "a.mp4", [frame] * 3, 10), *matrix)
    shown = frames_of(tmp_path / "a.mp4")[2]
    assert shown.shape[:2] == ((64, 48) if matrix[1] else (48, 64))
    assert red_centre(shown) == pytest.approx(red, abs=0.5)


@pytest.mark.parametrize("matrix", RED_AND_BLUE_WEIGHTS)
@pytest.mark.parametrize(("bits", "full_range"), [(8, False), (8, True), (10, False), (10, True)])
def test_the_colour_matrix_and_range_come_from_the_tags(tmp_path, frames_of, matrix, bits, full_range):
    path = write_patches(tmp_path / "a.mp4", PATCHES / 255, bits, full_range, colorspace=matrix)
    np.testing.assert_allclose(patches_in(frames_of(path)[0]), PATCHES, atol=3)


@pytest.mark.parametrize("name", ["pq.mp4", "hlg.mov"])
def test_real_hdr_videos(real_data, frames_of, name):
    np.testing.assert_allclose(patches_in(frames_of(real_data / "cases/hdr" / name)[-1]), PATCHES, atol=8)


@pytest.mark.parametrize("transfer", [hdr.PQ, hdr.HLG])
@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
def test_ordinary_colours_in_hdr_come_back(tmp_path, frames_of, transfer, name):
    nits = 203 * (PATCHES / 255) ** 2.4 @ BT709_TO_BT2020.T
    if transfer == hdr.PQ:
        power = (nits / 10_000) ** 0.1593017578125
        signal = ((0.8359375 + 18.8515625 * power) / (1 + 18.6875 * power)) ** 78.84375
    else:
        scene = nits / 1000 * (nits @ [0.2627, 0.678, 0.0593] / 1000)[:, None] ** (-0.2 / 1.2)
        bright = 0.17883277 * np.log(np.maximum(12 * scene - 0.28466892, 1e-9)) + 0.55991073
        signal = np.where(scene <= 1 / 12, np.sqrt(3 * scene), bright)
    path = write_patches(tmp_path / name, signal, 10, colorspace=9, color_primaries=9, color_trc=transfer)
    np.testing.assert_allclose(patches_in(frames_of(path)[0]), PATCHES, atol=6)


@pytest.mark.parametrize(("transfer", "reference_white"), [(hdr.PQ, 0.58), (hdr.HLG, 0.75)])
def test_highlights_are_compressed_and_not_clipped(transfer, reference_white):
    ramp = np.linspace(0, 65535, 101).astype(np.uint16)[:, None, None] * np.ones((1, 1000, 3), np.uint16)
    greys = hdr.tone_map(ramp, transfer, 9)[:, 0, 1].astype(int)
    assert (np.diff(greys) >= 0).all()
    assert (greys[0], greys[round(100 * reference_white)]) == (0, pytest.approx(232, abs=1))
    assert greys[-1] > 250


def test_real_anamorphic_video_is_written_in_its_shape(real_data, tmp_path, frames_of):
    video = open_video(real_data / "cases/anamorphic/hdv.mp4")
    assert (video.size, video.pixel_aspect) == ((320, 240), pytest.approx(4 / 3))
    frames = frames_of(real_data / "cases/anamorphic/hdv.mp4")
    written = open_video(write_video(tmp_path / "a.mp4", frames, video.fps, video.pixel_aspect))
    assert (written.size, written.pixel_aspect) == ((427, 240), 1)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts", "a.avi"])
@pytest.mark.parametrize("aspect", [Fraction(4, 3), Fraction(8, 9), Fraction(1)])
def test_frames_keep_their_stored_size(tmp_path, encode, name, aspect):
    video = open_video(encode(tmp_path / name, options={"aspect": str(aspect)}, times=range(5)))
    assert (video.size, video.pixel_aspect) == ((64, 48), pytest.approx(aspect))


def test_turning_a_video_turns_its_pixels(tmp_path, encode):
    set_display_matrix(encode(tmp_path / "a.mp4", options={"aspect": "4/3"}, times=range(5)), 0, 1, -1, 0)
    video = open_video(tmp_path / "a.mp4")
    assert (video.size, video.pixel_aspect) == ((48, 64), 0.75)


@pytest.mark.parametrize(("aspect", "size", "red"), [(1.5, (96, 48), (35.5, 11.5)), (0.5, (64, 96), (23.5, 23.5))])
def test_output_has_square_pixels(tmp_path, frames_of, aspect, size, red):
    frame = np.zeros((48, 64, 3), np.uint8)
    frame[8:16, 20:28] = 255, 0, 0
    shown = [frames_of(write_video(tmp_path / name, [frame], 10, aspect))[0] for name in ("a.mp4", "a.gif", "a.png")]
    for picture in [*shown, read_picture(write_picture(tmp_path / "a.jpg", frame, aspect))]:
        assert (picture.shape[1::-1], red_centre(picture)) == (size, pytest.approx(red, abs=0.6))


def test_16_bit_grey_video_is_scaled_like_pictures(tmp_path, frames_of):
    with av.open(tmp_path / "a.mkv", "w") as container:
        stream = container.add_stream("ffv1", 25)
        encoder = stream.codec_context
        encoder.width, encoder.height, encoder.pix_fmt = 16, 16, "gray16le"
        for value in (0, 1023, 341, 4000):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(np.full((16, 16), value, np.uint16), "gray16le")))
        container.mux(stream.encode())
    assert frames_of(tmp_path / "a.mkv")[:, 0, 0, 0].tolist() == [0, 255, 85, 255]
