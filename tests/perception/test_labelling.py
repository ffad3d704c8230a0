import dataclasses
import subprocess
import sys

import cv2
import numpy as np
import pytest
from scipy.io import loadmat

import stochnet
from stochnet.core.clip import Clip, Track
from stochnet.core.errors import StochnetError
from stochnet.core.options import InputOptions
from stochnet.core.pictures import mapped
from stochnet.media.video import open_video
from stochnet.perception import blazepose
from stochnet.perception.labelling import label_clip, label_clips, people_detector
from stochnet.perception.smoothing import smooth
from stochnet.perception.stabilising import StabilisedVideo, Stabiliser
from stochnet.skeleton import convert
from stochnet.skeletons import COCO_18, JHMDB_15

NECK = COCO_18.joints.index("neck")


class Frames:
    fps = 30.0

    def __init__(self, frames):
        self.frames = list(frames)
        self.size = self.frames[0].shape[1::-1]

    def __len__(self):
        return len(self.frames)

    def read(self, start=0, stop=None):
        return iter(self.frames[start:stop])


def clip_of(frames, **fields):
    return Clip("clip", video=Frames(frames), **fields)


@pytest.fixture(scope="module")
def options(pose_file):
    return InputOptions(pose_model=pose_file)


@pytest.fixture(scope="module")
def keeper(real_data):
    """Forty frames of a goalkeeper, with a panning camera."""
    return list(open_video(next(real_data.glob("pose/jhmdb_sample/Rename_Images/*/*"))).read())


@pytest.fixture(scope="module")
def pair(keeper):
    """The goalkeeper twice, side by side, about 140 px apart."""
    return [np.hstack([frame[:, 100:240]] * 2) for frame in keeper[28:]]


def test_joints_match_the_true_ones_left_and_right_included(real_data, options, keeper):
    # MATLAB counts pixels from 1.
    truth = loadmat(next(real_data.glob("pose/jhmdb_sample/joint_positions/*/*/*.mat")))["pos_img"].T - 1
    clip = label_clip(clip_of(keeper), options)
    [track] = clip.tracks
    assert track.frames.tolist() == list(range(40))
    found = convert(track.points, clip.skeleton, JHMDB_15)
    reach = 0.2 * np.ptp(truth, axis=1).max(axis=1, keepdims=True)

    def share_within_reach(points):
        return (np.linalg.norm(points - truth, axis=-1)[:, 3:] <= reach).mean()

    assert share_within_reach(found) >= 0.85 > share_within_reach(found[:, JHMDB_15.mirrored])


@pytest.mark.parametrize("stabilise", [False, True])
def test_rows_never_depend_on_later_frames(options, keeper, stabilise):
    options = options.updated({"stabilise": stabilise})
    short = label_clip(clip_of(keeper[:7]), options)
    long = label_clip(clip_of(keeper[:7] + [np.zeros_like(keeper[0])] * 8 + keeper[30:33]), options)
    np.testing.assert_array_equal(short.tracks[0].points, long.tracks[0].points[:7])
    np.testing.assert_array_equal(list(short.video.read()), list(long.video.read(0, 7)))
    assert long.tracks[0].frames[:7].tolist() == list(range(7))
    assert long.dropped["poses of low confidence"] >= 8


def test_frames_limit_the_work_and_keep_the_sources_numbers(options, keeper):
    clip = clip_of(keeper, first_frame=1)
    assert label_clip(clip, options, range(37, 99)).tracks[0].frames.tolist() == [37, 38, 39, 40]
    assert label_clip(clip, options, range(50, 60)).tracks == []


def test_clips_labelled_side_by_side_get_the_poses_that_each_gets_alone(options, keeper):
    clips = [clip_of(keeper[start : start + 6]) for start in (0, 10, 20)]
    for clip, together in zip(clips, label_clips(clips, options), strict=True):
        np.testing.assert_array_equal(together.tracks[0].points, label_clip(clip, options).tracks[0].points)


def test_a_person_keeps_their_id_across_a_short_gap(options, keeper):
    [track] = label_clip(clip_of([*keeper[30:33], np.zeros_like(keeper[0]), *keeper[34:36]]), options).tracks
    assert track.frames.tolist() == [0, 1, 2, 4, 5]


