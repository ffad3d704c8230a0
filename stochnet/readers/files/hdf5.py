"""Other tools' HDF5 files. No link is followed, no data is taken from another file, and no plugin is loaded."""

import faulthandler
import math
import os
import signal
import warnings
from collections.abc import Callable
from pathlib import Path

import h5py
import numpy as np

from ...core import limits
from ...core.errors import StochnetError

SUFFIXES = (".h5", ".hdf5", ".hdf", ".slp")
BUILT_IN_FILTERS = (h5py.h5z.FILTER_DEFLATE, h5py.h5z.FILTER_SHUFFLE, h5py.h5z.FILTER_FLETCHER32, h5py.h5z.FILTER_LZF)
BEST_COMPRESSION = 1100  # a little more than deflate can reach
PATIENCE = 10  # seconds for reading a file, and one more for each megabyte
# What h5py, json and NumPy raise when a file's content is not what its structure promises.
DAMAGE = (OSError, KeyError, ValueError, TypeError, IndexError, AttributeError, RuntimeError, OverflowError)


def is_hdf5(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES and path.is_file()


def read[Result](path: Path, interpret: Callable[[h5py.File], Result]) -> Result:
    """What `interpret` makes of the file. Whatever goes wrong on the way is reported as a fault of the file."""

    def attempt() -> Result:
        with h5py.File(path, "r", locking=False) as file, np.errstate(invalid="ignore"):
            return interpret(file)

    try:
        if hasattr(os, "fork") and not _survives(attempt, PATIENCE + path.stat().st_size // 2**20):
            raise ValueError("the HDF5 library fails on it")
        return attempt()
    except DAMAGE as error:
        raise StochnetError(f"{path} is cut off or damaged, or is in no known HDF5 format ({error}).") from error


def _survives(attempt: Callable[[], object], seconds: int) -> bool:
    """Some damage makes the HDF5 library crash or loop for ever, so a copy of this process tries first."""
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # the copy uses no other thread
        process = os.fork()
    if not process:
        try:
            faulthandler.disable()
            signal.signal(signal.SIGALRM, signal.SIG_DFL)
            signal.alarm(seconds)
            attempt()
        finally:
            os._exit(0)
    return os.waitpid(process, 0)[1] == 0


def names_in(group: h5py.Group) -> list[str]:
    names: list[bytes] = []
    # Listing a damaged index in sorted order crashes HDF5. Walking it as stored reports the damage instead.
    group.id.links.iterate(names.append, order=h5py.h5.ITER_NATIVE)
    return [name.decode() for name in names]


def child(group: h5py.Group, name: str) -> h5py.Group | h5py.Dataset:
    if name not in names_in(group):
        raise ValueError(f"it has no '{name}'")
    if not isinstance(group.get(name, getlink=True), h5py.HardLink):
        raise StochnetError(f"{group.file.filename} is refused: '{name}' is a link, which could read another file.")
    return group[name]


def array(group: h5py.Group, name: str) -> np.ndarray:
    data, refused = child(group, name), f"{group.file.filename} is refused: '{name}'"
    if data.is_virtual or data.external:
        raise StochnetError(f"{refused} keeps its data in another file.")
    creation = data.id.get_create_plist()
    if any(creation.get_filter(index)[0] not in BUILT_IN_FILTERS for index in range(creation.get_nfilters())):
        raise StochnetError(f"{refused} needs a plugin to be unpacked. Save it uncompressed, or as CSV.")
    size = math.prod(max(side, 1) for side in data.shape) * data.dtype.itemsize
    if size > min(BEST_COMPRESSION * group.file.id.get_filesize(), limits.ARRAY_BYTES):
        raise StochnetError(f"{refused} claims the shape {data.shape}, more than the file can hold.")
    return data[()]


def texts(group: h5py.Group, name: str) -> list[str]:
    return [text.decode() for text in array(group, name).tolist()]
