"""The skeleton video, and the examples that the video generators learn from."""

import dataclasses

import numpy as np
import pytest

from stochnet.core.clip import Clip, Track
from stochnet.core.errors import StochnetError
from stochnet.core.forecast import PointForecast
from stochnet.core.noise import Draws
from stochnet.core.skeleton import Skeleton
from stochnet.drawing.skeletons import limb_colours
from stochnet.inference.pose_to_video import on_frames
from stochnet.readers.arrays import ArrayVideo
from stochnet.runs.presets import configure
from stochnet.tasks.skeleton_video import skeleton_video
from stochnet.tasks.video import VideoTask

ARM = Skeleton.from_names("arm", ["shoulder", "elbow", "wrist"], [["shoulder", "elbow", "wrist"]])


def test_each_limb_has_its_colour_on_black_and_an_unknown_one_is_left_out():
    poses = np.array([[[4, 5], [20, 5], [20, 25]], [[4, 9], [20, 9], [np.nan, np.nan]]])
    video = skeleton_video(poses, ARM, (48, 32))
    assert video.shape == (2, 32, 48, 3)
    for pixel, colour in zip((video[0, 5, 10], video[0, 15, 20]), limb_colours(2), strict=True):
        assert pixel / pixel.max() == pytest.approx(np.divide(colour, 255), abs=0.02)
    assert video[1, 9, 10].any()
    assert not video[1, 12:].any()
    assert not video[..., 24:, :].any()


def test_a_limb_that_leaves_its_frame_does_not_enter_another():
    poses = np.full((3, 3, 2), np.nan)
    poses[1] = [[8, -500], [8, 16], [8, 1e9]]
    assert skeleton_video(poses, ARM, (32, 32)).any((1, 2, 3)).tolist() == [False, True, False]


def sliding_square(frames=24):
    """A white square with all joints at its centre, in a picture twice the networks' size."""
    video, centres = np.zeros((frames, 64, 96, 3), np.uint8), np.c_[20 + 2 * np.arange(frames), np.full(frames, 28)]
    for frame, (x, y) in zip(video, centres, strict=True):
        frame[y - 4 : y + 4, x - 4 : x + 4] = 255
    track = Track("0", np.arange(frames), np.repeat(centres[:, None] - 0.5, 3, axis=1))
    return Clip("square", [track], ARM, ArrayVideo(video, 30), size=(96, 64), fps=30, split="train")


def task_of(clip, **settings):
    config = configure("video", settings={"frame_height": 32, "history": 2} | settings)
    return VideoTask(VideoTask.fit_config(config, [clip]), [clip])


@pytest.mark.parametrize("augment", [False, True])
def test_joints_and_skeleton_stay_on_the_body(augment):
    task = task_of(sliding_square())
    windows = task.windows("train", stride=1)
    batch = task.examples(windows, Draws(np.arange(len(windows), dtype=np.uint64)) if augment else None)
    assert batch["target"].shape == (7, 16, 32, 48, 3)

    def centre(video):
        weights = video.sum(-1) / video.sum((-3, -2, -1))[..., None, None]
        return np.stack([weights.sum(-2) @ np.arange(48), weights.sum(-1) @ np.arange(32)], -1)

    body = centre(np.concatenate([batch["last"][:, None], batch["target"]], axis=1))
    assert batch["joints"][:, :, 0] == pytest.approx(body, abs=0.01)
    assert centre(batch["skeleton"]) == pytest.approx(body, abs=1)


@pytest.mark.parametrize("scheme", ["pose-warp", "video-gan"])
def test_later_frames_do_not_reach_the_generator(scheme):
    clip, other = sliding_square(), sliding_square()
    other.video.frames[4:] = 77
    seen = []
    for task in (task_of(clip, scheme=scheme), task_of(other, scheme=scheme)):
        window = task.windows("train", stride=1)[2:3]
        assert window.frame == 3
        seen.append(task.conditions(window, task.true_poses(window)))
    np.testing.assert_equal(*seen)


def test_a_moment_with_two_people_counts_once_for_the_taller():
    clip = sliding_square()
    tall = dataclasses.replace(clip.tracks[0], id="tall", points=clip.tracks[0].points * [[1, 0.5], [1, 1], [1, 2]])
    clip.tracks.append(tall)
    task = task_of(clip)
    assert task.track_ids[task.windows("train", stride=1).track].tolist() == ["tall"] * 7


def test_data_and_sizes_that_cannot_work_are_refused():
    with pytest.raises(StochnetError, match="multiple of 16"):
        task_of(sliding_square(), horizon=20)
    with pytest.raises(StochnetError, match="has no video"):
        task_of(dataclasses.replace(sliding_square(), video=None))
    with pytest.raises(StochnetError, match="--detect poses"):
        task_of(dataclasses.replace(sliding_square(), tracks=[], skeleton=None))


def test_forecast_poses_are_interpolated_and_the_last_is_held():
    points = np.array([16.0, 4.0]).repeat(2).reshape(1, 1, 2, 1, 2)
    forecast = PointForecast(
        **{"source": np.array(["a"]), "track": np.array(["0"]), "frame": np.array([100]), "rank": np.zeros((1, 1))},
        **{"future_frame": np.array([[103, 106]]), "points": points, "truth": points[0]},
        past=np.full((1, 1, 1, 2), 10.0),
    )
    assert on_frames(forecast, np.arange(100, 109))[0, :, 0, 0] == pytest.approx([10, 12, 14, 16, 12, 8, 4, 4, 4])
