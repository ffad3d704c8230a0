"""Weights under the paths of the attributes that lead to them. Unlike Keras' own names, these never change."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

import keras
import numpy as np

from ..core.errors import StochnetError


def named_weights(part: Any, path: str = "") -> dict[str, keras.Variable]:
    if isinstance(part, keras.Variable):
        return {path: part}
    children: Mapping[Any, Any] = {}
    if isinstance(part, keras.Layer):
        children = {name: child for name, child in vars(part).items() if not name.startswith("_")}
    elif isinstance(part, list | tuple | dict):
        children = part if isinstance(part, dict) else dict(enumerate(part))
    found: dict[int, tuple[str, keras.Variable]] = {}
    for name, child in children.items():
        for place, weight in named_weights(child, f"{path}.{name}".lstrip(".")).items():
            found.setdefault(id(weight), (place, weight))
    # Keras' layers keep some weights in private attributes. Those go by their own names, numbered if one repeats.
    taken = Counter(place for place, _ in found.values())
    for weight in part.weights if isinstance(part, keras.Layer) else []:
        if id(weight) not in found:
            place = f"{path}.{weight.name}".lstrip(".")
            found[id(weight)] = f"{place}.{taken[place]}" if taken[place] else place, weight
            taken[place] += 1
    return dict(found.values())


def get_weights(model: keras.Layer) -> dict[str, np.ndarray]:
    return {name: np.array(weight.numpy()) for name, weight in named_weights(model).items()}


def set_weights(model: keras.Layer, values: Mapping[str, np.ndarray]) -> None:
    for name, weight in named_weights(model).items():
        if name not in values or values[name].shape != tuple(weight.shape):
            raise StochnetError(f"The weights do not fit the network that the settings describe (at '{name}').")
        weight.assign(values[name].astype(weight.dtype))
