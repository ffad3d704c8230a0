"""The quick commands of the manual run as written, and the slow ones at least name options that exist."""

import re
import runpy
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import stochnet
from stochnet.media.video import write_picture, write_video
from stochnet.synthetic.moving_layers import moving_layers

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
QUICK_PAGES = ("getting-started", "frames", "objects", "your-data")
COMMANDS = ("prep", "train", "sample", "watch", "evaluate", "render", "export", "info")
PUBLIC_DATA = {"jhmdb/", "ucf101/", "pets09_s2l1/"}
SHORT_TRAINING = ("--steps=2", "--set=validations=1", "--set=validation_examples=8", "--set=batch_size=4")


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def commands(page):
    lines = (part.strip() for block in blocks(page, r"\w*") for part in re.split(r"\n|&&", block))
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("stochnet ")]


@pytest.fixture
def own_files(cli, walks):
    """What the manual takes a user to have."""
    for folder in ("videos", "recordings"):
        Path(folder).mkdir()
    names = "clip.mp4", "street.mp4", "my_camera.mp4", *(f"videos/{number}.mp4" for number in range(3))
    for name, clip in zip(names, moving_layers(clips=len(names), frames=60).clips, strict=True):
        write_video(name, clip.video.read(), 15)
    rows = [f"{frame},{who},{frame + 10 * who},{12 * who},8,8,1,-1,-1,-1\n" for frame in range(1, 61) for who in (1, 2)]
    Path("tracks.txt").write_text("".join(rows))
    for name in ("tracks.csv", "ground.csv", "recordings/first.csv"):
        shutil.copy(walks, name)
    write_picture(Path("map.png"), np.zeros((250, 250, 3), np.uint8))
    Path("H.txt").write_text("2 0 0\n0 2 0\n0 0 1\n")


@pytest.mark.usefixtures("own_files")
@pytest.mark.parametrize("page", ["README.md", *(f"docs/{name}.md" for name in QUICK_PAGES)])
def test_a_pages_commands_run_in_order(cli, page):
    """As written, except that trainings are cut short, and what needs public data or real objects is left out."""
    quick = [words for words in commands(ROOT / page) if not {*PUBLIC_DATA, "--detect"} & set(words)]
    assert quick
    for words in quick:
        words = [str(path) for word in words for path in (sorted(Path().glob(word)) if "*" in word else [word])]
        status, out, err = cli(*words, *SHORT_TRAINING * (words[0] == "train"))
        assert status == 0, err
        assert out.strip(), words
        if words[0] in ("train", "evaluate"):
            assert "split" in out
        elif words[0] != "info":
            assert all(Path(path).stat().st_size for path in out.split())


@pytest.mark.usefixtures("own_files")
def test_the_python_examples_run_as_written():
    exec(blocks(ROOT / "docs/python.md", "python")[0], names := {})
    assert names["forecast"].samples.shape == (2, 20, 12, 1, 2)
    assert Path("futures.png").exists()
    for block in blocks(ROOT / "docs/python.md", "python")[1:]:
        exec(block, names)
    assert names["forecast"].track.tolist() == ["1", "2"]
    assert names["network"].count_params() == names["model"].network.count_params()
    for block in blocks(ROOT / "docs/plugins.md", "python"):
        exec(block, names := names | {"np": np})
    assert names["rows"][1]["metrics"]["min_ade"] > 0
    exec(blocks(ROOT / "docs/live.md", "python")[0], names)
    assert names["chances"].item() > 0.8


def test_a_task_and_a_scheme_each_take_one_new_file_and_one_line(tmp_path):
    package = shutil.copytree(Path(stochnet.__file__).parent, tmp_path / "stochnet")
    scheme = (ROOT / "examples/custom_scheme.py").read_text().partition("if __name__")[0]
    files = {
        "tasks": blocks(ROOT / "docs/architecture.md", "python")[-1],
        "schemes": scheme.replace("from keras import ops", "from ..core.runtime import ops"),
    }
    for folder, source in files.items():
        (package / folder / "added.py").write_text(source)
        with (package / folder / "__init__.py").open("a") as file:
            file.write("from . import added\n")
    command = [
        sys.executable,
        "-c",
        "from stochnet_cli.main import main; main()",
        "train",
        "upright",
        "--scheme",
        "relaxed",
    ]
    result = subprocess.run([*command, *SHORT_TRAINING], cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert "runs/upright-relaxed " in result.stdout and "constant-velocity" in result.stdout


def test_every_option_in_the_manual_exists(cli):
    helps = {name: cli(name, "--help").out for name in COMMANDS}
    for words in (words for page in PAGES for words in commands(page)):
        for option in re.findall(r"(?<![\w/.-])--?[a-z][a-z-]*", " ".join(words)):
            assert re.search(rf"{option}\s", helps[words[0]]), words


def test_every_link_leads_somewhere():
    for page in PAGES:
        for target, heading in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            linked = page.parent / target if target else page
            assert linked.exists(), (page.name, target)
            if heading:
                titles = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE)
                assert heading in [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles]


@pytest.mark.usefixtures("detector_file")
def test_the_trackers_loop_warns_of_people(real_data, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["loop", str(next((real_data / "tracks/mot15/TUD-Campus").glob("*.mp4")))])
    runpy.run_path(str(ROOT / "examples/live_tracks.py"))
    assert re.search(r"person \d+ is in the zone within 2 s, with a chance of \d\d%", capsys.readouterr().out)


def test_the_sweep_runs(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", ["sweep", "--steps", "2", "--schemes", "regression"])
    runpy.run_path(str(ROOT / "examples/sweep_schemes.py"))
    assert "top-4 error" in capsys.readouterr().out
    assert Path("results/sweep/curves.png").exists()


def test_a_shell_completes_commands(cli, monkeypatch):
    for name, value in {"_STOCHNET_COMPLETE": "complete_bash", "COMP_WORDS": "stochnet sa", "COMP_CWORD": "1"}.items():
        monkeypatch.setenv(name, value)
    assert cli().out.split() == ["sample"]
