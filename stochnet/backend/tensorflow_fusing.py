"""Running a piece of a TensorFlow graph for the CPU as one kernel."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import wraps
from typing import Any

import tensorflow as tf

from .tensorflow_tuning import tune_xla

LANES = 16  # the channels that oneDNN handles at once

_least_size: ContextVar[float] = ContextVar("least_size", default=2**18)  # less is not worth compiling for a few calls


@contextmanager
def fusing(everything: bool) -> Iterator[None]:
    """Everything is fused in a step that will run many times. Nothing is where XLA compiles the whole, or is off."""
    token = _least_size.set(0 if everything else math.inf)
    try:
        yield
    finally:
        _least_size.reset(token)


def _may_fuse(given: Any) -> bool:
    sizes = [leaf.shape.num_elements() for leaf in tf.nest.flatten(given) if tf.is_tensor(leaf)]
    if None in sizes or tf.executing_eagerly() or tf.config.list_physical_devices("GPU"):
        return False
    return sum(sizes) >= _least_size.get()


def batch_norm(features: Any, gamma: Any, beta: Any, epsilon: float) -> tuple[Any, Any, Any] | None:
    """Features normalised by their own mean and variance, and those two, by oneDNN's kernel; None where it cannot."""
    if not _may_fuse(features) or features.dtype != tf.float32 or len(features.shape) < 4:
        return None
    channels, count = features.shape[-1], features.shape[:-1].num_elements()
    maps, spare = tf.reshape(features, (features.shape[0], -1, 1, channels)), -channels % LANES
    if spare:  # otherwise the kernel takes several times as long
        maps, gamma, beta = (
            tf.pad(each, [(0, 0)] * (len(each.shape) - 1) + [(0, spare)]) for each in (maps, gamma, beta)
        )
    results = tf.compat.v1.nn.fused_batch_norm(maps, gamma, beta, epsilon=epsilon)
    normalised, mean, unbiased = (
        tf.slice(each, [0] * len(each.shape), [*each.shape[:-1], channels]) for each in results
    )
    return tf.reshape(normalised, features.shape), mean, unbiased * (count - 1) / count


def fused(function: Callable[..., Any]) -> Callable[..., Any]:
    """Have XLA compile a function of tensors, which reads no weights, where it is part of a graph for the CPU.

    There, oneDNN has the faster convolutions, but without XLA each elementwise operation is a pass over memory.
    The gradient repeats the function, which costs less than storing its intermediate results.
    """

    def traced(arguments: Any, options: Any) -> Any:
        with fusing(False):
            return function(*arguments, **options)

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
        if not _may_fuse(given):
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


def in_pieces(function: Callable[..., Any]) -> Callable[..., Any]:
    """Apply a function of fused ones to up to eight pieces of a batch, which run side by side and stay in the cache."""

    @wraps(function)
    def call(*batches: Any, **options: Any) -> Any:
        if not _may_fuse(batches):
            return function(*batches, **options)
        count = math.gcd(batches[0].shape[0], 8)
        with fusing(True):
            pieces = zip(*(tf.split(batch, count) for batch in batches), strict=True)
            return tf.concat([function(*piece, **options) for piece in pieces], 0)

    return call


def _is_float(leaf: Any) -> bool:
    return tf.is_tensor(leaf) and leaf.dtype.is_floating


def _floats(nested: Any) -> list[Any]:
    return list(filter(_is_float, tf.nest.flatten(nested)))
