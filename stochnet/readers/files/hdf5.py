"""Other tools' HDF5 files. No link is followed, no data is taken from another file, and no plugin is loaded."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import h5py
import numpy as np

from ...core import limits
from ...core.errors import StochnetError

SUFFIXES = (".h5", ".hdf5", ".hdf", ".slp")
BUILT_IN_FILTERS = (h5py.h5z.FILTER_DEFLATE, h5py.h5z.FILTER_SHUFFLE, h5py.h5z.FILTER_FLETCHER32, h5py.h5z.FILTER_LZF)
BEST_COMPRESSION = 1100  # a little more than deflate can reach
# What h5py, json and NumPy raise when a file's content is not what its structure promises.
DAMAGE = (OSError, KeyError, ValueError, TypeError, IndexError, AttributeError, RuntimeError, OverflowError)


def is_hdf5(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES and path.is_file()


@contextmanager
def open_hdf5(path: Path) -> Iterator[h5py.File]:
    """Whatever goes wrong while the block interprets the file is reported as a fault of the file."""
    try:
        with h5py.File(path, "r", locking=False) as file:
            yield file
    except DAMAGE as error:
        raise StochnetError(f"{path} is cut off or damaged, or is in no known HDF5 format ({error}).") from error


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
