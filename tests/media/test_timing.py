from fractions import Fraction

import numpy as np
import pytest

from stochnet.media.timing import timing_of
from stochnet.media.video import open_video, write_video

NO_B_FRAMES = {"bf": "0", "g": "5"}


def test_a_browsers_recording_has_the_rate_of_its_timestamps(real_data):
    video = open_video(real_data / "cases/browser-webm/webcam.webm")
    assert (len(video), round(video.fps, 1)) == (60, 29.9)
    np.testing.assert_allclose(video.times[:4], [0, 0.042, 0.079, 0.113])


@pytest.mark.parametrize(("name", "count", "fps"), [("pi.avi", 30, 5), ("copied.avi", 100, 25)])
def test_an_avi_that_counts_600_ticks_a_second(real_data, name, count, fps):
    video = open_video(real_data / "cases/avi-600" / name)
    assert (len(list(video.read())), video.fps, video.times) == (count, fps, None)


def test_a_screen_recording_that_slows_down(real_data):
    video = open_video(real_data / "cases/variable-rate/screen.mp4")
    assert video.fps == 50
    np.testing.assert_allclose(video.times, np.r_[np.arange(50) / 50, 1 + np.arange(50) / 10])


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts", "a.flv", "a.avi", "a.h264"])
@pytest.mark.parametrize("rate", [Fraction(30000, 1001), Fraction(60), Fraction(12)])
def test_a_containers_rounding_is_no_variable_rate(tmp_path, encode, name, rate):
    video = open_video(encode(tmp_path / name, rate=rate, times=range(100)))
    assert (video.fps, video.times) == (pytest.approx(float(rate), rel=1e-4), None)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts", "a.avi"])
@pytest.mark.parametrize(("step", "fps"), [(24, 25), (120, 5), (1200, 0.5)])
def test_the_headers_rate_yields_to_the_timestamps(tmp_path, encode, name, step, fps):
    video = open_video(encode(tmp_path / name, options=NO_B_FRAMES, rate=600, times=np.arange(20) * step))
    assert (len(video), video.fps, video.times) == (20, fps, None)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts", "a.avi"])
@pytest.mark.parametrize("b_frames", ["0", "2"])
def test_each_frame_has_its_time(tmp_path, encode, name, b_frames):
    ticks = np.r_[np.arange(30) * 2, 60 + np.arange(10) * 10, 160 + np.arange(10) * 2]
    video = open_video(encode(tmp_path / name, options={"bf": b_frames}, rate=100, times=ticks))
    assert video.fps == 50
    if (name, b_frames) != ("a.avi", "2"):  # AVI keeps only the times of decoding, which lag behind
        np.testing.assert_allclose(video.times, ticks / 100)


def test_pictures_have_no_time(tmp_path, moving_frames):
    video = open_video(write_video(tmp_path / "a.png", moving_frames(3), 10))
    assert (video.fps, video.times) == (None, None)


@pytest.mark.parametrize("count", [3, 10, 1000])
def test_one_dropped_frame_keeps_the_rate_and_shows_in_the_times(count):
    stamps = np.delete(np.arange(count + 1), count // 2) / 25
    timing = timing_of(stamps + 7, 1 / 25, [25])
    np.testing.assert_allclose(timing.times, stamps)
    assert timing.fps == 25 or count == 3


def test_a_header_that_drifts_from_even_timestamps_is_overruled():
    timing = timing_of(np.round(np.arange(3000) * 1001 / 30000, 3), 0.001, [30])
    assert (timing.fps, timing.times) == (pytest.approx(29.97, abs=1e-3), None)


def test_film_with_repeated_fields_has_the_rate_of_film():
    assert timing_of(np.cumsum([3, 2] * 200) / 60, 1 / 90000, [30]).fps == pytest.approx(24, abs=0.02)


def test_times_rise_through_repeats_and_a_restarted_clock():
    timing = timing_of(np.array([5, 6, 6, 8, 9, 2, 3, 4]) / 10, 0.001)
    assert (timing.fps, timing.times) == (10, None)
    random = np.random.default_rng(0)
    for _ in range(200):
        timing = timing_of(random.integers(0, 9, random.integers(5, 30)) / 10, 0.001, [25])
        assert timing.fps > 0
        assert timing.times is None or (timing.times[0] == 0 and (np.diff(timing.times) > 0).all())
