"""The layered model's error: how far points of the last frame land from where they really went."""

from keras import ops

from ..layers.basic import Tensor
from ..tasks.layered.paths import NEAREST
from ..tasks.layered.scene import LAYERS
from ..tasks.layered.truth import TOLERANCE
from ..tasks.task import Batch

ALONG = 0.05  # how much a squared miss along an edge counts, against one across it


def landing_error(inputs: Batch, futures: Tensor) -> Tensor:
    """Futures [B, K, LAYERS, KNOTS, CHANNELS] to [B, K]. Like a picture's error, it grows ever more slowly.

    The points move as `LayeredForecast` moves pixels: by their layer's bends, then its path, then the camera's.
    """
    moves = _moves(futures, inputs["frames_of_reference"][:, None, :, None])
    gains = ops.concatenate([moves, futures[..., 4:]], -1)
    owners = ops.one_hot(inputs["owners"], LAYERS, dtype="float32")
    own = ops.unstack(ops.einsum("bkltc,bpl->cbktp", gains, owners), axis=0)
    place, *flows = (each[:, None, None] for each in ops.unstack(inputs["points"], axis=2))
    x, y = (
        place[..., axis] + sum(gain * flow[..., axis] for gain, flow in zip(own[4:], flows, strict=True))
        for axis in (0, 1)
    )

    is_mover = 1 - owners[:, None, None, :, 0]
    moved_x, moved_y = _applied(own[:4], x, y)
    x, y = x + is_mover * (moved_x - x), y + is_mover * (moved_y - y)
    x, y = _applied(ops.unstack(moves[:, :, 0, :, None], axis=-1), x, y)
    x, y = x - inputs["target"][:, None, ..., 0], y - inputs["target"][:, None, ..., 1]
    # Flow is least sure along an edge, where a miss hardly shows. Counted in full, it would teach distrust of all flow.
    xx, xy, yy = ops.unstack((1 - ALONG) * inputs["edges"][:, None, None], axis=-1)
    squared = (xx + ALONG) * x * x + 2 * xy * x * y + (yy + ALONG) * y * y
    error = ops.sum(ops.log1p(squared / TOLERANCE**2) * inputs["mask"][:, None], axis=(2, 3))
    return 2 * ops.log1p(error)  # so that a scene in which something unforeseeable happens does not outweigh the rest


def _moves(futures: Tensor, frames_of_reference: Tensor) -> Tensor:
    """As `rigid_moves` in `tasks/layered/paths.py`: the two parts of a and of b in z -> a z + b."""
    centre_x, centre_y, radius, pace, cos, sin = ops.unstack(frames_of_reference, axis=-1)
    along, across, growth, turn = (pace * each for each in ops.unstack(futures[..., :4], axis=-1))
    zoom = 1 / ops.maximum(1 - growth / radius, NEAREST)
    real, imaginary = zoom * ops.cos(turn / radius), zoom * ops.sin(turn / radius)
    x = centre_x + zoom * (cos * along - sin * across) - (real * centre_x - imaginary * centre_y)
    y = centre_y + zoom * (sin * along + cos * across) - (imaginary * centre_x + real * centre_y)
    return ops.stack([real, imaginary, x, y], -1)


def _applied(move: list[Tensor], x: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
    real, imaginary, shift_x, shift_y = move
    return real * x - imaginary * y + shift_x, imaginary * x + real * y + shift_y
