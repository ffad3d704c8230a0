"""Running a piece of a TensorFlow graph for the CPU as one kernel."""

from collections.abc import Callable
from contextvars import ContextVar
from functools import wraps
from typing import Any

import tensorflow as tf

from .tensorflow_tuning import tune_xla

_in_fused_function = ContextVar("in_fused_function", default=False)


def fused(function: Callable[..., Any]) -> Callable[..., Any]:
    """Have XLA compile a function of tensors, which reads no weights, where it is part of a graph for the CPU.

    There, oneDNN has the faster convolutions, but without XLA each elementwise operation is a pass over memory.
    The gradient repeats the function, which costs less than storing its intermediate results.
    """

    def traced(arguments: Any, options: Any) -> Any:
        token = _in_fused_function.set(True)
        try:
            return function(*arguments, **options)
        finally:
            _in_fused_function.reset(token)

    forward = tf.function(traced, jit_compile=True, autograph=False)

    @tf.function(jit_compile=True, autograph=False)
    def backward(given: Any, upstream: list[Any]) -> list[Any]:
        with tf.GradientTape() as tape:
            tape.watch(inputs := _floats(given))
            outputs = _floats(traced(*given))
        gradients = tape.gradient(outputs, inputs, upstream, unconnected_gradients="zero")
        return [tf.convert_to_tensor(gradient) for gradient in gradients]

    @wraps(function)
    def call(*arguments: Any, **options: Any) -> Any:
        given = arguments, options
        shapes_known = all(leaf.shape.is_fully_defined() for leaf in tf.nest.flatten(given) if tf.is_tensor(leaf))
        on_gpu = tf.config.list_physical_devices("GPU")
        if tf.executing_eagerly() or on_gpu or _in_fused_function.get() or not shapes_known:
            return function(*arguments, **options)
        tune_xla()
        result = forward(
            *tf.nest.map_structure(lambda leaf: tf.stop_gradient(leaf) if _is_float(leaf) else leaf, given)
        )
        if not _floats(given):
            return result

        @tf.custom_gradient
        def differentiable(*_: Any) -> Any:
            return _floats(result), lambda *upstream: backward(given, list(map(tf.convert_to_tensor, upstream)))

        outputs = iter(differentiable(*_floats(given)))
        return tf.nest.map_structure(lambda leaf: next(outputs) if _is_float(leaf) else leaf, result)

    return call


def _is_float(leaf: Any) -> bool:
    return tf.is_tensor(leaf) and leaf.dtype.is_floating


def _floats(nested: Any) -> list[Any]:
    return list(filter(_is_float, tf.nest.flatten(nested)))
