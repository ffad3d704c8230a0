"""Forecast the many ways a scene could go on: object paths, body joints, poses and video frames."""

import importlib
from typing import TYPE_CHECKING, Any

__version__ = "0.6.0"

if TYPE_CHECKING:
    from . import layers as layers
    from .api.evaluate import evaluate as evaluate
    from .api.export import export as export
    from .api.info import info as info
    from .api.load import load as load
    from .api.load import read as read
    from .api.prep import prep as prep
    from .api.render import render as render
    from .api.train import train as train
    from .core.config import Settings as Settings
    from .core.config import setting as setting
    from .core.errors import StochnetError as StochnetError
    from .evaluation.tables import table as table
    from .inference.model import Model as Model
    from .networks.network import Network as Network
    from .schemes.scheme import Scheme as Scheme
    from .tasks import Forecast as Forecast

# Each name is imported on first use, so that `stochnet --help` loads nothing heavy.
_HOMES = {
    "Forecast": "tasks",
    "Model": "inference.model",
    "Network": "networks.network",
    "Scheme": "schemes.scheme",
    "Settings": "core.config",
    "StochnetError": "core.errors",
    "evaluate": "api.evaluate",
    "export": "api.export",
    "info": "api.info",
    "load": "api.load",
    "prep": "api.prep",
    "read": "api.load",
    "render": "api.render",
    "setting": "core.config",
    "table": "evaluation.tables",
    "train": "api.train",
}
__all__ = ["layers", *_HOMES]


def __getattr__(name: str) -> Any:
    if name == "layers":
        return importlib.import_module(".layers", __name__)
    if name not in _HOMES:
        raise AttributeError(f"module 'stochnet' has no attribute '{name}'")
    return getattr(importlib.import_module(f".{_HOMES[name]}", __name__), name)
