"""Bodies in three dimensions, from their examples to DLow's metrics."""

import dataclasses
import json

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import stochnet
from stochnet.core.axes import upright
from stochnet.core.clip import Clip, Track
from stochnet.core.noise import Draws
from stochnet.core.skeleton import Skeleton
from stochnet.evaluation import baselines
from stochnet.evaluation.dlow import DLow
from stochnet.runs.presets import configure
from stochnet.skeletons import CMU_15
from stochnet.synthetic.poses import synthetic_poses
from stochnet.synthetic.walkers import walkers_3d
from stochnet.tasks.pose import PoseTask
from stochnet.training.setup import objective_for

SMALL = {"width": 64, "depth": 1, "decoder_width": 64, "k": 8, "history": 5, "horizon": 10, "step_seconds": 0.1}


@pytest.fixture(scope="module")
def walkers():
    return [dataclasses.replace(clip, split="train") for clip in walkers_3d(4).clips]


def task_of(clips, **settings):
    return PoseTask.fitted(configure("mocap", settings=settings), clips)


def moved(clip, matrix, shift=0, **fields):
    tracks = [dataclasses.replace(track, points=track.points @ matrix.T + shift) for track in clip.tracks]
    return dataclasses.replace(clip, tracks=tracks, **fields)


def lengths(poses):
    first, second = np.array(CMU_15.limbs).T
    return np.linalg.norm(poses[..., first, :] - poses[..., second, :], axis=-1)


@pytest.mark.parametrize("named", [True, False])
def test_the_model_sees_neither_heading_nor_place_nor_units_nor_axes(walkers, named):
    numbered = Skeleton("numbered", tuple(map(str, range(15))), CMU_15.limbs)
    clips = walkers if named else [dataclasses.replace(clip, skeleton=numbered) for clip in walkers]
    task = task_of(clips)
    turn = 100 * upright("-y") @ Rotation.from_euler("z", 2).as_matrix()
    other = PoseTask(task.config, [moved(clip, turn, (7, 8, 9), up="-y") for clip in clips])
    windows = task.windows("train")
    ours, theirs = task.examples(windows), other.examples(windows)
    for name in ("past", "target"):
        np.testing.assert_allclose(theirs[name], ours[name], atol=1e-4)
    forecast = other.forecast(windows, theirs, theirs["target"][:, None], 30)
    np.testing.assert_allclose(forecast.points[:, 0], forecast.truth, atol=0.05)
    assert task.config.mirror == named


def test_a_mirrored_body_still_faces_the_same_way(walkers):
    task = task_of(walkers, turn=0, stretch=0, pace=0, build=0, hide=0, blind=0)
    windows = task.windows("train")
    plain, varied = task.examples(windows), task.examples(windows, Draws(np.arange(len(windows), dtype=np.uint64)))
    mirrored = np.linalg.det(varied["to_source"]) < 0
    assert 0.2 < mirrored.mean() < 0.8
    left, right = task.config.across[0]
    for batch in (plain, varied):
        assert (batch["past"][:, -1, left, 0] > batch["past"][:, -1, right, 0]).all()
    np.testing.assert_allclose(varied["target"][:, :, 0, 1], plain["target"][:, :, 0, 1], atol=1e-5)


def test_limbs_keep_their_lengths_whatever_the_network_says(walkers):
    task = task_of(walkers)
    windows = task.windows("train")[:5]
    wild = np.random.default_rng(0).normal(0, 0.1, (5, 3, 30, 15, 3))
    forecast = task.forecast(windows, task.inputs(windows), wild, 30)
    assert np.abs(lengths(forecast.points) - lengths(forecast.past[:, None, -1:])).max() < 1e-9


def test_dlow_metrics_have_known_answers():
    """Three bodies stand alike, and a fourth does not. Each then lifts one joint by its own height."""
    clips = []
    for number, (reach, lift) in enumerate([(1.5, 0), (1.5, 1), (1.6, 3), (2.5, 9)]):
        points = np.zeros((3, 15, 3))
        points[:, 1, 2], points[1:, 2, 2] = reach, (lift, 2 * lift)
        points[..., 0] += 5 * np.arange(3)[:, None]  # the root's path does not count
        clips.append(Clip(str(number), [Track("0", np.arange(3), points)], CMU_15, units="m", up="z", split="train"))
    task = task_of(clips, history=1, horizon=2, step_seconds=0)
    still = task.standing(task.windows("train"), 2)
    two = dataclasses.replace(still, points=np.stack([still.points[:, 0], still.truth[[1, 1, 1, 1]]], 1))
    metrics = {name: values[0] for name, values in DLow(still).metrics(two).items()}
    third = np.hypot(0.1, (2, 4))
    expected = {"apd": 5**0.5, "ade": 0, "fde": 0, "mmade": third.mean() / 3, "mmfde": third[1] / 3}
    assert metrics == pytest.approx({f"dlow_{name}": value for name, value in expected.items()}, abs=1e-6)
    assert DLow(still).metrics(still)["dlow_ade"] == pytest.approx([0, 1.5, 4.5, 13.5], abs=1e-6)


def test_the_sampled_baseline_turns_about_the_up_axis(walkers):
    clips = [moved(clip, upright("y"), up="y") for clip in walkers]
    task = task_of(clips)
    like = task.standing(task.windows("train"), 30)
    draws = Draws(np.arange(len(like), dtype=np.uint64))
    turned = baselines.sampled_constant_velocity(like, ["y"] * len(like), draws, 4, turn=1, pace=0).points
    apart = np.abs(turned - baselines.constant_velocity(like).points).max((0, 1, 2, 3))
    assert apart[1] < 1e-5 and apart[[0, 2]].min() > 0.1


def test_other_dimensions_are_refused(walkers):
    with pytest.raises(stochnet.StochnetError, match="train mocap"):
        PoseTask.fitted(configure("pose"), walkers)
    with pytest.raises(stochnet.StochnetError, match="is for 3D"):
        task_of(synthetic_poses(2).clips)


@pytest.mark.parametrize(
    ("scheme", "network"),
    [("regression", "structural"), ("va", "recurrent"), ("mcml", "feedforward"), ("mcbest", "feedforward")],
)
def test_every_scheme_and_network_takes_them(walkers, scheme, network):
    clips = [dataclasses.replace(walkers[0], split="val"), *walkers[1:]]
    settings = SMALL | {"scheme": scheme, "network": network, "horizon": 2, "history": 2, "lstm_width": 8}
    objective = objective_for(task_of(clips, **settings))
    batch = objective.batch(objective.training.spread(4), Draws(np.arange(4, dtype=np.uint64)), 0.0)
    assert objective.model(batch)["futures"].shape[2:] == (2, 15, 3)
    assert np.isfinite(objective.losses(batch)["loss"]).all()


def test_it_learns_that_walkers_walk_on(cli, walkers):
    settings = (f"--set={name}={value}" for name, value in (SMALL | {"validations": 1}).items())
    assert cli("train", "mocap", "--steps", 500, *settings, "-o", "run").status == 0
    run, still, straight, _ = (row["metrics"] for row in json.loads(cli("evaluate", "run", "-n", 8, "--json").out))
    assert run["min_ade"] < 0.5 * still["min_ade"] and run["ade"] < straight["ade"]
    assert run["dlow_ade"] < 0.7 * still["dlow_ade"] and run["limb_error"] < 1e-3
    assert cli("export", "run", "-o", "run.tflite").status == 0
    ours, exported = (stochnet.load(name).sample(walkers[:1], n=8).points for name in ("run", "run.tflite"))
    np.testing.assert_allclose(exported, ours, atol=1e-3)
