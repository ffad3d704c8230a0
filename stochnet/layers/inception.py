"""Inception v3 with same padding, so that it takes any size, and with a width and a depth.

There is no batch normalisation: ImageNet's is folded into the convolutions. An example's output therefore never
depends on the rest of its batch, on one device or on many.
"""

from collections.abc import Iterator

import keras
from keras import ops

from .basic import Tensor, conv, through

Step = tuple[str, int, int | tuple[int, int]]  # a convolution's name in torchvision, its filters and its kernel
ROW7, COLUMN7, ROW3, COLUMN3 = (1, 7), (7, 1), (1, 3), (3, 1)


def _chain(name: str, *steps: tuple[int, int | tuple[int, int]]) -> list[Step]:
    return [(f"{name}_{i}" if len(steps) > 1 else name, *step) for i, step in enumerate(steps, 1)]


def _block_a(pooled: int) -> list[list[Step]]:
    return [
        _chain("branch1x1", (64, 1)),
        _chain("branch5x5", (48, 1), (64, 5)),
        _chain("branch3x3dbl", (64, 1), (96, 3), (96, 3)),
        _chain("branch_pool", (pooled, 1)),
    ]


def _block_b(inner: int) -> list[list[Step]]:
    return [
        _chain("branch1x1", (192, 1)),
        _chain("branch7x7", (inner, 1), (inner, ROW7), (192, COLUMN7)),
        _chain("branch7x7dbl", (inner, 1), (inner, COLUMN7), (inner, ROW7), (inner, COLUMN7), (192, ROW7)),
        _chain("branch_pool", (192, 1)),
    ]


def _forked(name: str) -> list[Step]:
    return [(f"{name}a", 384, ROW3), (f"{name}b", 384, COLUMN3)]


BLOCK_C = [
    _chain("branch1x1", (320, 1)),
    [("branch3x3_1", 384, 1), *_forked("branch3x3_2")],
    [*_chain("branch3x3dbl", (448, 1), (384, 3)), *_forked("branch3x3dbl_3")],
    _chain("branch_pool", (192, 1)),
]
REDUCTION_A = [_chain("branch3x3", (384, 3)), _chain("branch3x3dbl", (64, 1), (96, 3), (96, 3))]
REDUCTION_B = [
    _chain("branch3x3", (192, 1), (320, 3)),
    _chain("branch7x7x3", (192, 1), (192, ROW7), (192, COLUMN7), (192, 3)),
]
STAGES = [
    {"Mixed_5b": _block_a(32), "Mixed_5c": _block_a(64), "Mixed_5d": _block_a(64)},
    {"Mixed_6a": REDUCTION_A}
    | {f"Mixed_6{letter}": _block_b(inner) for letter, inner in zip("bcde", (128, 160, 160, 192), strict=True)},
    {"Mixed_7a": REDUCTION_B, "Mixed_7b": BLOCK_C, "Mixed_7c": BLOCK_C},
]
STEM: list[list[Step]] = [
    [("Conv2d_1a_3x3", 32, 3), ("Conv2d_2a_3x3", 32, 3), ("Conv2d_2b_3x3", 64, 3)],
    [("Conv2d_3b_1x1", 80, 1), ("Conv2d_4a_3x3", 192, 3)],
]


def _convs(steps: list[Step], width: float, strided: int | None = None) -> list[keras.layers.Conv2D]:
    return [
        conv(max(8, 8 * round(filters * width / 8)), kernel, 2 if index == strided else 1, name=name)
        for index, (name, filters, kernel) in enumerate(steps)
    ]


def _halve(features: Tensor) -> Tensor:
    return ops.max_pool(features, 3, 2, "same")


class Mixed(keras.Layer):
    """Parallel branches, joined by channel. A block without a pooling branch is a reduction: it halves the map."""

    def __init__(self, branches: list[list[Step]], width: float, name: str) -> None:
        super().__init__(name=name)
        self.reduces = branches[-1][0][0] != "branch_pool"
        self.branches = [_convs(steps, width, len(steps) - 1 if self.reduces else None) for steps in branches]

    def call(self, features: Tensor) -> Tensor:
        outputs = []
        for layers in self.branches:
            if layers[0].name == "branch_pool":
                outputs.append(layers[0](ops.average_pool(features, 3, 1, "same")))
            elif layers[-1].name.endswith("b"):
                trunk = through(layers[:-2], features)
                outputs += [layers[-2](trunk), layers[-1](trunk)]
            else:
                outputs.append(through(layers, features))
        return ops.concatenate([*outputs, _halve(features)] if self.reduces else outputs, axis=-1)


class Inception(keras.Layer):
    """Pictures in [-1, 1] to feature maps at strides 2, 4, 8 and, with more `stages`, 16 and 32.

    `depth` is the most blocks in a stage. Width 1, depth 4 and 3 stages give the whole of Inception v3.
    """

    def __init__(self, width: float = 1.0, depth: int = 4, stages: int = 3) -> None:
        super().__init__()
        self.stem = [_convs(STEM[0], width, strided=0), _convs(STEM[1], width)]
        self.stages = [
            [Mixed(branches, width, name) for name, branches in list(blocks.items())[: depth + (index > 0)]]
            for index, blocks in enumerate(STAGES[:stages])
        ]

    def call(self, pictures: Tensor) -> list[Tensor]:
        maps = [through(self.stem[0], pictures)]
        maps.append(through(self.stem[1], _halve(maps[-1])))
        for index, blocks in enumerate(self.stages):
            maps.append(through(blocks, maps[-1] if index else _halve(maps[-1])))
        return maps

    def convolutions(self) -> Iterator[tuple[str, keras.layers.Conv2D]]:
        """Every convolution, under its name in torchvision."""
        yield from ((layer.name, layer) for layers in self.stem for layer in layers)
        for block in (block for blocks in self.stages for block in blocks):
            yield from ((f"{block.name}.{layer.name}", layer) for layers in block.branches for layer in layers)
