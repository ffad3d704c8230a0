"""Training batches: made ahead and in parallel, in stacks, and moved to the device before their turn."""

import math
import multiprocessing
import sys
from collections.abc import Callable, Generator, Iterable
from functools import lru_cache
from typing import Any

import numpy as np

from .. import backend
from ..core.cluster import this_worker
from ..core.forked import forked_workers
from ..core.noise import Draws, key_of, mix
from ..core.parallel import CORES, ordered_map
from ..tasks.task import Arrays
from .objective import Objective

STACK_BYTES = 2**24


class Loader:
    """This worker's share of any step's batch. Every training window comes once per epoch, in a seeded order."""

    def __init__(self, objective: Objective, period: int) -> None:
        """`depth`, the number of steps in a stack, divides `period`."""
        self.objective, self.config, worker = objective, objective.config, this_worker()
        self._share = np.array_split(np.arange(self.config.batch_size), worker.total)[worker.number]
        self._order = lru_cache(4)(self._shuffled)
        objective.task.frames.keep(np.unique(objective.training.clip).tolist())
        size = len(self._share) * sum(
            math.prod(sides) * np.dtype(kind).itemsize for sides, kind in self.config.shapes().values()
        )
        most = max(1, min(backend.steps_per_call(objective.model), STACK_BYTES // size))
        self.depth = max(count for count in range(1, min(most, period) + 1) if period % count == 0)

    def _shuffled(self, epoch: int) -> np.ndarray:
        return np.random.default_rng([self.config.seed, epoch]).permutation(len(self.objective.training))

    def batches(self, steps: np.ndarray) -> Arrays:
        """[len(steps), B, ...]. They are cut as one batch, which shares out the cost of NumPy's calls."""
        config, windows = self.config, self.objective.training
        places = (steps[:, None] * config.batch_size + self._share).ravel()
        epochs, chosen = np.divmod(places, len(windows))
        for epoch in np.unique(epochs).tolist():
            chosen[epochs == epoch] = self._order(epoch)[chosen[epochs == epoch]]
        draws = Draws(mix(np.full(1, key_of(config.seed), np.uint64), places))
        joined = self.objective.batch(windows[chosen], draws, np.repeat(steps / config.steps, len(self._share)))
        return {name: array.reshape(len(steps), len(self._share), *array.shape[1:]) for name, array in joined.items()}

    def stack(self, span: range) -> Arrays:
        """[depth, B, ...]. Rows past the span are not used, and are there so that one compiled call serves all."""
        return self.batches(span.start + np.arange(self.depth))

    def placed(self, spans: Iterable[range], place: Callable[[Arrays], Any]) -> Generator[tuple[range, Any]]:
        """Each span of steps with its stack on the device."""
        if not (processes := processes_needed(self.objective.task.slow_examples)):
            # A core is left to the step, which would otherwise queue behind these threads for the interpreter.
            yield from ordered_map(lambda span: (span, place(self.stack(span))), spans, min(max(1, CORES - 1), 16))
            return
        # One batch shows the shapes. A whole stack, made before the processes start, could take half a minute.
        example = {name: array.repeat(self.depth, 0) for name, array in self.batches(np.arange(1)).items()}
        with forked_workers(self.stack, example, processes) as stacked:

            def placed(span: range) -> tuple[range, Any]:
                with stacked(span) as stack:
                    return span, place(stack)

            yield from ordered_map(placed, spans, processes)


def processes_needed(slow_examples: bool) -> int:
    """Threads keep up with a CPU. With more to do they would queue for the interpreter, so processes are forked."""
    if sys.platform != "linux" or multiprocessing.current_process().daemon:  # as a Pool's workers, which may not fork
        return 0
    if slow_examples and CORES > 1:
        return min(CORES, 32)
    return min(CORES - 1, 32) if backend.gpu() else 0