def test_two_people_are_found_and_kept_apart(options, pair):
    tracks = label_clip(clip_of(pair), options).tracks
    assert sorted(set((track.points[:, NECK, 0] // 140).tolist()) == {0} for track in tracks) == [False, True]
    assert abs(tracks[0].points[-1, NECK, 0] - tracks[1].points[-1, NECK, 0]) == pytest.approx(140, abs=8)


def test_boxes_choose_the_person_and_lend_their_id(options, pair):
    box = Track("007", np.arange(2, 6), np.tile([210.0, 155.0], (4, 1, 1)), np.tile([70.0, 150.0], (4, 1)), "val")
    [track] = label_clip(clip_of(pair, tracks=[box]), options).tracks
    assert (track.id, track.split, track.frames.tolist()) == ("007", "val", [2, 3, 4, 5])
    assert (np.abs(track.points[:, NECK, 0] - 210) < 25).all()
    with pytest.raises(StochnetError, match="needs boxes"):
        label_clip(clip_of(pair, tracks=[dataclasses.replace(box, boxes=None)]), options)


def test_a_clip_with_nobody_has_no_tracks(options, keeper):
    assert label_clip(clip_of(frame[:, :150] for frame in keeper[:6]), options).tracks == []


def test_bottles_are_not_people(real_data, options):
    video = open_video(next(real_data.glob("video/open_licensed/**/bottle-detection.mp4")))
    assert label_clip(Clip("bottles", video=video), options, range(30, 60)).tracks == []


def test_a_tiny_clip_of_jumping_jacks(real_data, options):
    video = open_video(real_data / "video/weizmann64/jack/s04_jack.mp4")
    [track] = label_clip(Clip("jack", video=video), options, range(30)).tracks
    above_neck = track.points[:, NECK, 1] - track.points[:, COCO_18.joints.index("left_wrist"), 1]
    assert len(track.frames) == 30
    assert above_neck.max() > 10 and above_neck.min() < -10


def test_stabilised_points_and_video_agree_and_stand_still(options, keeper):
    shaken = [keeper[35][:, shift : shift + 280] for shift in (0, 12, 4, 24)]
    clip = label_clip(clip_of(shaken), options.updated({"stabilise": True}))
    assert np.ptp(clip.tracks[0].points[:, NECK], axis=0).max() < 5
    for frame in clip.video.read():
        assert np.abs(frame[:, 30:].astype(int) - shaken[0][:, 30:]).mean() < 3


def test_a_shaking_camera_does_not_move_a_still_body(options, keeper):
    shaken = [keeper[35][:, shift : shift + 280] for shift in 3 * np.arange(14)]
    clip = label_clip(clip_of(shaken, fps=30), options)
    assert np.ptp(clip.tracks[0].points[:, NECK, 0]) > 30
    forecast = stochnet.load("pose").sample([clip])
    assert np.abs(forecast.points[0, 0] - forecast.past[0, -1]).mean() < 5


def test_small_people_are_found(real_data, options, detector_file):
    video = open_video(real_data / "tracks/pets09_s2l1/vtest.avi")
    assert len(label_clip(Clip("square", video=video), options, range(300, 302)).tracks) >= 5


def test_with_a_given_pose_model_nothing_is_fetched(options, monkeypatch, tmp_path):
    monkeypatch.delenv("STOCHNET_MODELS")
    monkeypatch.setattr("pooch.os_cache", lambda _: tmp_path)
    monkeypatch.setattr("pooch.retrieve", lambda *_: pytest.fail("It tried to download a file."))
    assert people_detector(options) is None


def test_the_steady_view_follows_a_long_pan():
    scene = cv2.GaussianBlur(np.random.default_rng(0).integers(0, 256, (120, 400, 3), np.uint8), (0, 0), 2)
    frames = [scene[:, shift : shift + 160] for shift in range(0, 100, 4)]
    stabiliser = Stabiliser((160, 120))
    homographies = np.array([stabiliser.advance(frame) for frame in frames])
    shifts = [mapped(np.array([80.0, 60.0]), homography)[0] - 80 for homography in homographies]
    assert shifts[5] == pytest.approx(20, abs=0.5)
    assert shifts[-1] == pytest.approx(160 / 4, abs=3)
    [frame] = StabilisedVideo(Frames(frames), homographies, 0).read(5, 6)
    assert np.abs(frame[:, 25:].astype(int) - frames[0][:, 25:]).mean() < 1


def test_smoothing_removes_jitter_lags_little_and_keeps_gaps():
    seconds, sizes = np.arange(60) / 30, np.full(60, 100.0)
    jitter = np.random.default_rng(0).normal(size=(60, 18, 2))
    assert smooth(jitter, seconds, sizes).std() < 0.6
    fast = np.tile(200 * seconds[:, None, None], (1, 1, 2))
    fast[30] = np.nan
    lag = fast - smooth(fast, seconds, sizes)
    assert np.flatnonzero(np.isnan(lag[:, 0, 0])).tolist() == [30]
    assert np.nanmax(lag) < 0.5 * 200 / 30


def test_a_missing_or_wrong_model_says_where_to_get_one(tmp_path, monkeypatch):
    monkeypatch.setenv("STOCHNET_MODELS", str(tmp_path))
    (tmp_path / "wrong.task").write_text("not a model")
    for path in (None, tmp_path / "missing.task", tmp_path / "wrong.task"):
        with pytest.raises(StochnetError, match=r"https://.*pose_landmarker_full\.task"):
            label_clip(Clip("clip"), InputOptions(pose_model=path))


def test_the_model_is_loaded_once(options):
    assert blazepose.load(options.pose_model) is blazepose.load(options.pose_model)


def test_importing_the_pose_code_loads_nothing_heavy():
    code = "import sys, stochnet.readers.poses, stochnet.perception.labelling; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"scipy", "pandas", "cdflib", "ai_edge_litert", "keras"} & set(loaded)
