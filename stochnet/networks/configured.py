"""A Keras model that a config describes completely, so that it is built without data and saved without code."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, ClassVar

import keras

from .. import backend
from ..core.config import Config, Shape
from ..core.config import Settings as SettingsGroup
from ..core.registry import NETWORKS
from ..runs.configs import make_config


class ConfiguredModel(keras.Model):
    registered_name: ClassVar[str]
    Settings: ClassVar[type[SettingsGroup]] = SettingsGroup  # a plug-in's own, which become part of the config
    convolutional = False  # whether convolutions take most of a step, which are kept from XLA on a CPU

    def __init_subclass__(cls, name: str | None = None) -> None:
        super().__init_subclass__()
        cls.registered_name = name or cls.__name__
        NETWORKS.add(cls.registered_name, cls)
        keras.saving.register_keras_serializable("stochnet", cls.registered_name)(cls)

    def __init__(self, config: Config) -> None:
        super().__init__(autocast=False, name=self.registered_name)
        self.settings = config

    def build(self, input_shape: Any = None) -> None:
        for attribute, part in vars(self).items():
            # So that `summary` reads like the source.
            if isinstance(part, keras.Layer):
                part.name = attribute
            elif isinstance(part, list) and not attribute.startswith("_"):
                for number, layer in enumerate(keras.tree.flatten(part)):
                    if isinstance(layer, keras.Layer):
                        layer.name = f"{attribute}_{number}"
        trace(self.run_every_layer, self.settings.shapes())

    def convolved(self, inputs: Any, training: bool = False) -> Any:
        """For a network whose convolutions all lie in a method `convolve(inputs, training)`: the result of that."""
        return inputs[backend.CONVOLVED] if backend.CONVOLVED in inputs else self.convolve(inputs, training)

    def run_every_layer(self, batch: Any) -> Any:
        """Call all that training calls, and so make its weights."""
        return self.call(batch)

    def get_config(self) -> dict[str, Any]:
        return {"task": self.settings.task, "settings": self.settings.model_dump(mode="json")}

    @classmethod
    def from_config(cls, config: dict[str, Any], custom_objects: Any = None) -> ConfiguredModel:
        return make_network(make_config(config["task"], config["settings"]))

    def get_build_config(self) -> None:
        """`from_config` has built it already."""


def make_network(config: Config) -> Any:
    """The config's network, with random weights."""
    with precision_of(config):
        network = NETWORKS[config.network_name](config)
    network.build()
    return network


def load_network(path: Path) -> Any:
    return keras.saving.load_model(path, safe_mode=True)


@contextmanager
def precision_of(config: Config) -> Iterator[None]:
    """Layers made in this block compute in the config's precision. The caller's own policy is left as it was."""
    before = keras.config.dtype_policy()
    keras.config.set_dtype_policy(backend.best_precision() if config.precision == "auto" else config.precision)
    try:
        yield
    finally:
        keras.config.set_dtype_policy(before)


def trace(function: Callable[[Any], Any], shapes: Mapping[str, Shape]) -> None:
    """Build the layers that a function calls, on a batch of these shapes. Nothing is computed."""

    class Traced(keras.Operation):
        def call(self, batch: Any) -> Any:
            return function(batch)

    Traced()({name: keras.KerasTensor((1, *shape.sides), shape.dtype) for name, shape in shapes.items()})
