import os
import subprocess
import sys
import weakref
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import av
import cv2
import numpy as np
import pytest
from PIL import Image

from stochnet.core import limits
from stochnet.core.errors import StochnetError
from stochnet.media import video_index, video_seeking, video_stream
from stochnet.media.video import is_video, open_video, read_picture, write_picture, write_video

B_FRAMES = {"x264-params": "keyint=10:bframes=3:b-adapt=0:scenecut=0"}
OPEN_GOP = {"x264-params": "keyint=10:bframes=3:b-adapt=0:scenecut=0:open-gop=1"}


@pytest.mark.parametrize(
    ("name", "codec", "options"),
    [
        ("a.mp4", "libx264", B_FRAMES),
        ("a.mp4", "libx264", OPEN_GOP),
        ("a.mp4", "libx264", {"x264-params": "keyint=10:intra-refresh=1"}),
        ("a.mkv", "libx264", OPEN_GOP),
        ("a.avi", "libx264", OPEN_GOP),
        ("a.ts", "libx264", B_FRAMES),
        ("a.h264", "libx264", B_FRAMES),
        ("a.avi", "mpeg4", {"g": "10", "bf": "2"}),
        ("a.avi", "mpeg4", {"g": "10"}),
        ("a.mpg", "mpeg2video", {"g": "10", "bf": "2"}),
        ("a.webm", "libvpx-vp9", {"g": "10", "deadline": "realtime"}),
    ],
)
def test_seeking_gives_the_frames_of_reading_in_order(
    tmp_path, name, codec, options, encode, assert_seeks_like_plain_decoding
):
    assert_seeks_like_plain_decoding(encode(tmp_path / name, codec, options), 40)
    assert open_video(tmp_path / name).fps == 25


def test_frames_hidden_by_an_edit_list_do_not_count(tmp_path, encode, assert_seeks_like_plain_decoding):
    assert_seeks_like_plain_decoding(encode(tmp_path / "a.mp4", times=range(-4, 36)), 36)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.avi"])
def test_a_variable_rate_gives_each_real_frame_once(tmp_path, name, encode, assert_seeks_like_plain_decoding):
    times = [0, 1, 2, 3, 7, 8, 9, 15, 16, 17, 18, 22, 23, 25, 26, 27]
    assert_seeks_like_plain_decoding(encode(tmp_path / name, options={"bf": "0", "g": "5"}, times=times), 16)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.avi", "a.ts"])
def test_the_end_of_a_long_clip_costs_one_group_of_pictures(tmp_path, monkeypatch, name, encode):
    options = {"g": "10", "bf": "0"} if name == "a.avi" else B_FRAMES
    video = open_video(encode(tmp_path / name, options=options, times=range(300)))
    decoded, decode = [], video_stream.decode

    def counting(stream, packets):
        for frame in decode(stream, packets):
            decoded.append(frame.pts)
            yield frame

    monkeypatch.setattr(video_seeking, "decode", counting)
    monkeypatch.setattr(video_index, "decode", counting)
    assert len(video) == 300
    assert len(decoded) == (10 if name == "a.ts" else 0)  # only decoding its end shows whether a stream is cut
    decoded.clear()
    assert len(list(video.read(296))) == 4
    assert len(decoded) <= 10


def test_threads_read_one_video_at_once(tmp_path, encode):
    video = open_video(encode(tmp_path / "a.mp4"))
    with ThreadPoolExecutor(4) as pool:
        frames = list(pool.map(lambda start: next(video.read(start)), range(40)))
    np.testing.assert_array_equal(frames, list(video.read()))


@pytest.mark.skipif(sys.platform != "linux", reason="counts descriptors in /proc")
def test_no_file_stays_open(tmp_path, encode):
    path = encode(tmp_path / "a.mp4")
    before = len(list(Path("/proc/self/fd").iterdir()))
    videos = [open_video(path) for _ in range(10)]
    assert all(next(video.read(20)).shape == (48, 64, 3) for video in videos)
    assert len(list(Path("/proc/self/fd").iterdir())) <= before


def test_rotation_tags_are_applied(real_data):
    for angle in (0, 90, 180, 270):
        path = real_data / f"video/rotated/video_{angle}.mov"
        video = open_video(path)
        frame = next(video.read())
        upright = cv2.VideoCapture(str(path)).read()[1][..., ::-1]
        assert (len(video), frame.shape[1::-1]) == (3, video.size)
        assert np.abs(frame.astype(int) - upright).mean() < 3


