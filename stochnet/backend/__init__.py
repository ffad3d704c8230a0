"""Everything that differs between TensorFlow and JAX: finding devices, compiling, and taking a step.

`on_tensorflow` and `on_jax` offer the same names, and only the one in use is imported.
"""

import os
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import numpy as np

from ..core import cards
from ..core.errors import StochnetError
from ..core.runtime import import_keras

import_keras()

import keras  # noqa: E402

from .common import CONVOLVED, Function, OptimiserGroup, Tensors  # noqa: E402

ON_JAX = keras.backend.backend() == "jax"
if TYPE_CHECKING or not ON_JAX:
    from . import on_tensorflow as _backend
else:
    from . import on_jax as _backend

__all__ = ["CONVOLVED", "Function", "OptimiserGroup", "Tensors"]

Step = _backend.Step
all_devices = _backend.all_devices
batch_norm = _backend.batch_norm
compile_on_device = _backend.compile_on_device
from_chief = _backend.from_chief
fused = _backend.fused
gpu = _backend.gpu
in_pieces = _backend.in_pieces
local_devices = _backend.local_devices
replicas = _backend.replicas


def best_precision() -> str:
    _, capability = gpu() or ("", 0)
    return "mixed_bfloat16" if capability >= 8 else "mixed_float16" if capability >= 7 else "float32"


def uses_xla(setting: str, pays_on_cpu: bool = False) -> bool:
    """What the setting `xla` comes to. STOCHNET_XLA=off also reaches runs that were trained without that setting."""
    if "off" in (setting, os.environ.get("STOCHNET_XLA")):
        return False
    return bool(gpu()) or pays_on_cpu


def steps_per_call(model: keras.Layer) -> int:
    """A quick step ends about as soon as Python can ask for the next, so a call takes up to this many."""
    if gpu():
        return sys.maxsize
    return 5 if model.count_params() < 5_000_000 else 1  # no more, since Ctrl-C waits for the call to end


def describe() -> str:
    several = f" ({replicas()} devices)" if replicas() > 1 else ""
    return f"{'JAX' if ON_JAX else 'TensorFlow'} on {(gpu() or ('the CPU',))[0]}{several}"


def card_advice() -> str | None:
    """Why the machine's NVIDIA card is not used, or what will go wrong on it."""
    if used := gpu():
        return cards.trouble_ahead(used[1], keras.backend.backend())
    card = cards.first_card()
    return card and cards.why_unused(card, keras.backend.backend())


@contextmanager
def memory_advice(advice: str) -> Iterator[None]:
    """Turn running out of memory, on the host or the device, into a message that says what to lower."""
    try:
        yield
    except Exception as error:
        exhausted = type(error).__name__ == "ResourceExhaustedError" or "RESOURCE_EXHAUSTED" in str(error)
        if exhausted or isinstance(error, MemoryError):
            raise StochnetError(f"Out of memory. {advice}") from error
        raise


def compile_forward(model: keras.Layer, function: Function, xla: bool) -> Callable[[Mapping[str, Any]], Tensors]:
    """`function` from arrays to arrays, with the model's weights as they are at each call."""
    compiled = compile_on_device(model, function, xla)
    return lambda batch: {name: np.array(value) for name, value in compiled(dict(batch)).items()}
