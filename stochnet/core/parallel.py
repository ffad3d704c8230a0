"""Work done ahead on threads. NumPy, OpenCV and the backends all release the interpreter while they compute."""

import itertools
import os
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import copy_context
from queue import SimpleQueue
from threading import Event, Semaphore, Thread
from typing import Any

LAST_ITEM_SECONDS = 1.0  # to wait for a thread that may be inside a library, which must not be as Python exits
CORES = os.process_cpu_count() or 1


def ordered_map[Item, Result](
    function: Callable[[Item], Result],
    items: Iterable[Item],
    workers: int = min(CORES, 16),
    chunk: int = 1,
    stopped: Event | None = None,
) -> Generator[Result]:
    """Like `Executor.map`, but only a few chunks ahead of the consumer, so that memory stays bounded.

    `stopped` is set when no more results are wanted, as after Ctrl-C, so that a long `function` can give up.
    """
    pool = ThreadPoolExecutor(workers)
    pending: deque[Future[list[Result]]] = deque()
    try:
        for part in itertools.batched(items, chunk, strict=False):
            pending.append(pool.submit(list, map(function, part)))
            if len(pending) > 2 * workers:
                yield from pending.popleft().result()
        while pending:
            yield from pending.popleft().result()
    finally:
        if stopped:
            stopped.set()
        pool.shutdown(cancel_futures=True)


def ahead[Item](items: Iterable[Item]) -> Generator[Item]:
    """The same items, each made on a thread while the one before it is used, and handed over as soon as it is made."""
    made: SimpleQueue[Any] = SimpleQueue()
    turn, stopped, end = Semaphore(0), Event(), object()

    def make() -> None:
        try:
            for item in items:
                made.put(item)
                turn.acquire()
                if stopped.is_set():
                    return
            made.put(end)
        except Exception as error:
            made.put(error)

    thread = Thread(target=copy_context().run, args=(make,), daemon=True)
    thread.start()
    try:
        while (item := made.get()) is not end:
            if isinstance(item, Exception):
                raise item
            turn.release()
            yield item
    finally:
        stopped.set()
        turn.release()
        thread.join(LAST_ITEM_SECONDS)
