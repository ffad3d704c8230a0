"""The fused and packed forms of the layers give the values and gradients of the plain ones."""

import os
import platform
import subprocess
import sys

import numpy as np
import pytest
from scipy.ndimage import map_coordinates

from stochnet import backend
from stochnet.layers.basic import conv
from stochnet.layers.normalisation import BatchNormalization
from stochnet.layers.upsampling import double, double_smoothly
from stochnet.layers.volumes import halving
from stochnet.layers.warp import warp, warp_error

RANDOM = np.random.default_rng(0)


def with_gradients(function, *arrays, compiled):
    """The function's result, and the gradients of its sum of squares."""
    if backend.ON_JAX:
        import jax

        def both(*given):
            result, pull_back = jax.vjp(function, *given)
            return [result, *pull_back(2 * result)]

        return (jax.jit(both) if compiled else both)(*arrays)
    import tensorflow as tf

    from stochnet.backend.tensorflow_fusing import fusing

    def both(*given):
        with tf.GradientTape() as tape:
            tape.watch(given)
            result = function(*given)
        return [result, *map(tf.convert_to_tensor, tape.gradient(result, given, 2 * result))]

    with fusing(True):
        return (tf.function(both, autograph=False) if compiled else both)(*map(tf.constant, arrays))


def assert_alike(results, expected):
    for result, wanted in zip(results, expected, strict=True):
        assert np.abs(wanted).max() > 0
        np.testing.assert_allclose(result, wanted, atol=1e-5 * np.abs(wanted).max())


def test_the_packed_error_is_that_of_the_warp():
    from keras import ops

    picture, target = RANDOM.integers(0, 256, (2, 2, 5, 7, 3), np.uint8)
    flows = RANDOM.normal(0, 3, (2, 3, 5, 7, 2)).astype(np.float32)

    def plain(flows):
        missed = warp(picture, flows) - target[:, None].astype(np.float32)
        return ops.mean(ops.square(missed), axis=(2, 3, 4))

    packed = with_gradients(lambda flows: warp_error(picture, flows, target), flows, compiled=True)
    assert_alike(packed, with_gradients(plain, flows, compiled=False))
    places = np.indices((5, 7)) - np.moveaxis(flows[1, 2, ..., ::-1], -1, 0)
    warped = [
        map_coordinates(plane, places, float, order=1, mode="nearest") for plane in np.moveaxis(picture[1], -1, 0)
    ]
    assert float(packed[0][1, 2]) == pytest.approx(np.square(np.dstack(warped) - target[1]).mean(), rel=1e-5)


@pytest.mark.parametrize(
    ("function", "shapes"),
    [
        (warp, [(2, 5, 7, 3), (2, 5, 7, 2)]),
        (warp, [(2, 5, 7, 5), (2, 5, 7, 2)]),
        (lambda maps: double(maps, (5, 8)), [(2, 3, 4, 2)]),
        (lambda maps: double_smoothly(maps, (5, 8)), [(2, 3, 4, 2)]),
    ],
    ids=["warp", "warp of maps", "double", "smoothly"],
)
def test_fusing_changes_nothing(function, shapes):
    arrays = [RANDOM.normal(0, 2, shape).astype(np.float32) for shape in shapes]
    assert_alike(with_gradients(function, *arrays, compiled=True), with_gradients(function, *arrays, compiled=False))


@pytest.mark.parametrize("frames", [2, 4])
def test_a_video_is_halved_as_by_a_3d_convolution(frames):
    from keras import ops

    layer, video = halving(5), RANDOM.normal(0, 1, (2, frames, 4, 6, 3)).astype(np.float32)
    assert_alike([layer(video)], [ops.conv(video, layer.kernel.value, 2, "same")])


@pytest.mark.parametrize("stride", [1, 2])
@pytest.mark.parametrize(("sides", "kernel"), [((4, 4), 5), ((4, 5), (7, 1)), ((2, 7), 3), ((1, 2), 3)])
def test_a_kernel_taller_than_its_map_pads_it_as_usual(sides, kernel, stride):
    from keras import ops

    layer, maps = conv(5, kernel, stride, None), RANDOM.normal(0, 1, (2, *sides, 3)).astype(np.float32)
    assert_alike([layer(maps)], [ops.conv(maps, layer.kernel.value, stride, "same")])


AWKWARD_GRADIENTS = """
from stochnet.layers.basic import conv
from stochnet.layers.volumes import Doubling, halving
import keras, tensorflow as tf

def differentiate(shape, *layers):
    (network := keras.Sequential(layers))(given := tf.ones(shape))
    tf.function(lambda: tf.gradients(network(given), [weight.value for weight in network.weights]))()

differentiate((2, 8, 32, 32, 3), halving(16), halving(16), halving(16), Doubling(16))
differentiate((2, 4, 4, 8), conv(8, 5), conv(8, (7, 1)), conv(8, 3, 2), conv(8, 3))
"""


@pytest.mark.skipif((sys.platform, platform.machine()) != ("linux", "x86_64"), reason="it reads oneDNN's log")
def test_convolutions_have_fast_kernels_without_avx_512():
    """The `ref` kernels, which oneDNN falls back on, take a hundred times as long."""
    settings = {"ONEDNN_MAX_CPU_ISA": "AVX2", "ONEDNN_VERBOSE": "1", "CUDA_VISIBLE_DEVICES": ""}
    environment = os.environ | settings | {"KERAS_BACKEND": "tensorflow"}
    log = subprocess.check_output([sys.executable, "-c", AWKWARD_GRADIENTS], env=environment, text=True)
    convolutions = [line for line in log.splitlines() if ",convolution," in line]
    assert sum("backward_weights" in line for line in convolutions) == 8
    assert [line for line in convolutions if ",ref" in line] == []


@pytest.mark.parametrize("channels", [3, 16])
def test_the_fast_batch_normalisation_is_keras_own(channels):
    import keras

    video, weights = RANDOM.normal(2, 3, (2, 2, 2, 3, 4, channels)).astype(np.float32)
    results = []
    for layer in (BatchNormalization(momentum=0.9), keras.layers.BatchNormalization(momentum=0.9)):
        layer.build(video.shape)
        both = with_gradients(
            lambda x, norm=layer: weights * norm(x, training=True), video, compiled=not backend.ON_JAX
        )
        results.append([*both, *layer.get_weights()[2:]])
    assert_alike(*results)
