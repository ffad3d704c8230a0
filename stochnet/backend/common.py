"""What both backends' steps are given."""

from collections.abc import Callable
from typing import Any, NamedTuple

import keras

Tensors = dict[str, Any]
Function = Callable[[Tensors], Tensors]


class OptimiserGroup(NamedTuple):
    """Weights that are trained on one of the losses, with their optimiser. A GAN has two."""

    loss: str
    weights: list[keras.Variable]
    optimizer: keras.optimizers.Optimizer


def mean_terms(losses: Function, stack: Tensors, index: Any) -> Tensors:
    """The mean of each term over one batch of a stack [S, B, ...]."""
    terms = losses({name: batches[index] for name, batches in stack.items()})
    return {name: keras.ops.mean(term) for name, term in terms.items()}


def usable(devices: list[Any], batch_size: int) -> list[Any]:
    """The most devices among which a batch divides evenly."""
    return devices[: max(count for count in range(1, len(devices) + 1) if batch_size % count == 0)]
