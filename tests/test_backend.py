"""The step, on whichever backend is in use."""

import random

import numpy as np
import pytest

from stochnet import backend
from stochnet.backend.common import usable
from stochnet.layers.basic import conv, dense, flat
from stochnet.networks.configured import ConfiguredModel


@pytest.mark.parametrize(("devices", "batch_size", "used"), [(8, 32, 8), (8, 4, 4), (3, 8, 2), (4, 7, 1)])
def test_as_many_devices_are_used_as_divide_the_batch(devices, batch_size, used):
    assert len(usable(list(range(devices)), batch_size)) == used


def test_loss_scaling_keeps_the_update_and_skips_an_overflow():
    import keras

    layer = dense(1, None, use_bias=False)
    layer.build((None, 1))
    layer.kernel.assign([[1.0]])
    optimizer = keras.optimizers.LossScaleOptimizer(keras.optimizers.SGD(0.25), initial_scale=1024.0)
    group = backend.OptimiserGroup("loss", layer.weights, optimizer)
    step = backend.Step(layer, lambda batch: {"loss": layer(batch["x"])}, [group], xla=False)
    for x in (2, np.inf):
        step({"x": np.full((4, 1), x, np.float32)})
        assert layer.kernel.numpy().item() == 0.5
    assert float(optimizer.dynamic_scale.numpy()) == 512


def test_a_step_that_is_bundled_and_compiled_in_parts_is_keras_own_update(monkeypatch):
    import keras

    class Looking(keras.Model):
        convolutional, convolved = True, ConfiguredModel.convolved

        def __init__(self):
            super().__init__()
            self.eye, self.top = conv(2, 3), dense(1, None)

        def convolve(self, inputs, training=False):
            return self.eye(inputs["x"])

        def call(self, inputs):
            return 10 * flat(self.top(self.convolved(inputs)))

    def made():
        random.seed(0)
        (model := Looking())(batch)
        return model, keras.optimizers.Adam(0.1, weight_decay=0.1, global_clipnorm=1.0)

    batch = {"x": np.random.default_rng(0).normal(size=(4, 3, 3, 2)).astype(np.float32)}
    monkeypatch.setattr("stochnet.backend.common.BUNDLED_SIZE", 10)  # all but the first kernel
    (model, optimizer), (plain, its_optimizer) = made(), made()
    group = backend.OptimiserGroup("loss", model.trainable_variables, optimizer)
    step = backend.Step(model, lambda batch: {"loss": model(batch) ** 2}, [group], xla=True)
    plain.compile(its_optimizer, "mse", jit_compile=False)
    for _ in range(3):
        step(batch)
        plain.train_on_batch(batch, np.zeros((4, 9), np.float32))
    group.set_state(group.get_state())
    ours, expected = [*model.get_weights(), *group.get_state()], [*plain.weights, *its_optimizer.variables]
    for value, wanted in zip(ours, expected, strict=True):
        np.testing.assert_allclose(value, wanted.numpy(), rtol=1e-4, atol=1e-7)
