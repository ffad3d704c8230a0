import numpy as np
import pytest

from stochnet.core.errors import StochnetError


def timed(times, name="time"):
    return f"{name};id;x;y\n" + "".join(f"{time};a;{row};2\n" for row, time in enumerate(times))


@pytest.mark.parametrize(
    "times",
    [
        ["23:59:59", "00:00:00", "00:00:01"],
        ["31/01/2024 23:59:59", "01/02/2024 00:00:00", "01/02/2024 00:00:01"],
        ["1/31/2024 23:59:59", "2/1/2024 00:00:00", "2/1/2024 00:00:01"],
        ["1/31/24 11:59:59 PM", "2/1/24 12:00:00 AM", "2/1/24 12:00:01 AM"],
        ["01.02.2024 23:59:59,5", "02.02.2024 00:00:00,5", "02.02.2024 00:00:01,5"],
        ["2024/01/31 23:59:59", "2024/02/01 00:00:00", "2024/02/01 00:00:01"],
        ["31 Jan 2024 23:59:59", "1 Feb 2024 00:00:00", "1 Feb 2024 00:00:01"],
        ["2024-03-31 01:59:59+01", "2024-03-31 03:00:00+02", "2024-03-31 03:00:01+02"],
    ],
)
def test_times_a_second_apart(here, times):
    clip = here.table(timed(times))
    (track,) = clip.tracks
    assert (track.points[:, 0, 0].tolist(), np.diff(track.frames).tolist(), clip.fps) == ([0, 1, 2], [1, 1], 1)


def test_a_date_may_have_its_own_column(here):
    clip = here.table("date,time,x,y\n2024-01-31,09:00:00,0,0\n2024-01-31,09:00:01,1,0\n2024-02-01,09:00:00,2,0\n")
    assert clip.tracks[0].frames.tolist() == [32400, 32401, 32400 + 86400]


def test_dates_that_could_be_either_way_round_are_refused(here):
    with pytest.raises(StochnetError, match=r"line 2: .* the day or the month first"):
        here.table(timed(["01/02/2024 10:00:00", "01/02/2024 10:00:01"]))


@pytest.mark.parametrize(
    "steps",
    [
        [0.1] * 9 + [0.16] + [0.1] * 9,
        [0.02] * 30 + [0.1] * 20,
        [0.1] * 30 + [0.02] * 10,
        np.random.default_rng(0).uniform(0.02, 0.05, 200).round(4),
    ],
)
def test_uneven_times_leave_no_gaps_and_are_kept(here, steps):
    times = 3 + np.append(0, np.cumsum(steps)).round(6)
    clip = here.table(timed(times))
    assert (clip.first_frame, clip.tracks[0].frames.tolist()) == (0, list(range(len(times))))
    np.testing.assert_allclose(clip.times, times)
    assert clip.fps == pytest.approx(1 / np.median(steps), rel=0.005)


def test_a_pause_among_uneven_times_stays_a_gap(here):
    times = np.cumsum([0.1, 0.1, 0.15, 0.1, 0.1, 2, 0.1, 0.1, 0.1]).round(3)
    clip = here.table(timed(times))
    frames = clip.tracks[0].frames
    assert np.diff(frames).tolist() == [1, 1, 1, 1, 20, 1, 1, 1]
    np.testing.assert_allclose(clip.times[frames], times)


def test_rows_stamped_one_after_the_other_share_their_frame(here):
    moments = np.cumsum(np.random.default_rng(0).uniform(0.02, 0.05, 50))
    text = "time,id,x,y\n" + "".join(f"{moment + k / 1e4},{k},1,2\n" for moment in moments for k in range(3))
    assert [track.frames.tolist() for track in here.table(text).tracks] == [list(range(50))] * 3


def test_tracks_with_clocks_of_their_own_keep_their_times(here):
    times = np.cumsum(np.random.default_rng(0).uniform(0.6, 1.5, (3, 40)), axis=1).round(4)
    clip = here.table("time,id,x,y\n" + "".join(f"{time},{k},1,2\n" for k in range(3) for time in times[k]))
    np.testing.assert_allclose([clip.times[track.frames] for track in clip.tracks], times)


def test_frames_beside_uneven_times_keep_both(here):
    times = np.append(np.arange(10) * 0.02, 0.2 + np.arange(10) * 0.1).round(3)
    text = "frame,time,x,y\n" + "".join(f"{100 + frame},{time},1,2\n" for frame, time in enumerate(times))
    clip = here.table(text)
    np.testing.assert_allclose(clip.times[clip.tracks[0].frames - clip.first_frame], times)
    assert (here.table(text, fps=5).times, here.table(text, fps=5).fps) == (None, 5)


@pytest.mark.parametrize("digits", [0, 2])
def test_rounded_times_beside_frames_are_even(here, digits):
    clip = here.table("frame,time,x,y\n" + "".join(f"{n},{round(n / 60, digits)},1,2\n" for n in range(601)))
    assert (clip.times, clip.fps) == (None, 60)


def test_of_several_rows_for_one_frame_the_nearest_is_kept(here):
    clip = here.table(timed([0, 0.04, 0.09, 0.13, 0.2]), fps=10)
    assert (clip.tracks[0].points[:, 0, 0].tolist(), clip.dropped) == ([0, 2, 4], {"between frames": 2})
    with pytest.raises(StochnetError, match="twice"):
        here.table(timed([0, 0.1, 0.1]), fps=10)
