import dataclasses

import numpy as np
import pytest

from stochnet.core.clip import Clip, Track
from stochnet.core.errors import StochnetError
from stochnet.core.noise import Draws
from stochnet.core.options import InputOptions
from stochnet.core.registry import TASKS
from stochnet.evaluation.point_metrics import min_ade, point_metrics
from stochnet.readers import read_source
from stochnet.readers.arrays import ArrayVideo
from stochnet.runs.presets import configure
from stochnet.skeleton import convert
from stochnet.skeletons import COCO_18, PENN_ACTION
from stochnet.synthetic.poses import synthetic_poses
from stochnet.tasks.moments import Moments

PLAIN = {"mirror": False, "turn": 0, "stretch": 0, "pace": 0, "hide": 0, "blind": 0}


def clips(count=3):
    return [dataclasses.replace(clip, split="train") for clip in synthetic_poses(count).clips]


def task_of(data, preset="pose", **settings):
    kind = TASKS[preset]
    return kind.fitted(configure(preset, settings=settings), data)


def draws_for(windows):
    return Draws(np.arange(len(windows), dtype=np.uint64))


def test_penn_action_protocol(real_data):
    task = task_of(read_source(real_data / "pose/penn_action", InputOptions()).clips)
    windows = task.windows("test")
    assert len(windows) == 2449
    assert min_ade(task.standing(windows, 5)).mean() == pytest.approx(19.268, abs=5e-4)


def test_windows_start_every_15_frames_and_need_six_joints():
    data = clips(2)
    data[1].tracks[0].points[12, 5:] = np.nan
    data[1].tracks[0].points[27, 6:] = np.nan
    task = task_of(data)
    windows = task.windows("train")
    assert list(zip(windows.clip, windows.frame, strict=True)) == [(0, 12), (0, 27), (1, 27)]
    with pytest.raises(StochnetError, match="6 known joints"):
        type(task)(task.config, data[1:]).windows_at(Moments.parse(12))


@pytest.mark.parametrize("preset", ["pose", "joints"])
def test_the_target_leads_back_to_the_truth(preset):
    task = task_of(clips(), preset)
    windows = task.windows("train")
    batch = task.examples(windows)
    forecast = task.forecast(windows, batch, batch["target"][:, None], task.config.horizon)
    np.testing.assert_allclose(forecast.points[:, 0], forecast.truth, atol=1e-3)
    assert point_metrics(forecast)["limb_error"].max() < 1e-3


def test_limb_error_is_the_mean_change_of_length():
    task = task_of(clips())
    still = task.standing(task.windows("train"), 5)
    assert point_metrics(still)["limb_error"].max() < 0.2  # the simulated limbs keep their lengths
    limbs = np.array(PENN_ACTION.limbs)
    lengths = np.linalg.norm(still.truth[:, :, limbs[:, 0]] - still.truth[:, :, limbs[:, 1]], axis=-1)
    grown = dataclasses.replace(still, points=1.5 * still.truth[:, None])
    np.testing.assert_allclose(point_metrics(grown)["limb_error"], lengths.mean((1, 2)) / 2)


def test_missing_joints_are_masked():
    data = clips(1)
    data[0].tracks[0].points[12, 3] = data[0].tracks[0].points[24, 4] = np.nan
    task = task_of(data, crops=0)
    batch = task.examples(task.windows("train")[:1])
    assert all(np.isfinite(array).all() for array in batch.values())
    assert not batch["past"][0, -1, 3].any()
    assert np.argwhere(batch["mask"][0] == 0).tolist() == [[0, 3], [1, 3], [1, 4], [2, 3], [3, 3], [4, 3]]


def test_mirroring_swaps_left_and_right():
    task = task_of(clips(), "joints", **PLAIN | {"mirror": True})
    windows = task.windows("train")
    plain, augmented = task.examples(windows), task.examples(windows, draws_for(windows))
    mirrored = np.linalg.det(augmented["to_source"]) < 0
    assert 0 < mirrored.sum() < len(windows)
    for name, signs in (("past", [-1, 1, 1]), ("target", [-1, 1])):
        expected = plain[name][:, :, PENN_ACTION.mirrored] * signs
        np.testing.assert_allclose(augmented[name][mirrored], expected[mirrored], atol=1e-6)
        np.testing.assert_allclose(augmented[name][~mirrored], plain[name][~mirrored], atol=1e-6)
    assert np.abs(augmented["crops"][mirrored].astype(int) - plain["crops"][mirrored][:, :, ::-1]).mean() < 1


