"""Each script of examples/papers/ runs from data to figures, here with two steps on simulated data."""

import re
import runpy
import sys
from pathlib import Path

import pytest

from stochnet.store.splits import assign_splits
from stochnet.store.store import write_store
from stochnet.synthetic.crossings import crossings
from stochnet.synthetic.poses import synthetic_poses

pytestmark = pytest.mark.slow

SCRIPTS = Path(__file__).parents[1] / "examples/papers"


@pytest.fixture
def script(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(SCRIPTS)

    def run(command, dataset):
        name, *arguments = command.split()
        if not Path("data.h5").exists():
            assign_splits(dataset)
            write_store(dataset, Path("data.h5"))
        monkeypatch.setattr(sys, "argv", [name, "data.h5", "--steps", "2", "-o", "out", *arguments])
        runpy.run_path(str(SCRIPTS / name), run_name="__main__")
        return capsys.readouterr().out

    return run


def test_seeds_are_averaged_and_finished_runs_are_kept(script):
    command = "drone_schemes.py --only regression --histories 1 --seeds 0 1"
    table = script(command, crossings(scenes=1, walkers=10))
    assert re.search(r"^regression +\d+\.\d+ ± \d", table, re.MULTILINE)
    assert sorted(path.name for path in Path("out").glob("*.png")) == ["figure3-regression.png", "figure4-history1.png"]
    written = {path: path.stat().st_mtime_ns for path in Path("out").glob("*/weights.h5")}
    assert script(command, None) == table
    assert len(written) == 2
    assert all(path.stat().st_mtime_ns == time for path, time in written.items())


@pytest.mark.parametrize(
    ("command", "row", "figure"),
    [
        ("frame_schemes.py --only va", "va", "figure8-history1.png"),
        ("joints_decoders.py --only dense-va --pretrain-steps 0", "dense-va", "figure5.png"),
        ("pose_baselines.py --only feed-forward-vae", "feed-forward VAE", "figure6.png"),
        ("pose_gan.py --only pose-gan --pose-steps 2 -n 1 --classifier untrained", "real", "figure7-pose-gan-1.png"),
    ],
    ids=lambda value: value.split()[0],
)
def test_a_script_prints_its_table_and_draws_its_figure(script, command, row, figure):
    people = synthetic_poses(8, exercise=35)
    for clip in people.clips if command.startswith("frame") else ():
        clip.tracks, clip.skeleton = [], None
    assert re.search(rf"^{row} +\d+\.\d+", script(f"{command} --seeds 0", people), re.MULTILINE)
    assert Path("out", figure).exists()
