import json
import os
import resource
import shutil
import signal
import subprocess
import sys
import time

import numpy as np
import pytest

import stochnet
from stochnet import StochnetError
from stochnet.runs.run import Run
from stochnet.tasks.objects import ObjectsTask

COMMAND = [sys.executable, "-c", "from stochnet_cli.main import main; main()"]


def arguments(store, settings):
    return ["train", "tracks", "--data", str(store), *(f"--set={name}={value}" for name, value in settings.items())]


def weights(run):
    return Run.open(run).load("checkpoint.h5")[0]


def logged(run):
    return len((run / "log.jsonl").read_text().splitlines()) if (run / "log.jsonl").exists() else 0


@pytest.mark.slow
def test_a_training_killed_at_random_moments_ends_like_an_unbroken_one(walks_store, tiny, tmp_path):
    settings = tiny | {"steps": 600, "validations": 30}
    unbroken = stochnet.train("tracks", walks_store, tmp_path / "unbroken", settings=settings)
    run, random = tmp_path / "broken", np.random.default_rng(0)
    for stop, status in ((signal.SIGKILL, -9), (signal.SIGTERM, 143), (signal.SIGINT, 130)):
        before = logged(run)
        command = [*COMMAND, *arguments(walks_store, settings), "-o", run, "--resume"]
        with subprocess.Popen(
            command, stderr=subprocess.PIPE, text=True, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
        ) as process:
            while logged(run) <= before + 1 and process.poll() is None:
                time.sleep(0.01)
            time.sleep(random.uniform(0, 0.1))
            process.send_signal(stop)
            assert "Traceback" not in process.stderr.read()
        assert process.returncode == status
        assert stochnet.load(run).forecaster.weights
    assert logged(run) < 30
    stochnet.train("tracks", walks_store, run, settings=settings, resume=True)
    np.testing.assert_equal(weights(run), weights(unbroken))
    np.testing.assert_equal(stochnet.load(run).forecaster.weights, stochnet.load(unbroken).forecaster.weights)
    assert not list(run.glob(".partial*"))


@pytest.mark.slow
def test_jax_and_tensorflow_agree_on_the_same_weights_and_noise(tiny, tmp_path):
    settings = tiny | {"steps": 3, "validations": 1, "horizon": 10, "history": 2, "glimpse_pixels": 16, "k": 3}
    script = (
        "import stochnet, sys, numpy\n"
        f"stochnet.train('drone', output='jax', settings={settings})\n"
        "numpy.save('futures', stochnet.load('tensorflow').sample(numpy.arange(8.).reshape(2, 2, 1, 2)).samples)\n"
        "assert 'tensorflow' not in sys.modules"
    )
    run = stochnet.train("drone", output=tmp_path / "tensorflow", settings=settings)
    subprocess.run([sys.executable, "-c", script], env=os.environ | {"KERAS_BACKEND": "jax"}, cwd=tmp_path, check=True)
    ours = stochnet.load(run).sample(np.arange(8.0).reshape(2, 2, 1, 2)).samples
    np.testing.assert_allclose(np.load(tmp_path / "futures.npy"), ours, atol=1e-3)
    logs = [json.loads((tmp_path / name / "log.jsonl").read_text()) for name in ("jax", "tensorflow")]
    assert logs[0]["train"] == pytest.approx(logs[1]["train"], rel=1e-3)
    assert logs[0]["validation"] == pytest.approx(logs[1]["validation"], rel=1e-3)


def test_a_loss_that_is_not_finite_stops_the_run_with_its_last_good_weights(walks_store, tiny, tmp_path, monkeypatch):
    honest = ObjectsTask.examples

    def spoilt(*given):
        batch = honest(*given)
        return batch | {"unit": np.nan * batch["unit"]}

    def spoil(_entry):
        monkeypatch.setattr(ObjectsTask, "examples", spoilt)

    with pytest.raises(StochnetError, match=r"not finite.*last good weights"):
        settings = tiny | {"steps": 400, "validations": 10}
        stochnet.train("tracks", walks_store, tmp_path / "run", settings=settings, on_validation=spoil)
    assert all(np.isfinite(array).all() for array in stochnet.load(tmp_path / "run").forecaster.weights.values())
    assert all(np.isfinite(array).all() for array in weights(tmp_path / "run").values())


def test_running_out_of_memory_names_the_setting_to_lower(walks_store, tiny, tmp_path, monkeypatch):
    def exhaust(_entry):
        np.empty(2**60, np.uint8)

    with pytest.raises(StochnetError, match="Lower batch_size"):
        stochnet.train("tracks", walks_store, tmp_path / "run", settings=tiny, on_validation=exhaust)


def test_two_trainings_cannot_share_a_folder(walks_store, walks_run, tiny):
    with Run.open(walks_run).locked(), pytest.raises(StochnetError, match="Another training"):
        stochnet.train("tracks", walks_store, walks_run, scheme="mcbest", settings=tiny, overwrite=True)
    assert stochnet.load(walks_run).config.k == 4


def test_resuming_with_other_settings_is_refused(walks_store, walks_run):
    with pytest.raises(StochnetError, match="was started with k=4"):
        stochnet.train("tracks", walks_store, walks_run, k=5, resume=True)


def test_resuming_without_a_checkpoint_never_starts_again(walks_store, walks_run, tmp_path):
    run = shutil.copytree(walks_run, tmp_path / "run", ignore=shutil.ignore_patterns("checkpoint.h5"))
    written = (run / "weights.h5").stat().st_mtime_ns
    stochnet.train("tracks", walks_store, run, resume=True)
    (run / "config.json").write_text((run / "config.json").read_text().replace('"steps": 20', '"steps": 40'))
    with pytest.raises(StochnetError, match="--init"):
        stochnet.train("tracks", walks_store, run, resume=True)
    assert (run / "weights.h5").stat().st_mtime_ns == written


def test_a_full_disk_leaves_the_earlier_store(walks, tmp_path):
    store = stochnet.prep(walks, tmp_path / "walks.h5")
    before = store.read_bytes()
    result = subprocess.run(
        [*COMMAND, "prep", walks, "-o", store, "--overwrite"],
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000)),
    )
    assert (result.returncode, result.stderr.count("\n")) == (2, 1), result.stderr
    assert store.read_bytes() == before
    assert list(tmp_path.iterdir()) == [store]
