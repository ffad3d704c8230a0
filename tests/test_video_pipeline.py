"""From a clip with poses to generated videos and their scores, through the commands and the Python API."""

import dataclasses
import json
import shutil
from contextlib import chdir
from types import SimpleNamespace

import numpy as np
import pytest

import stochnet
from stochnet.inference.request import Request
from stochnet.media.video import open_video
from stochnet.runs.run import Run
from stochnet.skeletons import COCO_18
from stochnet.store.splits import assign_splits
from stochnet.store.store import read_store, write_store
from stochnet.synthetic.poses import synthetic_poses
from stochnet.tasks.video import VideoTask

pytestmark = pytest.mark.slow

SMALL = {"frame_height": 32, "width": 2, "adversary_width": 2, "validations": 1, "validation_examples": 4, "stride": 20}


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    folder = tmp_path_factory.mktemp("video")
    dataset = dataclasses.replace(synthetic_poses(clips=30), name="gym")
    assign_splits(dataset)
    write_store(dataset, store := folder / "gym.h5")
    held_out = next(clip for clip in dataset.clips if clip.split == "test")
    write_store(dataclasses.replace(dataset, clips=[held_out]), clip := folder / "clip.h5")
    settings = {"crops": 0, "width": 32, "validations": 1, "batch_size": 32, "xla": "off"}
    with chdir(folder):
        pose = stochnet.train("pose", store, folder / "pose", horizon=3, steps=150, settings=settings)
        video = stochnet.train("video", store, folder / "video", steps=2, settings=SMALL)
    return SimpleNamespace(store=store, clip=clip, pose=pose, video=video, frames=np.array(list(held_out.video.read())))


def test_sample_writes_a_video_for_each_pose_future_and_a_sheet(cli, made, tmp_path):
    outcome = cli("sample", made.clip, "--run", made.pose, "--video-run", made.video, "-n", 3, "--at", 20, "-o", "out")
    assert outcome.status == 0, outcome.err
    each = [f"futures-0{rank}.mp4" for rank in (1, 2, 3)]
    assert outcome.out.split() == [f"out/{name}" for name in ("forecast.h5", "futures.mp4", "futures-sheet.png", *each)]
    assert {(len(video), video.size) for video in (open_video(f"out/{name}") for name in each)} == {(16, (160, 128))}

    saved = stochnet.Forecast.load("out/forecast.h5")
    assert saved.samples.shape == (1, 3, 16, 128, 160, 3)
    assert saved.future_frame.tolist() == [list(range(21, 37))]
    assert saved.probability.sum() == pytest.approx(1)
    assert (np.abs(saved.samples[0, 0].astype(int) - saved.samples[0, 2]) > 40).sum() > 500
    assert stochnet.render("out", "again.png")[0].read_bytes() == (tmp_path / "out/futures-sheet.png").read_bytes()

    model = stochnet.load(made.pose)
    np.testing.assert_array_equal(model.sample(made.clip, 3, at=20, video_run=made.video).samples, saved.samples)
    assert saved.poses[:, :, [5, 11]] == pytest.approx(model.sample(made.clip, 3, at=20).samples[:, :, :2], abs=1e-3)

    [row, frozen] = stochnet.evaluate("out", made.store, classifier="none")
    for scored, video in ((row, saved.samples[0]), (frozen, made.frames[20])):
        # The store keeps JPEGs, and these are the frames before compression.
        assert scored["metrics"]["l1"] == pytest.approx(np.abs(video - made.frames[21:37].astype(int)).mean(), abs=2.5)


def test_a_saved_forecast_composes_the_generators_own_video(made):
    model = stochnet.load(made.video)
    task = VideoTask(model.config, read_store(made.clip).clips)
    window = task.windows("test")[1:2]
    own = model.forecaster.forward(task.conditions(window, task.true_poses(window)))["video"][0]
    [forecast] = model.forecaster.forecasts(task, window, Request(n=1))
    assert np.abs(np.array(list(forecast.pictures(0, 0, model.config.size))) - 127.5 * (own + 1)).max() < 4


def changed(run, folder, **settings):
    copy = Run.open(shutil.copytree(run, folder))
    dataclasses.replace(copy, config=copy.config.updated(settings)).save_config()
    return folder


def test_runs_that_do_not_fit_together_are_refused(cli, made, tmp_path):
    cases = {
        "'coco-18'": (changed(made.pose, tmp_path / "coco", skeleton=COCO_18.name), made.video),
        "--horizon 5": (made.pose, changed(made.video, tmp_path / "long", horizon=32)),
        "takes no poses": (made.pose, changed(made.video, tmp_path / "baseline", scheme="video-gan")),
        "`train video`": (made.pose, made.pose),
        "Give a pose run": (made.video, made.video),
    }
    for message, (pose, video) in cases.items():
        outcome = cli("sample", made.clip, "--run", pose, "--video-run", video)
        assert (outcome.status, message in outcome.err) == (2, True), outcome.err
    assert "with --video-run" in cli("sample", made.clip, "--run", made.video).err
    assert "with --run" in cli("sample", made.clip, "--video-run", made.video).err


def test_evaluate_gives_table_1_with_its_classifier(cli, made):
    command = "evaluate", made.video, "--pose-run", made.pose, "-n", 2, "--classifier", "untrained", "--json"
    outcome = cli(*command)
    assert outcome.status == 0, outcome.err
    run, frozen, real = rows = json.loads(outcome.out)
    assert [row["name"] for row in rows] == [str(made.video), "frozen-frame", "real"]
    assert (run["poses"], run["draw"], run["task"]) == (str(made.pose), "random", "video")
    for row in rows:
        assert row["classifier"].startswith("two-stream-untrained-")
        assert row["classifier_accuracy"] > 0.5
        low, high = row["intervals"]["inception_score"]
        assert 1 <= low <= row["metrics"]["inception_score"] <= 3
        assert low < high
    assert real["metrics"]["l1"] == 0
    assert real["metrics"]["mmd"] < frozen["metrics"]["mmd"]
    assert frozen["difference"]["metric"] == "mmd"

    again = cli(*command)
    assert "Training the action classifier" in outcome.err
    assert "Training the action classifier" not in again.err
    assert again.out == outcome.out


def test_one_example_has_an_inception_score_and_no_mmd(cli, made):
    rows = stochnet.evaluate(made.video, most=1, classifier="untrained")
    assert [row["metrics"]["mmd"] for row in rows] == [None] * 3
    assert [row["metrics"]["inception_score"] for row in rows] == pytest.approx([1] * 3)


def test_a_first_video_gan_run_needs_no_data_and_samples_without_a_pose_run(cli, made):
    settings = [word for name, value in SMALL.items() for word in ("--set", f"{name}={value}")]
    outcome = cli("train", "video", "--scheme", "video-gan", "--steps", 1, *settings)
    assert outcome.status == 0, outcome.err
    assert "simulated" in outcome.out
    assert "frozen-frame" in outcome.out
    forecast = stochnet.load("runs/video-video-gan").sample(made.clip, at=3)
    assert forecast.samples.shape == (1, 1, 16, 128, 160, 3)
    assert stochnet.render(forecast, "sheet.png")[0].exists()
