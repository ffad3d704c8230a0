"""Batches made by forked processes, which share the parent's data and write into memory that it can read."""

import gc
import mmap
import multiprocessing
import signal
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from multiprocessing.connection import Connection
from queue import SimpleQueue

import cv2
import numpy as np
from numpy.typing import DTypeLike

from .errors import StochnetError

Arrays = dict[str, np.ndarray]
# Only Linux forks workers. Under any other start method, a lock would start a process that tracks it.
PROCESSES = multiprocessing.get_context("fork") if sys.platform == "linux" else multiprocessing.get_context("spawn")


class Worker:
    """One process, and the stack [depth, B, ...] that it fills."""

    def __init__(self, stack: Callable[[range], Arrays], example: Arrays) -> None:
        self.stack = {name: shared_array(array.shape, array.dtype) for name, array in example.items()}
        self._pipe, far_end = multiprocessing.Pipe()
        self._process = PROCESSES.Process(target=self._serve, args=(stack, far_end))
        self._process.daemon = True
        self._process.start()
        far_end.close()

    def fill(self, steps: range) -> None:
        try:
            self._pipe.send(steps)
            error = self._pipe.recv()
        except EOFError, OSError:
            raise StochnetError("A process that makes batches was killed, perhaps for want of memory.") from None
        if error:
            raise error

    def close(self) -> None:
        self._process.kill()
        self._process.join()
        self._pipe.close()

    def _serve(self, stack: Callable[[range], Arrays], pipe: Connection) -> None:
        gc.freeze()  # the parent's garbage may hold device memory, which only the parent can free
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        self._pipe.close()  # so that the pipe ends, and this process with it, however the parent dies
        with suppress(EOFError, OSError):
            while steps := pipe.recv():
                try:
                    for name, array in stack(steps).items():
                        self.stack[name][:] = array
                except Exception as error:
                    pipe.send(error)
                else:
                    pipe.send(None)


def shared_array(shape: tuple[int, ...], dtype: DTypeLike) -> np.ndarray:
    """Zeros in memory that processes forked later can write to."""
    return np.ndarray(shape, dtype, mmap.mmap(-1, max(1, int(np.prod(shape)) * np.dtype(dtype).itemsize)))


@contextmanager
def forked_workers(
    stack: Callable[[range], Arrays], example: Arrays, processes: int
) -> Iterator[Callable[[range], AbstractContextManager[Arrays]]]:
    """Gives a function, for any thread, that lends out the stacked batches of some steps for the length of a block.

    Every stack has the shapes and types of the `example`.
    """
    idle: SimpleQueue[Worker] = SimpleQueue()

    @contextmanager
    def stacked(steps: range) -> Iterator[Arrays]:
        worker = idle.get()
        try:
            worker.fill(steps)
            yield worker.stack
        finally:
            idle.put(worker)

    with ExitStack() as running:
        # A child would wait for OpenCV's threads, which a fork does not copy.
        running.callback(cv2.setNumThreads, cv2.getNumThreads())
        cv2.setNumThreads(0)
        with warnings.catch_warnings():
            # Python and JAX warn that the backend's threads are not copied either. The children never call it.
            warnings.filterwarnings("ignore", ".*fork")
            for _ in range(processes):
                idle.put(worker := Worker(stack, example))
                running.callback(worker.close)
        yield stacked
