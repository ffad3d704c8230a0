"""Pictures side by side."""

import math
from collections.abc import Sequence

import numpy as np

from .canvas import scaled
from .style import BACKGROUND

GAP = 4


def columns_for(count: int, cell: tuple[int, int]) -> int:
    """The number of columns that makes a grid about as wide as a screen, with few empty cells."""

    def badness(columns: int) -> float:
        rows = math.ceil(count / columns)
        return abs(math.log(columns * cell[0] / (rows * cell[1]) / (16 / 9))) + 3 * (columns * rows - count) / count

    return min(range(1, count + 1), key=badness)


def cell_size(count: int, size: tuple[int, int], longest: int = 1400, largest_cell: int = 640) -> tuple[int, int]:
    """The size, in the shape of `size`, at which `count` cells make a grid of about `longest` pixels."""
    columns = columns_for(count, size)
    zoom = longest / max(columns * size[0], math.ceil(count / columns) * size[1])
    return scaled(size, min(round(max(size) * zoom), 4 * max(size), largest_cell))


def tile(cells: Sequence[np.ndarray], columns: int | None = None) -> np.ndarray:
    """Row by row. Cells smaller than the largest are centred, and the result has even sides."""
    height, width = (max(cell.shape[axis] for cell in cells) for axis in (0, 1))
    columns = columns or columns_for(len(cells), (width, height))
    sides = math.ceil(len(cells) / columns) * (height + GAP) + GAP, columns * (width + GAP) + GAP
    grid = np.empty((sides[0] + sides[0] % 2, sides[1] + sides[1] % 2, 3), np.uint8)
    grid[:] = np.full(grid.shape[1:], BACKGROUND, np.uint8)  # row by row is far quicker than pixel by pixel
    for index, cell in enumerate(cells):
        row, column = divmod(index, columns)
        top = GAP + row * (height + GAP) + (height - cell.shape[0]) // 2
        left = GAP + column * (width + GAP) + (width - cell.shape[1]) // 2
        grid[top : top + cell.shape[0], left : left + cell.shape[1]] = cell
    return grid
