"""Exports give their runs' futures, and the bundled models are exports."""

import json
import re
import shutil
import subprocess
import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import stochnet
from stochnet.inference import sampler
from stochnet.inference.litert import LiteRTNetwork
from stochnet.media.video import write_video
from stochnet.runs.litert_file import LiteRTFile, write_litert_file
from stochnet.runs.run import BUNDLED, BUNDLED_FILE, WEIGHTS, Run, bundled_names
from stochnet.synthetic.poses import synthetic_poses

ROOT = Path(__file__).parents[2]
OLD_RUNS = ROOT / "tests/fixtures/version-1"
WITHOUT_KERAS = "import sys; sys.modules.update(keras=None, tensorflow=None, jax=None)\n"


def crowd(objects, steps=30):
    """Walkers on a few routes, so that they have neighbours and paths to recall."""
    random = np.random.default_rng(0)
    headings = random.integers(3, size=(objects, 1)) + random.normal(0, 0.05, (objects, steps)).cumsum(1)
    return random.uniform(0, 40, (objects, 1, 2)) + 3 * np.stack([np.cos(headings), np.sin(headings)], -1).cumsum(1)


def assert_same_futures(forecast, expected):
    """To a hundredth of a pixel; in pictures, to the rounding of a few pixels."""
    assert np.ptp(expected.samples, axis=1).max() > 0
    if expected.samples.dtype == np.uint8:
        assert np.abs(forecast.samples.astype(int) - expected.samples).mean() < 0.01
    else:
        np.testing.assert_allclose(forecast.samples, expected.samples, atol=0.01)
    if expected.probability is not None:
        np.testing.assert_allclose(forecast.probability, expected.probability, atol=1e-4)


def python(script):
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result


@pytest.fixture(scope="module")
def exported(walks_run, tmp_path_factory):
    return stochnet.export(walks_run, tmp_path_factory.mktemp("export") / "model.tflite")


@pytest.mark.parametrize("name", bundled_names())
def test_a_bundled_file_equals_its_keras_network(name, lawn):
    """If this fails after a change to a network, run examples/bundled/bundle.py again."""
    on_litert, on_keras = stochnet.load(name), stochnet.load(name)
    assert {*on_keras.network.input_shapes(), "noise"} == set(on_litert.run.exported.inputs)
    if name == "frames":
        source, options = lawn.frames(8, pan=1)[:, :151, :202], {"horizon": 2}
    else:
        source, options = crowd(9) if name == "tracks" else synthetic_poses(1).clips, {"at": [15, 29]}
    assert_same_futures(on_litert.sample(source, 23, **options), on_keras.sample(source, 23, **options))
    assert "network" not in vars(on_litert.forecaster) and "litert" not in vars(on_keras.forecaster)
    assert {file.name for file in (BUNDLED / name).iterdir()} == {BUNDLED_FILE, "README.md"}


def test_bundled_models_and_litert_files_need_no_keras(cli, exported, walks, walks_run, lawn):
    write_video("clip.mp4", lawn.frames(8)[:, :96, :128], 10)
    commands = [
        ["sample", "clip.mp4", "-n", "3", "-o", "frames"],
        ["sample", str(walks), "--fps", "2.5", "-o", "tracks"],
        ["sample", str(walks), "--run", str(exported), "-o", "own"],
        ["evaluate", str(exported), "--data", str(walks)],
        ["info", str(exported)],
    ]
    script = f"from stochnet_cli.main import app\nfor words in {commands}: assert not app(words, standalone_mode=False)"
    result = python(WITHOUT_KERAS + script)
    assert "XNNPACK" not in result.stderr
    assert "constant-velocity" in result.stdout and "float32 [any," in result.stdout
    assert Path("frames/futures.mp4").exists() and Path("tracks/futures.png").exists()
    assert_same_futures(stochnet.Forecast.load("own/forecast.h5"), stochnet.load(walks_run).sample(walks))


@pytest.mark.parametrize(("n", "draw"), [(2, "random"), (47, "random"), (3, "modes")])
def test_a_litert_file_gives_any_number_of_futures(exported, walks_run, n, draw):
    assert_same_futures(*(stochnet.load(each).sample(crowd(5), n, draw=draw) for each in (exported, walks_run)))


