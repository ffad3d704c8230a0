"""Pose-GAN's generator, from the last frame and a skeleton video to a video, and its variant that moves pixels."""

import math

import keras
from keras import ops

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


def _held(picture: Tensor, frames: int) -> Tensor:
    return ops.repeat(picture[:, None], frames, axis=1)


class PoseGenerator(keras.Layer):
    """The paper's generator. It paints every pixel, and has no noise: the variety is in the poses."""

    def __init__(self, config: VideoConfig) -> None:
        super().__init__(autocast=False)
        self.frames = config.horizon
        self.unet = UNet(config, 3, gain=0.3)

    def call(self, inputs: VideoBatch, training: bool = False) -> Tensors:
        skeleton, last = signed(inputs["skeleton"][:, 1:], "float32"), signed(inputs["last"], "float32")
        seen = joined([skeleton, _held(last, self.frames)], self.compute_dtype)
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
        self.frames, self.limbs = config.horizon, tuple(limbs_of(config.skeleton))
        self.unet = UNet(config, 3 + 2 + 2, gain=0.1)

    def call(self, inputs: VideoBatch, training: bool = False) -> Tensors:
        skeleton, last = ops.cast(inputs["skeleton"], "float32") / 127.5, signed(inputs["last"], "float32")
        implied, distance = limb_flow(inputs["joints"], inputs["known"], self.limbs, last.shape[1:3])
        before = _held(ops.concatenate([skeleton[:, 0], last], axis=-1), self.frames)
        seen = joined([skeleton[:, 1:], warp(last, implied[..., 0], implied[..., 1]), before], self.compute_dtype)
        output = self.unet(seen, training=training)

        paint, flow = ops.tanh(output[..., :3]), implied + 2 * output[..., 3:5]
        # Two masks, one over the other: how much is painted, and how much of the rest has moved.
        painted = ops.sigmoid(3 * output[..., 5:6] - 2)
        moved = ops.sigmoid(3 * output[..., 6:] + ops.maximum(LIMB_RADIUS - distance, -4)[..., None])
        copied = last[:, None] + moved * (warp(last, flow[..., 0], flow[..., 1]) - last[:, None])
        video = copied + painted * (paint - copied)
        return {"video": video, "paint": paint, "flow": flow, "masks": ops.concatenate([moved, painted], axis=-1)}
