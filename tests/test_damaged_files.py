"""Stores, runs and forecasts may be damaged, or come from anyone."""

import json
import os
import re
import shutil
import subprocess
import sys

import h5py
import numpy as np
import pytest

import stochnet
from stochnet import StochnetError
from stochnet.store.store import read_store


@pytest.fixture(scope="module")
def forecast_file(walks_run, walks):
    stochnet.load(walks_run).sample(walks, n=3, at=40).save(path := walks.with_name("forecast.h5"))
    return path


def damaged_versions(data, count=120):
    random = np.random.default_rng(0)
    yield b""
    for _ in range(count):
        yield data[: random.integers(len(data))]
        changed = bytearray(data)
        # Most of what can mislead the library lies near the start of the file.
        place = random.integers(min(len(data), random.choice([3000, 10**9])))
        changed[place : place + 4] = random.bytes(4)
        yield bytes(changed)


def refusals(path, read):
    """How often `read` refuses a damaged `path`. Whenever it does not, it must give the whole, right result."""
    data, whole, refused = path.read_bytes(), read(), 0
    for version in damaged_versions(data):
        path.unlink()
        path.write_bytes(version)
        try:
            np.testing.assert_equal(read(), whole)
        except StochnetError as error:
            assert path.name in str(error)
            refused += 1
    return refused


def test_a_damaged_store_is_refused_or_read_rightly(walks_store, tmp_path):
    store = tmp_path / shutil.copy(walks_store, tmp_path)
    assert refusals(store, lambda: [vars(track) for track in read_store(store).clips[0].tracks]) > 200


def test_a_damaged_forecast_is_refused_or_read_rightly(forecast_file, tmp_path):
    path = tmp_path / shutil.copy(forecast_file, tmp_path)
    assert refusals(path, lambda: stochnet.Forecast.load(path).samples) > 200


@pytest.mark.parametrize("name", ["weights.h5", "config.json"])
def test_a_damaged_run_is_refused_or_read_rightly(walks_run, tmp_path, name):
    run = shutil.copytree(walks_run, tmp_path / "run")
    assert refusals(run / name, lambda: stochnet.load(run).forecaster.weights) > 200


def test_a_damaged_index_of_names_does_not_crash_the_process(walks_run, tmp_path):
    data = (walks_run / "weights.h5").read_bytes()
    blocks = [match.start() for match in re.finditer(b"FRHP|FHDB|BTHD|BTLF", data)]
    for place in blocks:
        (tmp_path / f"{place}.h5").write_bytes(data[: place + 9] + bytes([data[place + 9] ^ 90]) + data[place + 10 :])
    command = [sys.executable, "-c", "from stochnet_cli.main import main; main()", "evaluate", *tmp_path.iterdir()]
    # With glibc, this makes any use of uninitialised memory fail every time.
    result = subprocess.run(command, env=os.environ | {"MALLOC_PERTURB_": "165"}, capture_output=True, text=True)
    assert (result.returncode, result.stderr.count("is damaged")) == (1, len(blocks))


def link(file, secret):
    file["points"] = h5py.ExternalLink(secret, "points")


def virtual(file, secret):
    layout = h5py.VirtualLayout((4,), "f8")
    layout[:] = h5py.VirtualSource(secret, "points", (4,))
    file.create_virtual_dataset("points", layout)


def external(file, secret):
    file.create_dataset("points", (4,), "u1", external=secret)


def absurd(file, secret):
    file.create_dataset("points", (10**6, 10**6), "f8", chunks=(10, 10))


@pytest.mark.parametrize("trick", [link, virtual, external, absurd])
def test_a_file_that_points_elsewhere_or_lies_about_its_size_is_refused(forecast_file, tmp_path, trick):
    path = shutil.copy(forecast_file, tmp_path)
    with h5py.File(path, "r+") as file:
        del file["points"]
        trick(file, str(forecast_file))
    with pytest.raises(StochnetError, match="is refused"):
        stochnet.Forecast.load(path)


def test_a_run_cannot_name_code_or_link_to_other_files(walks_run, tmp_path):
    run = shutil.copytree(walks_run, tmp_path / "run")
    saved = json.loads((run / "config.json").read_text())
    for change, message in (({"task": "os:system"}, "not one of stochnet"), ({"version": 99}, "Upgrade stochnet")):
        (run / "config.json").write_text(json.dumps(saved | change))
        with pytest.raises(StochnetError, match=message):
            stochnet.load(run)
    (run / "config.json").unlink()
    (run / "config.json").symlink_to(walks_run / "config.json")
    with pytest.raises(StochnetError, match="link to a file outside"):
        stochnet.load(run)
