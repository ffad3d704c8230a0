"""No command changes an input or another tool's file, leaves something stale, or ignores an option."""

import json
import os
import shutil
import subprocess
import sys
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import stochnet
from stochnet.core import limits
from stochnet.media.video import write_video
from stochnet.synthetic.moving_layers import moving_layers

COMMAND = [sys.executable, "-c", "from stochnet_cli.main import main; main()"]


def snapshot():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def options(settings):
    return [f"--set={name}={value}" for name, value in settings.items()]


@pytest.fixture(scope="module")
def project(tmp_path_factory, walks, walks_run):
    """A user's folder, in which stochnet's own outputs are inputs too."""
    folder = tmp_path_factory.mktemp("project")
    shutil.copy(walks, folder / "t.csv")
    shutil.copytree(walks_run, folder / "run")
    frames = list(moving_layers(1, 9, (32, 32)).clips[0].video.read())
    write_video(folder / "v.mp4", frames, 10)
    write_video(folder / "frames.png", frames, 10)
    stochnet.prep(folder / "t.csv", folder / "store.h5")
    stochnet.load(walks_run).sample(walks, at=40).save(folder / "forecast.h5")
    (folder / "theirs").mkdir()
    for name in ("config.json", "weights.h5", "forecast.csv", "futures.png", "notes.json", "film.mp4"):
        (folder / "theirs" / name).write_text('{"another": "tool"}')
    (folder / "link.h5").symlink_to("v.mp4")
    os.link(folder / "t.csv", folder / "twin.csv")
    return folder


def test_no_command_changes_an_input_or_another_tools_file(cli, project, tiny):
    shutil.copytree(project, ".", dirs_exist_ok=True, symlinks=True)
    foreign = ["t.csv", "twin.csv", "theirs", *map(str, Path("theirs").iterdir())]
    commands = {
        "prep v.mp4 -o": ["v.mp4", "link.h5", "./theirs/../v.mp4", "forecast.h5", "run/weights.h5"],
        "prep frames -o new.h5 --preview": ["frames/000001.png", "new.h5"],
        "prep v.mp4 -o new.h5 --preview": ["v.mp4"],
        "evaluate run --data t.csv -o": ["run/config.json"],
        "render forecast.h5 -o": ["forecast.h5"],
        "sample t.csv --run run -o": ["store.h5"],
        f"train tracks --data store.h5 {' '.join(options(tiny))} -o": ["store.h5"],
    }
    before = snapshot()
    trials = [(command, output) for command, own in commands.items() for output in (*own, *foreign)]
    for number in np.random.default_rng(0).permutation(len(trials)):
        command, output = trials[number]
        status, _, err = cli(*command.split(), output, "--overwrite")
        assert (status, err.count("Error: ")) == (2, 1), (command, output, err)
        assert snapshot() == before, (command, output)


def test_a_forecasts_own_video_is_not_replaced_while_it_is_the_input(cli, project):
    assert cli("sample", project / "v.mp4", "-n", 2, "--horizon", 1, "-o", "out").status == 0
    before = snapshot()
    status, _, err = cli("sample", "out/futures.mp4", "-n", 2, "-o", "out", "--overwrite")
    assert (status, "is an input" in err, snapshot()) == (2, True, before)


def test_replacing_leaves_nothing_stale_and_keeps_what_is_not_ours(cli, project, walks, walks_run, tiny):
    assert cli("sample", project / "v.mp4", "-n", 3, "--horizon", 1, "--at", "5,6", "-o", "out").status == 0
    for suffix in ("mp4", "png"):
        assert cli("render", "out", "--view", "futures", "-o", f"each.{suffix}").status == 0
    assert cli("render", "out", "--view", "flow").status == 0
    assert cli("sample", project / "v.mp4", "-n", 2, "--horizon", 1, "-o", "fewer").status == 0
    for suffix in ("mp4", "png"):
        assert cli("render", "fewer", "--view", "futures", "-o", f"each.{suffix}", "--overwrite").status == 0
    assert sorted(path.name for path in Path().glob("each*")) == ["each-01", "each-01.mp4", "each-02", "each-02.mp4"]

    Path("out/forecast-notes.txt").write_text("mine")
    assert cli("sample", walks, "--run", walks_run, "-o", "out", "--overwrite").status == 0
    assert {path.name for path in Path("out").iterdir()} == {
        "forecast.h5",
        "forecast.csv",
        "futures.png",
        "forecast-notes.txt",
    }

    train = ["train", "tracks", "--data", walks, "-o", "run", *options(tiny)]
    assert cli(*train, "--tensorboard").status == cli("render", "run").status == 0
    Path("run/notes.txt").write_text("mine")
    assert cli(*train, "--overwrite").status == 0
    assert {path.name for path in Path("run").glob("[!.]*")} == {
        "config.json",
        "weights.h5",
        "checkpoint.h5",
        "log.jsonl",
        "notes.txt",
    }


@pytest.mark.parametrize("suffix", ["png", "jpg", "svg", "pdf", "mp4", "gif"])
def test_every_kind_of_drawing_is_known_again(project, walks_run, tmp_path, suffix):
    subject = walks_run if suffix in ("svg", "pdf") else project / "forecast.h5"
    if suffix in ("mp4", "gif"):
        subject = stochnet.load("frames").sample(project / "v.mp4", 2, horizon=1)
    assert stochnet.render(subject, tmp_path / f"a.{suffix}") == [tmp_path / f"a.{suffix}"]
    with pytest.raises(stochnet.StochnetError, match="replace it with --overwrite"):
        stochnet.render(subject, tmp_path / f"a.{suffix}")
    assert stochnet.render(subject, tmp_path / f"a.{suffix}", overwrite=True)[0].exists()


