"""Files written by every release must open, whole, and its runs must still forecast the same."""

import runpy
import shutil
from pathlib import Path

import numpy as np
import pytest

import stochnet
from stochnet.runs.run import Run
from stochnet.store.store import fingerprint, read_store

FIXTURES = Path(__file__).parent / "fixtures"
MAKER = runpy.run_path(str(FIXTURES / "make.py"))
VERSIONS = pytest.mark.parametrize("version", sorted(FIXTURES.glob("version-*")), ids=lambda path: path.name)


def each_of(pattern):
    return pytest.mark.parametrize(
        "path", sorted(FIXTURES.glob(f"version-*/{pattern}")), ids=lambda path: f"{path.parent.name}/{path.stem}"
    )


@each_of("*-forecast.h5")
def test_a_run_gives_the_forecast_that_it_gave_then(path, tmp_path):
    then, now = stochnet.Forecast.load(path), MAKER["sample"](path.name.partition("-")[0], path.parent)
    np.testing.assert_equal((now.track, now.future_frame, now.rank), (then.track, then.future_frame, then.rank))
    assert np.abs(now.samples.astype(float) - then.samples).mean() < (0.5 if then.samples.dtype == np.uint8 else 0.01)
    assert stochnet.render(then, tmp_path / "picture.png")[0].exists()


@VERSIONS
@pytest.mark.parametrize("name", ["objects", "frames", "bodies"])
def test_a_store_still_holds_what_its_fingerprint_says(version, name):
    dataset = read_store(version / f"{name}.h5")
    assert fingerprint(dataset) == dataset.fingerprint
    assert all(
        clip.background().any() if clip.background else all(map(np.any, clip.video.read())) for clip in dataset.clips
    )


@VERSIONS
def test_a_checkpoint_resumes_and_its_run_finds_its_data(version, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(version, tmp_path / "copy"))
    run = Run.open("objects")
    run.config = run.config.updated({"steps": 4})
    run.save_config()
    stochnet.train("tracks", output="objects", resume=True)
    assert run.load("checkpoint.h5")[1]["progress"]["step"] == 4
    assert stochnet.evaluate("objects")[0]["data"] == "simulated"


@each_of("*.tflite")
def test_an_export_gives_its_runs_forecast(path):
    clips = read_store(path.with_name("bodies.h5")).clips[:1]
    then = stochnet.Forecast.load(path.with_name(f"{path.stem}-forecast.h5"))
    np.testing.assert_allclose(
        stochnet.load(path).sample(clips, n=2, at=12, horizon=2).samples, then.samples, atol=0.01
    )
