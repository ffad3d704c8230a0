"""The two-stream action classifier behind the video metrics: one frozen encoder, and a trained head for each stream."""

import keras
from keras import ops

from ..layers.basic import Tensor, dense, head
from ..layers.inception import Inception
from .network import Tensors

STREAMS = ("rgb", "flow")
HIDDEN = 256


class StreamEncoder(keras.Model):
    """Each stream's pictures [B, P, H, W, 3] in [-1, 1] to their mean feature [B, F]."""

    def __init__(self, whole: bool) -> None:
        super().__init__()
        # The third stage would leave a small picture only a few places, most of them padding.
        self.inception = Inception(stages=2) if whole else Inception(width=0.25, depth=1, stages=1)

    def call(self, inputs: Tensors) -> Tensors:
        pictures = ops.stack([inputs[stream] for stream in STREAMS], axis=1)
        top = self.inception(ops.reshape(pictures, (-1, *pictures.shape[3:])))[-1]
        features = ops.mean(ops.reshape(ops.mean(top, axis=(1, 2)), (-1, *pictures.shape[1:3], top.shape[-1])), axis=2)
        return {stream: features[:, index] for index, stream in enumerate(STREAMS)}


class StreamHeads(keras.Model):
    def __init__(self, classes: int) -> None:
        super().__init__()
        self.hidden = [dense(HIDDEN) for _ in STREAMS]
        self.verdicts = [head(classes) for _ in STREAMS]

    def call(self, inputs: Tensors) -> Tensors:
        """`logits` [B, streams, classes], and the streams' last hidden layers, joined, as `features`."""
        hidden: list[Tensor] = [layer(inputs[stream]) for layer, stream in zip(self.hidden, STREAMS, strict=True)]
        logits = [layer(features) for layer, features in zip(self.verdicts, hidden, strict=True)]
        return {"logits": ops.stack(logits, axis=1), "features": ops.concatenate(hidden, axis=-1)}