def test_results_of_data_sets_with_one_name_are_all_kept(cli, cases):
    for site in ("siteA", "siteB", "siteA"):
        assert (
            cli(
                "evaluate", "tracks", "--data", cases / f"splits/{site}/tracks.csv", "--fps", 2.5, "-o", "r.json"
            ).status
            == 0
        )
    rows = [row for row in json.loads(Path("r.json").read_text()) if row["name"] == "tracks"]
    assert [Path(row["data"]).parent.name for row in rows] == ["siteA", "siteB"]


def test_processes_that_share_a_results_file_lose_no_rows(project, tmp_path):
    files = [shutil.copy(project / "forecast.h5", tmp_path / f"{number}.h5") for number in range(12)]
    processes = [
        subprocess.Popen([*COMMAND, "evaluate", *files[first::3], "-o", tmp_path / "r.csv"]) for first in range(3)
    ]
    assert [process.wait() for process in processes] == [0, 0, 0]
    assert set(map(str, files)) < set(pd.read_csv(tmp_path / "r.csv").name)


def test_of_two_processes_that_write_one_store_the_later_is_refused(walks, tmp_path, monkeypatch):
    from stochnet.api import prep

    write = prep.write_store

    def overtaken(*given):
        write(*given)
        (tmp_path / "store.h5").write_bytes(given[1].read_bytes())

    monkeypatch.setattr(prep, "write_store", overtaken)
    with pytest.raises(stochnet.StochnetError, match="already exists"):
        stochnet.prep(walks, tmp_path / "store.h5")


def test_an_option_is_used_or_refused(cli, walks, walks_store, walks_run, tiny):
    assert "input options do not apply" in cli("sample", walks_store, "--tracks", walks, "--run", walks_run).err
    assert "input options do not apply" in cli("sample", walks_store, "--fps", 5).err
    assert "--fps cannot apply" in cli("sample", walks, "--fps", 5, "--run", walks_run).err
    assert "--fps cannot apply" in cli("evaluate", walks_run, "--data", walks, "--fps", 5).err
    assert "only one size" in cli("train", "tracks", "--size", "paper").err
    train = ["train", "drone", "--data", walks, "--horizon", 4, "--set", "glimpses=2", *options(tiny), "--resume"]
    assert [cli(*train, *more).status for more in ([], [], ["--size", "small"])] == [0, 0, 0]
    assert "was not started with --size paper" in cli(*train, "--size", "paper").err


def test_a_long_forecast_is_written_as_it_goes_and_drawn_from_its_file(cli, walks_run, monkeypatch):
    monkeypatch.setattr("stochnet.drawing.overview.MOST_BYTES", 2**20)
    monkeypatch.setattr("stochnet.api.sample.WORTH_TELLING", 1e6)
    peaks = []
    for frames in (50, 500, 2000):
        # Round and round, so that the picture, which takes the most memory, has one size.
        places = enumerate(100 * np.exp(1j * (np.arange(frames)[:, None] / 30 + (0, 3))))
        rows = (f"{frame},{who},{at.real:.2f},{at.imag:.2f}\n" for frame, both in places for who, at in enumerate(both))
        Path("long.csv").write_text("frame,id,x,y\n" + "".join(rows))
        tracemalloc.start()
        status, _, err = cli("sample", "long.csv", "--run", walks_run, "--at", "every:1", "--horizon", 4, "-o", frames)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    size = sum(file.stat().st_size for file in Path("2000").glob("forecast.*"))
    assert status == 0
    assert float(err.split("take about ")[1].split()[0]) == pytest.approx(size / 1e9, rel=0.2)
    assert peaks[2] - peaks[1] < 0.3 * Path("2000/forecast.h5").stat().st_size
    monkeypatch.setattr(limits, "ARRAY_BYTES", 2**21)
    assert cli("render", "2000").status == cli("render", "2000", "--example", 3999).status == 0
    assert stochnet.Forecast.load("2000/forecast.h5", slice(-2, None)).frame.tolist() == [1999, 1999]


def test_names_that_are_not_utf_8_work_in_every_command(walks, tiny, tmp_path):
    name = os.fsdecode(b"caf\xe9")
    shutil.copy(walks, tmp_path / f"{name}.csv")
    commands = [
        ["prep", f"{name}.csv", "-o", f"{name}.h5", "--preview", f"{name}.png"],
        ["train", "tracks", "--data", f"{name}.h5", "-o", name, *options(tiny)],
        ["sample", f"{name}.csv", "--run", name, "--at", "40", "-o", f"{name}-out"],
        ["evaluate", name, f"{name}-out", "-o", f"{name}.json"],
        ["evaluate", name, "--csv"],
        ["render", f"{name}.json"],
        ["render", name],
        ["info", name],
        ["train", "tracks", "--tracks", f"{name}.csv", "--init", name, "-o", "again", *options(tiny)],
        ["info", "again"],
    ]
    script = f"from stochnet_cli.main import main\nfor words in {commands!a}:\n"
    script += "    try:\n        main(words)\n    except SystemExit as end:\n        assert not end.code, words"
    result = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True)
    assert result.returncode == 0, result.stderr.decode(errors="replace")
    assert b"caf\xe9-out/forecast.csv" in result.stdout


def test_a_forecast_is_named_after_the_link_that_was_typed(cli, walks):
    Path("latest.csv").symlink_to(walks)
    status, out, _ = cli("sample", "latest.csv", "--fps", "2.5")
    assert status == 0
    assert {Path(path).parent for path in out.split()} == {Path("forecasts/latest")}
