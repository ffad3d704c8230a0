"""A convolution with so few filters that it would leave most of a CPU's vector lanes idle."""

import math

import keras
from keras import ops

from ..backend import gpu
from .basic import HeNormal, Tensor

LANES = 16


class NarrowConv(keras.layers.Conv2D):
    """3x3, with the usual weights and results. Neighbouring pixels' outputs are computed as channels of one."""

    def __init__(self, filters: int, gain: float) -> None:
        super().__init__(filters, 3, padding="same", kernel_initializer=HeNormal(gain))

    def call(self, features: Tensor) -> Tensor:
        together = math.gcd(features.shape[2], 4, LANES // self.filters)
        if gpu():
            return super().call(features)
        shifted = [ops.pad(self.kernel, [(0, 0), (i, together - 1 - i), (0, 0), (0, 0)]) for i in range(together)]
        outputs = ops.conv(features, ops.concatenate(shifted, axis=-1), (1, together), "same")
        return ops.reshape(outputs + ops.tile(self.bias, together), (-1, *features.shape[1:3], self.filters))
