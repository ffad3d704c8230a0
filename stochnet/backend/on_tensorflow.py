"""TensorFlow: graph functions, on one device or on several and several machines through `tf.distribute`."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from functools import cache
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from ..core.cluster import this_worker
from ..core.errors import StochnetError
from .common import CONVOLVED, Function, OptimiserGroup, Tensors, batch_at, mean_terms, usable
from .tensorflow_fusing import batch_norm as batch_norm
from .tensorflow_fusing import fused as fused
from .tensorflow_fusing import fusing
from .tensorflow_fusing import in_pieces as in_pieces
from .tensorflow_tuning import copied_out, tune_xla

tf.get_logger().setLevel("ERROR")

LOST_CONTACT = (tf.errors.UnavailableError, tf.errors.AbortedError, tf.errors.CancelledError)


@cache
def gpu() -> tuple[str, float] | None:
    """The first GPU's name and compute capability."""
    for device in tf.config.list_physical_devices("GPU"):
        details = tf.config.experimental.get_device_details(device)
        major, minor = details.get("compute_capability", (0, 0))
        return details.get("device_name", "GPU"), major + minor / 10
    return None


def local_devices() -> list[Any]:
    return tf.config.list_logical_devices("GPU") or tf.config.list_logical_devices("CPU")


def compile_on_device(model: keras.Layer, function: Function, xla: bool) -> Function:
    """`function` with the model's weights as they are at each call. Its results stay on the device."""
    tune_xla()
    return tf.function(function, jit_compile=xla, autograph=False)


@cache
def _cluster_strategy() -> tf.distribute.Strategy:
    """A process can join its cluster only once, and waits here for the others."""
    try:
        return tf.distribute.MultiWorkerMirroredStrategy()
    except RuntimeError as error:
        raise StochnetError(f"Training on several workers must be the first use of TensorFlow. {error}") from error


@cache
def _mirrored_strategy(count: int) -> tf.distribute.Strategy:
    """TensorFlow remembers every sum across devices by a key, and crashes if a key comes again with another shape.

    Each new strategy counts its keys from the start. So there is one for each number of devices, with keys of its own.
    """

    class Mirrored(tf.distribute.MirroredStrategy):
        _collective_key_base = 1000 * count

    return Mirrored(local_devices()[:count])


@contextmanager
def all_devices(batch_size: int) -> Iterator[None]:
    """Weights and steps made in this block are mirrored on every device of every worker."""
    if this_worker().total == 1:
        count = len(usable(local_devices(), batch_size))
        with _mirrored_strategy(count).scope() if count > 1 else nullcontext():
            yield
        return
    try:
        with _cluster_strategy().scope():
            if batch_size % replicas():
                raise StochnetError(f"batch_size is {batch_size}, and must be a multiple of the {replicas()} devices.")
            yield
    except LOST_CONTACT as error:
        raise StochnetError("Another worker has stopped. Start all of them again with --resume.") from error


def replicas() -> int:
    """How many devices share each batch."""
    return tf.distribute.get_strategy().num_replicas_in_sync


def from_chief(array: np.ndarray) -> np.ndarray:
    """The chief's array. Every worker calls this at the same point, with the same shape and type."""
    if this_worker().total == 1 or not tf.distribute.has_strategy():
        return array
    strategy = tf.distribute.get_strategy()
    everyones = strategy.gather(strategy.experimental_distribute_values_from_function(lambda _: array[None]), axis=0)
    return everyones.numpy()[0]