@pytest.mark.parametrize("task", ["pose", "joints", "frames"])
def test_poses_and_frames_of_another_size_come_out_as_from_the_run(task, lawn, tmp_path):
    file = stochnet.export(OLD_RUNS / task, tmp_path / "model.tflite")
    source = lawn.frames(8, pan=2)[:, :75, :101] if task == "frames" else synthetic_poses(1).clips
    options = {"horizon": 2} if task == "frames" else {"at": [15, 20]}
    assert_same_futures(*(stochnet.load(each).sample(source, 7, **options) for each in (file, OLD_RUNS / task)))


def test_a_saved_model_and_a_keras_file_give_the_runs_futures_in_a_fresh_process(cli, walks_run):
    for output in ("saved", "model.keras"):
        status, out, err = cli("export", walks_run, "-o", output)
        assert (status, out.strip()) == (0, output) and "gives the run's outputs" in err
        assert "for other programs" in cli("sample", "x.csv", "--run", output).err
    description = json.loads(Path("saved/assets.extra/stochnet.json").read_text())
    assert description == json.loads(zipfile.ZipFile("model.keras").read("stochnet.json"))
    random = np.random.default_rng(0)
    batch = {name: random.random((5, *each["shape"][1:]), np.float32) for name, each in description["inputs"].items()}
    np.savez("batch.npz", **batch)
    python(
        "import numpy, tensorflow as tf\n"
        "batch = dict(numpy.load('batch.npz'))\n"
        "numpy.save('saved', tf.saved_model.load('saved').signatures['serving_default'](**batch)['futures'])\n"
        "import keras, stochnet.networks\n"
        "numpy.save('keras', keras.saving.load_model('model.keras')(batch)['futures'])"
    )
    expected = stochnet.load(walks_run).forecaster.decode(batch, batch["noise"])["futures"]
    for name in ("saved.npy", "keras.npy"):
        np.testing.assert_allclose(np.load(name), expected, atol=1e-4)
    assert "--overwrite" in cli("export", walks_run, "-o", "saved").err
    assert cli("export", walks_run, "-o", "saved", "--overwrite").status == 0


@pytest.mark.parametrize("name", ["model.tflite", "model.keras", "saved"])
def test_the_layered_network_is_exported_in_every_format(name, tmp_path):
    """Export refuses a file that does not give the network's outputs."""
    assert stochnet.export("frames", tmp_path / name).exists()


