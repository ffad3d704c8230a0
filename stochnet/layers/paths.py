"""Features of paths, for the networks on objects and on bodies."""

from keras import ops

from .basic import Tensor


def velocities(paths: Tensor) -> Tensor:
    """The step into each point of paths [..., T, (x, y, ..., present)]; zero unless both its ends are present."""
    earlier = ops.concatenate([ops.zeros_like(paths[..., :1, :]), paths[..., :-1, :]], axis=-2)
    return (paths[..., :-1] - earlier[..., :-1]) * paths[..., -1:] * earlier[..., -1:]


def squashed(vectors: Tensor) -> Tensor:
    """The same directions with logarithmic lengths, so that far and fast things stay in range."""
    length = ops.sqrt(ops.sum(ops.square(vectors), axis=-1, keepdims=True) + 1e-6)
    return vectors * ops.log1p(length) / length
