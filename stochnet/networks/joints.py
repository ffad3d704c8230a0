"""The first paper's joint models: one encoder, and the conv-indexed decoder or the dense one."""

import keras
from keras import ops

from ..backend import fused
from ..layers.basic import HeNormal, Tensor, dense, flat, head, joined, merge_draws, signed, through
from ..layers.imagenet import load_imagenet
from ..layers.inception import Inception
from ..layers.upsampling import SkipDecoder
from ..layers.warp import sample_bilinear
from ..tasks.bodies import BodiesBatch
from ..tasks.joints import JointsConfig
from .bodies import BodyNetwork
from .network import Tensors


def stacked(crops: Tensor, config: JointsConfig) -> Tensor:
    """The encoder's input. Its first layer could take the differences itself, but is slow to learn to."""
    return _less_the_last(crops) if config.differences and config.crops > 1 else signed(crops, "float32")


@fused
def _less_the_last(crops: Tensor) -> Tensor:
    *earlier, last = ops.split(signed(crops, "float32"), crops.shape[-1] // 3, axis=-1)
    return ops.concatenate([*(2 * (frame - last) for frame in earlier), last], axis=-1)


def read_at(maps: Tensor, pixels: Tensor, side: int) -> Tensor:
    """Feature maps [B, h, w, C] of a crop with `side` pixels, at places [B, J, (x, y, ...)] in that crop."""
    places = (pixels[..., :2] + 0.5) * maps.shape[1] / side - 0.5
    return sample_bilinear(maps, places[..., 0], places[..., 1])


class JointsNetwork(BodyNetwork):
    settings: JointsConfig

    def __init__(self, config: JointsConfig) -> None:
        super().__init__(config, learned_prior=True, recognition_width=config.width)
        self.inception = Inception(config.encoder_width, config.encoder_depth, config.encoder_stages)
        self.scene, self.top = dense(config.width, gain=0.5), dense(config.width)
        self.motion = dense(config.width) if config.motion else None

    def load_pretrained(self) -> None:
        if self.settings.imagenet:
            load_imagenet(self.inception)

    def encode(self, inputs: BodiesBatch, training: bool = False) -> Tensors:
        pictured = ops.cast(inputs["pictured"][:, None, None, None], self.compute_dtype)
        maps = [each * pictured for each in self.inception(stacked(inputs["crops"], self.settings))]
        # The whole Inception ends in an average. A shallower one needs its map to tell where things are.
        parts = [self.scene(ops.mean(maps[-1], axis=(1, 2)) if self.settings.encoder_stages >= 3 else flat(maps[-1]))]
        if self.motion is not None:
            parts.append(self.motion(flat(self.observed(inputs))))
        summary = self.top(joined(parts, self.compute_dtype))
        return {"summary": summary} | self.share(maps, summary, inputs)

    def share(self, maps: list[Tensor], summary: Tensor, inputs: BodiesBatch) -> Tensors:
        """The decoder's work that does not depend on z."""
        raise NotImplementedError


class IndexedNetwork(JointsNetwork, name="indexed"):
    """Decodes to a feature map, reads it at each joint's pixel, and gives each joint a linear layer of its own.

    The last layer before those is 1x1, so it is computed at the joints alone.
    """

    def __init__(self, config: JointsConfig) -> None:
        super().__init__(config)
        self.decoder = SkipDecoder([config.map_width] * (config.encoder_stages + 1))
        self.from_skip = dense(2 * config.map_width, None, 0.7)
        self.from_above = dense(2 * config.map_width, None, 0.7, use_bias=False)
        self.per_joint = keras.layers.EinsumDense(
            "bjc,jco->bjo",
            (self.joints, 2 * config.horizon),
            bias_axes="jo",
            kernel_initializer=HeNormal(0.1 * self.joints**0.5),
            dtype="float32",
        )

    def share(self, maps: list[Tensor], summary: Tensor, inputs: BodiesBatch) -> Tensors:
        pixels = inputs["pixels"][:, -1]
        own = [read_at(maps[0], pixels, self.settings.crop_pixels)]
        if self.settings.motion:
            own.append(flat(ops.swapaxes(self.observed(inputs), 1, 2), 2))
        finest = self.from_skip(joined(own, self.compute_dtype))
        return {"pixels": pixels, "finest": finest} | self.decoder(maps[1:], summary)

    def decode(self, context: Tensors, latents: Tensor) -> Tensor:
        draws = latents.shape[1]
        pixels, finest = (ops.repeat(context[name], draws, axis=0) for name in ("pixels", "finest"))
        above = read_at(self.decoder.expand(context, latents), pixels, self.settings.crop_pixels)
        steps = self.per_joint(ops.relu(finest + self.from_above(above)))  # [B K, J, 2 T]
        return self.offsets(ops.swapaxes(ops.reshape(steps, (-1, self.joints, self.settings.horizon, 2)), 1, 2), draws)


class DenseNetwork(JointsNetwork, name="dense"):
    """Four fully connected layers on the encoder's top layer and z."""

    def __init__(self, config: JointsConfig) -> None:
        super().__init__(config)
        width = config.width
        self.from_summary, self.from_latent = dense(width, None, 0.7), dense(width, None, 0.7, use_bias=False)
        self.decoder = [dense(width), dense(width), head(2 * self.joints * config.horizon)]

    def share(self, maps: list[Tensor], summary: Tensor, inputs: BodiesBatch) -> Tensors:
        return {"shared": self.from_summary(summary)}

    def decode(self, context: Tensors, latents: Tensor) -> Tensor:
        hidden = ops.relu(context["shared"][:, None] + self.from_latent(latents))
        return self.offsets(through(self.decoder, merge_draws(hidden)), latents.shape[1])
