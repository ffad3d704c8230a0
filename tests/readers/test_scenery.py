"""Tracks on their video or picture."""

from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np
import pytest

from stochnet.core.errors import StochnetError
from stochnet.media.video import write_picture, write_video

FRAMES = 60
PATHS = np.array(
    [
        [(x + dx * n, y + dy * n) for n in range(FRAMES)]
        for x, y, dx, dy in [(20, 20, 2, 0.5), (140, 100, -2, 0), (30, 110, 1, -1.5)]
    ]
)
GROUND = cv2.blur(np.random.default_rng(0).integers(60, 160, (120, 160, 3), np.uint8), (5, 5))


def picture(frame):
    drawn = GROUND.copy()
    for x, y in PATHS[:, frame].astype(int).tolist():
        cv2.circle(drawn, (x, y), 3, (255, 0, 0), -1)
    return drawn


def table(paths, frames, name="frame"):
    rows = [
        f"{frame},{k},{x},{y}\n" for k, path in enumerate(paths) for frame, (x, y) in zip(frames, path, strict=True)
    ]
    return f"{name},id,x,y\n" + "".join(rows)


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    return write_video(tmp_path_factory.mktemp("video") / "v.mp4", map(picture, range(FRAMES)), 25)


@pytest.mark.parametrize(
    ("paths", "cause"),
    [
        (PATHS / 1.5, "1.5 times as large"),
        (PATHS[:, ::2], "frame numbers multiplied by 2"),
        (PATHS[:, ::-1], "picture stands still"),
    ],
)
def test_tracks_that_miss_what_moves_are_refused_unless_trusted(here, video, paths, cause):
    tracks = here.write("t.csv", table(paths, range(paths.shape[1])))
    with pytest.raises(StochnetError, match=f"{cause}.*--trust-tracks"):
        here.read(video, tracks=tracks)
    assert len(here.clip(video, tracks=tracks, trust_tracks=True).tracks) == 3


def test_corners_in_place_of_centres_are_refused(here, video):
    def boxes(paths):
        return here.write("t.csv", table(paths, range(FRAMES)).replace("\n", ",7,7\n").replace("y,7,7", "y,w,h"))

    assert len(here.clip(video, tracks=boxes(PATHS)).tracks) == 3
    with pytest.raises(StochnetError, match="top left corner"):
        here.read(video, tracks=boxes(PATHS - 3.5))


@pytest.mark.parametrize("frames", [range(FRAMES), range(20), range(0, FRAMES, 5)])
def test_tracks_that_follow_what_moves_are_kept(here, video, frames):
    noise = np.random.default_rng(0).normal(0, 0.5, PATHS.shape)
    assert len(here.clip(video, tracks=here.write("t.csv", table((PATHS + noise)[:, frames], frames))).tracks) == 3


@pytest.mark.parametrize(("names", "numbers", "first"), [(20, 20, 20), (20, 0, 0), (1, 1, 1), (1, 0, 0)])
def test_tracks_may_use_the_numbers_in_their_pictures_names(here, names, numbers, first):
    for frame in range(30):
        write_picture(Path(f"frames/take2_{names + frame:04}.png"), picture(frame))
    clip = here.clip("frames", tracks=here.write("t.csv", table(PATHS[:, :9], range(numbers, numbers + 9))))
    assert clip.first_frame == first
    np.testing.assert_array_equal(clip.picture(numbers + 3), picture(3))


def test_times_go_to_the_frames_of_a_variable_rate(here):
    times = np.append(np.arange(30) * 20, 600 + np.arange(30) * 100)
    with av.open("v.mkv", "w") as file:
        stream = file.add_stream("ffv1", 50, width=160, height=120, time_base=Fraction(1, 1000))
        stream.codec_context.time_base = Fraction(1, 1000)
        for number, time in enumerate(times.tolist()):
            frame = av.VideoFrame.from_ndarray(picture(number), "rgb24")
            frame.pts, frame.time_base = time, Fraction(1, 1000)
            file.mux(stream.encode(frame))
        file.mux(stream.encode())
    clip = here.clip("v.mkv", tracks=here.write("t.csv", table(PATHS[:, 20:], times[20:] + 3, "time_ms")))
    assert clip.tracks[0].frames.tolist() == list(range(20, FRAMES))
    for found in (clip, here.clip("v.mkv")):
        np.testing.assert_allclose(found.times, times / 1000)
    assert here.clip("v.mkv", fps=10).times is None
    with pytest.raises(StochnetError, match="has 60 frames"):
        here.read("v.mkv", tracks=here.write("t.csv", table(PATHS[:, :2], [0, 9000], "time_ms")))


def test_bodies_in_fractions_of_the_picture_become_pixels(here, video):
    poses = here.write("p.csv", "frame,nose_x,nose_y,ear_x,ear_y\n0,0.5,0.5,0.25,0.75\n")
    assert here.clip(video, poses=poses).tracks[0].points.tolist() == [[[80, 60], [40, 90]]]


def test_joints_beside_a_box_are_taken_only_as_poses(here, video):
    both = here.write("p.csv", "frame,id,x1,y1,x2,y2,nose_x,nose_y,ear_x,ear_y\n0,1,10,10,30,50,20,15,22,14\n")
    assert here.clip(video, tracks=both).tracks[0].points.tolist() == [[[20, 30]]]
    assert here.clip(video, poses=both).tracks[0].points.tolist() == [[[20, 15], [22, 14]]]


def test_tracks_in_one_quarter_of_a_still_picture_are_refused_unless_trusted(here):
    write_picture(Path("map.png"), GROUND)
    tracks = here.write("t.csv", table(np.concatenate([PATHS, PATHS]) / 2, range(FRAMES)))
    with pytest.raises(StochnetError, match="--trust-tracks"):
        here.read(tracks, background="map.png")
    assert here.clip(tracks, background="map.png", trust_tracks=True).units == "px"


@pytest.mark.parametrize(
    ("matrix", "order", "swapped"),
    [
        ("H.txt", None, False),
        ("H.txt", "row-column", True),
        ("seq_eth/H.txt", None, True),
        ("seq_eth/H.txt", "xy", False),
    ],
)
def test_the_order_of_a_homography(here, matrix, order, swapped):
    write_picture(Path("map.png"), GROUND)
    here.write(matrix, "0.1 0 0\n0 0.2 0\n0 0 1\n")
    clip = here.table("frame,x_m,y_m\n0,5,5\n", background="map.png", homography=matrix, homography_order=order)
    assert clip.homography @ [10, 30, 1] == pytest.approx([3, 2, 1] if swapped else [1, 6, 1])


def test_a_homography_is_in_the_files_own_units(here):
    write_picture(Path("map.png"), GROUND)
    here.write("H.txt", "10 0 0\n0 10 0\n0 0 1\n")
    clip = here.table("frame,x_cm,y_cm\n0,500,400\n", background="map.png", homography="H.txt")
    assert clip.homography @ [50, 40, 1] == pytest.approx([*clip.tracks[0].points[0, 0], 1])
