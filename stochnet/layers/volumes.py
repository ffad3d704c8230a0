"""Convolutions of kernel 4, stride 2 and padding 1 over pictures or videos, which halve or double every axis."""

import keras
from keras import ops

from ..backend import fused
from .basic import HeNormal, Tensor
from .normalisation import BatchNormalization

CONVOLUTIONS = {2: keras.layers.Conv2D, 3: keras.layers.Conv3D}


def _bordered(features: Tensor) -> Tensor:
    return ops.pad(features, [(0, 0), *[(1, 1)] * (len(features.shape) - 2), (0, 0)])


class HalvingVideo(keras.layers.Conv3D):
    def convolution_op(self, inputs: Tensor, kernel: Tensor) -> Tensor:
        """oneDNN has no fast kernel for two frames, nor without AVX-512 for a convolution that pads time itself."""
        if inputs.shape[1] != 2:
            return ops.conv(_bordered(inputs), kernel, 2, "valid")
        # Two frames meet only the middle of the kernel.
        both = ops.concatenate(ops.unstack(inputs, axis=1), axis=-1)
        return ops.conv(both, ops.concatenate(ops.unstack(kernel)[1:3], axis=2), 2, "same")[:, None]


def halving(filters: int, rank: int = 3) -> keras.Layer:
    kind = HalvingVideo if rank == 3 else CONVOLUTIONS[rank]
    return kind(filters, 4, 2, "same", use_bias=False, kernel_initializer=HeNormal(0.5))


class Doubling(keras.Layer):
    """A transposed convolution, computed without the zeros that it would put between its inputs.

    Each output sees 2 inputs along an axis, through the half of the kernel that its parity selects. So a convolution
    of kernel 2 gives all parities as channels, which are then interleaved. The weights are the same in number.
    """

    def __init__(self, filters: int, rank: int = 3, gain: float = 0.5, bias: bool = False) -> None:
        super().__init__()
        self.filters, self.rank = filters, rank
        self.parities = CONVOLUTIONS[rank](filters * 2**rank, 2, use_bias=False, kernel_initializer=HeNormal(gain))
        self.bias = self.add_weight((filters,), "zeros", name="bias") if bias else None

    def call(self, features: Tensor) -> Tensor:
        doubled = _woven(self.parities(_bordered(features)), self.filters)
        return doubled if self.bias is None else doubled + self.bias


@fused
def _woven(parities: Tensor, filters: int) -> Tensor:
    rank = len(sides := parities.shape[1:-1])
    parities = ops.reshape(parities, (-1, *sides, *[2] * rank, filters))
    order = [axis + offset for axis in range(1, rank + 1) for offset in (0, rank)]
    woven = ops.transpose(parities, [0, *order, 2 * rank + 1])
    return ops.reshape(woven, (-1, *(2 * side for side in sides), filters))[:, *[slice(1, -1)] * rank]


class Normed(keras.Layer):
    """A layer, batch normalisation, and a ReLU that leaks by `leak`."""

    def __init__(self, layer: keras.Layer, leak: float = 0.0) -> None:
        super().__init__()
        self.layer, self.leak = layer, leak
        self.norm = BatchNormalization(momentum=0.9, epsilon=1e-5)

    def call(self, features: Tensor, training: bool = False) -> Tensor:
        features = self.norm(self.layer(features), training=training)
        return ops.leaky_relu(features, self.leak) if self.leak else ops.relu(features)
