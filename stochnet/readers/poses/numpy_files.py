"""Poses in NumPy's own files."""

from pathlib import Path

import numpy as np

from ...core.clip import Clip, Dataset, Track
from ...core.options import InputOptions
from ...skeletons import CMU_15

NAME = "numpy"


def recognises(path: Path) -> bool:
    return path.suffix.lower() == ".npy" and path.is_file()


def read(path: Path, options: InputOptions) -> Dataset:
    points = np.load(path, allow_pickle=False).astype(np.float64)
    track = Track("0", np.arange(len(points)), points)
    return Dataset(path.stem, [Clip(path.stem, [track], CMU_15, units="units", up="z")])
