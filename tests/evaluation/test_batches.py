import csv
import io
import json
import shutil

import numpy as np
import pandas as pd
import pytest

import stochnet
from stochnet.core.options import InputOptions
from stochnet.evaluation.baselines import constant_velocity
from stochnet.evaluation.point_metrics import point_metrics
from stochnet.inference.sampler import Sampler
from stochnet.runs.presets import configure
from stochnet.runs.sources import open_data
from stochnet.store.store import read_store
from stochnet.tasks.objects import ObjectsTask

BASELINES = ["still", "constant-velocity", "sampled-constant-velocity"]


def test_ten_runs_with_one_damaged_give_nine_results_the_baselines_and_an_error(cli, walks_run, tmp_path):
    runs = [shutil.copytree(walks_run, tmp_path / f"runs/{number}") for number in range(10)]
    (runs[3] / "weights.h5").write_bytes((runs[3] / "weights.h5").read_bytes()[:999])
    status, out, err = cli("evaluate", *runs, "--json")
    rows = json.loads(out)
    assert status == 1
    assert [row["name"] for row in rows] == [*map(str, runs), *BASELINES]
    assert set(rows[3]) == {"name", "error"}
    assert "damaged" in err
    assert rows[9]["metrics"] == rows[0]["metrics"]
    assert rows[9]["difference"]["interval"] == [0, 0]
    low, high = rows[0]["intervals"]["min_ade"]
    assert low < rows[0]["metrics"]["min_ade"] < high
    assert {(row["examples"], len(row["metrics"]["topk"])) for row in rows if "error" not in row} == {(12 * 11, 20)}


def test_every_example_is_scored_once_whatever_the_batch_size(walks_run, tmp_path):
    run = shutil.copytree(walks_run, tmp_path / "run")
    (run / "config.json").write_text(
        (run / "config.json").read_text().replace('"decode_batch": 4096', '"decode_batch": 20')
    )
    by_four, at_once = (stochnet.evaluate(each, n=5, most=7)[0] for each in (run, walks_run))
    assert by_four["examples"] == 7
    assert by_four["metrics"]["min_ade"] == pytest.approx(at_once["metrics"]["min_ade"], rel=1e-5)


@pytest.mark.parametrize("name", ["results.json", "results.csv"])
def test_a_rerun_skips_what_is_done_and_unchanged(walks_run, tmp_path, monkeypatch, name):
    first, second = (shutil.copytree(walks_run, tmp_path / name) for name in "ab")
    scored, forecasts = [], Sampler.forecasts
    monkeypatch.setattr(
        Sampler, "forecasts", lambda self, *given: scored.append(self.run.path) or forecasts(self, *given)
    )
    before = stochnet.evaluate([first], output=tmp_path / name)
    after = stochnet.evaluate([first, second], output=tmp_path / name)
    assert (scored, after[0], after[2:]) == ([first, second], before[0], before[1:])
    (first / "weights.h5").touch()
    stochnet.evaluate([first], output=tmp_path / name)
    assert scored == [first, second, first]
    saved = (pd.read_json if name.endswith("json") else pd.read_csv)(tmp_path / name)
    assert saved["name"].tolist() == [str(first), str(second), *BASELINES]
    assert stochnet.render(tmp_path / name)[0].exists()


def test_names_and_errors_come_back_from_csv_as_they_were(cli):
    rows = list(csv.DictReader(io.StringIO(cli("evaluate", "my run, old", "=1+1", "--csv").out)))
    assert [row["name"] for row in rows] == ["my run, old", "'=1+1"]
    assert rows[0]["error"] == "my run, old does not exist."


def test_someone_elses_file_is_not_overwritten_by_results(walks_run, tmp_path):
    (tmp_path / "notes.csv").write_text("mine")
    with pytest.raises(stochnet.StochnetError, match="never replaced"):
        stochnet.evaluate(walks_run, output=tmp_path / "notes.csv", overwrite=True)


def test_training_examples_are_not_passed_off_as_test_data(walks_run, walks, tmp_path):
    resplit = stochnet.prep(walks, tmp_path / "other.h5", seed=1)
    assert "was trained on" in stochnet.evaluate(walks_run, resplit)[0]["error"]
    assert stochnet.evaluate(walks_run, resplit, split="all")[0]["split"] == "all"


def test_a_forecast_scores_like_its_run_from_hdf5_and_from_csv(cli, walks_run, walks, walks_store):
    assert cli("sample", walks, "--run", walks_run, "--at", "30,40", "-o", "out").status == 0
    files = ["out/forecast.h5", "out/forecast.csv"]
    status, out, _ = cli("evaluate", *files, "--data", walks, "--csv")
    rows = list(csv.DictReader(io.StringIO(out)))
    assert status == 0
    assert float(rows[1]["difference"]) == pytest.approx(0, abs=1e-3)
    assert stochnet.evaluate(files[0])[0]["metrics"]["min_ade"] == pytest.approx(float(rows[0]["min_ade"]))
    assert "--data" in stochnet.evaluate(files[1])[0]["error"]


def test_another_tools_csv_is_scored_against_the_data(walks, walks_store, tmp_path):
    track = read_store(walks_store).clips[0].tracks[7]
    lines = ["source,track,last_frame,sample,probability,frame,joint,x,y"]
    for frame, (x, y) in zip(track.frames[10:14], track.points[10:14, 0], strict=True):
        lines.append(f"walks,007,{track.frames[9]},0,1,{frame},,{x + 3},{y - 4}")
    (tmp_path / "theirs.csv").write_text("\n".join(lines))
    theirs, still, *_ = stochnet.evaluate(tmp_path / "theirs.csv", walks)
    assert theirs["metrics"]["min_ade"] == pytest.approx(5)
    assert still["metrics"]["min_fde"] == pytest.approx(np.linalg.norm(track.points[13] - track.points[9]))


@pytest.mark.parametrize(
    ("folder", "examples", "ade", "fde"),
    [
        ("sdd_trajnet", 2829, 19.741, 40.049),
        ("eth_ucy/eth", 364, 1.075, 2.282),
        ("eth_ucy/hotel", 1197, 0.319, 0.614),
        ("eth_ucy/univ", 24334, 0.524, 1.165),
        ("eth_ucy/zara1", 2356, 0.427, 0.952),
        ("eth_ucy/zara2", 5910, 0.324, 0.724),
    ],
)
def test_constant_velocity_has_its_known_errors_on_the_benchmarks(real_data, folder, examples, ade, fde):
    task = ObjectsTask(configure("sdd"), open_data(real_data / "tracks" / folder, InputOptions(), exact=True).clips)
    metrics = point_metrics(constant_velocity(task.standing(task.windows("test"), 12)))
    assert len(metrics["ade"]) == examples
    assert (metrics["min_ade"].mean(), metrics["min_fde"].mean()) == pytest.approx((ade, fde), abs=6e-4)
