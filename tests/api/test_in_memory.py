"""DataFrames, arrays, models, forecasts and functions, in place of files."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import stochnet
from stochnet import StochnetError
from stochnet.core.forecast_csv import write_csv
from stochnet.synthetic.moving_layers import moving_layers
from stochnet.synthetic.poses import synthetic_poses

BASELINES = ["still", "constant-velocity", "sampled-constant-velocity"]


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def straight_on(past, horizon, n):
    return past[:, -1:] + (past[:, -1:] - past[:, -2:-1]) * np.arange(1, horizon + 1)[:, None, None]


def test_a_dataframe_trains_and_is_sampled_like_its_file(walks, walks_run, tiny):
    table = pd.read_csv(walks, dtype={"id": str})
    model = stochnet.load(stochnet.train("tracks", table, scheme="mcbest", k=4, settings=tiny))
    np.testing.assert_allclose(model.sample(table, at=40).points, model.sample(walks, at=40).points)
    assert stochnet.evaluate(model)[0]["examples"] == stochnet.evaluate(walks_run)[0]["examples"]


def test_arrays_of_objects_poses_and_frames_train(tiny):
    quick = {"steps": 2, "batch_size": 2, "validations": 1, "validation_examples": 2, "width": 4, "xla": "off"}
    paths = np.random.default_rng(0).normal(size=(30, 20, 2)).cumsum(1)
    assert stochnet.load(stochnet.train("tracks", paths, settings=quick)).sample(paths[:3]).samples.shape == (
        3,
        20,
        12,
        1,
        2,
    )
    poses = np.array([clip.tracks[0].points for clip in synthetic_poses(6).clips])
    with pytest.raises(StochnetError, match="skeleton"):
        stochnet.train("pose", poses, fps=30)
    run = stochnet.train("pose", list(poses[:, None]), fps=30, settings=quick | {"skeleton": "penn-action", "depth": 1})
    assert stochnet.load(run).sample(poses[:2], 3, fps=30).samples.shape == (2, 3, 5, 13, 2)
    videos = [np.array(list(clip.video.read())) for clip in moving_layers(3, 9, (32, 32)).clips]
    run = stochnet.train("frames", videos, settings=quick | {"encoder_width": 0.01, "encoder_stages": 0})
    rows = stochnet.evaluate([run, lambda past, horizon, n: past[:, -1:]], n=2)
    assert (rows[1]["metrics"]["psnr"], rows[2]["name"]) == (rows[2]["metrics"]["psnr"], "copy-last-frame")


@pytest.mark.parametrize(
    "call",
    [
        lambda model: model.sample(7),
        lambda model: model.sample({"x": [1]}),
        lambda model: model.sample([[0, 1], [1, 2]]),
        lambda model: model.sample([]),
        lambda model: model.sample(np.array(["a"])),
        lambda model: model.sample(np.ones((1, 8, 1, 2)), n="many"),
        lambda model: model.sample(np.ones((1, 8, 1, 2)), at={}),
        lambda model: model.sample(np.ones((1, 8, 1, 2)), fps="fast"),
        lambda model: model.sample("clip.mp4", tracks=3),
        lambda model: model.sample(pd.DataFrame({"colour": ["red"]})),
        lambda model: stochnet.load(model),
        lambda model: stochnet.train(None),
        lambda model: stochnet.train("tracks", 3.5),
        lambda model: stochnet.train("tracks", output=3),
        lambda model: stochnet.train("tracks", scheme=len),
        lambda model: stochnet.train("tracks", network=dict),
        lambda model: stochnet.train("tracks", callbacks=[3]),
        lambda model: stochnet.train("tracks", settings=["k=3"]),
        lambda model: stochnet.train("tracks", settings={"k": [3]}),
        lambda model: stochnet.evaluate([3]),
        lambda model: stochnet.evaluate(model, object()),
        lambda model: stochnet.prep(None),
        lambda model: stochnet.render(model),
        lambda model: stochnet.render("runs/a", colour="red"),
        lambda model: stochnet.info(3),
    ],
)
def test_a_wrong_type_is_a_stochnet_error(call):
    with pytest.raises(StochnetError):
        call(stochnet.load("tracks"))


def test_a_model_a_forecast_a_csv_and_a_function_share_the_runs_table(cli, walks_run, walks_store):
    model = stochnet.load(walks_run)
    forecast = model.sample(walks_store, at="every:1")  # of every split, and also where the future is not known
    write_csv(forecast.top(3), "theirs.csv")
    rows = stochnet.evaluate([walks_run, model, forecast, "theirs.csv", straight_on])
    assert [row["name"] for row in rows[2:]] == ["forecast", "theirs.csv", "straight_on", *BASELINES]
    assert len({(row["example_set"], row["split"], row["history"], row["examples"]) for row in rows}) == 1
    scores = [row["metrics"]["min_ade"] for row in rows]
    assert scores[1:3] == pytest.approx([scores[0]] * 2, rel=1e-4)
    assert (rows[3]["n"], scores[3]) == (3, pytest.approx(rows[0]["metrics"]["topk_ade"][2], rel=1e-4))
    assert scores[4] == pytest.approx(scores[6])
    assert cli("evaluate", "theirs.csv", walks_run).out.count("test split") == 1


def test_a_file_with_fewer_examples_meets_the_runs_on_those(walks_run, walks_store):
    write_csv(stochnet.load(walks_run).sample(walks_store, at="every:2"), "theirs.csv")
    whole, theirs, *_, again, still, _, _ = stochnet.evaluate([walks_run, "theirs.csv"])
    assert whole["examples"] > theirs["examples"] == again["examples"] == still["examples"]
    assert (again["name"], again["difference"]["against"]) == (str(walks_run), "theirs.csv")
    assert again["metrics"]["min_ade"] == pytest.approx(theirs["metrics"]["min_ade"], rel=1e-4)


def test_a_function_alone_is_scored_on_the_data_and_told_what_to_return(walks):
    def either(past, horizon, n):
        return np.stack([0 * straight_on(past, horizon, n), straight_on(past, horizon, n)], 1), [[1, 3]] * len(past)

    mine, wrong, _, constant, _ = stochnet.evaluate({"mine": either, "wrong": lambda past, *_: past}, walks, horizon=5)
    assert (mine["horizon"], mine["metrics"]["ade"]) == (5, pytest.approx(constant["metrics"]["ade"]))
    assert mine["metrics"]["log_loss"] == pytest.approx(-np.log(0.75))
    assert "it must return futures" in wrong["error"]


def test_a_papers_table_has_one_line_for_runs_that_differ_only_by_seed(cli, walks_run, walks_store, tiny):
    shutil.copytree(walks_run, "runs/my_net-seed0")
    for name, settings in (("my_net-seed1", {"seed": 1}), ("wider", {"width": 20})):
        stochnet.train("tracks", walks_store, f"runs/{name}", scheme="mcbest", k=4, settings=tiny | settings)
    runs = ["runs/my_net-seed0", "runs/wider", "runs/my_net-seed1"]
    first, _, second = (row["metrics"]["min_ade"] for row in stochnet.evaluate(runs)[:3])
    cell = f"{(first + second) / 2:.3f} ± {abs(first - second) / 2**0.5:.3f}"
    markdown = cli("evaluate", *runs, "--table", "markdown").out.replace("**", "").splitlines()
    assert markdown[4].startswith(rf"| runs/my\_net (2 seeds) | {cell} |")
    assert [line.split()[1] for line in markdown[5:]] == ["runs/wider", *BASELINES]
    latex = cli("evaluate", *runs, "--table", "latex").out
    assert r"runs/my\_net (2 seeds) &" in latex and cell.replace("±", r"$\pm$") in latex
    assert cli("render", *runs, "-o", "losses.svg").status == 0
    assert all(name in Path("losses.svg").read_text() for name in runs)
