"""Forecast the many ways a scene could go on: object paths, body joints, poses and video frames."""

import importlib
from typing import TYPE_CHECKING, Any

__version__ = "0.2.0"
__all__ = [
    "Forecast",
    "Model",
    "StochnetError",
    "evaluate",
    "info",
    "layers",
    "load",
    "prep",
    "read",
    "render",
    "train",
]

if TYPE_CHECKING:
    from . import layers
    from .api.evaluate import evaluate
    from .api.info import info
    from .api.prep import prep, read
    from .api.render import render
    from .api.train import train
    from .core.errors import StochnetError
    from .core.forecast import Forecast
    from .inference.model import Model, load

# Each name is imported on first use, so that `stochnet --help` loads nothing heavy.
_HOMES = {
    "Forecast": "core.forecast",
    "Model": "inference.model",
    "StochnetError": "core.errors",
    "evaluate": "api.evaluate",
    "info": "api.info",
    "load": "inference.model",
    "prep": "api.prep",
    "read": "api.prep",
    "render": "api.render",
    "train": "api.train",
}


def __getattr__(name: str) -> Any:
    if name == "layers":
        return importlib.import_module(".layers", __name__)
    if name not in _HOMES:
        raise AttributeError(f"module 'stochnet' has no attribute '{name}'")
    return getattr(importlib.import_module(f".{_HOMES[name]}", __name__), name)
