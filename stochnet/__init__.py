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
    from .describing import info
    from .errors import StochnetError
    from .evaluation.protocol import evaluate
    from .forecast import Forecast
    from .inference.model import Model, load
    from .preparing import prep, read
    from .rendering import render
    from .train_run import train

# Each name is imported on first use, so that `stochnet --help` loads nothing heavy.
_HOMES = {
    "Forecast": "forecast",
    "Model": "inference.model",
    "StochnetError": "errors",
    "evaluate": "evaluation.protocol",
    "info": "describing",
    "load": "inference.model",
    "prep": "preparing",
    "read": "preparing",
    "render": "rendering",
    "train": "train_run",
}


def __getattr__(name: str) -> Any:
    if name == "layers":
        return importlib.import_module(".layers", __name__)
    if name not in _HOMES:
        raise AttributeError(f"module 'stochnet' has no attribute '{name}'")
    return getattr(importlib.import_module(f".{_HOMES[name]}", __name__), name)
