"""Bodies in three dimensions, from a store to forecasts, their files and their pictures."""

import dataclasses
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import stochnet
from stochnet.core.axes import UPS, upright
from stochnet.core.forecast import PointForecast, Scene
from stochnet.core.forecast_csv import COLUMNS, write_csv
from stochnet.drawing import skeletons
from stochnet.drawing.perspective import LEFT, RIGHT, Angle, stage_for
from stochnet.media.video import open_video
from stochnet.readers.forecast_csv import read_csv
from stochnet.skeletons import CMU_15
from stochnet.store.splits import assign_splits
from stochnet.synthetic.walkers import walkers_3d

TAKES = np.stack([clip.tracks[0].points for clip in walkers_3d(6, seconds=2, seed=1).clips])


def forecast_of(takes, up="z"):
    """Of one moment, with one future that comes true."""
    count, takes = len(takes), takes @ upright(up).T
    return PointForecast(
        source=np.full(count, "a"),
        track=np.arange(count).astype(str),
        frame=np.full(count, 4),
        future_frame=np.tile(np.arange(5, takes.shape[1]), (count, 1)),
        rank=np.zeros((count, 1), int),
        points=takes[:, None, 5:],
        past=takes[:, :5],
        truth=takes[:, 5:],
        skeleton=CMU_15,
        units="m",
        scenes={"a": Scene(30, up=up)},
    )


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Takes with y up, and a barely trained run."""
    folder = tmp_path_factory.mktemp("mocap")
    (folder / "takes").mkdir()
    for number, poses in enumerate(TAKES):
        np.save(folder / f"takes/{number}.npy", poses @ upright("y").T)
    settings = {"history": 3, "horizon": 4, "width": 16, "batch_size": 4, "validations": 1, "xla": "off"}
    stochnet.train(
        "mocap",
        folder / "takes",
        folder / "run",
        scheme="mcbest",
        k=2,
        steps=2,
        fps=30,
        settings=settings | {"validation_examples": 4},
    )
    return folder


def test_a_store_keeps_points_skeleton_and_up(cli, folder):
    status, out, err = cli("prep", folder / "takes", "--fps", 30, "--preview", "check.png")
    assert status == 0 and "cmu-15" in err and "train mocap" in err and Path("check.png").exists()
    clips = stochnet.read(out.strip())
    assert {(clip.up, clip.dimensions, clip.skeleton) for clip in clips} == {("y", 3, CMU_15)}
    np.testing.assert_array_equal([clip.tracks[0].points for clip in clips], TAKES @ upright("y").T)
    assert stochnet.info(out.strip())["up axis"] == ["y"]


def test_an_excerpt_of_a_take_shares_its_split():
    dataset = walkers_3d(8, seconds=3)
    for clip in list(dataset.clips):
        track = dataclasses.replace(
            clip.tracks[0], frames=clip.tracks[0].frames[20:], points=clip.tracks[0].points[20:]
        )
        dataset.clips.append(dataclasses.replace(clip, name=f"copy of {clip.name}", tracks=[track]))
    assign_splits(dataset)
    splits = [clip.split for clip in dataset.clips]
    assert splits[:8] == splits[8:] and set(splits) == {"train", "val", "test"}


def test_sample_writes_z_and_a_video_and_its_files_are_scored_alike(cli, folder):
    Path("zones.json").write_text('{"all": [[-50, -50], [50, -50], [50, 50], [-50, 50]]}')
    take = folder / "takes/0.npy"
    arguments = ["--run", folder / "run", "--fps", 30, "--at", 20, "-n", 2, "--zones", "zones.json", "-o", "out"]
    assert cli("sample", take, *arguments).status == 0
    table, forecast = pd.read_csv("out/forecast.csv"), stochnet.Forecast.load("out/forecast.h5")
    assert tuple(table.columns) == tuple(forecast.to_dataframe().columns) == (*COLUMNS, "z")
    np.testing.assert_allclose(table[["x", "y", "z"]], forecast.points.reshape(-1, 3), atol=1e-8)
    assert len(open_video(Path("out/futures.mp4"))) > 4
    assert pd.read_csv("out/events.csv").probability.tolist() == [1]
    own, other = (stochnet.evaluate(f"out/forecast.{kind}", take, fps=30)[0]["metrics"] for kind in ("h5", "csv"))
    assert own["min_ade"] == pytest.approx(other["min_ade"])
    assert cli("render", "out/forecast.csv", "--view", "sheet", "--angle", "-90,5").status == 0
    assert "must be AZIMUTH" in cli("render", "out", "--angle", "left").err
    table.drop(columns="z").to_csv("flat.csv", index=False)
    assert "2 dimensions" in cli("evaluate", "flat.csv", "--data", take, "--fps", 30).err
    assert "--angle applies only" in cli("render", "flat.csv", "--angle", 90).err


def test_a_stream_an_array_and_a_function_take_three_dimensions(folder):
    model, poses = stochnet.load(folder / "run"), TAKES[:2, :20] @ upright("y").T
    stream = model.stream(fps=30, n=2, up="y")
    assert stream.update(-1, []).points.shape == (0, 2, 4, 15, 3)
    streamed = [stream.update(frame, [0, 1], points=poses[:, frame]) for frame in range(20)][-1]
    np.testing.assert_array_equal(streamed.past, model.sample(poses, n=2, fps=30).past)
    assert streamed.chance_near(100.0)[0, 1] == pytest.approx(1)
    assert model.sample(poses[0], n=2, fps=30).points.shape == (1, 2, 4, 15, 3)

    def stand(past, horizon, n):
        return np.repeat(past[:, -1:], horizon, axis=1)

    rows = {row["name"]: row["metrics"]["min_ade"] for row in stochnet.evaluate([model, stand], n=2)}
    assert list(rows.values()).count(rows["stand"]) == 2  # as the baseline that stands still


def test_the_csv_keeps_points_and_shows_which_way_is_up(tmp_path):
    write_csv(forecast := forecast_of(TAKES[:2], "-y"), tmp_path / "a.csv")
    back = read_csv(tmp_path / "a.csv")
    np.testing.assert_allclose(back.points, forecast.points, atol=1e-8)
    assert (back.skeleton, back.scenes["a"].up) == (CMU_15, "-y")


@pytest.mark.parametrize("up", UPS)
def test_zones_and_distances_are_on_the_ground(up):
    above = TAKES[0] + (0, 0, 10)
    forecast = forecast_of(np.stack([TAKES[0], above, TAKES[0] + (30, 0, 0)]), up)
    end = np.delete(forecast.points[0, 0, -1, 0], "xyz".index(up[-1]))
    assert forecast.chance_in(end + np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) / 10).tolist() == [1, 1, 0]
    assert forecast.chance_near(0.5)[0].tolist() == [0, 1, 0]


def test_a_drawing_does_not_depend_on_the_sources_axes():
    first, *others = (skeletons.sheet(forecast_of(TAKES[:1, :7], up)).picture for up in UPS)
    assert all(np.abs(first - other.astype(int)).mean() < 0.01 for other in others)


def test_the_angle_counts_from_the_bodys_front():
    def left_and_right(azimuth):
        picture = skeletons.sheet(forecast_of(TAKES[:1, :6]), angle=Angle(azimuth, 10)).picture[:200, :220]
        return [np.nonzero((picture == colour).all(-1))[1].mean() for colour in (LEFT, RIGHT)]

    assert np.subtract(*left_and_right(0)) > 10 and np.subtract(*left_and_right(180)) < -10


def test_centred_poses_keep_their_feet_on_the_floor():
    poses = TAKES[0] - TAKES[0, :, :1]
    poses[30:, 10:, 2] /= 2  # a squat
    stage = stage_for(poses[:5], poses, CMU_15, "z", "m", (200, 200), Angle())
    heights = stage.placed(poses)[..., 2].min(1) - stage.floor
    assert np.ptp(heights) < 1e-9 and 0 < heights[0] < 0.1
    assert (np.abs(stage.project(poses) - 100) < 100).all()
