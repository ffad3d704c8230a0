"""Small files in the layouts of real tools, each with its right result."""

import numpy as np
import pytest

from stochnet.core.errors import StochnetError


@pytest.fixture
def cases(real_data):
    return real_data / "cases"


@pytest.mark.parametrize(
    ("name", "frames", "fps", "label"),
    [
        ("idtracker/trajectories.csv", 100, 25, None),
        ("trackmate/minutes.csv", 100, 1 / 300, None),
        ("trackmate/frames.csv", 100, None, None),
        ("trackmate/all_spots.csv", 100, None, None),
        ("trackpy/filtered.csv", 100, None, None),
        ("kitti/0000.txt", 100, 10, "Car"),
        ("argoverse/scenario.parquet", 100, None, None),
        ("argoverse/uneven.csv", 50, 10, "AV"),
        ("supervision/sink.json", 100, None, "person"),
        ("supervision/sink.csv", 100, None, "person"),
        ("cvat/annotations.xml", 99, None, "person"),
        ("ultralytics/labels", 30, 25, "0"),
        ("ultralytics/labels_conf", 30, 25, "0"),
        ("variable-rate/tracks.csv", 90, 50, None),
    ],
)
def test_three_objects(here, cases, name, frames, fps, label):
    clip = here.clip(cases / name)
    here.assert_three_objects(clip, frames)
    assert (clip.fps, clip.tracks[0].label) == (pytest.approx(fps), label)


@pytest.mark.parametrize("labels", ["labels", "labels_conf"])
def test_ultralytics_on_its_video(here, cases, labels):
    clip = here.clip(cases / "ultralytics/clip.mp4", tracks=cases / "ultralytics" / labels)
    here.assert_three_objects(clip, 30)
    assert ([track.id for track in clip.tracks], clip.first_frame, clip.tracks[0].frames[0]) == (["1", "2", "3"], 1, 1)


def test_ultralytics_rows_in_one_file_have_no_frames(here, cases):
    with pytest.raises(StochnetError, match="no frame number"):
        here.read(cases / "ultralytics/image0.txt")


@pytest.mark.parametrize(
    ("name", "start"),
    [
        ("apolloscape/train.txt", [40, 60]),
        ("apolloscape/five_columns.txt", [40, 60]),
        ("tables/xyvxvy.txt", [10.52, 3.08]),
        ("tables/xyzconf.txt", [10.5, 3]),
    ],
)
def test_unnamed_numbers_are_refused_with_columns_that_work(here, cases, name, start):
    first_row = (cases / name).read_text().splitlines()[0]
    clip = here.clip(cases / name, **here.ways_out(cases / name, match=first_row)[0])
    assert (len(clip.tracks), clip.tracks[0].points[0, 0].tolist(), clip.tracks[0].boxes) == (3, start, None)


@pytest.mark.parametrize(
    ("name", "bodies", "shape", "start"),
    [
        ("mediapipe/wide.csv", 1, (20, 33), [0.125, 0.25]),
        ("mediapipe/long.csv", 1, (20, 33), [0.125, 0.25]),
        ("sleap/analysis.csv", 3, (100, 2), [40, 50]),
        ("deeplabcut/mouseDLC_demo.h5", 1, (30, 2), [40, 50]),
        ("pose2sim/cam01_json", 1, (30, 26), [40, 60]),
    ],
)
def test_bodies(here, cases, name, bodies, shape, start):
    clip = here.clip(cases / name)
    assert [track.points.shape[:2] for track in clip.tracks] == [shape] * bodies
    assert (len(clip.skeleton.joints), clip.tracks[0].points[0, 0].tolist()) == (shape[1], start)


def test_what_is_left_out_is_told(here, cases):
    assert "Columns left out: z." in here.read(cases / "mediapipe/long.csv").notes
    assert here.clip(cases / "trackmate/all_spots.csv").dropped == {"no id": 1}


def test_a_sequence_that_numbers_points_is_no_recording(here, cases):
    assert [len(track.frames) for track in here.clip(cases / "gps-sequence/gps.csv").tracks] == [100] * 3


@pytest.mark.parametrize("name", ["apart", "overlap"])
def test_two_locations_are_two_clips(here, cases, name):
    clips = here.read(cases / f"ngsim/{name}.csv").clips
    assert [(clip.name, len(clip.tracks)) for clip in clips] == [(f"{name}/i-80", 3), (f"{name}/us-101", 3)]


def test_highd_has_corners(here, cases):
    clip = here.clip(cases / "tables/highd")
    assert (clip.tracks[0].frames[0], clip.tracks[0].points[0, 0].tolist(), clip.fps) == (1, [109, 21.25], 25)


