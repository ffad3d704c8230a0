"""Human3.6M in three dimensions: `S<n>/MyPoseFeatures/D3_Positions/<Take>.cdf`. Where both are at hand, 2D is read."""

from pathlib import Path

from ...core.clip import Dataset
from ...core.options import InputOptions
from . import human36m

NAME = "human3.6m-3d"


def recognises(path: Path) -> bool:
    return bool(human36m.pose_files(path, human36m.IN_SPACE))


def read(path: Path, options: InputOptions) -> Dataset:
    return human36m.read_files(path, human36m.IN_SPACE)
