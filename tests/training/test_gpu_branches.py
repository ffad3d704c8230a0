"""What a training does only on GPUs, on logical CPU devices that pass for them."""

import json
import multiprocessing
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import stochnet
from stochnet import backend
from stochnet.training.loader import processes_needed

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only TensorFlow's wheel for Linux has GPU kernels")

DEVICES_AND_PRECISIONS = {
    "two devices": (2, "bfloat16"),
    "two again": (2, "float16"),
    "three devices": (3, "bfloat16"),
    "one device": (1, "float16"),
    "tracks": (1, "bfloat16"),
    "pose": (2, "bfloat16"),
    "joints": (1, "float16"),
    "frames": (1, "float16"),
    "video": (1, "bfloat16"),
}


@pytest.fixture(scope="module", params=[[], pytest.param(["--compile"], marks=pytest.mark.slow)], ids=["quick", "all"])
def trainings(request, tmp_path_factory):
    command = [sys.executable, Path(__file__).with_name("as_on_a_gpu.py"), *request.param]
    environment = os.environ | {"KERAS_BACKEND": "tensorflow", "CUDA_VISIBLE_DEVICES": ""}
    folder = tmp_path_factory.mktemp("gpu")
    process = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, timeout=900)
    assert process.returncode == 0, process.stderr[-3000:]
    return {facts["name"]: facts for facts in map(json.loads, process.stdout.splitlines())}


def test_trainings_of_every_task_follow_one_another_on_any_number_of_devices(trainings):
    assert {name: (each["devices"], each["precision"]) for name, each in trainings.items()} == DEVICES_AND_PRECISIONS
    for name, each in trainings.items():
        assert each["moved"] > 0.3, name
        assert each["workers"] > 0, name


def test_a_step_is_compiled_once_for_each_device(trainings):
    compilations = [trainings[name]["compilations"] for name in ("one device", "two devices", "three devices")]
    assert compilations == [1, 2, 0]  # the last has xla=off


def test_every_operation_of_a_step_has_a_gpu_kernel(trainings):
    assert {"Conv2D bfloat16", "Conv2D float16", "Conv3D bfloat16"} <= {
        operation for each in trainings.values() for operation in each["operations"]
    }
    assert {name: each["lacking"] for name, each in trainings.items() if each["lacking"]} == {}


def test_a_pools_worker_makes_its_batches_on_threads(monkeypatch):
    monkeypatch.setattr(backend, "gpu", lambda: ("Pretend", 8.0))
    monkeypatch.setattr("stochnet.training.loader.CORES", 4)
    assert processes_needed(False) == 3
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.map(processes_needed, [False, True]) == [0, 0]


@pytest.mark.parametrize(
    ("setting", "variable", "compiled"), [("auto", "", True), ("off", "", False), ("auto", "off", False)]
)
def test_sampling_on_a_gpu_is_compiled_unless_xla_is_off(walks_run, monkeypatch, setting, variable, compiled):
    forecaster, asked = stochnet.load(walks_run).forecaster, []
    forecaster.config = forecaster.config.updated({"xla": setting, "precision": "float32"})
    monkeypatch.setenv("STOCHNET_XLA", variable)
    monkeypatch.setattr(backend, "gpu", lambda: ("Pretend", 8.0))
    monkeypatch.setattr(backend, "compile_on_device", lambda _, __, xla: asked.append(xla) or dict)
    forecaster.forward({"x": np.zeros(1)})
    assert asked == [compiled]
