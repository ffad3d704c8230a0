"""Bilinear sampling, differentiable in the image and in the places."""

from keras import ops

from .basic import Tensor


def sample_bilinear(image: Tensor, x: Tensor, y: Tensor) -> Tensor:
    """Read `image` [B, H, W, C] at float32 pixel places [B, ...]. Places outside it repeat the border."""
    batch, height, width, channels = ops.shape(image)
    top, down = _cell(y, height)
    left, across = _cell(x, width)
    first = ops.reshape(ops.arange(batch, dtype="int32") * height * width, (-1,) + (1,) * (len(x.shape) - 1))
    corner = first + top * width + left
    pixels = ops.reshape(image, (-1, channels))
    right, below = ops.minimum(width - 1, 1), ops.minimum(height - 1, 1) * width

    def along(start: Tensor) -> Tensor:
        near, far = (ops.cast(ops.take(pixels, index, axis=0), "float32") for index in (start, start + right))
        return near + across * (far - near)

    upper = along(corner)
    return upper + down * (along(corner + below) - upper)


def _cell(place: Tensor, size: Tensor) -> tuple[Tensor, Tensor]:
    """The index of the pixel before a place, and how far past it the place lies."""
    before = ops.clip(ops.floor(ops.stop_gradient(place)), 0, ops.cast(ops.maximum(size - 2, 0), "float32"))
    past = place - before
    # `clip` has another gradient at its bounds on each backend. These comparisons give TensorFlow Addons' on both.
    past = ops.where(past > 0, ops.where(past <= 1, past, 1.0), 0.0)
    return ops.cast(before, "int32"), past[..., None]


def warp(image: Tensor, dx: Tensor, dy: Tensor) -> Tensor:
    """out[y, x] = image[y - dy, x - dx]. Flows [B, ..., H, W] may hold several draws for each image."""
    _, height, width, _ = ops.shape(image)
    x, y = ops.cast(ops.arange(width), "float32"), ops.cast(ops.arange(height), "float32")
    return sample_bilinear(image, x - dx, y[:, None] - dy)


def dense_image_warp(image: Tensor, flow: Tensor, name: str | None = None) -> Tensor:
    """out[b, y, x] = image[b, y - flow[b, y, x, 0], x - flow[b, y, x, 1]], as in TensorFlow Addons.

    `image` is [B, H, W, C] and `flow` [B, H, W, 2]. Places are computed in float32 whatever the image's type.
    """
    image, flow = ops.convert_to_tensor(image), ops.cast(flow, "float32")
    warped = warp(image, flow[..., 1], flow[..., 0])
    return ops.cast(warped, image.dtype) if "float" in str(image.dtype) else warped