def test_real_avi_files_seek_rightly(real_data, assert_seeks_like_plain_decoding):
    assert_seeks_like_plain_decoding(real_data / "video/ucf101/UCF-101/Diving/v_Diving_g01_c01.avi", stride=7)
    pets = open_video(real_data / "tracks/pets09_s2l1/vtest.avi")
    assert (len(pets), pets.size, pets.fps) == (795, (768, 576), 10)


@pytest.mark.parametrize("suffix", [".mp4", ".gif", ".png"])
@pytest.mark.parametrize("size", [(64, 48), (65, 47), (24, 1080)])
def test_written_video_keeps_size_order_and_colour(tmp_path, suffix, size):
    colours = [(200, 30, 30), (30, 200, 30), (30, 30, 200), (30, 30, 200), (120, 120, 120)]
    frames = (np.full((size[1], size[0], 3), colour, np.uint8) for colour in colours)
    video = open_video(write_video(tmp_path / f"a{suffix}", frames, 10))
    assert (video.size, video.fps) == (size, None if suffix == ".png" else 10)
    np.testing.assert_allclose([frame.mean((0, 1)) for frame in video.read()], colours, atol=5)
    np.testing.assert_allclose(next(video.read(4)).mean(), 120, atol=5)


@pytest.mark.parametrize("suffix", [".mp4", ".gif", ".png"])
def test_a_failed_write_leaves_nothing(tmp_path, suffix, moving_frames):
    def failing():
        yield from moving_frames(3)
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write_video(tmp_path / f"a{suffix}", failing(), 10)
    assert not list(tmp_path.iterdir())


def test_shorter_pngs_replace_longer_ones_and_spare_other_files(tmp_path, moving_frames):
    folder = write_video(tmp_path / "a.png", moving_frames(4), 10)
    (folder / "notes.txt").touch()
    write_video(tmp_path / "a.png", moving_frames(2), 10)
    assert sorted(path.name for path in folder.iterdir()) == ["000000.png", "000001.png", "notes.txt"]


def test_a_folder_is_read_in_natural_order(tmp_path):
    for number in (10, 2, 1):
        write_picture(tmp_path / f"frame{number}.PNG", np.full((5, 7, 3), number, np.uint8))
    (tmp_path / "._frame1.png").write_text("metadata that macOS leaves")
    assert is_video(tmp_path)
    assert [frame[0, 0, 0] for frame in open_video(tmp_path).read()] == [1, 2, 10]
    write_picture(tmp_path / "frame11.png", np.zeros((6, 7, 3), np.uint8))
    with pytest.raises(StochnetError, match=r"frame11.png is 7x6.*7x5"):
        list(open_video(tmp_path).read())


@pytest.mark.parametrize(
    ("mode", "value", "rgb"),
    [("L", 90, (90, 90, 90)), ("I;16", 90 * 257, (90, 90, 90)), ("RGBA", (9, 80, 200, 128), (9, 80, 200))],
)
def test_grey_and_alpha_become_rgb(tmp_path, mode, value, rgb):
    Image.new(mode, (7, 5), value).save(tmp_path / "a.png")
    np.testing.assert_array_equal(list(open_video(tmp_path / "a.png").read()), np.full((1, 5, 7, 3), rgb))


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.avi"])
def test_a_cut_off_video_is_told_with_its_frame_counts(tmp_path, name, encode):
    faststart = {"movflags": "faststart"} if name == "a.mp4" else None
    path = encode(tmp_path / name, times=range(100), container_options=faststart)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    with pytest.raises(StochnetError, match=rf"{name} is cut off: it holds \d+ of its 100 frames"):
        len(open_video(path))


@pytest.mark.parametrize("name", ["a.mp4", "a.gif", "a.jpg", "a.png"])
@pytest.mark.parametrize("share", [0, 0.7])
def test_an_empty_or_cut_off_file_is_named(tmp_path, name, share, moving_frames):
    path = tmp_path / name
    if name in ("a.mp4", "a.gif"):
        write_video(path, moving_frames(9), 10)
    else:
        write_picture(path, moving_frames(1)[0])
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * share)])
    with pytest.raises(StochnetError, match=name):
        list(open_video(path).read())


@pytest.mark.parametrize("name", ["list.mp4", "list.m3u8"])
@pytest.mark.parametrize(
    "text",
    ["ffconcat version 1.0\nfile a.ts\n", "#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\na.ts\n#EXT-X-ENDLIST\n"],
)
def test_a_playlist_is_not_followed(tmp_path, name, text, encode):
    encode(tmp_path / "a.ts")
    (tmp_path / name).write_text(text)
    with pytest.raises(StochnetError, match="not a video"):
        open_video(tmp_path / name)


def test_a_name_that_looks_like_a_protocol_is_a_file_name(tmp_path, monkeypatch, moving_frames):
    monkeypatch.chdir(tmp_path)
    assert len(open_video(write_video("concat:a.mp4", moving_frames(3), 10))) == 3


