"""The flow that a moving skeleton implies, so that a generator need only learn the correction."""

from collections.abc import Sequence

import numpy as np
from keras import ops

from ..backend import fused
from .basic import Tensor
from .upsampling import double_smoothly

FAR = 1000.0  # the squared distance that stands for "no limb is near"


@fused
def limb_flow(
    joints: Tensor, known: Tensor, limbs: Sequence[tuple[int, int]], size: tuple[int, int]
) -> tuple[Tensor, Tensor]:
    """From joints [B, 1 + T, J, 2] in pixels, the last observed pose first, and which of them are `known`.

    Returns how far each pixel of each future frame has moved since, if it goes with the limbs nearest to it,
    [B, T, H, W, (dx, dy)], and its distance from the nearest limb, [B, T, H, W]. `size` is the height and the width.
    """
    firsts, seconds = (np.array(ends, np.int32) for ends in zip(*limbs, strict=True))

    def ends(values: Tensor) -> tuple[Tensor, Tensor]:
        """[B, T, J] to the values at both ends of each limb, [B, T, L, 1, 1]."""
        return ops.take(values, firsts, axis=2)[..., None, None], ops.take(values, seconds, axis=2)[..., None, None]

    # The field is smooth, so it is computed on every other pixel.
    y, x = (ops.arange(0, side, 2, "float32") + 0.5 for side in size)
    (x0, x1), (y0, y1) = ends(joints[:, 1:, :, 0]), ends(joints[:, 1:, :, 1])
    across, down, wide, tall = x - x0, y[:, None] - y0, x1 - x0, y1 - y0
    along = ops.clip((across * wide + down * tall) / (wide * wide + tall * tall + 1e-3), 0, 1)
    squared = ops.square(across - along * wide) + ops.square(down - along * tall)  # [B, T, L, H / 2, W / 2]

    usable = ops.multiply(*ends(known[:, 1:] * known[:, :1]))
    closeness = usable / (squared + 1)
    weights = closeness * closeness * closeness
    total = ops.sum(weights, axis=2) + FAR**-3
    moves = (ends(joints[:, 1:, :, axis] - joints[:, :1, :, axis]) for axis in (0, 1))
    flow = [ops.sum(weights * (first + along * (second - first)), axis=2) / total for first, second in moves]
    distance = ops.sqrt(ops.maximum(1 / (ops.max(closeness, axis=2) + 1 / FAR) - 1, 0))

    field = ops.stack([*flow, distance], axis=-1)
    field = double_smoothly(ops.reshape(field, (-1, *field.shape[2:])), size)
    field = ops.reshape(field, (-1, joints.shape[1] - 1, *size, 3))
    return field[..., :2], field[..., 2]
