"""Importing Keras without its backend's start-up chatter."""

import gc
import importlib
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from .errors import StochnetError

# Packages that Keras and TensorFlow import if they can, and do without otherwise. A program lists those it can spare.
UNWANTED: list[str] = []


def import_keras() -> None:
    if "keras" in sys.modules:
        return
    backend = os.environ.setdefault("KERAS_BACKEND", "tensorflow")
    if backend not in ("tensorflow", "jax"):
        raise StochnetError(f"KERAS_BACKEND is '{backend}', and stochnet runs on 'tensorflow' or 'jax'.")
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")
    os.environ.setdefault("TF_MKL_OPTIMIZE_PRIMITIVE_MEMUSE", "0")  # else oneDNN builds some kernels anew at each step
    os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")
    try:
        with muted(), collector_paused(), _hidden(UNWANTED):
            importlib.import_module("keras")
    except ModuleNotFoundError as error:
        raise StochnetError(f"Keras cannot start on {backend}: {error}. Install it, or set KERAS_BACKEND.") from error


@contextmanager
def collector_paused() -> Iterator[None]:
    """While objects are made and none is dropped, Python's search for garbage takes most of the time and finds none."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


@contextmanager
def _hidden(packages: list[str]) -> Iterator[None]:
    """In this block, importing them fails."""
    hidden: dict[str, Any] = dict.fromkeys(set(packages) - {*sys.modules, os.environ["KERAS_BACKEND"]})
    sys.modules.update(hidden)
    try:
        yield
    finally:
        for name in hidden:
            sys.modules.pop(name, None)


class _LazyOps:
    def __getattr__(self, name: str) -> Any:
        import_keras()
        return getattr(sys.modules["keras"].ops, name)


ops = _LazyOps()  # `keras.ops` for modules that are also used without a network, and must then load quickly


@contextmanager
def muted() -> Iterator[None]:
    """Some lines are printed from C++ before any log level applies, so only the descriptor itself can be muted."""
    sys.stderr.flush()
    screen = os.dup(2)
    try:
        with open(os.devnull, "w") as nowhere:  # noqa: PTH123
            os.dup2(nowhere.fileno(), 2)
            yield
    finally:
        os.dup2(screen, 2)
        os.close(screen)
