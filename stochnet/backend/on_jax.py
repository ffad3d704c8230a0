"""JAX: pure compiled functions of all variables, on one device or several through `keras.distribution`."""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import jax
import keras
import numpy as np

from ..core.cluster import this_worker
from ..core.errors import StochnetError
from .common import Function, OptimiserGroup, Tensors, batch_at, mean_terms, usable

State = dict[int, Any]  # the value of each variable, by its `id`


@cache
def gpu() -> tuple[str, float] | None:
    """The first GPU's name and compute capability."""
    device = jax.devices()[0]
    return (device.device_kind, float(device.compute_capability)) if device.platform == "gpu" else None


def local_devices() -> list[Any]:
    return keras.distribution.list_devices()


@cache
def _keep_compilations() -> None:
    """Compiling for a GPU can take a minute, so it is kept for later commands, unless the user has chosen a place."""
    if gpu() and jax.config.values["jax_compilation_cache_dir"] is None:
        caches = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
        jax.config.update("jax_compilation_cache_dir", str(caches / "stochnet" / "jax"))


def fused(function: Callable[..., Any]) -> Callable[..., Any]:
    """Everything is compiled by XLA already."""
    return function


in_pieces = fused


def batch_norm(features: Any, gamma: Any, beta: Any, epsilon: float) -> None:
    """There is no kernel that beats what XLA makes of Keras' layer."""


def compile_on_device(model: keras.Layer, function: Function, xla: bool) -> Function:
    _keep_compilations()

    @jax.jit
    def pure(values: list[Any], batch: Tensors) -> Tensors:
        with keras.StatelessScope(list(zip(model.variables, values, strict=True))):
            return function(batch)

    return lambda batch: pure([variable.value for variable in model.variables], batch)


@contextmanager
def all_devices(batch_size: int) -> Iterator[None]:
    if this_worker().total > 1:
        raise StochnetError("TF_CONFIG names several workers, which needs KERAS_BACKEND=tensorflow.")
    devices = usable(local_devices(), batch_size)
    if len(devices) == 1:
        yield
        return
    with keras.distribution.DataParallel(devices=devices).scope():
        yield


def replicas() -> int:
    distribution = keras.distribution.distribution()
    return distribution.device_mesh.devices.size if distribution else 1


def from_chief(array: np.ndarray) -> np.ndarray:
    """There is one process, and it is the chief."""
    return array


class Step:
    """Updates as a pure function of all variables. Their old buffers are reused for the new values."""

    def __init__(self, model: keras.Layer, losses: Function, groups: list[OptimiserGroup], xla: bool) -> None:
        _keep_compilations()
        variables = [*model.variables, *(variable for group in groups for variable in group.optimizer.variables)]
        self._variables = list({id(variable): variable for variable in variables}.values())
        self._losses, self._groups = losses, groups
        self._by_example = everywhere = None
        if distribution := keras.distribution.distribution():
            mesh = distribution.device_mesh
            self._by_example = keras.distribution.TensorLayout((None, *mesh.axis_names), mesh).backend_layout
            everywhere = keras.distribution.TensorLayout((), mesh).backend_layout
        self._compiled = jax.jit(self._steps, donate_argnums=0, out_shardings=everywhere)

    def __call__(self, batch: Mapping[str, np.ndarray]) -> Tensors:
        return self.run(self.place({name: array[None] for name, array in batch.items()}), 1)

    def place(self, stack: Mapping[str, np.ndarray]) -> Any:
        # On a CPU the device's array may be the host's own memory.
        own = dict(stack) if gpu() else {name: array.copy() for name, array in stack.items()}
        return jax.block_until_ready(jax.device_put(own, self._by_example))

    def run(self, placed: Any, count: int) -> Tensors:
        values, terms = self._compiled([variable._value for variable in self._variables], placed, count)
        for variable, value in zip(self._variables, values, strict=True):
            variable._value = value  # `assign` checks each value, which takes longer than a small network's step
        return terms

    def _steps(self, values: list[Any], stack: Tensors, count: Any) -> tuple[list[Any], Tensors]:
        if len(next(iter(stack.values()))) == 1:
            return self._step(values, stack, 0)
        step, first = jax.jit(self._step), jax.numpy.int32(0)  # jitted, so that one tracing serves both uses
        terms = jax.tree.map(jax.numpy.zeros_like, step.eval_shape(values, stack, first)[1])
        return jax.lax.fori_loop(first, count, lambda index, last: step(last[0], stack, index), (values, terms))

    def _step(self, values: list[Any], stack: Tensors, index: Any) -> tuple[list[Any], Tensors]:
        before = dict(zip(map(id, self._variables), values, strict=True))

        def scaled_loss(own: list[Any], group: OptimiserGroup) -> tuple[Any, Any]:
            with self._scope(before | dict(zip(map(id, group.weights), own, strict=True))) as scope:
                terms = mean_terms(self._losses, batch_at(stack, index))
                loss = group.optimizer.scale_loss(terms[group.loss])
            return loss, (terms, self._values_in(scope))

        # Each group traces the forward pass again, and XLA merges the copies.
        results = [
            jax.grad(scaled_loss, has_aux=True)([before[id(weight)] for weight in group.weights], group)
            for group in self._groups
        ]
        terms, values = results[0][1]
        with self._scope(dict(zip(before, values, strict=True))) as scope:
            for (gradient, _), group in zip(results, self._groups, strict=True):
                _descend(group, gradient)
        return self._values_in(scope), terms

    def _scope(self, state: State) -> keras.StatelessScope:
        return keras.StatelessScope([(variable, state[id(variable)]) for variable in self._variables])

    def _values_in(self, scope: keras.StatelessScope) -> list[Any]:
        return [scope.get_current_value(variable) for variable in self._variables]


def _descend(group: OptimiserGroup, gradient: list[Any]) -> None:
    """`optimizer.apply` would leak values out of the branches in which float16 training skips an update."""
    own, before = group.optimizer.variables, [weight.value for weight in group.weights]
    weights, state = group.optimizer.stateless_apply(
        [variable.value for variable in own], group.packed(gradient), group.packed(before)
    )
    for variable, value in zip([*group.weights, *own], [*group.unpacked(weights), *state], strict=True):
        variable.assign(value)
