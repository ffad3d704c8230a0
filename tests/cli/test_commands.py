import json
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import stochnet

COMMANDS = ("prep", "train", "sample", "evaluate", "render", "info")


def as_options(settings):
    return [f"--set={name}={value}" for name, value in settings.items()]


def test_the_first_run_says_its_data_is_simulated_and_ends_with_a_score_and_the_next_command(cli, tiny):
    command = ["train", "drone", "--scheme", "mcbest", "--k", 15, "--horizon", 10, *as_options(tiny), "--tensorboard"]
    status, out, err = cli(*command)
    assert status == 0
    assert "simulated" in err
    assert out.startswith("simulated, val split") and "constant-velocity" in out
    assert out.splitlines()[-1].endswith("Next: stochnet evaluate runs/drone-mcbest")
    assert json.loads(cli("evaluate", "runs/drone-mcbest", "--json", "-n", 2).out)[0]["data"] == "simulated"
    assert Path(cli("render", "runs/drone-mcbest").out.strip()).exists()
    assert list(Path("runs/drone-mcbest/tensorboard").iterdir())


def test_a_run_is_never_overwritten_unasked(cli, walks, walks_run, tiny):
    run = shutil.copytree(walks_run, "runs/tracks-mcbest")
    before = Path(run, "weights.h5").read_bytes()
    command = ["train", "tracks", "--data", walks, "--scheme", "mcbest", *as_options(tiny)]
    status, _, err = cli(*command, "-o", run)
    assert (status, "--resume" in err) == (2, True)
    assert "runs/tracks-mcbest-2" in cli(*command).out
    assert Path(run, "weights.h5").read_bytes() == before


@pytest.mark.parametrize("content", [None, b"", b"Dear diary,\ntoday it rained.\n", bytes(range(256)) * 9])
@pytest.mark.parametrize("name", ["input.txt", "input.mp4", "input.h5"])
@pytest.mark.parametrize("command", ["prep", "train tracks --data", "sample", "evaluate", "render", "info"])
def test_a_missing_empty_or_wrong_file_gives_one_message_and_status_2(cli, command, name, content):
    if content is not None:
        Path(name).write_bytes(content)
    status, out, err = cli(*command.split(), name)
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert err.startswith("Error: ") and name in err
    assert [path.name for path in Path().iterdir()] == [name] * (content is not None)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("train drones", "Did you mean 'drone'"),
        ("train drone --set learning_rat=1", "Did you mean 'learning_rate'"),
        ("train drone --set steps=many", "valid integer"),
        ("train drone --set steps", "KEY=VALUE"),
        ("train drone --k 0", "greater than or equal to 1"),
        ("train drone --horizon 100000", "less than or equal to 1000"),
        ("train drone --scheme best", "Did you mean 'mcbest'"),
        ("train sdd", "--data"),
        ("evaluate tracks", "--data"),
    ],
)
def test_bad_usage_names_the_way_out(cli, arguments, message):
    status, _, err = cli(*arguments.split())
    assert (status, message in err) == (2, True), err


def test_many_inputs_get_a_folder_each_and_a_bad_one_does_not_stop_them(cli, walks, walks_run):
    for folder in "ab":
        Path(folder).mkdir()
        shutil.copy(walks, folder)
    status, _, err = cli("sample", "a/walks.csv", "gone.csv", "b/walks.csv", "--run", walks_run, "-o", "out")
    assert (status, "gone.csv" in err) == (1, True)
    assert sorted(map(str, Path().glob("out/*/forecast.h5"))) == ["out/walks-2/forecast.h5", "out/walks/forecast.h5"]
    assert cli("sample", walks, "--run", walks_run, "-o", "out").status == 2


def test_ids_and_names_stay_text(cli):
    rows = [f"{frame},{name},{frame},{y}" for y, name in enumerate(("007", "[red]", "=1+1")) for frame in range(9)]
    Path("[bold]x.csv").write_text("\n".join(["frame,id,x,y", *rows]))
    assert cli("sample", "[bold]x.csv", "--fps", 2.5, "-o", "out").status == 0
    assert sorted(stochnet.Forecast.load("out/forecast.h5").track) == ["007", "=1+1", "[red]"]
    assert set(pd.read_csv("out/forecast.csv", dtype=str).track) == {"007", "'=1+1", "[red]"}
    assert "[bold]x" in cli("info", "out").out


@pytest.mark.parametrize("command", COMMANDS)
def test_help_has_an_example(cli, command):
    assert f"Example: stochnet {command}" in cli(command, "--help").out


def test_only_training_and_sampling_import_keras(walks, walks_run, tmp_path):
    stochnet.load(walks_run).sample(walks, at=40).save(tmp_path / "forecast.h5")
    script = f"""
import contextlib, sys
from stochnet_cli.main import main
def run(*arguments):
    try:
        main(arguments)
    except SystemExit as exit_:
        assert not exit_.code, arguments
run("--help"), run("--version")
assert "numpy" not in sys.modules
run("prep", "{walks}", "--preview", "a.png"), run("info"), run("info", "{walks_run}")
run("render", "forecast.h5"), run("evaluate", "forecast.h5", "--data", "{walks}")
assert "keras" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
