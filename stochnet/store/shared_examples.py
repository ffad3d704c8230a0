"""Examples that take long to make, kept in memory that forked processes share."""

from collections.abc import Callable, Mapping

import numpy as np

from ..core.config import Shape
from ..core.forked import PROCESSES, shared_array
from ..core.noise import key_of

Arrays = dict[str, np.ndarray]
PROBES = 64  # places that are tried for an example. If all are taken, it is made again at each use


class SharedExamples:
    """Remembers what `make` returns, as `lru_cache` would, but for all processes that are forked after its making."""

    def __init__(self, make: Callable[..., Arrays], shapes: Mapping[str, Shape], room: int) -> None:
        self._make, self._lock = make, PROCESSES.Lock()
        self._keys = shared_array((room,), np.uint64)  # 0 at a free place
        self._arrays = {name: shared_array((room, *sides), dtype) for name, (sides, dtype) in shapes.items()}

    def __call__(self, *arguments: object) -> Arrays:
        key = key_of(*arguments) | 1
        places = (key // 2 % len(self._keys) + np.arange(PROBES)) % len(self._keys)
        with self._lock:
            if len(found := places[self._keys[places] == key]):
                return {name: array[found[0]] for name, array in self._arrays.items()}
        made = self._make(*arguments)
        example = {name: np.asarray(made[name], array.dtype) for name, array in self._arrays.items()}
        with self._lock:
            for place in places[np.isin(self._keys[places], np.array([0, key], np.uint64))][:1]:
                for name, array in self._arrays.items():
                    array[place] = example[name]
                self._keys[place] = key
        return example
