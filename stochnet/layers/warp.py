"""Bilinear sampling, differentiable in the image and in the places.

Finding the cells is fused apart from reading them. In one piece, XLA gives a CPU loops
that it cannot vectorise, and they take five times as long.
"""

from keras import ops

from ..backend import fused, in_pieces
from .basic import Tensor

FEW_CHANNELS = 4


def sample_bilinear(image: Tensor, x: Tensor, y: Tensor) -> Tensor:
    """Read `image` [B, H, W, C] at float32 pixel places [B, ...]. Places outside it repeat the border."""
    return _sampled(image, *_cells(x, y, *ops.shape(image)[1:3]))


def warp(image: Tensor, flows: Tensor) -> Tensor:
    """out[y, x] = image[y - dy, x - dx]. Flows [B, ..., H, W, (dx, dy)] may hold several draws for each image."""
    return _warped(image, flows)


def dense_image_warp(image: Tensor, flow: Tensor, name: str | None = None) -> Tensor:
    """out[b, y, x] = image[b, y - flow[b, y, x, 0], x - flow[b, y, x, 1]], as in TensorFlow Addons.

    `image` is [B, H, W, C] and `flow` [B, H, W, 2]. Places are computed in float32 whatever the image's type.
    """
    image, flow = ops.convert_to_tensor(image), ops.cast(flow, "float32")
    warped = _warped(image, flow, order=-1)
    return ops.cast(warped, image.dtype) if "float" in str(image.dtype) else warped


def warp_error(picture: Tensor, flows: Tensor, target: Tensor) -> Tensor:
    """The mean of (warp(picture) - target)^2, [B, K], for uint8 RGB [B, H, W, 3] and flows [B, K, H, W, (dx, dy)].

    A pixel's three colours are fetched as one integer, and the K warped pictures are never stored.
    """
    first, across, down = _cells_behind(flows)
    squared = _squared_misses(_corners(_packed(picture), first), across, down, _packed(target)[:, None])
    return ops.mean(squared, axis=(2, 3)) / 3


@in_pieces
def _warped(image: Tensor, flows: Tensor, order: int = 1) -> Tensor:
    return _sampled(image, *_cells_behind(flows, order))


def _sampled(image: Tensor, first: Tensor, across: Tensor, down: Tensor) -> Tensor:
    if image.shape[-1] in range(1, FEW_CHANNELS + 1):
        return _sampled_by_colour(image, first, across, down)
    return _blend(_corners(image, first), across[..., None], down[..., None])


@fused
def _sampled_by_colour(image: Tensor, first: Tensor, across: Tensor, down: Tensor) -> Tensor:
    """Pixels are fetched whole, and blended by colour: vector instructions would be wasted on a last axis of three."""
    planes = [ops.moveaxis(corner, -1, 0) for corner in _corners(image, first)]
    return ops.moveaxis(_blend(planes, across, down), 0, -1)


@fused
def _cells_behind(flows: Tensor, order: int = 1) -> tuple[Tensor, Tensor, Tensor]:
    """With `order` -1, the last axis is (dy, dx)."""
    dx, dy = ops.unstack(flows, 2, axis=-1)[::order]
    y, x = (ops.cast(ops.arange(side), "float32") for side in ops.shape(dx)[-2:])
    return _cells(x - dx, y[:, None] - dy, *ops.shape(dx)[-2:])


@fused
def _cells(x: Tensor, y: Tensor, height: Tensor, width: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The index among all B H W pixels of the one above and left of each place, and how far past it the place lies."""
    (top, down), (left, across) = _cell(y, height), _cell(x, width)
    example = ops.reshape(ops.arange(ops.shape(x)[0], dtype="int32"), (-1,) + (1,) * (len(x.shape) - 1))
    return (example * height + top) * width + left, across, down


def _cell(place: Tensor, size: Tensor) -> tuple[Tensor, Tensor]:
    before = ops.clip(ops.floor(ops.stop_gradient(place)), 0, ops.cast(ops.maximum(size - 2, 0), "float32"))
    past = place - before
    # `clip` has another gradient at its bounds on each backend. These comparisons give TensorFlow Addons' on both.
    return ops.cast(before, "int32"), ops.where(past > 0, ops.where(past <= 1, past, 1.0), 0.0)


@fused
def _corners(image: Tensor, first: Tensor) -> list[Tensor]:
    _, height, width, *channels = ops.shape(image)
    pixels = ops.reshape(image, (-1, *channels))
    right, below = ops.minimum(width - 1, 1), ops.minimum(height - 1, 1) * width
    return [ops.take(pixels, index, axis=0) for index in (first, first + right, first + below, first + below + right)]


@fused
def _blend(corners: list[Tensor], across: Tensor, down: Tensor) -> Tensor:
    top_left, top_right, bottom_left, bottom_right = (ops.cast(corner, "float32") for corner in corners)
    upper = top_left + across * (top_right - top_left)
    return upper + down * (bottom_left + across * (bottom_right - bottom_left) - upper)


@fused
def _packed(picture: Tensor) -> Tensor:
    red, green, blue = ops.unstack(ops.cast(picture, "int32"), 3, axis=-1)
    return red + 2**8 * green + 2**16 * blue


def _colour(packed: Tensor, index: int) -> Tensor:
    return ops.cast(ops.bitwise_and(ops.right_shift(packed, 8 * index), 255), "float32")


@fused
def _squared_misses(corners: list[Tensor], across: Tensor, down: Tensor, target: Tensor) -> Tensor:
    red, green, blue = (
        ops.square(_blend([_colour(corner, index) for corner in corners], across, down) - _colour(target, index))
        for index in range(3)
    )
    return red + green + blue
