"""One time step of a recurrent network over a body's joints.

Callers unroll the steps, since TensorFlow's fused LSTM turns XLA off for a whole model on a GPU.
"""

from collections.abc import Sequence

import keras
import numpy as np
from keras import ops

from ..core.skeleton import Skeleton
from .basic import HeNormal, Tensor, dense, flat, head, joined, split_draws

State = Sequence[Tensor]  # h and c [B, ...] of each cell in turn; empty before the first step


def by_joint(output: Tensor, joints: Tensor) -> Tensor:
    return ops.reshape(output, (-1, joints.shape[1], output.shape[1] // joints.shape[1]))


class Cells(keras.Layer):
    """Stacked LSTM cells. Those above the first also see `beside`, if it is given."""

    def __init__(self, width: int, depth: int) -> None:
        super().__init__()
        self.width = width
        self.cells = [
            keras.layers.LSTMCell(width, kernel_initializer=HeNormal(0.7), recurrent_initializer=HeNormal(0.5))
            for _ in range(depth)
        ]

    def call(self, features: Tensor, state: State, beside: Tensor | None = None) -> tuple[Tensor, State]:
        state = state or [ops.zeros((ops.shape(features)[0], self.width), self.compute_dtype)] * (2 * len(self.cells))
        after: list[Tensor] = []
        for level, cell in enumerate(self.cells):
            if level and beside is not None:
                features = joined([features, beside], self.compute_dtype)
            features, own = cell(features, list(state[2 * level : 2 * level + 2]))
            after += own
        return features, after


class WholeBody(keras.Layer):
    """Encoder, recurrent layers, decoder: every joint goes through the same cells. With no `axes`, it only encodes."""

    def __init__(self, skeleton: Skeleton, width: int, depth: int, axes: int) -> None:
        super().__init__()
        self.encoder, self.cells = dense(width), Cells(width, depth)
        self.decoder = head(axes * len(skeleton.joints)) if axes else None

    def call(self, joints: Tensor, given: Sequence[Tensor], state: State) -> tuple[Tensor, State]:
        """`joints` [B, J, F] and other features [B, ...] to velocities [B, J, axes], or else to the top layer."""
        top, state = self.cells(self.encoder(joined([flat(joints), *given], self.compute_dtype)), state)
        return top if self.decoder is None else by_joint(self.decoder(top), joints), state


class Part(keras.Layer):
    """One kind of body part. An edge cell follows how it moves with its neighbours, and feeds its node cell."""

    def __init__(self, own: list[list[int]], neighbours: list[list[int]], width: int, depth: int, axes: int) -> None:
        super().__init__()
        self._own, self._neighbours = np.array(own), np.array(neighbours, int)  # [sides, joints] each
        self.edge, self.node, self.cells = dense(width), dense(width), Cells(width, max(2, depth))
        self.decoder = head(axes * len(own[0])) if axes else None

    def call(self, joints: Tensor, given: Sequence[Tensor], state: State) -> tuple[Tensor, State]:
        sides = len(self._own)

        def by_side(features: Tensor) -> Tensor:
            return ops.reshape(features, (-1, flat(features).shape[1] // sides))

        own = by_side(ops.take(joints, self._own, axis=1))
        around = by_side(ops.take(joints, np.concatenate([self._own, self._neighbours], axis=1), axis=1))
        shared = [ops.repeat(features, sides, axis=0) for features in given]
        node = self.node(joined([own, *shared], self.compute_dtype))
        top, state = self.cells(self.edge(around), [by_side(each) for each in state], node)
        output = top if self.decoder is None else self.decoder(top)
        return flat(split_draws(output, sides)), [flat(split_draws(each, sides)) for each in state]


class Structure(keras.Layer):
    """The structural RNN, called as `WholeBody` is. Left and right share their weights.

    A limb's neighbours are the torso and its twin, and the torso's are all the limbs.
    """

    def __init__(self, skeleton: Skeleton, width: int, depth: int, axes: int) -> None:
        super().__init__()
        kinds: dict[tuple[str, int], list[list[int]]] = {}
        for name, joints in skeleton.parts.items():
            kinds.setdefault((name.rpartition("_")[2], len(joints)), []).append(list(joints))
        torso = set(skeleton.parts.get("torso", ()))
        self.parts = []
        for (kind, _), sides in kinds.items():
            near = set(range(len(skeleton.joints))) if kind == "torso" else torso.union(*sides)
            self.parts.append(Part(sides, [sorted(near - set(own)) for own in sides], width, depth, axes))
        self._order = np.argsort(np.concatenate([np.ravel(sides) for sides in kinds.values()])) if axes else None

    def call(self, joints: Tensor, given: Sequence[Tensor], state: State) -> tuple[Tensor, State]:
        each = len(state) // len(self.parts)
        results = [part(joints, given, state[i * each : (i + 1) * each]) for i, part in enumerate(self.parts)]
        output = ops.concatenate([output for output, _ in results], axis=1)
        if self._order is not None:
            output = ops.take(by_joint(output, joints), self._order, axis=1)
        return output, [tensor for _, own in results for tensor in own]
