import os
import subprocess

import numpy as np
import pytest

import stochnet

ADDONS = """
import sys, numpy as np, tensorflow as tf, tensorflow_addons as tfa
assert tfa.__version__.startswith("0.23")
given = {name: tf.constant(value) for name, value in np.load(sys.argv[1]).items()}
with tf.GradientTape() as tape:
    tape.watch(given)
    warped = tfa.image.dense_image_warp(given["image"], given["flow"])
gradients = tape.gradient(warped, [given["image"], given["flow"]], given["weight"])
np.savez(sys.argv[2], warped, *map(tf.convert_to_tensor, gradients))
"""


def test_a_dot_moves_down_by_the_first_channel_and_right_by_the_second():
    image = np.zeros((1, 5, 9, 1), np.float32)
    image[0, 1, 2] = 1
    warped = np.array(stochnet.layers.dense_image_warp(image, np.full((1, 5, 9, 2), (2, 4.5), np.float32)))
    assert np.argwhere(warped[0, ..., 0]).tolist() == [[3, 6], [3, 7]]
    assert warped[0, 3, 6:8, 0].tolist() == [0.5, 0.5]


@pytest.mark.skipif("STOCHNET_ADDONS_PYTHON" not in os.environ, reason="needs a Python with TensorFlow Addons")
def test_values_and_gradients_match_tensorflow_addons(tmp_path):
    warp = stochnet.layers.dense_image_warp
    import tensorflow as tf

    random = np.random.default_rng(0)
    flow = random.normal(0, 4, (4, 7, 11, 2))
    flow[1], flow[2], flow[3] = np.round(flow[1]), 0, 10 * flow[3]  # on pixels, on the very border, and far outside
    given = {"image": random.random((4, 7, 11, 3)), "flow": flow, "weight": random.normal(size=(4, 7, 11, 3))}
    given = {name: value.astype(np.float32) for name, value in given.items()}
    np.savez(tmp_path / "given", **given)
    command = [os.environ["STOCHNET_ADDONS_PYTHON"], "-c", ADDONS, tmp_path / "given.npz", tmp_path / "wanted"]
    subprocess.run(command, check=True)

    def ours(image, flow, weight):
        with tf.GradientTape() as tape:
            tape.watch([image, flow])
            warped = warp(image, flow)
        return warped, *map(tf.convert_to_tensor, tape.gradient(warped, [image, flow], weight))

    for xla in (False, True):
        results = tf.function(ours, jit_compile=xla)(**given)
        for got, wanted in zip(results, np.load(tmp_path / "wanted.npz").values(), strict=True):
            np.testing.assert_allclose(got, wanted, atol=1e-4)
