"""Stacks, animations, deep pictures and EXIF orientation."""

import av
import cv2
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageOps

from stochnet.core.errors import StochnetError
from stochnet.media.picture_files import is_stack
from stochnet.media.video import is_video, open_video, read_picture, write_picture


def save_frames(path, frames, **options):
    first, *rest = map(Image.fromarray, frames)
    first.save(path, save_all=True, append_images=rest, lossless=True, **options)
    return path


def save_folder(folder, frames, suffix=".png"):
    for number, frame in enumerate(frames):
        assert cv2.imwrite(folder / f"{number}{suffix}", frame[..., ::-1] if frame.ndim == 3 else frame)
    return folder


@pytest.mark.parametrize(("name", "fps"), [("stack.tif", None), ("animated.png", 25), ("animated.webp", 25)])
def test_real_stacks_have_ten_frames(real_data, frames_of, name, fps):
    path = real_data / "cases/tiff-stack" / name
    pages = cv2.imreadmulti(path.with_name("stack.tif"), flags=cv2.IMREAD_COLOR)[1]
    frames = frames_of(path)
    assert (len(frames), open_video(path).fps, open_video(path).times) == (10, fps, None)
    assert np.abs(frames.astype(int) - pages).mean((1, 2, 3)).max() < (1 if name == "animated.webp" else 1e-9)


def test_real_10_bit_frames(real_data, frames_of):
    for frame in frames_of(real_data / "cases/16-bit/frames"):
        assert np.unique(frame).tolist() == [30, 60, 90, 179]


@pytest.mark.parametrize(("name", "fps"), [("a.tif", None), ("a.png", 20), ("a.apng", 20), ("a.webp", 20)])
def test_a_stack_is_a_video(tmp_path, moving_frames, frames_of, name, fps):
    frames = moving_frames(6)
    frames[3] = frames[2]  # which an animation's encoder merges into one picture
    path = save_frames(tmp_path / name, frames, duration=50)
    np.testing.assert_array_equal(frames_of(path), frames)
    np.testing.assert_array_equal(read_picture(path), frames[0])
    assert (is_video(path), is_stack(path), open_video(path).fps, open_video(path).times) == (True, True, fps, None)


@pytest.mark.parametrize("name", ["a.png", "a.webp"])
def test_an_animation_with_uneven_durations_has_times(tmp_path, moving_frames, name):
    video = open_video(save_frames(tmp_path / name, moving_frames(5), duration=[40, 40, 40, 130, 40]))
    np.testing.assert_allclose(video.times, [0, 0.04, 0.08, 0.12, 0.25])
    assert (len(video), video.fps) == (5, 25)


def test_previews_are_not_frames(tmp_path, moving_frames, frames_of):
    frames = moving_frames(4)
    np.testing.assert_array_equal(frames_of(save_frames(tmp_path / "a.png", frames, default_image=True)), frames[1:])
    assert len(open_video(save_frames(tmp_path / "a.jpg", frames[:2], format="MPO"))) == 1
    with tifffile.TiffWriter(tmp_path / "a.tif") as tiff:
        for frame in frames:
            tiff.write(frame)
            tiff.write(frame[::4, ::4], subfiletype=1)
    np.testing.assert_array_equal(frames_of(tmp_path / "a.tif"), frames)


def test_a_stack_is_not_taken_for_one_frame_of_its_folder(tmp_path, moving_frames):
    write_picture(tmp_path / "a.tif", moving_frames(1)[0])
    save_frames(tmp_path / "b.tif", moving_frames(3))
    with pytest.raises(StochnetError, match=r"b.tif holds several frames"):
        list(open_video(tmp_path).read())


@pytest.mark.parametrize("kind", ["imagej", "ome"])
def test_a_hyperstack_is_refused(tmp_path, kind):
    values = np.ones((5, 2, 8, 8), np.uint16)
    tifffile.imwrite(tmp_path / "a.tif", values, metadata={"axes": "TCYX"}, **{kind: True})
    with pytest.raises(StochnetError, match="hyperstack"):
        open_video(tmp_path / "a.tif")
    tifffile.imwrite(tmp_path / "a.tif", values[:, 0], metadata={"axes": "TYX"}, **{kind: True})
    assert len(open_video(tmp_path / "a.tif")) == 5


def test_layouts_that_would_be_misread_are_refused(tmp_path):
    path, values = tmp_path / "a.tif", np.ones((3, 8, 8), np.uint16)
    tifffile.imwrite(path, values, imagej=True, truncate=True, metadata={"axes": "TYX"})
    with pytest.raises(StochnetError, match="frames=3, but has 1 pages"):
        open_video(path)
    tifffile.imwrite(path, values, photometric="rgb", planarconfig="separate")
    with pytest.raises(StochnetError, match="separate planes"):
        open_video(path)
    save_frames(path, [np.ones((8, 8), np.uint8), np.ones((8, 9), np.uint8)])
    with pytest.raises(StochnetError, match=r"is 9x8.*8x8"):
        list(open_video(path).read())


