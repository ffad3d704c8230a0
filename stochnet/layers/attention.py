"""Attention over a set of things, such as an object's neighbours, any of which may be missing."""

import keras
from keras import ops

from .basic import Tensor, dense, flat, residual_block, through

HEADS = 4


def among_present(logits: Tensor, present: Tensor, axis: int) -> Tensor:
    """A softmax with one more slot, which takes the attention when nothing matters or nothing is there."""
    padding = [(0, int(each == axis)) for each in range(len(logits.shape))]
    shares = ops.softmax(ops.pad(logits - 1e4 * (1 - present), padding), axis=axis)
    return shares[(*[slice(None)] * axis, slice(-1))]


def _by_head(features: Tensor) -> Tensor:
    """[B, M, F] to [B, M, HEADS, F / HEADS]."""
    return ops.reshape(features, (-1, features.shape[1], HEADS, features.shape[2] // HEADS))


class SelfAttention(keras.Layer):
    """A transformer block, after which each of the things [B, M, F] knows of the others that are `present`."""

    def __init__(self, width: int) -> None:
        super().__init__(autocast=False)
        self.query, self.key, self.merge = (dense(width, None, 0.5) for _ in range(3))
        self.block = residual_block(width)

    def call(self, features: Tensor, present: Tensor) -> Tensor:
        queries, keys, values = map(_by_head, (self.query(features), self.key(features), features))
        affinity = ops.cast(ops.einsum("bqhf,bkhf->bhqk", queries, keys), "float32") / keys.shape[-1] ** 0.5
        attention = among_present(affinity, present[:, None, None, :, 0], axis=3)
        features += self.merge(flat(ops.einsum("bhqk,bkhf->bqhf", ops.cast(attention, values.dtype), values), 2))
        return features + through(self.block, features)


class Attention(keras.Layer):
    """One object attends to the things, which have first attended to each other `depth` times."""

    def __init__(self, width: int, depth: int = 0) -> None:
        super().__init__(autocast=False)
        self.embed = [dense(width), dense(width)]
        self.query, self.key = dense(width, None, 0.5), dense(width, None, 0.5)
        self.among = [SelfAttention(width) for _ in range(depth)]

    def call(self, own: Tensor, things: Tensor, present: Tensor) -> tuple[Tensor, Tensor]:
        """What it takes from `things` [B, M, F], of which some are `present` [B, M, 1]; and their features."""
        features = through(self.embed, things)
        for layer in self.among:
            features = layer(features, present)
        queries, keys, values = map(_by_head, (self.query(own)[:, None], self.key(features), features))
        affinity = ops.cast(ops.sum(queries * keys, axis=-1), "float32") / keys.shape[-1] ** 0.5
        attention = among_present(affinity, present, axis=1)[..., None]
        return flat(ops.sum(ops.cast(attention, values.dtype) * values, axis=1)), features
