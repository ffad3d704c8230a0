"""Training batches: made ahead and in parallel, stacked, and moved to the device before their turn."""

import sys
from collections.abc import Callable, Generator, Iterable
from functools import lru_cache
from typing import Any

import numpy as np

from .. import backend
from ..cluster import this_worker
from ..data.decoded import keep_decoded
from ..forked import forked_stackers
from ..noise import Draws, key_of, mix
from ..parallel import CORES, ordered_map
from ..tasks.task import Arrays
from .objective import Objective

STACK_BYTES = 2**24


def batch_maker(objective: Objective) -> Callable[[int], Arrays]:
    """This worker's share of any step's batch. Every training window comes once per epoch, in a seeded order."""
    config, windows, worker = objective.config, objective.training, this_worker()
    share = np.array_split(np.arange(config.batch_size), worker.total)[worker.number]
    keep_decoded(objective.task.clips[index] for index in np.unique(windows.clip))

    @lru_cache(4)
    def order(epoch: int) -> np.ndarray:
        return np.random.default_rng([config.seed, epoch]).permutation(len(windows))

    def batch(step: int) -> Arrays:
        places = step * config.batch_size + share
        epochs, within = np.divmod(places, len(windows))
        chosen = np.concatenate([order(int(epoch))[within[epochs == epoch]] for epoch in np.unique(epochs)])
        draws = Draws(mix(np.full(1, key_of(config.seed), np.uint64), places))
        return objective.batch(windows[chosen], draws, step / config.steps)

    return batch


def placed_stacks(
    batch: Callable[[int], Arrays], spans: Iterable[range], depth: int, place: Callable[[Arrays], Any]
) -> Generator[tuple[range, Any], None, None]:
    """Each span of steps with its batches on the device, as a stack [depth, B, ...] whose further rows are unused."""
    if not (processes := processes_needed()):

        def stack(span: range) -> Arrays:
            batches = [batch(step) for step in span]
            batches += batches[-1:] * (depth - len(span))
            return {name: np.stack([each[name] for each in batches]) for name in batches[0]}

        # A core is left to the step, which would otherwise queue behind these threads for the interpreter.
        yield from ordered_map(lambda span: (span, place(stack(span))), spans, min(max(1, CORES - 1), 16))
        return
    with forked_stackers(batch, depth, processes) as stacked:

        def placed(span: range) -> tuple[range, Any]:
            with stacked(span) as stack:
                return span, place(stack)

        yield from ordered_map(placed, spans, processes)


def processes_needed() -> int:
    """Threads keep up with a CPU. To feed a GPU they would queue for the interpreter, so processes are forked."""
    return min(CORES - 1, 32) if backend.gpu() and sys.platform == "linux" else 0


def steps_per_call(batch: Callable[[int], Arrays], period: int) -> int:
    """A GPU finishes a small batch sooner than Python can ask for the next, so it is given several, up to `period`."""
    if not backend.gpu():
        return 1
    size = sum(array.nbytes for array in batch(0).values())
    return max(
        count for count in range(1, period + 1) if count == 1 or (period % count == 0 and count * size <= STACK_BYTES)
    )
