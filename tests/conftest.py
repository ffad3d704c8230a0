import os
from collections import namedtuple
from importlib.metadata import entry_points
from pathlib import Path

import pytest

Outcome = namedtuple("Outcome", "status out err")


@pytest.fixture(scope="session")
def real_data():
    """The folder of real data sets."""
    if not os.environ.get("STOCHNET_DATA"):
        pytest.skip("STOCHNET_DATA is not set")
    return Path(os.environ["STOCHNET_DATA"]).resolve()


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
