"""Which reader a file or folder goes to.

Every module in `tracks/` or `poses/` that has a `NAME` is a reader. It also has a cheap `recognises(path)`, which is
true only for what is unmistakably its own, and `read(path, options)`, which gives a `Dataset`. What no reader
recognises is tried as a table.
"""

import importlib
import pkgutil
from functools import cache
from pathlib import Path
from types import ModuleType

import numpy as np

from ..core.clip import Dataset
from ..core.errors import StochnetError
from ..core.options import InputOptions
from . import poses, tracks
from .files import NotTracksError
from .forecast_csv import is_forecast_csv
from .table import reader as table


@cache
def readers() -> dict[str, ModuleType]:
    """By the name that `--format` takes."""
    found = {}
    for package in (tracks, poses):
        for entry in pkgutil.iter_modules(package.__path__):
            module = importlib.import_module(f"{package.__name__}.{entry.name}")
            if hasattr(module, "NAME"):
                found[module.NAME] = module
    return found


def names() -> list[str]:
    return [*table.FORMAT_NAMES, *readers()]


def reader_of(path: Path, options: InputOptions) -> ModuleType | None:
    """None for a table."""
    if options.format or options.columns:
        return readers().get(options.format or "")
    return next((reader for reader in readers().values() if reader.recognises(path)), None)


def read(path: Path, options: InputOptions, frame_times: np.ndarray | None = None) -> Dataset:
    reader = reader_of(path, options)
    if reader is None:
        if is_forecast_csv(path) and not options.columns:
            raise NotTracksError(f"{path} is a forecast, not tracks.")
        return table.read(path, options, frame_times)
    if options.columns:
        raise StochnetError(f"--columns cannot apply to {path}: the format '{reader.NAME}' has fixed columns.")
    dataset = reader.read(path, options)
    dataset.format = reader.NAME
    return dataset