def test_the_manuals_program_gives_the_bundled_models_futures(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(BUNDLED / "tracks" / BUNDLED_FILE, "tracks.tflite")
    (program,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs/export.md").read_text(), re.DOTALL)
    exec(program, names := {})
    forecast, order = stochnet.load("tracks").sample(names["track"][None]), np.argsort(-names["probability"])
    np.testing.assert_allclose(names["futures"][order], forecast.samples[0, :, :, 0], atol=0.01)
    np.testing.assert_allclose(names["probability"][order], forecast.probability[0], atol=1e-5)


def test_a_litert_file_is_a_whole_run_that_names_no_path(exported, walks_run):
    run, original = Run.open(exported), Run.open(walks_run)
    assert run.config == original.config
    np.testing.assert_equal(run.load(WEIGHTS)[0], original.load(WEIGHTS)[0])
    assert str(walks_run.parent) in original.data["store"]
    assert str(walks_run.parent) not in json.dumps(run.exported.description)
    assert str(walks_run.parent).encode() not in exported.read_bytes()


@pytest.mark.parametrize("name", bundled_names())
def test_the_weights_are_held_once(name):
    run = Run.open(name)
    assert run.exported.path.stat().st_size < 1.1 * sum(each.nbytes for each in run.load(WEIGHTS)[0].values()) + 2e5


def test_an_export_that_differs_from_its_run_is_not_written(cli, walks_run, monkeypatch):
    call = LiteRTNetwork.__call__
    monkeypatch.setattr(LiteRTNetwork, "__call__", lambda *given: {"futures": 1.01 * call(*given)["futures"]})
    status, _, err = cli("export", walks_run, "-o", "new/model.tflite")
    assert status == 2 and "differ from the run's by 0.01" in err
    assert not list(Path().iterdir())


def test_export_replaces_nothing_but_an_export_and_only_when_told(cli, exported, walks_run):
    shutil.copy(exported, "mine.tflite")
    Path("theirs.tflite").write_bytes(b"TFL3")
    Path("folder").mkdir()
    Path("folder/saved_model.pb").write_bytes(b"theirs")
    refusals = {
        (walks_run, "-o", "mine.tflite"): "--overwrite",
        (walks_run, "-o", "theirs.tflite", "--overwrite"): "never replaced",
        (walks_run, "-o", "folder", "--overwrite"): "not a SavedModel from stochnet",
        (walks_run, "-o", walks_run, "--overwrite"): "not a SavedModel from stochnet",
        ("mine.tflite", "-o", "mine.tflite", "--overwrite"): "is an input",
        (walks_run, "-o", "model.onnx"): "no .onnx files",
        (OLD_RUNS / "video", "-o", "video.tflite"): "generates video",
        ("theirs.tflite", "-o", "other.keras"): "not written by stochnet",
    }
    for arguments, reason in refusals.items():
        status, _, err = cli("export", *arguments)
        assert status == 2 and reason in err
    assert sorted(path.name for path in Path().iterdir()) == ["folder", "mine.tflite", "theirs.tflite"]


def test_a_damaged_file_is_refused_or_gives_the_same_futures(exported, tmp_path):
    content, expected, refused = exported.read_bytes(), stochnet.load(exported).sample(crowd(1), 2).samples, 0
    places = [*range(0, len(content), len(content) // 40), *range(len(content) - 120, len(content))]
    flipped = [content[:place] + bytes([content[place] ^ 0x55]) + content[place + 1 :] for place in places]
    for damaged in [*flipped, content[:-1], content[: len(content) // 2], b""]:
        (tmp_path / "damaged.tflite").write_bytes(damaged)
        try:
            np.testing.assert_array_equal(
                stochnet.load(tmp_path / "damaged.tflite").sample(crowd(1), 2).samples, expected
            )
        except stochnet.StochnetError:
            refused += 1
    assert refused > 60


def test_a_later_format_version_is_named(tmp_path):
    write_litert_file(tmp_path / "later.tflite", b"", {}, {"version": 99})
    with pytest.raises(stochnet.StochnetError, match="Upgrade stochnet"):
        LiteRTFile(tmp_path / "later.tflite")


def test_futures_depend_neither_on_earlier_calls_nor_on_other_threads():
    model, scenes = stochnet.load("tracks"), [crowd(objects, 8) for objects in (50, 1, 49, 300, 7, 51)]
    alone = [stochnet.load("tracks").sample(scene).samples for scene in scenes]
    with ThreadPoolExecutor(4) as pool:
        np.testing.assert_equal(list(pool.map(lambda scene: model.sample(scene).samples, 3 * scenes)), 3 * alone)


@pytest.mark.parametrize(
    ("objects", "driver", "gpu", "on_keras"),
    [(9, True, True, True), (1, True, True, False), (9, False, True, False), (9, True, False, False)],
)
def test_only_a_large_job_goes_to_a_gpu(monkeypatch, objects, driver, gpu, on_keras):
    from stochnet import backend

    monkeypatch.setattr(sampler, "WORTH_A_GPU", 3000)
    monkeypatch.setattr(shutil, "which", lambda _: driver)
    monkeypatch.setattr(backend, "gpu", lambda: ("A100", 8) if gpu else None)
    model = stochnet.load("tracks")
    forecast = model.sample(crowd(objects))
    assert ("network" in vars(model.forecaster)) == on_keras
    if on_keras:
        assert model.network.dtype_policy.name == "mixed_bfloat16"
        in_float32 = stochnet.load(BUNDLED / "tracks" / BUNDLED_FILE).sample(crowd(objects))
        np.testing.assert_allclose(forecast.samples[:, 0], in_float32.samples[:, 0], atol=1)
