import gc
import os
from collections import namedtuple
from importlib.metadata import entry_points
from pathlib import Path

import cv2
import numpy as np
import pytest

import stochnet
from stochnet.perception.model_files import POSE_LANDMARKER, YOLOX_NANO

# The tests' networks take longer to trace and compile than to run.
gc.set_threshold(50_000)
os.environ.setdefault("JAX_DISABLE_MOST_OPTIMIZATIONS", "1")

Outcome = namedtuple("Outcome", "status out err")


@pytest.fixture(scope="session", autouse=True)
def offline(tmp_path_factory):
    """No test, and no process that one starts, downloads anything: with these variables nothing is fetched."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv(
            "STOCHNET_MODELS",
            str(Path(os.environ.get("STOCHNET_MODELS") or tmp_path_factory.mktemp("models")).resolve()),
        )
        patch.setenv("HF_HUB_OFFLINE", "1")
        yield


def model_file(file):
    try:
        return file.path()
    except stochnet.StochnetError:
        pytest.skip(f"{file.names[0]} is not in STOCHNET_MODELS")


@pytest.fixture(scope="session")
def detector_file():
    return model_file(YOLOX_NANO)


@pytest.fixture(scope="session")
def pose_file():
    return model_file(POSE_LANDMARKER)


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


class Lawn:
    """Three discs that cross a textured ground at 10 frames a second, filmed by a camera that may pan."""

    size = 320, 240
    starts = np.array([(40.0, 50), (60, 120), (280, 190)])
    velocities = np.array([(3.0, 0.5), (2.5, 0), (-2, -0.5)])
    colours = (250, 40, 40), (250, 250, 60), (20, 20, 230)

    def __init__(self):
        noise = cv2.GaussianBlur(np.random.default_rng(0).normal(size=(300, 800)), (0, 0), 2.5)
        self.ground = (110 + 120 * noise[..., None] * (0.8, 1, 0.6)).clip(0, 255).astype(np.uint8)

    def centres(self, frame):
        """On the ground, which is the first frame's view."""
        return self.starts + frame * self.velocities

    def frames(self, count, pan=0):
        """The camera moves `pan` pixels to the right in each frame."""
        frames = np.array([self.ground[:240, pan * frame :][:, :320] for frame in range(count)])
        for frame, picture in enumerate(frames):
            for centre, colour in zip(self.centres(frame) - (pan * frame, 0), self.colours, strict=True):
                cv2.circle(picture, np.rint(16 * (centre - 0.5)).astype(int), 16 * 8, colour, -1, cv2.LINE_AA, 4)
        return frames


@pytest.fixture(scope="session")
def lawn():
    return Lawn()
