"""What keeps a GPU fed (several steps per call, batches from other processes) must not change a training."""

import multiprocessing
import os
import signal
import sys

import numpy as np
import pytest

import stochnet
from stochnet.core.errors import StochnetError
from stochnet.core.forked import forked_workers
from stochnet.core.noise import Draws
from stochnet.core.parallel import ordered_map
from stochnet.core.registry import TASKS
from stochnet.runs.presets import configure
from stochnet.runs.run import CHECKPOINT, Run
from stochnet.store.splits import assign_splits
from stochnet.training import loader

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="batches are made in processes on Linux only")

# Validations at 13 and 26 and a logging step at 20 cut some calls short.
SETTINGS = {"steps": 26, "validations": 2, "batch_size": 8, "validation_examples": 8, "k": 3}
SETTINGS |= {"width": 16, "glimpses": 0, "neighbours": 0, "xla": "off", "precision": "float32"}


def trained(folder, **options):
    return Run.open(stochnet.train("tracks", output=folder, settings=SETTINGS, **options)).load(CHECKPOINT)[0]


def interrupt(entry):
    if entry["step"] == 26:
        raise KeyboardInterrupt


def test_the_gpu_pipeline_trains_alike_and_resumes_exactly(tmp_path, monkeypatch):
    monkeypatch.setattr(loader.backend, "steps_per_call", lambda *_: 1)
    plain = trained(tmp_path / "plain")
    monkeypatch.setattr(loader.backend, "steps_per_call", lambda *_: 5)
    monkeypatch.setattr(loader, "processes_needed", lambda _: 2)
    unbroken = trained(tmp_path / "unbroken")
    with pytest.raises(KeyboardInterrupt):
        trained(tmp_path / "resumed", on_validation=interrupt)
    assert not multiprocessing.active_children()
    resumed = trained(tmp_path / "resumed", resume=True)
    for name in plain:
        np.testing.assert_allclose(unbroken[name], plain[name], atol=1e-5, err_msg=name)
        np.testing.assert_array_equal(resumed[name], unbroken[name], err_msg=name)


@pytest.mark.parametrize("preset", ["drone", "joints", "pose", "frames", "video"])
def test_examples_repeat_bit_for_bit(preset):
    """An exact resumption rests on this, whichever thread makes them and wherever their memory lies."""
    config = configure(preset)
    kind = TASKS[config.task]
    assign_splits(dataset := kind.simulated(config))
    task = kind.fitted(config, dataset.clips)
    windows = task.windows("train").spread(6)
    first, *others = ordered_map(lambda _: task.examples(windows, Draws(np.arange(6, dtype=np.uint64))), range(4))
    for name in first:
        for other in others:
            np.testing.assert_array_equal(other[name], first[name], err_msg=name)


def faulty(steps):
    if 7 in steps:
        raise StochnetError("A stored picture is damaged.")
    if 9 in steps:
        os.kill(os.getpid(), signal.SIGKILL)
    return {"step": np.full((2, 3), steps.start + np.arange(3)).T}


def test_a_process_reports_its_errors_and_its_death():
    with forked_workers(faulty, faulty(range(3)), processes=1) as stacked:
        with pytest.raises(StochnetError, match="damaged"), stacked(range(6, 8)):
            pass
        with stacked(range(1, 4)) as stack:
            assert stack["step"].tolist() == [[1, 1], [2, 2], [3, 3]]
        with pytest.raises(StochnetError, match="killed"), stacked(range(9, 10)):
            pass


@pytest.mark.parametrize("preset", ["drone", "tracks", "joints", "pose", "frames", "video"])
def test_a_config_knows_the_shapes_of_its_batches(preset):
    config = configure(preset)
    kind = TASKS[config.task]
    assign_splits(dataset := kind.simulated(config))
    task = kind.fitted(config, dataset.clips)
    batch = task.examples(task.windows("train")[:2])
    shapes = {name: (array.shape[1:], array.dtype) for name, array in batch.items() if name != "to_source"}
    assert shapes == task.config.shapes()
