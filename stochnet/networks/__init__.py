"""One network per task, built in the precision that the config and the device call for."""

import pkgutil
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import numpy as np

from ..core.config import Config
from ..core.errors import StochnetError
from ..core.runtime import import_keras

import_keras()

import keras  # noqa: E402

from .. import backend  # noqa: E402

NETWORKS = {
    "objects": "objects:ObjectsNetwork",
    "joints": "joints:joints_network",
    "pose": "pose:pose_network",
    "frames": "flow:FlowNetwork",
    "video": "gan:Gan",
}


@contextmanager
def precision_of(config: Config) -> Iterator[None]:
    """Layers made in this block compute in the config's precision. The caller's own policy is left as it was."""
    before = keras.config.dtype_policy()
    keras.config.set_dtype_policy(backend.best_precision() if config.precision == "auto" else config.precision)
    try:
        yield
    finally:
        keras.config.set_dtype_policy(before)


def make_network(config: Config) -> keras.Model:
    with precision_of(config):
        return pkgutil.resolve_name(f"{__name__}.{NETWORKS[config.task]}")(config)


def build(model: keras.Model, batch: Mapping[str, np.ndarray]) -> None:
    """Create the weights by tracing the model on a batch's shapes. Nothing is computed."""
    with warnings.catch_warnings():
        # Keras warns of layers that a scheme never uses, such as the recognition network under `mcbest`.
        warnings.filterwarnings("ignore", ".*does not have a `build\\(\\)` method")
        model({name: keras.KerasTensor((1, *array.shape[1:]), str(array.dtype)) for name, array in batch.items()})


def named_weights(part: object, path: str = "") -> dict[str, keras.Variable]:
    """Every weight under the path of attributes that leads to it. Unlike Keras' names, these never change."""
    if isinstance(part, keras.Variable):
        return {path: part}
    children: Mapping[object, object] = {}
    if isinstance(part, keras.Layer):
        own = {weight.name: weight for weight in part._trainable_variables + part._non_trainable_variables}
        children = {name: child for name, child in vars(part).items() if not name.startswith("_")} | own
    elif isinstance(part, list | tuple):
        children = dict(enumerate(part))
    elif isinstance(part, dict):
        children = part
    found: dict[int, tuple[str, keras.Variable]] = {}
    for name, child in children.items():
        for place, weight in named_weights(child, f"{path}.{name}".lstrip(".")).items():
            found.setdefault(id(weight), (place, weight))
    return dict(found.values())


def get_weights(model: keras.Layer) -> dict[str, np.ndarray]:
    return {name: np.array(weight.numpy()) for name, weight in named_weights(model).items()}


def set_weights(model: keras.Layer, values: Mapping[str, np.ndarray]) -> None:
    for name, weight in named_weights(model).items():
        if name not in values or values[name].shape != tuple(weight.shape):
            raise StochnetError(f"The weights do not fit the network that the settings describe (at '{name}').")
        weight.assign(values[name].astype(weight.dtype))
