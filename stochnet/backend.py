"""Everything that differs between TensorFlow and JAX: finding the device, compiling, and taking a step."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from .errors import StochnetError
from .runtime import import_keras

import_keras()

import keras  # noqa: E402
from keras import ops  # noqa: E402

ON_JAX = keras.backend.backend() == "jax"
if ON_JAX:
    import jax
else:
    import tensorflow as tf

    tf.get_logger().setLevel("ERROR")

Tensors = dict[str, Any]
Function = Callable[[Tensors], Tensors]


class Player(NamedTuple):
    """Weights that descend one of the losses. A GAN has two."""

    loss: str
    weights: list[keras.Variable]
    optimizer: keras.optimizers.Optimizer


@cache
def gpu() -> tuple[str, float] | None:
    """The first GPU's name and compute capability."""
    if ON_JAX:
        device = jax.devices()[0]
        return (device.device_kind, float(device.compute_capability)) if device.platform == "gpu" else None
    for device in tf.config.list_physical_devices("GPU"):
        details = tf.config.experimental.get_device_details(device)
        return details.get("device_name", "GPU"), details.get("compute_capability", (0, 0))[0]
    return None


def best_precision() -> str:
    _, capability = gpu() or ("", 0)
    return "mixed_bfloat16" if capability >= 8 else "mixed_float16" if capability >= 7 else "float32"


def describe() -> str:
    return f"{'JAX' if ON_JAX else 'TensorFlow'} on {(gpu() or ('the CPU',))[0]}"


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
    if ON_JAX:

        @jax.jit
        def pure(values: list[Any], batch: Tensors) -> Tensors:
            with keras.StatelessScope(list(zip(model.variables, values, strict=True))):
                return function(batch)

        return lambda batch: jax.device_get(pure([variable.value for variable in model.variables], dict(batch)))
    graph = tf.function(function, jit_compile=xla, autograph=False)
    return lambda batch: {name: value.numpy() for name, value in graph(dict(batch)).items()}


class TensorFlowStep:
    """One update of every player. `losses` gives named terms per example; a call returns their means."""

    def __init__(self, model: keras.Layer, losses: Function, players: list[Player], xla: bool) -> None:
        def step(batch: Tensors) -> Tensors:
            with tf.GradientTape(persistent=len(players) > 1) as tape:
                terms = {name: ops.mean(term) for name, term in losses(batch).items()}
                scaled = [player.optimizer.scale_loss(terms[player.loss]) for player in players]
            # All gradients are taken before any weight moves.
            gradients = [
                tape.gradient(loss, [weight.value for weight in player.weights], unconnected_gradients="zero")
                for loss, player in zip(scaled, players, strict=True)
            ]
            for gradient, player in zip(gradients, players, strict=True):
                player.optimizer.apply([tf.convert_to_tensor(part) for part in gradient], player.weights)
            return terms

        self._step = tf.function(step, jit_compile=xla, autograph=False)

    def __call__(self, batch: Mapping[str, np.ndarray]) -> Tensors:
        return self._step(dict(batch))


class JaxStep:
    """The same, as a pure function of all variables. Their old buffers are reused for the new values."""

    def __init__(self, model: keras.Layer, losses: Function, players: list[Player], xla: bool) -> None:
        variables = [*model.variables, *(variable for player in players for variable in player.optimizer.variables)]
        self._variables = variables = list({id(variable): variable for variable in variables}.values())

        def run(state: dict[int, Any], action: Callable[[], Any]) -> tuple[Any, dict[int, Any]]:
            with keras.StatelessScope([(variable, state[id(variable)]) for variable in variables]) as scope:
                result = action()
            return result, {id(variable): scope.get_current_value(variable) for variable in variables}

        def step(values: list[Any], batch: Tensors) -> tuple[list[Any], Tensors]:
            before = {id(variable): value for variable, value in zip(variables, values, strict=True)}

            def scaled_loss(own: list[Any], player: Player) -> tuple[Any, Any]:
                def means() -> tuple[Any, Tensors]:
                    terms = {name: ops.mean(term) for name, term in losses(batch).items()}
                    return player.optimizer.scale_loss(terms[player.loss]), terms

                (loss, terms), after = run(before | dict(zip(map(id, player.weights), own, strict=True)), means)
                return loss, (terms, [after[id(variable)] for variable in variables])

            # Each player traces the forward pass again, and XLA merges the copies.
            results = [
                jax.grad(scaled_loss, has_aux=True)([before[id(weight)] for weight in player.weights], player)
                for player in players
            ]
            terms, values = results[0][1]

            def update() -> None:
                for (gradient, _), player in zip(results, players, strict=True):
                    player.optimizer.apply(gradient, player.weights)

            _, after = run(dict(zip(map(id, variables), values, strict=True)), update)
            return [after[id(variable)] for variable in variables], terms

        self._step = jax.jit(step, donate_argnums=0)

    def __call__(self, batch: Mapping[str, np.ndarray]) -> Tensors:
        values, terms = self._step([variable._value for variable in self._variables], dict(batch))
        for variable, value in zip(self._variables, values, strict=True):
            variable._value = value  # `assign` checks each value, which takes longer than a small network's step
        return terms


Step = JaxStep if ON_JAX else TensorFlowStep
