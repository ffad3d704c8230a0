"""The stochastic layer: a factored Gaussian, always in float32."""

from typing import NamedTuple

import keras
from keras import ops

from .basic import Tensor, head, softplus


class Gaussian(NamedTuple):
    mean: Tensor  # [B, d]
    sigma: Tensor  # [B, d], standard deviations

    def draw(self, noise: Tensor) -> Tensor:
        """z = mu + eps * sigma, for noise [B, K, d]."""
        return self.mean[:, None] + noise * self.sigma[:, None]

    def kl(self, other: Gaussian) -> Tensor:
        """KL(self, other), [B]."""
        spread = (ops.square(self.sigma) + ops.square(self.mean - other.mean)) / ops.square(other.sigma)
        return ops.sum(ops.log(other.sigma / self.sigma) + (spread - 1) / 2, axis=-1)


class GaussianHead(keras.Layer):
    """mu is linear in the features, and sigma is the softplus of something linear."""

    def __init__(self, dimensions: int) -> None:
        super().__init__(dtype="float32")
        self.linear = head(2 * dimensions)

    def build(self, shape: tuple[int, ...]) -> None:
        self.linear.build(shape)

    def call(self, features: Tensor) -> Gaussian:
        mean, raw = ops.split(self.linear(features), 2, axis=-1)
        return Gaussian(mean, softplus(raw) + 1e-4)  # the floor keeps the KL finite
