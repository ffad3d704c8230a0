"""Work done ahead on threads. NumPy, OpenCV and the backends all release the interpreter while they compute."""

import itertools
import os
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from threading import Event
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def ordered_map(
    function: Callable[[Item], Result],
    items: Iterable[Item],
    workers: int = min(CORES, 16),
    chunk: int = 1,
    stopped: Event | None = None,
) -> Generator[Result, None, None]:
    """Like `Executor.map`, but only a few chunks ahead of the consumer, so that memory stays bounded.

    `stopped` is set when no more results are wanted, as after Ctrl-C, so that a long `function` can give up.
    """
    pool = ThreadPoolExecutor(workers)
    pending: deque[Future[list[Result]]] = deque()
    remaining = iter(items)
    try:
        while part := list(itertools.islice(remaining, chunk)):
            pending.append(pool.submit(list, map(function, part)))
            if len(pending) > 2 * workers:
                yield from pending.popleft().result()
        while pending:
            yield from pending.popleft().result()
    finally:
        if stopped:
            stopped.set()
        pool.shutdown(cancel_futures=True)