def test_centimetres_and_millimetres_become_one_unit(here, cases):
    first, second = here.read(cases / "tables/units").clips
    assert first.units == second.units == "m"
    np.testing.assert_allclose(first.tracks[0].points, second.tracks[0].points, atol=1e-4)


@pytest.mark.parametrize("name", ["midnight.csv", "dayfirst.csv"])
def test_clock_times_and_dates_keep_their_order(here, cases, name):
    clip = here.clip(cases / "tables" / name)
    assert (clip.tracks[0].points[:, 0, 0].tolist(), clip.frame_step, clip.fps) == (list(range(20)), 1, 1)


@pytest.mark.parametrize(("name", "start"), [("utf16.txt", [195.06, 75.8]), ("cp1252.csv", [1, 1])])
def test_other_encodings(here, cases, name, start):
    assert here.clip(cases / "tables" / name).tracks[0].points[0, 0].tolist() == start


@pytest.mark.parametrize("name", ["centimetres", "metres", "persid"])
def test_petrack(here, cases, name):
    clip = here.clip(cases / f"petrack/{name}.txt")
    assert ([track.id for track in clip.tracks], clip.fps, clip.units) == (["1", "2", "3"], 25, "m")
    assert clip.tracks[0].points[0, 0] == pytest.approx([0.8, 1.2])


def test_metrica(here, cases):
    clip = here.clip(cases / "metrica/home.csv")
    starts = {track.id: track.points[0, 0].tolist() for track in clip.tracks}
    assert starts == {"Player11": [0.125, 0.25], "Player1": [0.375, 0.45833], "Ball": [0.625, 0.66667]}


def test_a_confidence_written_as_zero_drops_nothing(here, cases):
    clip = here.clip(cases / "mot/integer_confidence.txt")
    assert (len(clip.tracks), clip.dropped) == (20, {})


@pytest.mark.parametrize(("name", "first"), [("slow_part.csv", 50), ("tracks.csv", 0)])
def test_times_find_their_frames_at_a_variable_rate(here, cases, name, first):
    clip = here.clip(cases / "variable-rate/screen.mp4", tracks=cases / "variable-rate" / name)
    here.assert_three_objects(clip, 90 - first, first)
    assert clip.tracks[0].frames[0] == first
    assert clip.times[[1, 50, 89]] == pytest.approx([0.02, 1, 4.9])


def test_tracks_take_the_rate_of_their_videos_timestamps(here, cases):
    clip = here.clip(cases / "browser-webm/webcam.webm", tracks=cases / "browser-webm/tracks.txt")
    assert clip.fps == pytest.approx(29.9, abs=0.1)


def test_tracks_use_the_numbers_of_their_pictures(here, cases):
    clip = here.clip(cases / "placing/from20", tracks=cases / "placing/from20.csv")
    for frame, (x, y) in zip(clip.tracks[0].frames, clip.tracks[0].points[:, 0].astype(int), strict=True):
        red, green, _ = clip.picture(frame)[y, x]
        assert red > 200 > 100 > green


@pytest.mark.parametrize(("name", "cause"), [("small23.csv", "1.5 times as large"), ("stride2.csv", "multiplied by 2")])
def test_tracks_that_miss_what_moves_are_refused(here, cases, name, cause):
    video, tracks = cases / "placing/v.mp4", cases / "placing" / name
    with pytest.raises(StochnetError, match=f"{cause}.*--trust-tracks"):
        here.read(video, tracks=tracks)
    assert len(here.clip(video, tracks=tracks, trust_tracks=True).tracks) == 6


def test_tracks_that_follow_what_moves_are_kept(here, cases, real_data):
    assert len(here.clip(cases / "placing/v.mp4", tracks=cases / "placing/t.csv").tracks) == 6
    pets, sort = real_data / "tracks/pets09_s2l1/vtest.avi", "tracks/formats/mot/sort_PETS09-S2L1_partial.txt"
    assert len(here.clip(pets, tracks=real_data / sort).tracks) == 48


def test_eths_matrix_takes_rows_and_columns(here, real_data):
    scene, eth = real_data / "tracks/eth_ucy/scenes/eth", real_data / "tracks/formats/eth_obsmat"
    expected = np.loadtxt(scene / "H_xy.txt")
    np.savetxt("H.txt", expected)
    for matrix in (eth / "H.txt", scene / "H.txt", scene / "H_xy.txt", "H.txt"):
        clip = here.clip(eth / "obsmat.txt", background=scene / "reference.png", homography=matrix)
        np.testing.assert_allclose(clip.homography, expected)


def test_groups(here, cases):
    assert [clip.group for clip in here.read(cases / "splits/groups").clips] == [f"g{n // 2}" for n in range(8)]
    groups = [clip.group for clip in here.read(cases / "mot/MOT17").clips]
    assert (len(groups), len(set(groups)), groups[:3]) == (21, 7, ["MOT17-02"] * 3)
