"""The networks are ordinary Keras models."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import stochnet
from stochnet.networks.configured import make_network
from stochnet.networks.weights import get_weights, named_weights, set_weights
from stochnet.runs.presets import configure

import keras  # isort: skip

THIN = {"encoder_width": 0.01, "width": 8, "k": 3}
FLOW = THIN | {"network": "flow", "encoder_stages": 1}
BODY = THIN | {"skeleton": "penn-action", "crop_pixels": 16, "speed": 0.1, "latent": 10}
VIDEO = {"skeleton": "penn-action", "frame_height": 16, "frame_width": 16, "width": 2, "adversary_width": 2}
NETWORKS = {
    "objects": ("tracks", THIN | {"glimpse_pixels": 8}),
    "flow": ("frames", FLOW | {"crop_height": 17, "crop_width": 24, "scheme": "va"}),
    "layers": ("frames", {"width": 8, "k": 3}),
    "feedforward": ("pose", BODY | {"depth": 2}),
    "recurrent": ("pose", BODY | {"network": "recurrent", "scheme": "va", "lstm_width": 4, "crops": 0}),
    "structural": ("pose", BODY | {"network": "structural", "scheme": "regression", "lstm_width": 4, "crops": 0}),
    "indexed": ("joints", BODY | {"map_width": 4}),
    "pose-warp": ("video", VIDEO),
}


def random_batch(config, examples):
    random = np.random.default_rng(0)
    batch = {
        name: (random.random((examples, *sides)) * (255 if dtype == "uint8" else 1)).astype(dtype)
        for name, (sides, dtype) in config.shapes().items()
        if name not in ("target", "mask", "unit")
    }
    if config.task != "video":
        batch["noise"] = random.standard_normal((examples, 3, config.latent), np.float32)
    return batch


@pytest.mark.parametrize("name", NETWORKS)
def test_a_network_survives_a_keras_file_and_predicts_in_batches(name, tmp_path, capsys):
    config = configure(NETWORKS[name][0], settings=NETWORKS[name][1])
    network, random = make_network(config), np.random.default_rng(0)
    # Weights that start alike in every network, such as biases, would not show that they were lost.
    set_weights(
        network, {key: each + random.uniform(0, 0.02, each.shape) for key, each in get_weights(network).items()}
    )
    network.save(tmp_path / "network.keras")
    loaded = keras.saving.load_model(tmp_path / "network.keras", safe_mode=True)
    assert loaded.get_config() == network.get_config()
    assert len(named_weights(loaded)) == len(network.weights)
    np.testing.assert_equal(get_weights(loaded), get_weights(network))

    batch = random_batch(config, 3)
    expected, predicted = network(batch), loaded.predict(batch, batch_size=2, verbose=0)
    for key, output in expected.items():
        assert np.ptp(output) > 0
        np.testing.assert_allclose(predicted[key], output, atol=1e-3, rtol=1e-3)
    loaded.summary()
    summary = capsys.readouterr().out
    assert f"{network.count_params():,}" in summary and "unbuilt" not in summary


def test_a_bundled_network_opens_in_a_fresh_process(tmp_path):
    network = stochnet.load("tracks").network
    network.save(tmp_path / "tracks.keras")
    np.savez(tmp_path / "batch.npz", **(batch := random_batch(network.settings, 2)))
    script = (
        "import keras, numpy, stochnet.networks\n"
        "numpy.save('futures', keras.saving.load_model('tracks.keras')(dict(numpy.load('batch.npz')))['futures'])"
    )
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True, capture_output=True)
    np.testing.assert_allclose(np.load(tmp_path / "futures.npy"), network(batch)["futures"], atol=1e-4)


def test_weights_that_keras_keeps_in_private_layers_each_get_a_name():
    attention = keras.layers.MultiHeadAttention(2, 4)
    attention.build((1, 3, 8), (1, 3, 8))
    assert len(named_weights(attention)) == len(attention.weights) == 8


def test_sampling_uses_the_weights_that_the_network_has_now():
    model, past = stochnet.load("tracks"), np.arange(16.0).reshape(1, 8, 1, 2)
    before = model.sample(past).probability
    model.network.codebook.temperature.assign(1e6)
    assert np.ptp(before) > 0.05
    assert model.sample(past).probability == pytest.approx(0.05, abs=1e-4)


def test_the_only_private_names_of_keras_in_use_are_those_that_the_scaling_tests_cover():
    """setup.cfg caps Keras for these. A step on JAX and one on two TensorFlow devices fail without them."""
    import re

    source = "".join(file.read_text() for file in Path(stochnet.__file__).parent.rglob("*.py"))
    not_of_keras = {"_replace", "_flow"}  # a named tuple's, and the layered frame model's
    assert set(
        re.findall(r"(?:variable|weight|optimizer\)?|layer|part|model|network)\.(_[a-z]\w+)", source)
    ) - not_of_keras == {
        "_value",
        "_all_reduce_sum_gradients",
    }
