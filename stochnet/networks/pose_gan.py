"""Pose-GAN's generator, from the last frame and a skeleton video to a video, and its variant that moves pixels."""

import math

import keras
from keras import ops

from ..backend import fused
from ..layers.basic import Tensor, dense, flat, joined, signed
from ..layers.limb_flow import limb_flow
from ..layers.volumes import Doubling, Normed, halving
from ..layers.warp import warp
from ..tasks.skeleton_video import limbs_of
from ..tasks.video import VideoBatch, VideoConfig
from .network import Tensors

LEAK = 0.2
LIMB_RADIUS = 3.0  # pixels this near a limb start out as moving with it, and the others as staying


class UNet(keras.Layer):
    """Five 3D layers down and five up, with skips.

    The fifth meets a volume of 2 x 4 x 5 at the paper's size. Its kernels, (4, 6, 6) down and (4, 6, 7) up with
    padding 1, join every place of that volume to a single one. That is a dense layer, which fits any other size too.
    """

    def __init__(self, config: VideoConfig, outputs: int, gain: float) -> None:
        super().__init__()
        widths = [config.width * factor for factor in (1, 2, 4, 8)]
        self.down = [Normed(halving(width), LEAK) for width in widths]
        self.narrow = Normed(dense(widths[-1], None, 0.5, use_bias=False), LEAK)
        volume = (*config.smallest_volume, widths[-1])
        self.widen = dense(math.prod(volume), None, 0.5, use_bias=False)
        self.unfold = Normed(keras.layers.Reshape(volume))
        self.up = [Normed(Doubling(width)) for width in widths[-2::-1]]
        self.output_layer = Doubling(outputs, gain=gain, bias=True)

    def call(self, video: Tensor, training: bool = False) -> Tensor:
        skips = []
        for layer in self.down:
            skips.append(video := layer(video, training=training))
        video = self.unfold(self.widen(self.narrow(flat(video), training=training)), training=training)
        for layer in self.up:
            video = layer(ops.concatenate([video, skips.pop()], axis=-1), training=training)
        return ops.cast(self.output_layer(ops.concatenate([video, skips.pop()], axis=-1)), "float32")


@fused
def _beside(videos: list[Tensor], pictures: list[Tensor], dtype: str) -> Tensor:
    """Videos [B, T, H, W, C], and pictures [B, H, W, C] held for as long, joined by channel."""
    return joined([*videos, *(ops.repeat(each[:, None], videos[0].shape[1], axis=1) for each in pictures)], dtype)


class PoseGenerator(keras.Layer):
    """The paper's generator. It paints every pixel, and has no noise: the variety is in the poses."""

    def __init__(self, config: VideoConfig) -> None:
        super().__init__(autocast=False)
        self.unet = UNet(config, 3, gain=0.3)

    def call(self, inputs: VideoBatch, training: bool = False) -> Tensors:
        skeleton, last = signed(inputs["skeleton"][:, 1:], "float32"), signed(inputs["last"], "float32")
        seen = _beside([skeleton], [last], self.compute_dtype)
        paint = ops.tanh(self.unet(seen, training=training))
        return {"video": paint, "paint": paint}


class WarpGenerator(keras.Layer):
    """The same U-Net, choosing for each pixel between the last frame, that frame moved by a flow, and paint.

    The flow is the skeleton's own plus a correction. The U-Net also sees the last observed skeleton, which tells it
    what a limb uncovers, and the last frame moved by the skeleton's flow alone.
    """

    def __init__(self, config: VideoConfig) -> None:
        super().__init__(autocast=False)
        assert config.skeleton is not None
        self.limbs = tuple(limbs_of(config.skeleton))
        self.unet = UNet(config, 3 + 2 + 2, gain=0.1)

    def call(self, inputs: VideoBatch, training: bool = False) -> Tensors:
        skeleton, last = ops.cast(inputs["skeleton"], "float32") / 127.5, signed(inputs["last"], "float32")
        implied, distance = limb_flow(inputs["joints"], inputs["known"], self.limbs, last.shape[1:3])
        seen = _beside([skeleton[:, 1:], warp(last, implied)], [skeleton[:, 0], last], self.compute_dtype)
        paint, flow, moved, painted = _parts(self.unet(seen, training=training), implied, distance)
        video = _composed(last[:, None], warp(last, flow), paint, moved, painted)
        return {"video": video, "paint": paint, "flow": flow, "masks": ops.concatenate([moved, painted], axis=-1)}


@fused
def _parts(output: Tensor, implied: Tensor, distance: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """Paint, flow, and two masks, one over the other: how much has moved, and how much of it all is painted."""
    paint, correction, painted, moved = ops.split(output, [3, 5, 6], axis=-1)
    moved = ops.sigmoid(3 * moved + ops.maximum(LIMB_RADIUS - distance, -4)[..., None])
    return ops.tanh(paint), implied + 2 * correction, moved, ops.sigmoid(3 * painted - 2)


@fused
def _composed(still: Tensor, warped: Tensor, paint: Tensor, moved: Tensor, painted: Tensor) -> Tensor:
    copied = still + moved * (warped - still)
    return copied + painted * (paint - copied)
