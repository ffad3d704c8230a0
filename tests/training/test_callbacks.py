import json

import numpy as np
import pandas as pd
import pytest

import stochnet
from stochnet.networks.weights import get_weights
from stochnet.runs.run import CHECKPOINT, Run

import keras  # isort: skip


def test_the_saved_weights_are_a_running_average_of_those_at_the_logging_steps(walks_store, tiny, tmp_path):
    class Watch(keras.callbacks.Callback):
        def on_train_batch_end(self, batch, logs=None):
            seen[batch + 1] = get_weights(self.model)["top.kernel"]

    seen, settings = {}, tiny | {"steps": 100, "validations": 1, "averaging": 0.5}
    run = stochnet.train("tracks", walks_store, tmp_path / "run", settings=settings, callbacks=[Watch()])
    assert list(seen) == [20, 40, 60, 80, 100]
    average = seen[40]
    for step, share in ((60, 2 / 3), (80, 1 / 2), (100, 2 / 5)):
        average = (1 - share) * average + share * seen[step]
    assert np.abs(average - seen[100]).max() > 1e-3
    np.testing.assert_allclose(stochnet.load(run).network.top.kernel.numpy(), average, atol=1e-6)
    np.testing.assert_array_equal(Run.open(run).load(CHECKPOINT)[0]["top.kernel"], seen[100])


def test_keras_own_callbacks_log_save_and_stop_and_the_run_resumes_exactly(walks_store, tiny, tmp_path):
    settings, run = tiny | {"steps": 40, "validations": 4}, tmp_path / "run"
    callbacks = [
        keras.callbacks.CSVLogger(tmp_path / "log.csv"),
        keras.callbacks.ModelCheckpoint(tmp_path / "best.keras", save_best_only=True),
        keras.callbacks.EarlyStopping(min_delta=1e9, patience=1),
    ]
    stochnet.train("tracks", walks_store, run, settings=settings, callbacks=callbacks)
    log = [json.loads(line) for line in (run / "log.jsonl").read_text().splitlines()]
    assert [entry["step"] for entry in log] == [10, 20]
    assert pd.read_csv(tmp_path / "log.csv").val_loss.tolist() == pytest.approx(
        [each["validation"]["score"] for each in log]
    )
    np.testing.assert_equal(
        get_weights(keras.saving.load_model(tmp_path / "best.keras")), get_weights(stochnet.load(run).network)
    )
    stochnet.train("tracks", walks_store, run, resume=True)
    unbroken = stochnet.train("tracks", walks_store, tmp_path / "unbroken", settings=settings)
    np.testing.assert_equal(Run.open(run).load(CHECKPOINT)[0], Run.open(unbroken).load(CHECKPOINT)[0])
