"""The step, on whichever backend is in use."""

import numpy as np
import pytest

from stochnet import backend
from stochnet.backend.common import usable
from stochnet.layers.basic import dense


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
