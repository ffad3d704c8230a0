"""Video-GAN's generator, the baseline: from past frames straight to a video, with no poses and no skips."""

import keras
from keras import ops

from ..layers.basic import dense, signed
from ..layers.volumes import Doubling, Normed, halving
from ..tasks.video import VideoBatch, VideoConfig
from .network import Tensors


class TwoStreamGenerator(keras.Layer):
    """A 2D encoder on the stacked frames, then a still background and a moving foreground, mixed by a mask."""

    def __init__(self, config: VideoConfig) -> None:
        super().__init__(autocast=False)
        widths = [2 * config.width * factor for factor in (1, 2, 4, 8)]  # twice the U-Net's, for about as many weights
        self.steps = config.smallest_volume[0]
        self.encoder = [Normed(halving(width, rank=2)) for width in widths]
        self.background = [Normed(Doubling(width // 2, rank=2)) for width in widths[-2::-1]]
        self.background_output = Doubling(3, rank=2, gain=0.3, bias=True)
        self.unfold = Normed(dense(self.steps * widths[-1], None, 0.5, use_bias=False))
        self.foreground = [Normed(Doubling(width // 2)) for width in widths[-2::-1]]
        self.foreground_output = Doubling(3 + 1, gain=0.3, bias=True)

    def call(self, inputs: VideoBatch, training: bool = False) -> Tensors:
        code = signed(inputs["past"], self.compute_dtype)
        for layer in self.encoder:
            code = layer(code, training=training)
        still, moving = code, ops.stack(ops.split(self.unfold(code, training=training), self.steps, axis=-1), axis=1)
        for flat_layer, deep_layer in zip(self.background, self.foreground, strict=True):
            still, moving = flat_layer(still, training=training), deep_layer(moving, training=training)
        background = ops.tanh(ops.cast(self.background_output(still), "float32"))[:, None]
        moving = ops.cast(self.foreground_output(moving), "float32")
        mask = ops.sigmoid(moving[..., 3:])
        paint = mask * ops.tanh(moving[..., :3]) + (1 - mask) * background
        return {"video": paint, "paint": paint}
