"""The HDF5 container of stores, weights and forecasts: a JSON header and plain numeric arrays.

Files may come from anyone, so nothing in one may point outside it, and every block carries a checksum.
"""

import io
import json
import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from . import limits
from .errors import StochnetError
from .outputs import atomic

FORMAT_VERSION = 1
CHUNK_BYTES = 2**20
# What h5py, json and NumPy raise when a file's content is not what its header promises.
DAMAGE = (OSError, KeyError, ValueError, TypeError, IndexError, AttributeError, RuntimeError, OverflowError)


class _Sink(io.FileIO):
    """HDF5 crashes when a write fails, as on a full disk. So the failure is kept from it, and raised afterwards."""

    failure: OSError | None = None

    def write(self, data: Any) -> int:
        rest = memoryview(data).cast("B")
        try:
            while rest:
                rest = rest[super().write(rest) :]
        except OSError as error:
            self.failure = error
        return len(data)

    def truncate(self, size: int | None = None) -> int:
        return 0 if self.failure else super().truncate(size)


@contextmanager
def create(path: Path, kind: str, header: dict[str, Any]) -> Iterator[h5py.File]:
    """Write a file atomically. The header is written last, so the block may still add to it."""
    with atomic(path) as partial, _Sink(partial, "w+") as sink:
        try:
            with h5py.File(sink, "w", libver=("v110", "v110")) as file:  # the first layout with checksums
                yield file
                text = json.dumps({"kind": kind, "version": FORMAT_VERSION, **header})
                put(file, "header", np.frombuffer(text.encode(), np.uint8))
        finally:
            if sink.failure:
                raise OSError(sink.failure.errno, sink.failure.strerror, str(path))


def put(file: h5py.File, name: str, array: np.ndarray) -> None:
    if not array.size or not array.ndim:
        file.create_dataset(name, data=array)
        return
    # Checksums need chunks, and h5py's own are so small that writing them takes longer than the disk does.
    rows = math.ceil(len(array) / math.ceil(array.nbytes / CHUNK_BYTES))
    file.create_dataset(name, data=array, fletcher32=True, chunks=(rows, *array.shape[1:]) if rows > 1 else True)


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Report whatever goes wrong while a file's content is interpreted as damage to that file."""
    try:
        yield
    except DAMAGE as error:
        raise StochnetError(f"{path} is damaged, or was not written by stochnet ({error}).") from error


def open_checked(path: Path, kind: str | None = None) -> tuple[h5py.File, dict[str, Any]]:
    """The open file and its header. The caller closes the file."""
    if not path.is_file():
        raise StochnetError(f"{path} does not exist.")
    with reading(path):
        file = h5py.File(path, "r", locking=False)
        # Listing a damaged index in sorted order crashes HDF5. Walking it as stored reports the damage instead.
        file.id.links.iterate(lambda _: None, order=h5py.h5.ITER_NATIVE)
        for name in file:
            _check_array(file, name, path)
        header = json.loads(file["header"][()].tobytes())
        check_version(header["version"], path)
        if header["kind"] != (kind or header["kind"]):
            raise StochnetError(f"{path} is a {header['kind']} file, where a {kind} file is needed.")
    return file, header


def is_hdf(path: Path) -> bool:
    return path.is_file() and (path.suffix == ".h5" or h5py.is_hdf5(path))


def kind_of(path: Path) -> str:
    """'store', 'forecast', 'weights' or 'checkpoint'."""
    file, header = open_checked(path)
    file.close()
    return header["kind"]


def check_version(version: int, path: Path) -> None:
    if version > FORMAT_VERSION:
        raise StochnetError(f"{path} has format version {version}. Upgrade stochnet to open it.")


def _check_array(file: h5py.File, name: str, path: Path) -> None:
    if not isinstance(file.get(name, getlink=True), h5py.HardLink):
        raise StochnetError(f"{path} is refused: '{name}' is a link, which could read another file.")
    array = file[name]
    if not isinstance(array, h5py.Dataset) or array.dtype.kind not in "biuf":
        raise StochnetError(f"{path} was not written by stochnet: '{name}' is not an array of numbers.")
    if array.is_virtual or array.external:
        raise StochnetError(f"{path} is refused: '{name}' keeps its data in another file.")
    creation = array.id.get_create_plist()
    if any(creation.get_filter(i)[0] != h5py.h5z.FILTER_FLETCHER32 for i in range(creation.get_nfilters())):
        raise StochnetError(f"{path} is refused: '{name}' needs a filter, which could load a plugin.")
    # Nothing is compressed, so an honest array is never larger than its file.
    if math.prod(array.shape) * array.dtype.itemsize > path.stat().st_size or max(array.shape, default=0) > 2**40:
        raise StochnetError(f"{path} is refused: '{name}' claims the shape {array.shape}, more than the file holds.")


def get(file: h5py.File, name: str) -> np.ndarray:
    limits.check_limit(f"The size of '{name}' in bytes", file[name].nbytes, limits.ARRAY_BYTES)
    return file[name][()]
