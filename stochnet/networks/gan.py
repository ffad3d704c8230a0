"""A video generator with its adversary."""

import keras

from ..layers.basic import Tensor, flat, head
from ..layers.volumes import Normed, halving
from ..tasks.video import VideoBatch, VideoConfig
from .configured import ConfiguredModel
from .network import Tensors
from .pose_gan import LEAK, PoseGenerator, WarpGenerator
from .video_gan import TwoStreamGenerator

GENERATORS = {"pose-gan": PoseGenerator, "pose-warp": WarpGenerator, "video-gan": TwoStreamGenerator}


class Discriminator(keras.Layer):
    """Five 3D layers from a video in [-1, 1] to the logit [B] that it is real. The fifth spans its whole input."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.down = [Normed(halving(width * factor), LEAK) for factor in (1, 2, 4, 8)]
        self.verdict = head(1)

    def call(self, video: Tensor, training: bool = False) -> Tensor:
        for layer in self.down:
            video = layer(video, training=training)
        return self.verdict(flat(video))[:, 0]


class Gan(ConfiguredModel, name="gan"):
    """Every generator gives `video` [B, T, H, W, 3] in [-1, 1], and the layers that it is composed of."""

    convolutional = True

    def __init__(self, config: VideoConfig) -> None:
        super().__init__(config)
        self.generator: keras.Layer = GENERATORS[config.scheme](config)
        self.discriminator = Discriminator(config.adversary_width)

    def call(self, inputs: VideoBatch, training: bool = False) -> Tensors:
        return self.generator(inputs, training=training)

    def run_every_layer(self, batch: VideoBatch) -> Tensor:
        return self.discriminator(self.generator(batch)["video"])
