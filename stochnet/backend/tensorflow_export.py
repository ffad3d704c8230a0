"""A network as a SavedModel or a LiteRT model: one function from named arrays to named arrays."""

import contextlib
import io
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from tensorflow.lite.python.convert_phase import ConverterError

from ..core.errors import StochnetError
from ..core.runtime import muted

Specification = Mapping[str, tuple[list[int | None], str]]  # each input's shape, with None for any length, and type


def on_cpu() -> contextlib.AbstractContextManager[Any]:
    """A GPU multiplies float32 with fewer digits, which would hide a faulty export or fail a sound one."""
    return tf.device("CPU")


def _traced(network: keras.Layer, inputs: Specification) -> tuple[Any, tf.Module]:
    """The network's function, and what holds its weights."""
    specification = {name: tf.TensorSpec(shape, dtype, name) for name, (shape, dtype) in inputs.items()}
    holder = tf.Module()
    holder.weights = [weight.value for weight in network.variables]
    function = tf.function(lambda **batch: network(batch), autograph=False)
    return function.get_concrete_function(**specification), holder


def write_saved_model(network: keras.Layer, inputs: Specification, folder: Path) -> None:
    function, holder = _traced(network, inputs)
    tf.saved_model.save(holder, str(folder), signatures=function)


def run_saved_model(folder: Path, batch: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    loaded = tf.saved_model.load(str(folder))
    outputs = loaded.signatures["serving_default"](**{name: tf.constant(array) for name, array in batch.items()})
    return {name: output.numpy() for name, output in outputs.items()}


def litert_model(network: keras.Layer, inputs: Specification) -> bytes:
    """Of built-in operations only, so that it runs without TensorFlow."""
    function, holder = _traced(network, inputs)
    try:
        with muted(), contextlib.redirect_stdout(io.StringIO()):
            return tf.lite.TFLiteConverter.from_concrete_functions([function], holder).convert()
    except ConverterError as error:
        lacking = ", ".join(sorted(set(re.findall(r"'(tf\.\w+)' op", str(error))))) or "one of its operations"
        raise StochnetError(f"LiteRT cannot run this network, for {lacking}. Export it to a folder.") from error
