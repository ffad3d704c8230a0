"""Several devices and several workers train as one device does. Each runs the real command in its own process."""

import json
import os
import socket
import subprocess
import sys
import time

import numpy as np
import pytest

import stochnet
from stochnet.core.cluster import this_worker
from stochnet.runs.run import CHECKPOINT, LOG, Run

pytestmark = pytest.mark.slow

STEPS = 12  # few, since rounding sooner or later flips a ReLU and the trainings part
# A small `scale` makes the errors large, so that gradients are clipped, which must happen after they are averaged.
SETTINGS = {"steps": STEPS, "validations": 3, "batch_size": 16, "validation_examples": 32, "k": 3, "scale": 0.2}
SETTINGS |= {"width": 16, "glimpses": 0, "neighbours": 0, "xla": "off", "precision": "float32"}
TRAIN = ["train", "tracks", "-o", "run", *(f"--set={name}={value}" for name, value in SETTINGS.items())]
COMMAND = "from stochnet_cli.main import main; main()"
TWO_TENSORFLOW_DEVICES = """
from stochnet import backend
import tensorflow as tf
tf.config.set_logical_device_configuration(
    tf.config.list_physical_devices("CPU")[0], [tf.config.LogicalDeviceConfiguration()] * 2
)
"""
# Stands still after the first checkpoint, so that the test kills it in the middle of the job and not after it.
STALLING = """
import time
import numpy as np
from stochnet.training.scheme_objective import SchemeObjective
batch = SchemeObjective.batch
SchemeObjective.batch = lambda self, *given: time.sleep(600) if np.min(given[-1]) > 0.3 else batch(self, *given)
"""


@pytest.fixture
def start():
    processes = []

    def started(folder, *arguments, prelude="", **variables):
        folder.mkdir(exist_ok=True)
        environment = os.environ | {"KERAS_BACKEND": "tensorflow", "CUDA_VISIBLE_DEVICES": ""} | variables
        command = [sys.executable, "-c", prelude + COMMAND, *TRAIN, *arguments]
        processes.append(
            subprocess.Popen(command, cwd=folder, env=environment, text=True, stdout=-1, stderr=subprocess.STDOUT)
        )
        return processes[-1]

    yield started
    for process in processes:
        process.kill()
        process.communicate()


def finished(process, status=0):
    output, _ = process.communicate(timeout=300)
    assert process.returncode == status, output
    return output


def cluster():
    """TF_CONFIG for each of two workers, on free ports of this machine."""
    with socket.create_server(("127.0.0.1", 0)) as first, socket.create_server(("127.0.0.1", 0)) as second:
        workers = [f"127.0.0.1:{server.getsockname()[1]}" for server in (first, second)]
    return [json.dumps({"cluster": {"worker": workers}, "task": {"type": "worker", "index": i}}) for i in range(2)]


@pytest.fixture(scope="module")
def alone(tmp_path_factory):
    return stochnet.train("tracks", output=tmp_path_factory.mktemp("alone") / "run", settings=SETTINGS)


def assert_same_training(run, reference):
    (arrays, header), (expected, expected_header) = (Run.open(each).load(CHECKPOINT) for each in (run, reference))
    assert header["progress"]["step"] == STEPS
    assert arrays.keys() == expected.keys()
    for name in expected:
        np.testing.assert_allclose(arrays[name], expected[name], rtol=1e-3, atol=1e-5, err_msg=name)
    for entry, expected_entry in zip(header["progress"]["log"], expected_header["progress"]["log"], strict=True):
        assert entry["train"] == pytest.approx(expected_entry["train"], rel=1e-4)
        assert entry["validation"] == pytest.approx(expected_entry["validation"], rel=1e-4)


@pytest.mark.parametrize(
    "two_devices",
    [{"prelude": TWO_TENSORFLOW_DEVICES}, {"KERAS_BACKEND": "jax", "JAX_NUM_CPU_DEVICES": "2", "JAX_PLATFORMS": "cpu"}],
    ids=["tensorflow", "jax"],
)
def test_two_devices_train_as_one(two_devices, start, tmp_path, alone):
    if "KERAS_BACKEND" in two_devices:
        pytest.importorskip("jax")
    assert "(2 devices)" in finished(start(tmp_path, "--set=xla=on", **two_devices))
    assert_same_training(tmp_path / "run", alone)


def test_two_workers_train_as_one_though_one_is_killed(start, tmp_path, alone):
    """The workers share no folder, so the second must learn from the chief where to resume."""
    first, second = tmp_path / "chief", tmp_path / "worker"
    places = cluster()
    chief, worker = start(first, TF_CONFIG=places[0]), start(second, prelude=STALLING, TF_CONFIG=places[1])
    while not (first / "run" / CHECKPOINT).exists() and chief.poll() is None and worker.poll() is None:
        time.sleep(0.05)
    worker.kill()
    output = finished(chief, status=2)
    assert "--resume" in output
    assert "Traceback" not in output
    assert len((first / "run" / LOG).read_text().splitlines()) == 1

    places = cluster()
    chief, worker = start(first, "--resume", TF_CONFIG=places[0]), start(second, "--resume", TF_CONFIG=places[1])
    assert "Resuming at step 4" in finished(chief)
    assert "(2 devices)" in finished(worker)
    assert not list(second.iterdir())
    assert_same_training(first / "run", alone)


def test_the_chief_is_worker_zero_whatever_its_job(monkeypatch):
    jobs = {"worker": ["b:1", "c:1"], "chief": ["a:1"]}
    for task, number in (({"type": "chief", "index": 0}, 0), ({"type": "worker", "index": 1}, 2)):
        monkeypatch.setenv("TF_CONFIG", json.dumps({"cluster": jobs, "task": task}))
        assert this_worker() == (number, 3)


@pytest.mark.parametrize("text", ["{", "[]", '{"cluster": {"worker": ["a:1"]}, "task": {"type": "ps", "index": 0}}'])
def test_a_malformed_tf_config_is_refused(cli, monkeypatch, text):
    monkeypatch.setenv("TF_CONFIG", text)
    status, _, error = cli("train", "tracks")
    assert status == 2
    assert "TF_CONFIG must name" in error
