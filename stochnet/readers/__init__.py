"""Readers: every kind of source becomes clips, and nothing downstream knows its format."""

from pathlib import Path

from ..core.clip import Dataset
from ..core.options import InputOptions


def read_source(path: Path, options: InputOptions) -> Dataset:
    """A data set's folder, a video, a folder of frames, videos or track files, or a track or pose file."""
    from .dispatch import read

    return read(Path(path), options)