def test_frames_past_the_limit_are_refused(tmp_path):
    wide = np.zeros((16, limits.FRAME_SIDE + 2, 3), np.uint8)
    for path in write_video(tmp_path / "a.mp4", [wide], 10), write_picture(tmp_path / "a.png", wide):
        with pytest.raises(StochnetError, match="8,194, and the limit is 8,192"):
            open_video(path)


def test_importing_is_light():
    code = "import sys; sys.modules.update(av=None, imageio=None, PIL=None); import stochnet.media.video"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.avi", "a.gif"])
def test_damage_gives_frames_or_a_clear_error(tmp_path, name, encode, moving_frames):
    path = tmp_path / name
    whole = np.fromfile(write_video(path, moving_frames(5), 10) if name == "a.gif" else encode(path), np.uint8)
    random = np.random.default_rng(0)
    for _ in range(30):
        damaged = whole.copy()
        damaged[random.integers(len(whole), size=8)] = random.integers(256, size=8)
        damaged.tofile(path)
        try:
            video = open_video(path)
            assert len(list(video.read(2))) == max(0, len(video) - 2)
        except StochnetError as error:
            assert name in str(error)


@pytest.mark.parametrize("size", [(64, 48), (65, 48), (64, 47), (1, 1)])
def test_an_mp4_of_any_size_is_what_browsers_play(tmp_path, size):
    frame = np.zeros((size[1], size[0], 3), np.uint8)
    frame[40:44, 56:60] = 255
    with av.open(write_video(tmp_path / "a.mp4", [frame] * 3, 10)) as container:
        codec = container.streams.video[0].codec_context
        # The profile and the colour tag show that the encoder got its options.
        assert (codec.name, codec.profile, codec.pix_fmt, codec.colorspace) == (
            *(("vp9", "Profile 0") if size[0] % 2 or size[1] % 2 else ("h264", "Constrained Baseline")),
            "yuv420p",
            6,
        )
        shown = next(container.decode(video=0)).to_ndarray(format="rgb24")
    assert shown.shape == (size[1], size[0], 3)
    np.testing.assert_array_equal(np.argwhere(shown > 128), np.argwhere(frame > 128))


@pytest.mark.parametrize("suffix", [".mp4", ".gif", ".png"])
def test_frames_are_written_as_they_come(tmp_path, suffix):
    alive, most = weakref.WeakValueDictionary(), 0

    def frames():
        nonlocal most
        for number in range(12):
            alive[number] = frame = np.full((16, 16, 3), 20 * number, np.uint8)
            most = max(most, len(alive))
            yield frame

    assert len(open_video(write_video(tmp_path / f"a{suffix}", frames(), 10))) == 12
    assert most <= 4


@pytest.mark.parametrize("suffix", [".mp4", ".gif", ".png"])
def test_a_frame_may_be_drawn_over_the_last(tmp_path, suffix):
    def frames():
        canvas = np.zeros((16, 16, 3), np.uint8)
        for number in range(8):
            canvas[:] = 30 * number
            yield canvas

    video = open_video(write_video(tmp_path / f"a{suffix}", frames(), 10))
    np.testing.assert_allclose([frame.mean() for frame in video.read()], 30 * np.arange(8), atol=3)


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse some of these names")
@pytest.mark.parametrize(
    "name", [os.fsdecode(b"caf\xe9"), "imageio:chelsea", "<video0>", "<bytes>", "~", "a.zip/b", "%d"]
)
def test_any_name_is_only_a_name(tmp_path, monkeypatch, moving_frames, name):
    monkeypatch.chdir(tmp_path)
    frames = moving_frames(3)
    for stem in (name, f"{name}-folder/{name}"):
        for suffix in (".mp4", ".gif", ".png"):
            written = write_video(stem + suffix, frames, 10)
            assert (tmp_path / written).exists()
            assert len(list(open_video(written).read(1))) == 2
        np.testing.assert_array_equal(read_picture(write_picture(Path(stem + ".png"), frames[0])), frames[0])


@pytest.mark.parametrize("name", ["a.avi", "a.mkv", "a.mp4"])
def test_a_title_that_is_not_utf8_changes_nothing(tmp_path, name, encode, frames_of):
    clean = encode(tmp_path / name, times=range(6), title="cafe")
    (latin := tmp_path / f"latin-{name}").write_bytes(clean.read_bytes().replace(b"cafe", "café".encode("latin-1")))
    assert latin.read_bytes() != clean.read_bytes()
    np.testing.assert_array_equal(frames_of(latin), frames_of(clean))