@pytest.mark.parametrize("zoom", [1, 5])
def test_crops_show_the_joints_where_the_pixels_say(zoom):
    [clip] = clips(1)
    poses = clip.tracks[0].points = clip.tracks[0].points * zoom
    y, x = np.mgrid[: 128 * zoom, : 160 * zoom]
    spots = [np.hypot(x - pose[5, 0], y - pose[5, 1]) < 4 * zoom for pose in poses[:32]]
    clip.video = ArrayVideo(np.repeat(np.array(spots, np.uint8)[..., None] * 255, 3, -1), 30)
    task = task_of([clip], "joints", turn=0.3, stretch=0.2, mirror=False)
    windows = task.windows("train")[:5]
    batch = task.examples(windows, draws_for(windows))
    light = np.moveaxis(batch["crops"][..., ::3], -1, 1).astype(float)
    centres = [(light.sum(axis) * np.arange(64)).sum(-1) / light.sum((2, 3)) for axis in (2, 3)]
    np.testing.assert_allclose(np.stack(centres, -1), batch["pixels"][:, :, 5, :2], atol=0.3)


@pytest.mark.parametrize("settings", [{}, {"rendered": True}, {"step_seconds": 0.05}])
def test_nothing_after_the_last_frame_matters(settings):
    [clip] = clips(1)
    task = task_of([clip], "joints", **settings)
    frames, poses = np.stack(list(clip.video.read())), clip.tracks[0].points.copy()
    frames[21:], poses[21:] = 0, 3 * poses[21:]
    other = dataclasses.replace(clip, video=ArrayVideo(frames, 30), tracks=[Track("0", np.arange(60), poses)])
    changed = type(task)(task.config, [other])
    first, second = (each.inputs(each.windows_at(Moments.parse("1,20"))) for each in (task, changed))
    np.testing.assert_equal(first, second)
    assert first["crops"].std() > 10


def test_size_and_place_do_not_matter():
    task = task_of(clips(1), crops=0)
    moved = clips(1)
    moved[0].tracks[0].points = 4 * moved[0].tracks[0].points + 1000
    windows = task.windows("train")
    np.testing.assert_allclose(
        type(task)(task.config, moved).inputs(windows)["past"], task.inputs(windows)["past"], atol=1e-5
    )


def test_other_skeletons_are_converted_to_the_commonest():
    data = clips()
    own = data[0].tracks[0].points
    data[0].tracks[0].points, data[0].skeleton = convert(own, PENN_ACTION, COCO_18), COCO_18
    task = task_of(data)
    assert task.config.skeleton == PENN_ACTION
    np.testing.assert_allclose(task.tracks[0].points, own)


def test_without_frames(caplog):
    bare = [dataclasses.replace(clip, video=None) for clip in clips()]
    assert task_of(bare).config.crops == 0
    with pytest.raises(StochnetError, match="rendered=true"):
        task_of(bare, "joints")
    assert task_of(bare, "joints", rendered=True).data_name("penn") == "penn-rendered"

    blinded = TASKS["pose"](task_of(clips()).config, bare)
    assert "goes by poses alone" in caplog.text
    assert not blinded.inputs(blinded.windows("train"))["pictured"].any()
    with pytest.raises(StochnetError, match="sees only pixels"):
        TASKS["joints"](task_of(clips(), "joints", motion=False).config, bare)


def test_data_without_poses_is_refused():
    with pytest.raises(StochnetError, match="--detect poses"):
        task_of([Clip("cars", [Track("0", np.arange(50), np.ones((50, 1, 2)))])])


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"network": "recurent"}, "recurrent"),
        ({"network": "recurrent", "latent": 7}, "divide evenly"),
        ({"teacher_forcing": True}, "error=velocity"),
        ({"motion": False}, "always see"),
    ],
)
def test_bad_settings_are_refused(settings, message):
    with pytest.raises(StochnetError, match=message):
        configure("pose", settings=settings)