@pytest.mark.parametrize(
    ("dtype", "white"),
    [("u1", 255), ("u2", 1023), ("u2", 65535), ("i2", 4095), ("i4", 4095), ("u4", 4095), ("f4", 1), ("f8", 1)],
)
@pytest.mark.parametrize("colour", [False, True])
@pytest.mark.parametrize(
    "layout",
    [
        {},
        {"byteorder": ">"},
        {"byteorder": ">", "compression": "zlib"},
        {"bigtiff": True, "compression": "zlib"},
        {"bigtiff": True, "byteorder": ">"},
        {"tile": (16, 16)},
    ],
)
def test_tiff_stacks_of_any_depth(tmp_path, frames_of, dtype, white, colour, layout):
    shown = np.random.default_rng(0).integers(0, 256, (2, 16, 20, 3 if colour else 1))
    values = (shown * (white / 255)).astype(dtype).squeeze()
    tifffile.imwrite(tmp_path / "a.tif", values, photometric="rgb" if colour else "minisblack", **layout)
    np.testing.assert_allclose(frames_of(tmp_path / "a.tif"), np.broadcast_to(shown, (2, 16, 20, 3)), atol=1)


@pytest.mark.parametrize("name", ["grey.png", "colour.png", "grey.pgm", "colour.ppm", "colour.tif"])
@pytest.mark.parametrize("bits", [8, 10, 12, 14, 16])
def test_a_folder_has_one_scale_from_its_first_frame(tmp_path, frames_of, name, bits):
    shown = np.random.default_rng(0).integers(0, 256, (8, 9, 3))
    shown = np.array([shown, shown // 4, shown // 16])
    if name.startswith("grey"):
        shown[:] = shown[..., :1]
    values = np.rint(shown * ((2**bits - 1) / 255)).astype(np.uint16)
    folder = save_folder(tmp_path, values[..., 0] if name.startswith("grey") else values, name[-4:])
    np.testing.assert_array_equal(frames_of(folder), shown)


def test_an_apng_with_deep_colours(tmp_path, frames_of):
    shown = np.random.default_rng(0).integers(0, 256, (3, 8, 8, 3))
    with av.open(tmp_path / "a.png", "w", format="apng") as container:
        stream = container.add_stream("apng", 10)
        encoder = stream.codec_context
        encoder.width, encoder.height, encoder.pix_fmt = 8, 8, "rgb48be"
        for values in np.rint(shown * 1023 / 255).astype(np.uint16):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(values, "rgb48be")))
        container.mux(stream.encode())
    np.testing.assert_array_equal(frames_of(tmp_path / "a.png"), shown)


def test_no_frame_depends_on_a_later_one(tmp_path, frames_of):
    random = np.random.default_rng(0)
    frames = [random.integers(0, top, (8, 8), np.uint16) for top in (1, 1, 1000, 200, 60000, 4000)]
    whole = frames_of(save_frames(tmp_path / "all.tif", frames))
    assert whole.max((1, 2, 3)).tolist() == [0, 0, round(frames[2].max() / 1023 * 255), 50, 255, 255]
    for count in range(1, len(frames)):
        np.testing.assert_array_equal(frames_of(save_frames(tmp_path / "part.tif", frames[:count])), whole[:count])


@pytest.mark.parametrize(
    ("values", "dtype", "greys"),
    [
        ([29_000, 29_200, 30_000], "u2", [0, 51, 255]),  # a thermal camera's hundredths of a kelvin
        ([-1000, -600, 1000], "i2", [0, 51, 255]),
        ([20.0, 22.0, 30.0], "f4", [0, 51, 255]),
        ([1e-6, 2e-6, 6e-6], "f4", [0, 51, 255]),
        ([np.nan, 0.2, 0.8, np.inf], "f4", [0, 51, 204, 255]),
        ([0, 1, 5], "u2", [0, 1, 5]),
        ([0.2, 0.2], "f4", [51, 51]),
    ],
)
def test_values_with_no_natural_white_are_stretched(tmp_path, values, dtype, greys):
    tifffile.imwrite(tmp_path / "a.tif", np.array([values], dtype))
    assert read_picture(tmp_path / "a.tif")[0, :, 0].tolist() == greys


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize(
    ("suffix", "mode"),
    [(".jpg", "RGB"), (".jpg", "L"), (".jpg", "CMYK"), (".png", "P"), (".webp", "RGB"), (".tif", "RGB"), (".tif", "L")],
)
def test_exif_orientation(tmp_path, moving_frames, frames_of, orientation, suffix, mode):
    path, exif = tmp_path / f"a{suffix}", Image.Exif()
    exif[0x0112] = orientation
    Image.fromarray(moving_frames(1)[0]).convert(mode).save(path, exif=exif)
    with path.open("rb") as file:
        upright = np.array(ImageOps.exif_transpose(Image.open(file)).convert("RGB"))
    assert upright.shape[:2] == ((64, 48) if orientation > 4 else (48, 64))
    np.testing.assert_array_equal(read_picture(path), upright)
    np.testing.assert_array_equal(frames_of(tmp_path), [upright])


@pytest.mark.parametrize("shape", [(2, 6, 8), (2, 6, 8, 3)])
def test_a_deep_tiff_is_turned_once(tmp_path, frames_of, shape):
    shown = np.random.default_rng(0).integers(0, 256, shape)
    tifffile.imwrite(tmp_path / "a.tif", (257 * shown).astype(np.uint16), extratags=[(274, "H", 1, 6, False)])
    expected = np.rot90(shown.reshape(2, 6, 8, -1), -1, (1, 2))
    np.testing.assert_array_equal(frames_of(tmp_path / "a.tif"), np.broadcast_to(expected, (2, 8, 6, 3)))
