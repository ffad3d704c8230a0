"""Tables that need not fit in memory."""

import itertools
import math
import tempfile
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import DTypeLike

HELD_BYTES = 2**26  # a larger table lies in a temporary file
BLOCK_ROWS = 2**16


def table(blocks: Iterable[np.ndarray], shape: tuple[int, ...], dtype: DTypeLike) -> np.ndarray:
    """Blocks of rows as one array. Of a large one, the system keeps in memory only what there is room for."""
    if math.prod(shape) * np.dtype(dtype).itemsize <= HELD_BYTES:
        return np.concatenate([np.empty((0, *shape[1:]), dtype), *blocks], dtype=dtype)
    with tempfile.TemporaryFile() as file:
        for block in blocks:
            file.write(np.ascontiguousarray(block, dtype).data)
        file.flush()
        return np.asarray(np.memmap(file, dtype, "r+", shape=shape))


def joined(parts: Sequence[np.ndarray]) -> np.ndarray:
    """Like `np.concatenate`. Parts that follow one another in one array, as a store's tracks do, are not copied."""
    first, whole = parts[0], parts[0].base
    shape = (sum(map(len, parts)), *first.shape[1:])
    if isinstance(whole, np.ndarray) and whole.flags.c_contiguous and all(_is_like(part, first) for part in parts):
        starts = np.array([part.ctypes.data for part in parts]) - whole.ctypes.data
        if np.array_equal(np.diff(starts), [part.nbytes for part in parts[:-1]]):
            return np.ndarray(shape, first.dtype, whole, starts[0])
    return table(parts, shape, np.result_type(*{part.dtype for part in parts}))


def _is_like(part: np.ndarray, first: np.ndarray) -> bool:
    same_rows = part.dtype == first.dtype and part.shape[1:] == first.shape[1:]
    return part.base is first.base and part.flags.c_contiguous and same_rows


def runs_of(lengths: Sequence[int]) -> list[slice]:
    """Things of these numbers of rows, in runs of about a block, so that work on all of them needs little memory."""
    starts = np.flatnonzero(np.diff(np.cumsum(lengths) // BLOCK_ROWS, prepend=-1)).tolist()
    return list(itertools.starmap(slice, itertools.pairwise([*starts, len(lengths)])))
