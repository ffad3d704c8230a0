"""Runs on bodies, from training to pictures."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import stochnet
from stochnet.media.video import open_video, write_video
from stochnet.runs.run import WEIGHTS, Run
from stochnet.store.splits import assign_splits
from stochnet.store.store import write_store
from stochnet.synthetic.poses import EXERCISES, synthetic_poses

pytestmark = pytest.mark.slow

QUICK = {"validations": 1, "validation_examples": 32, "xla": "off"}


@pytest.fixture(scope="module")
def pose_run(tmp_path_factory):
    settings = QUICK | {"crops": 0, "width": 64, "depth": 1, "batch_size": 64, "learning_rate": 5e-3, "pace": 0}
    return stochnet.train("pose", output=tmp_path_factory.mktemp("pose") / "run", k=8, steps=600, settings=settings)


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    data = synthetic_poses(6)
    assign_splits(data)
    write_store(data, path := tmp_path_factory.mktemp("data") / "synthetic_poses.h5")
    return path


def test_pose_beats_the_baselines(pose_run):
    errors = {row["name"]: row["metrics"]["min_ade"] for row in stochnet.evaluate(pose_run, n=8)}
    assert errors.pop(str(pose_run)) < 0.5 * min(errors.values())


def test_a_resting_figure_has_every_exercise_among_its_futures(pose_run):
    clips = {clip.label: clip for clip in synthetic_poses(20, seed=1).clips}
    assert set(clips) == set(EXERCISES)
    poses = np.stack([clip.tracks[0].points[:43:6] for clip in clips.values()])
    futures = stochnet.load(pose_run).sample(poses[:, :3], n=8).samples
    errors = np.linalg.norm(futures - poses[:, None, 3:], axis=-1).mean((2, 3))
    standing = np.linalg.norm(poses[:, 2:3] - poses[:, 3:], axis=-1).mean((1, 2))
    assert (errors.min(1) < 0.6 * standing).all()


def test_noise_is_only_for_regression(pose_run, cli):
    refused = cli("evaluate", pose_run, "--draw", "noisy")
    assert refused.status == 2
    assert "`regression`" in refused.err


def test_erd_with_frames_and_with_noise(store, tmp_path, cli):
    settings = QUICK | {"network": "recurrent", "lstm_width": 8, "lstm_layers": 1, "crop_pixels": 16, "batch_size": 4}
    run = stochnet.train("pose", store, "erd", scheme="regression", history=2, horizon=2, steps=2, settings=settings)
    weights = Run.open(run).load(WEIGHTS)[0]
    assert weights["alexnet.norms.0.moving_mean"].any()
    model, poses = stochnet.load(run), synthetic_poses(1).clips[0].tracks[0].points[None, :7:6]
    plain, noisy = model.sample(poses, n=2).samples[0], model.sample(poses, n=400, draw="noisy").samples[0]
    np.testing.assert_array_equal(plain[0], plain[1])
    half_box = np.ptp(poses[0, -1], axis=0).max() / 2
    spread = np.diff(noisy - plain[:1], axis=1, prepend=0).std(0)
    assert weights["error_spread"].min() > 0
    np.testing.assert_allclose(spread, half_box * weights["error_spread"], rtol=0.2)

    written = cli("sample", store, "--run", run, "--at", 20, "-n", 2, "--draw", "noisy", "-o", "out").out.split()
    assert sum(path.endswith("futures.mp4") for path in written) == 6


def test_pretraining_finds_joints_and_hands_over_the_encoder(store, tmp_path):
    settings = QUICK | {"pretrain_steps": 60, "rendered": True, "crop_pixels": 24, "width": 8, "map_width": 8}
    settings |= {"batch_size": 8, "learning_rate": 4e-3, "averaging": 0}
    run = stochnet.train("joints", store, tmp_path / "run", history=2, horizon=3, steps=1, settings=settings)
    stage, header = Run.open(run / "pretraining").load(WEIGHTS)
    assert header["validation"]["miss"] < 4  # a peak anywhere in the crop misses by about 11 px
    weights = Run.open(run).load(WEIGHTS)[0]
    np.testing.assert_allclose(weights["inception.stem.0.0.kernel"], stage["inception.stem.0.0.kernel"], atol=5e-3)
    rows = stochnet.evaluate(run, n=2, most=4)
    assert {row["data"] for row in rows} == {"simulated-rendered"}


def test_from_a_raw_clip_to_animated_futures(real_data, pose_run, tmp_path, cli):
    """In a process of its own, since LiteRT prints past Python, and only once."""
    person = next(real_data.glob("pose/jhmdb_sample/Rename_Images/*/*"))
    options = ["--pose-model", real_data.parent / "models/pose_landmarker.task", "--run", pose_run, "--fps", "30"]
    command = [sys.executable, "-c", "from stochnet_cli.main import main; main()", "sample", person, *options]
    done = subprocess.run([*command, "--at", "20", "-o", "out"], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    forecast = stochnet.Forecast.load("out/forecast.h5")
    assert forecast.samples.shape == (1, 20, 5, 13, 2)
    assert np.isfinite(forecast.samples).all()
    assert forecast.future_frame.tolist() == [[26, 32, 38, 44, 50]]
    assert len(open_video("out/futures.mp4")) > 30

    write_video(tmp_path / "empty.mp4", np.full((8, 64, 64, 3), 90, np.uint8), 30)
    nobody = cli("sample", "empty.mp4", *options)
    assert nobody.status == 2
    assert "found nobody in empty" in nobody.err


def test_short_clips_are_told_the_horizon_that_fits(cli):
    assign_splits(people := synthetic_poses(8, exercise=17))  # 30 frames hold five poses 0.2 s apart
    write_store(people, Path("short.h5"))
    status, _, err = cli("train", "pose", "--data", "short.h5", "--set", "crops=0")
    assert (status, "--horizon 3." in err) == (2, True)
