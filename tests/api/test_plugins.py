"""A user's scheme, network, callback and baseline work as the built-in ones do."""

import json
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import stochnet
from stochnet.core.registry import NETWORKS, SCHEMES
from stochnet.runs.run import CHECKPOINT, Run

EXAMPLES = Path(__file__).parents[2] / "examples"
PLUGINS = ["--plugin", EXAMPLES / "custom_scheme.py", "--plugin", EXAMPLES / "custom_network.py"]
HELPERS = """
import keras, numpy

class Interrupt(keras.callbacks.Callback):
    def on_epoch_end(self, epoch, logs=None):
        if epoch == 1:
            raise KeyboardInterrupt

def stay(past, horizon, n):
    return numpy.repeat(past[:, -1:], horizon, axis=1)
"""


def forget_plugins():
    for registry in (SCHEMES, NETWORKS):
        for name in registry.plugins():
            del registry[name]


@pytest.fixture(autouse=True)
def _afterwards():
    yield
    forget_plugins()


@pytest.mark.parametrize(("example", "run"), [("custom_scheme", "relaxed"), ("custom_network", "codebook")])
def test_an_example_runs_without_data_and_beats_the_baselines(example, run, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(EXAMPLES / f"{example}.py"), run_name="__main__")
    lines = [line.replace("*", "").split("|") for line in capsys.readouterr().out.splitlines()[4:] if line]
    min_ade = {cells[1].strip(): float(cells[2]) for cells in lines}
    assert min_ade[f"runs/tracks-{run}"] < 0.8 * min_ade["sampled-constant-velocity"]


def test_plugins_train_resume_sample_and_are_scored_and_their_run_is_refused_without_them(cli, walks, tiny):
    Path("helpers.py").write_text(HELPERS)
    train = ["train", "tracks", "--data", walks, "--scheme", "relaxed", "--network", "gru", "--set", "epsilon=0.3"]
    train += [f"--set={name}={value}" for name, value in tiny.items()]
    assert cli(*PLUGINS, *train, "-o", "unbroken").status == 0
    assert cli(*PLUGINS, "--plugin", "helpers.py", *train, "-o", "run", "--callback", "Interrupt").status == 130
    assert "Resuming at step 10" in cli(*PLUGINS, *train, "-o", "run", "--resume").err
    np.testing.assert_equal(Run.open("run").load(CHECKPOINT)[0], Run.open("unbroken").load(CHECKPOINT)[0])
    assert stochnet.load("run").config.epsilon == 0.3
    assert "should be less than or equal to 1" in cli(*train, "--set", "epsilon=3").err

    forget_plugins()
    for given, missing in (([], "scheme 'relaxed'"), (PLUGINS[:2], "network 'gru'")):
        for command in (
            ["sample", walks, "--run", "run"],
            ["evaluate", "run"],
            ["train", "tracks", "-o", "run", "--resume"],
        ):
            status, _, err = cli(*given, *command)
            assert (status, missing in err, "--plugin" in err) == (2, True, True), err
    assert cli(*PLUGINS, "sample", walks, "--run", "run", "--draw", "modes", "-n", 3).status == 0
    assert stochnet.Forecast.load("forecasts/walks/forecast.h5").scheme == "relaxed"
    rows = json.loads(cli("--plugin", "helpers.py", "evaluate", "run", "stay", "--json").out)
    assert [row["name"] for row in rows[:3]] == ["run", "stay", "still"]
    assert rows[1]["metrics"]["min_ade"] == pytest.approx(rows[2]["metrics"]["min_ade"])


def test_what_a_run_could_not_record_or_tell_apart_is_refused():
    class Stateful(stochnet.Scheme):
        def __init__(self, weight):
            self.weight = weight

    with pytest.raises(stochnet.StochnetError, match="keeps weight as attributes"):
        stochnet.train("tracks", scheme=Stateful(2))
    with pytest.raises(stochnet.StochnetError, match="of its own"):
        type("Twin", (stochnet.Scheme,), {}, name="mcbest")
    network = runpy.run_path(str(EXAMPLES / "custom_network.py"))["Gru"]
    with pytest.raises(stochnet.StochnetError, match="needs a `posterior`, which 'gru'"):
        stochnet.train("tracks", scheme="va", network=network)


def test_a_plugin_that_is_not_there_is_refused():
    command = [sys.executable, "-c", "from stochnet_cli.main import main; main()", "--plugin", "gone.py", "info"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (2, "Error: --plugin takes a Python file, and gone.py is not one.\n")
