"""Readers: every kind of source becomes clips, and nothing downstream knows its format.

`dispatch` tells what a source is. `folders` and `videos` walk folders, and `recording` reads one file with its video,
which `scenery` and `motion_check` check against it. `formats` picks the file's reader from `tracks/` and `poses/`.
Those build on `table/`, which builds on `files/`. Last, `space/` settles what a source's 3D poses share.
"""

from pathlib import Path
from typing import TYPE_CHECKING

from ..core.clip import Dataset
from ..core.options import InputOptions

if TYPE_CHECKING:
    import pandas as pd


def read_source(path: Path, options: InputOptions) -> Dataset:
    """A data set's folder, a video, a folder of frames, videos or track files, or a track or pose file."""
    from . import dispatch

    return dispatch.read(Path(path), options)


def read_dataframe(frame: pd.DataFrame, options: InputOptions) -> Dataset:
    """A table in memory, with the column names of a file. Named index levels count as columns."""
    from . import dispatch

    return dispatch.read_dataframe(frame, options)