class Step:
    """One update of every optimiser group. `losses` gives named terms per example; a call returns their means.

    On a CPU, XLA's convolutions take many times as long as oneDNN's, so there it compiles only what lies around them.
    If a model's convolutions all come first, in its `convolve`, that is the rest of the loss. Else it is the `fused`
    functions. The optimiser is compiled in either case.
    """

    def __init__(self, model: keras.Layer, losses: Function, groups: list[OptimiserGroup], xla: bool) -> None:
        tune_xla()
        self._model, self._losses, self._groups = model, losses, groups
        self._strategy = tf.distribute.get_strategy() if tf.distribute.has_strategy() else None
        self._in_parts = xla and not gpu() and getattr(model, "convolutional", False)
        whole = xla and not self._in_parts
        self._whole_on_a_cpu = whole and not gpu()
        self._compiled = tf.function(self._steps, jit_compile=whole and not self._strategy, autograph=False)
        self._descend_compiled = tf.function(self._descend, jit_compile=True, autograph=False)
        self._after_convolutions = tf.function(self._gradients_given_maps, jit_compile=True, autograph=False)
        if self._strategy:
            # XLA cannot compile across devices, so it is given each device's own part.
            self._own_gradients = tf.function(self._gradients_and_statistics, jit_compile=whole, autograph=False)
            for group in groups:
                # Keras clips each device's gradient and then sums them, where the mean is what should be clipped.
                getattr(group.optimizer, "inner_optimizer", group.optimizer)._all_reduce_sum_gradients = list

    def __call__(self, batch: Mapping[str, np.ndarray]) -> Tensors:
        return self.run(self.place({name: array[None] for name, array in batch.items()}), 1)

    def place(self, stack: Mapping[str, np.ndarray]) -> Any:
        """Copy a stack [S, B, ...] of this worker's batches to its devices. Any thread may do so."""
        if not self._strategy:
            return {name: tf.identity(array.copy()) for name, array in stack.items()}
        devices = self._strategy.extended.worker_devices

        def part(context: tf.distribute.experimental.ValueContext) -> Tensors:
            index = context.replica_id_in_sync_group % len(devices)
            with tf.device(devices[index]):
                return {
                    name: tf.identity(np.split(array, len(devices), 1)[index].copy()) for name, array in stack.items()
                }

        return self._strategy.experimental_distribute_values_from_function(part)

    def run(self, placed: Any, count: int) -> Tensors:
        """A step on each of the first `count` batches of a placed stack. Returns the terms of the last."""
        return self._compiled(placed, np.array(count, np.int32))

    def _steps(self, stack: Tensors, count: Any) -> Tensors:
        step = self._mirrored_step if self._strategy else self._step
        if tf.nest.flatten(stack, expand_composites=True)[0].shape[0] == 1:
            return step(stack, 0)
        traced = tf.function(step, autograph=False).get_concrete_function(stack, tf.constant(0))
        terms = {name: tf.zeros((), term.dtype) for name, term in traced.structured_outputs.items()}
        return tf.while_loop(
            lambda index, _: index < count,
            lambda index, _: (index + 1, traced(stack, index)),
            (tf.constant(0), terms),
            parallel_iterations=1,
        )[1]

    def _step(self, stack: Tensors, index: Any) -> Tensors:
        convolves_first = self._in_parts and hasattr(self._model, "convolve")
        batch = copied_out(batch_at(stack, index)) if self._whole_on_a_cpu else batch_at(stack, index)
        gradients, terms = (self._gradients_in_two if convolves_first else self._gradients)(batch)
        (self._descend_compiled if self._in_parts else self._descend)(gradients)
        return terms

    def _gradients(self, batch: Tensors) -> tuple[list[list[Any]], Tensors]:
        """All gradients are taken before any weight moves."""
        with tf.GradientTape(persistent=len(self._groups) > 1) as tape, fusing(self._in_parts):
            terms = mean_terms(self._losses, batch)
            scaled = [group.optimizer.scale_loss(terms[group.loss]) for group in self._groups]
        return [_gradient(tape, loss, _values(group)) for loss, group in zip(scaled, self._groups, strict=True)], terms

    def _gradients_in_two(self, batch: Tensors) -> tuple[list[list[Any]], Tensors]:
        (group,) = self._groups
        with tf.GradientTape() as tape:
            maps = self._model.convolve(batch, training=True)
        (upstream, *late), terms = self._after_convolutions(batch | {CONVOLVED: maps})
        early = tape.gradient(maps, _values(group), upstream)
        return [[second if first is None else first + second for first, second in zip(early, late, strict=True)]], terms

    def _gradients_given_maps(self, batch: Tensors) -> tuple[list[Any], Tensors]:
        (group,) = self._groups
        with tf.GradientTape() as tape, fusing(False):
            tape.watch(batch[CONVOLVED])
            terms = mean_terms(self._losses, batch)
            scaled = group.optimizer.scale_loss(terms[group.loss])
        return _gradient(tape, scaled, [batch[CONVOLVED], *_values(group)]), terms

    def _descend(self, gradients: list[list[Any]]) -> None:
        for gradient, group in zip(gradients, self._groups, strict=True):
            group.bundle.assign(group.packed(_values(group))[-1])
            group.optimizer.apply(group.packed(gradient), group.trained)
            for place, value in group.unbundled(tf.convert_to_tensor(group.bundle.value)).items():
                group.weights[place].assign(value)

    def _gradients_and_statistics(self, batch: Tensors) -> tuple[Any, Tensors, dict[int, Any]]:
        """Updates of running statistics are returned and not made, since making one involves the other devices."""
        with keras.StatelessScope() as scope:
            gradients, terms = self._gradients(batch)
        updates = enumerate(map(scope.get_current_value, self._model.non_trainable_variables))
        return gradients, terms, {place: value for place, value in updates if value is not None}

    def _mirrored_step(self, stack: Tensors, index: Any) -> Tensors:
        def on_each_device(stack: Tensors) -> Tensors:
            # Sliced outside the compiled part, which XLA would otherwise compile again for each index.
            own = self._own_gradients(batch_at(stack, index))
            gradients, terms, statistics = tf.distribute.get_replica_context().all_reduce("MEAN", own)
            for place, value in statistics.items():
                self._model.non_trainable_variables[place].assign(value)
            self._descend(gradients)
            return terms

        assert self._strategy
        return self._strategy.experimental_local_results(self._strategy.run(on_each_device, (stack,)))[0]


def _values(group: OptimiserGroup) -> list[Any]:
    return [weight.value for weight in group.weights]


def _gradient(tape: tf.GradientTape, loss: Any, sources: list[Any]) -> list[Any]:
    return list(map(tf.convert_to_tensor, tape.gradient(loss, sources, unconnected_gradients="zero")))
