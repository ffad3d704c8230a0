import os
from collections import namedtuple
from importlib.metadata import entry_points
from pathlib import Path

import numpy as np
import pytest

import stochnet

Outcome = namedtuple("Outcome", "status out err")


@pytest.fixture(scope="session")
def real_data():
    """The folder of real data sets."""
    if not os.environ.get("STOCHNET_DATA"):
        pytest.skip("STOCHNET_DATA is not set")
    return Path(os.environ["STOCHNET_DATA"]).resolve()


@pytest.fixture(scope="session")
def cases(real_data):
    """Small files as real tools write them."""
    return real_data / "cases"


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Runs the installed command in an empty folder, and returns its status, stdout and stderr."""
    (entry_point,) = entry_points(group="console_scripts", name="stochnet")
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as exit_:
            entry_point.load()([str(argument) for argument in arguments])
        return Outcome(exit_.value.code, *capsys.readouterr())

    return run


@pytest.fixture(scope="session")
def walks(tmp_path_factory):
    """A track file of 60 walkers, each seen for 30 frames."""
    random = np.random.default_rng(0)
    lines = ["frame,id,x,y"]
    for walker in range(60):
        heading = random.uniform(0, 7) + random.normal(0, 0.08, 30).cumsum()
        path = random.uniform(100, 400, 2) + 3 * np.c_[np.cos(heading), np.sin(heading)].cumsum(0)
        lines += [f"{walker + row},{walker:03},{x:.3f},{y:.3f}" for row, (x, y) in enumerate(path)]
    path = tmp_path_factory.mktemp("walks") / "walks.csv"
    path.write_text("\n".join(lines) + "\n")
    return path


@pytest.fixture(scope="session")
def tiny():
    """Settings with which an objects network trains in a moment."""
    return {"width": 16, "steps": 20, "batch_size": 16, "validations": 2, "neighbours": 2, "xla": "off", "pool": 100}


@pytest.fixture(scope="session")
def walks_store(walks):
    return stochnet.prep(walks, walks.with_suffix(".h5"))


@pytest.fixture(scope="session")
def walks_run(walks_store, tiny):
    """A barely trained `mcbest` run on the walkers."""
    return stochnet.train("tracks", walks_store, walks_store.with_name("run"), scheme="mcbest", k=4, settings=tiny)
