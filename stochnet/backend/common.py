"""What both backends' steps are given."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import keras
import numpy as np
from keras import ops

Tensors = dict[str, Any]
Function = Callable[[Tensors], Tensors]

CONVOLVED = "convolved"  # in a batch, the result of the model's `convolve`, if the step has computed it apart
BUNDLED_SIZE = 2**15  # above this, copying a weight into a bundle takes longer than updating it alone


class OptimiserGroup:
    """Weights that are trained on one of the losses, with their optimiser. A GAN has two.

    The optimiser sees all small weights as one vector, the bundle. Its few dozen operations for each weight would
    otherwise take most of the time of tracing, of compiling, and of a small network's step.
    """

    def __init__(self, loss: str, weights: list[keras.Variable], optimizer: keras.optimizers.Optimizer) -> None:
        self.loss, self.weights, self.optimizer = loss, weights, optimizer
        self._bundled = [place for place, weight in enumerate(weights) if _can_be_bundled(weight)]
        self._apart = [place for place in range(len(weights)) if place not in self._bundled]
        self._ends = np.cumsum([0, *(math.prod(weights[place].shape) for place in self._bundled)]).tolist()
        self.bundle = keras.Variable(np.zeros(self._ends[-1], np.float32), name="bundle")
        self.trained = [*(weights[place] for place in self._apart), self.bundle]
        optimizer.build(self.trained)

    def packed(self, values: Sequence[Any], library: Any = ops) -> list[Any]:
        """From a value for each of `weights` to one for each of `trained`."""
        parts = [library.reshape(values[place], (-1,)) for place in self._bundled] or [np.zeros(0, np.float32)]
        return [*(values[place] for place in self._apart), library.concatenate(parts)]

    def unbundled(self, bundle: Any, library: Any = ops) -> dict[int, Any]:
        """The values in a bundle, by their places among `weights`."""
        return {
            place: library.reshape(bundle[start:stop], self.weights[place].shape)
            for place, start, stop in zip(self._bundled, self._ends, self._ends[1:], strict=False)
        }

    def unpacked(self, values: Sequence[Any], library: Any = ops) -> list[Any]:
        """The inverse of `packed`."""
        by_place = dict(zip(self._apart, values[:-1], strict=True)) | self.unbundled(values[-1], library)
        return [by_place[place] for place in range(len(self.weights))]

    def get_state(self) -> list[np.ndarray]:
        """Adam's counters, and then both moments of each weight in turn. So files do not depend on the bundling."""
        counters, *moments = _counters_and_moments([np.array(each) for each in self.optimizer.variables], self.trained)
        return _joined(counters, *(self.unpacked(each, np) for each in moments))

    def set_state(self, state: list[np.ndarray]) -> None:
        counters, *moments = _counters_and_moments(state, self.weights)
        values = _joined(counters, *(self.packed(each, np) for each in moments))
        for variable, value in zip(self.optimizer.variables, values, strict=True):
            variable.assign(value)


def _can_be_bundled(weight: keras.Variable) -> bool:
    return math.prod(weight.shape) <= BUNDLED_SIZE and weight.dtype == "float32" and weight.constraint is None


def _counters_and_moments(state: list[Any], weights: list[Any]) -> tuple[list[Any], list[Any], list[Any]]:
    first = len(state) - 2 * len(weights)
    return state[:first], state[first::2], state[first + 1 :: 2]


def _joined(counters: list[Any], first: list[Any], second: list[Any]) -> list[Any]:
    return [*counters, *(moment for pair in zip(first, second, strict=True) for moment in pair)]


def batch_at(stack: Tensors, index: Any) -> Tensors:
    """One batch of a stack [S, B, ...]."""
    return {name: batches[index] for name, batches in stack.items()}


def mean_terms(losses: Function, batch: Tensors) -> Tensors:
    return {name: ops.mean(term) for name, term in losses(batch).items()}


def usable(devices: list[Any], batch_size: int) -> list[Any]:
    """The most devices among which a batch divides evenly."""
    return devices[: max(count for count in range(1, len(devices) + 1) if batch_size % count == 0)]
