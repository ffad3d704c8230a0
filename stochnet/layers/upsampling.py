"""Decoding from the encoder's top map back up to its first, with skips, once per draw."""

from typing import Any

import keras
from keras import ops

from ..backend import fused
from .basic import Tensor, conv, dense, merge_draws, split_draws


@fused
def double(maps: Tensor, size: tuple[int, int]) -> Tensor:
    """Maps [N, h, w, C] with each pixel repeated two by two, cut to `size`."""
    _, height, width, channels = ops.shape(maps)
    rows = ops.reshape(maps, (-1, 1, width, 1, channels))
    repeated = ops.broadcast_to(rows, (ops.shape(rows)[0], 2, width, 2, channels))
    return ops.reshape(repeated, (-1, 2 * height, 2 * width, channels))[:, : size[0], : size[1]]


@fused
def double_smoothly(maps: Tensor, size: tuple[int, int]) -> Tensor:
    """The same with bilinear interpolation. Built from slices, whose gradients XLA always has."""
    for axis in (2, 1):
        before, shape = (slice(None),) * axis, [-1, *maps.shape[1:]]
        previous = ops.concatenate([maps[(*before, slice(1))], maps[(*before, slice(-1))]], axis)
        following = ops.concatenate([maps[(*before, slice(1, None))], maps[(*before, slice(-1, None))]], axis)
        shape[axis] *= 2
        maps = ops.reshape(ops.stack([0.75 * maps + 0.25 * previous, 0.75 * maps + 0.25 * following], axis + 1), shape)
    return maps[:, : size[0], : size[1]]


class SkipDecoder(keras.Layer):
    """A convolution over [skip, upsampled] is the sum of two, and the skip's half does not depend on z.

    So a call computes those halves once per example, and `expand` adds each draw's own.
    """

    def __init__(self, widths: list[int]) -> None:
        """`widths` run from the finest map to the top one."""
        super().__init__()
        self.from_skip = [conv(width, activation=None, gain=0.7) for width in widths]
        self.from_above = [conv(width, activation=None, gain=0.7, use_bias=False) for width in widths[:-1]]
        # A convolution of something tiled over the map is one dense layer, added everywhere.
        self.from_summary = dense(widths[-1], None, 0.5, use_bias=False)
        self.from_latent = dense(widths[-1], None, 0.5, use_bias=False)

    def build(self, maps_shape: Any) -> None:
        """The layers are built as they are called, some of them only by `expand`."""

    def call(self, maps: list[Tensor], summary: Tensor) -> dict[str, Tensor]:
        shared = [layer(features) for layer, features in zip(self.from_skip, maps, strict=True)]
        shared[-1] += self.from_summary(summary)[:, None, None]
        return {f"skip{level}": features for level, features in enumerate(shared)}

    def expand(self, context: dict[str, Tensor], latents: Tensor) -> Tensor:
        """Latents [B, K, d] to the finest features [B K, h, w, C]."""
        *finer, top = (context[f"skip{level}"] for level in range(len(self.from_skip)))
        features = _activated(top, self.from_latent(latents)[:, :, None, None])
        for shared, layer in zip(finer[::-1], self.from_above[::-1], strict=True):
            features = _joined_to_skip(shared, layer(features), latents.shape[1])
        return features


def _activated(shared: Tensor, own: Tensor) -> Tensor:
    """[B, h, w, C] and each draw's own [B, K, ...] to [B K, h, w, C]."""
    return merge_draws(ops.relu(shared[:, None] + own))


@fused
def _joined_to_skip(shared: Tensor, above: Tensor, draws: int) -> Tensor:
    return _activated(shared, split_draws(double(above, ops.shape(shared)[1:3]), draws))
