"""Dense and convolutional layers as every network here makes them."""

import random
from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
from keras import ops

Tensor = Any  # a tensor of whichever backend is in use


class HeNormal(keras.initializers.Initializer):
    """Drawn on the host, so that a seed gives the same weights on every backend and nothing compiles to make them."""

    def __init__(self, gain: float = 1.0) -> None:
        self.gain, self.seed = gain, random.getrandbits(63)

    def __call__(self, shape: Sequence[int], dtype: str | None = None) -> Tensor:
        spread = self.gain * np.sqrt(2 / np.prod(shape[:-1]))
        return ops.convert_to_tensor(
            np.random.default_rng(self.seed).normal(0, spread, shape).astype(np.float32), dtype
        )


def dense(units: int, activation: str | None = "relu", gain: float = 1.0, **options: Any) -> keras.layers.Dense:
    return keras.layers.Dense(units, activation, kernel_initializer=HeNormal(gain), **options)


def head(units: int, gain: float = 0.1) -> keras.layers.Dense:
    """A linear output in float32 under any precision, since coordinates and logits need the digits."""
    return dense(units, None, gain, dtype="float32")


def residual_block(width: int) -> list[keras.Layer]:
    """Layers whose output is added to their input."""
    return [keras.layers.LayerNormalization(), dense(width, "gelu"), dense(width, None, 0.5)]


class SameConv2D(keras.layers.Conv2D):
    def convolution_op(self, inputs: Tensor, kernel: Tensor) -> Tensor:
        """Without AVX-512, oneDNN has no fast gradient for a kernel taller than its input, so that is padded first."""
        if None in inputs.shape[1:3] or inputs.shape[1] >= kernel.shape[0]:  # an export takes pictures of any size
            return super().convolution_op(inputs, kernel)
        axes = zip(inputs.shape[1:3], self.kernel_size, self.strides, strict=True)
        lacking = [max(0, size - 1 - (side - 1) % stride) for side, size, stride in axes]
        padded = ops.pad(inputs, [(0, 0), *((each // 2, each - each // 2) for each in lacking), (0, 0)])
        return ops.conv(padded, kernel, self.strides, "valid")


def conv(
    filters: int,
    kernel: int | tuple[int, int] = 3,
    stride: int = 1,
    activation: str | None = "relu",
    gain: float = 1.0,
    **options: Any,
) -> keras.layers.Conv2D:
    return SameConv2D(
        filters, kernel, stride, "same", activation=activation, kernel_initializer=HeNormal(gain), **options
    )


def softplus(values: Tensor) -> Tensor:
    """LiteRT's own overflows. Past 20, the function is the identity in float32."""
    return ops.softplus(ops.minimum(values, 20)) + ops.relu(values - 20)


def through(layers: Sequence[keras.Layer], features: Tensor) -> Tensor:
    for layer in layers:
        features = layer(features)
    return features


def flat(features: Tensor, keep: int = 1) -> Tensor:
    """Everything after the first `keep` axes as one axis."""
    return ops.reshape(features, (-1, *features.shape[1:keep], int(np.prod(features.shape[keep:]))))


def merge_draws(features: Tensor) -> Tensor:
    """[B, K, ...] to [B K, ...]."""
    return ops.reshape(features, (-1, *ops.shape(features)[2:]))


def split_draws(features: Tensor, draws: int) -> Tensor:
    """[B K, ...] to [B, K, ...]."""
    return ops.reshape(features, (-1, draws, *ops.shape(features)[1:]))


def joined(parts: Sequence[Tensor], dtype: str) -> Tensor:
    return ops.concatenate([ops.cast(part, dtype) for part in parts], axis=-1)


def signed(pixels: Tensor, dtype: str) -> Tensor:
    """uint8 pixels in [-1, 1]."""
    return ops.cast(ops.cast(pixels, "float32") / 127.5 - 1, dtype)
