"""The GANs: their layers, their losses, and their training on the common loop."""

import json
import os
import subprocess
import sys

import numpy as np
import pytest

import stochnet
from stochnet import backend
from stochnet.layers.limb_flow import limb_flow
from stochnet.layers.volumes import Doubling
from stochnet.networks.weights import get_weights
from stochnet.runs.presets import configure
from stochnet.runs.run import CHECKPOINT, Run
from stochnet.store.splits import assign_splits
from stochnet.synthetic.poses import synthetic_poses
from stochnet.tasks.video import VideoTask
from stochnet.training.setup import objective_for

TINY = {"frame_height": 16, "width": 2, "adversary_width": 2, "steps": 4, "validations": 2, "validation_examples": 4}


def objective_of(size, **settings):
    dataset = synthetic_poses(clips=6)
    assign_splits(dataset)
    config = VideoTask.fit_config(configure("video", size, settings), dataset.clips)
    return objective_for(VideoTask(config, dataset.clips))


def test_doubling_is_a_transposed_convolution_of_kernel_4_stride_2_and_padding_1():
    from keras import ops

    video = np.random.default_rng(0).normal(size=(1, 2, 3, 4, 5)).astype(np.float32)
    layer = Doubling(6)
    doubled = np.array(layer(video))
    # Along each axis, tap k of the kernel is the convolution's tap 1 - k // 2 for the outputs of parity k % 2.
    kernel = layer.parities.kernel.numpy().reshape(2, 2, 2, 5, 2, 2, 2, 6)[::-1, ::-1, ::-1]
    kernel = kernel.transpose(0, 4, 1, 5, 2, 6, 7, 3).reshape(4, 4, 4, 6, 5)
    assert doubled == pytest.approx(np.array(ops.conv_transpose(video, kernel, 2, "same")), abs=1e-5)


def test_pixels_go_with_the_nearest_known_limb():
    before = np.array([[4, 4], [4, 20], [30, 4], [30, 20], [8, 4], [8, 20]], np.float32)
    after = before + np.array([[3, 1], [3, 1], [0, 0], [0, 0], [0, 0], [0, 0]], np.float32)
    known = np.array([[[1, 1, 1, 1, 0, 1], [1] * 6]], np.float32)
    flow, distance = map(np.array, limb_flow(np.array([[before, after]]), known, [(0, 1), (2, 3), (4, 5)], (24, 40)))
    assert flow[0, 0, 12, 7] == pytest.approx([3, 1], abs=0.01)
    assert flow[0, 0, 12, 30] == pytest.approx([0, 0], abs=0.01)
    assert distance[0, 0, 12, 12] == pytest.approx(5, abs=0.1)


@pytest.mark.parametrize("mover", ["generator", "discriminator"])
def test_neither_adversarys_loss_moves_the_others_weights(mover):
    """The step is the real one, with both groups. One loss is silenced, and its owner must then stay as it is."""
    objective = objective_of("small", **TINY, scheme="video-gan")

    def losses(batch):
        return {name: term * float(name == mover) for name, term in objective.losses(batch).items()}

    weights = {name: getattr(objective.model, name).trainable_variables for name in ("generator", "discriminator")}
    before = {name: [np.array(weight.numpy()) for weight in own] for name, own in weights.items()}
    backend.Step(objective.model, losses, objective.optimiser_groups(), False)(
        objective.task.examples(objective.training[:200:50])
    )
    for name, own in weights.items():
        moved = [not np.array_equal(old, weight.numpy()) for old, weight in zip(before[name], own, strict=True)]
        assert moved == [name == mover] * len(own)


def test_a_step_of_the_papers_networks_has_the_papers_shapes(monkeypatch):
    objective = objective_of("paper")
    unet, discriminator, shapes = objective.model.generator.unet, objective.model.discriminator, []

    def watch(layer):
        call = layer.call

        def watched(features, **keywords):
            output = call(features, **keywords)
            shapes.append((tuple(features.shape[1:]), tuple(output.shape[1:])))
            return output

        monkeypatch.setattr(layer, "call", watched)

    for layer in (*unet.down, unet.narrow, *unet.up, unet.output_layer, *discriminator.down):
        watch(layer)
    before = get_weights(unet)["down.0.layer.kernel"]
    step = backend.Step(objective.model, objective.losses, objective.optimiser_groups(), False)
    terms = step(objective.task.examples(objective.training[:1]))

    volumes = [(16, 32, 40), (8, 16, 20), (4, 8, 10), (2, 4, 5)]
    down = [(*volume, width) for volume, width in zip(volumes, (32, 64, 128, 256), strict=True)]
    adversary = [(*volume, width) for volume, width in zip(volumes, (128, 256, 512, 1024), strict=True)]
    assert shapes[0][0] == (32, 64, 80, 6)
    assert [output for _, output in shapes[:13]] == [*down, (256,), *down[-2::-1], (32, 64, 80, 3), *adversary]
    assert before.shape == (4, 4, 4, 6, 32)
    assert not np.array_equal(before, get_weights(unet)["down.0.layer.kernel"])
    assert 0 < float(terms["generator"]) - 1000 * float(terms["l1"]) / 127.5 < 5


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    return stochnet.train("video", output=tmp_path_factory.mktemp("gan") / "run", settings=TINY)


@pytest.mark.slow
def test_a_resumed_training_equals_an_unbroken_one(unbroken, tmp_path):
    def interrupt(entry):
        if entry["step"] == 4:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        stochnet.train("video", output=tmp_path / "run", settings=TINY, on_validation=interrupt)
    assert Run.open(tmp_path / "run").load(CHECKPOINT)[1]["progress"]["step"] == 2
    stochnet.train("video", output=tmp_path / "run", resume=True)
    resumed, whole = (Run.open(run).load(CHECKPOINT)[0] for run in (tmp_path / "run", unbroken))
    assert any(name.startswith("optimizer:discriminator") for name in whole)
    np.testing.assert_equal(resumed, whole)
    assert sorted(sheet.name for sheet in (tmp_path / "run/samples").iterdir()) == [
        f"step-000000{n}.png" for n in (2, 4)
    ]


def test_both_backends_train_alike(unbroken, tmp_path):
    pytest.importorskip("jax")
    other = "tensorflow" if os.environ["KERAS_BACKEND"] == "jax" else "jax"
    script = f"import stochnet; stochnet.train('video', output='run', settings={TINY})"
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=os.environ | {"KERAS_BACKEND": other}, check=True)
    ours, theirs = (
        json.loads((run / "log.jsonl").read_text().splitlines()[-1]) for run in (unbroken, tmp_path / "run")
    )
    assert theirs["train"] == pytest.approx(ours["train"], rel=0.01)
    assert theirs["validation"] == pytest.approx(ours["validation"], rel=0.01)
