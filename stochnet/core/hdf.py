"""The HDF5 container of stores, weights and forecasts: a JSON header and plain numeric arrays.

Files may come from anyone, so nothing in one may point outside it, and every block carries a checksum.
"""

import io
import json
import math
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from . import limits, memory
from .errors import StochnetError
from .outputs import atomic

FORMAT_VERSION = 2
CHUNK_BYTES = 2**20
HDF5_FAULTS = (OSError, KeyError, ValueError, TypeError, RuntimeError, OverflowError)  # h5py's, for a damaged file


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
    reserve(file, name, array.shape, array.dtype)[()] = array


def put_joined(
    file: h5py.File, name: str, parts: Sequence[np.ndarray], dtype: type, sides: tuple[int, ...] = ()
) -> None:
    """The concatenation of parts [rows, *sides], which is never made whole."""
    lengths, start = list(map(len, parts)), 0
    array = reserve(file, name, (sum(lengths), *sides), np.dtype(dtype))
    for run in memory.runs_of(lengths):
        block: np.ndarray = np.concatenate(parts[run], dtype=dtype)
        array[start : start + len(block)] = block
        start += len(block)


def reserve(file: h5py.File, name: str, shape: tuple[int, ...], dtype: np.dtype) -> h5py.Dataset:
    if not math.prod(shape) or not shape:
        return file.create_dataset(name, shape, dtype)
    # Checksums need chunks, and h5py's own are so small that writing them takes longer than the disk does.
    rows = math.ceil(shape[0] / math.ceil(math.prod(shape) * dtype.itemsize / CHUNK_BYTES))
    chunks = (rows, *shape[1:]) if rows > 1 else True
    return file.create_dataset(name, shape, dtype, fletcher32=True, chunks=chunks, rdcc_nbytes=3 * CHUNK_BYTES)


@contextmanager
def reading(path: Path, faults: tuple[type[Exception], ...] = (OSError, ValueError)) -> Iterator[None]:
    """Report content that cannot be read, or that fails a check, as damage to the file."""
    try:
        yield
    except faults as error:
        raise StochnetError(f"{path} is damaged, or was not written by stochnet ({error}).") from error


def checked[Checked](schema: type[Checked], content: Any) -> Checked:
    """A file's content as a dataclass or a TypedDict. Code that uses the result need not doubt its types."""
    from pydantic import ValidationError

    try:
        return _adapter(schema).validate_python((content,))[0]  # type: ignore[arg-type]
    except ValidationError as error:
        fault = error.errors()[0]
        raise ValueError(f"{'.'.join(map(str, fault['loc'][1:]))}: {fault['msg']}") from None


@cache
def _adapter(schema: Any) -> Any:
    from pydantic import ConfigDict, TypeAdapter

    # A dataclass takes a config only from something around it.
    return TypeAdapter(tuple[schema], config=ConfigDict(arbitrary_types_allowed=True))


def open_checked(path: Path, kind: str | None = None) -> tuple[h5py.File, dict[str, Any]]:
    """The open file and its header. The caller closes the file."""
    file = _opened(path)
    with reading(path, HDF5_FAULTS):
        header = json.loads(file["header"][()].tobytes(), object_hook=_sharing_skeletons())
        check_version(header["version"], path)
        if header["kind"] != (kind or header["kind"]):
            raise StochnetError(f"{path} is a {header['kind']} file, where a {kind} file is needed.")
    return file, header


def _opened(path: Path) -> h5py.File:
    if not path.is_file():
        raise StochnetError(f"{path} does not exist.")
    with reading(path, HDF5_FAULTS):
        file = h5py.File(path, "r", locking=False)
        # Listing a damaged index in sorted order crashes HDF5. Walking it as stored reports the damage instead.
        file.id.links.iterate(lambda _: None, order=h5py.h5.ITER_NATIVE)
        for name in file:
            _check_array(file, name, path)
    return file


def _sharing_skeletons() -> Callable[[dict[str, Any]], dict[str, Any]]:
    """A store's header repeats the skeleton for each clip. The copies would take more memory than all else in it."""
    last = None

    def shared(fields: dict[str, Any]) -> dict[str, Any]:
        nonlocal last
        if "skeleton" in fields:
            last = fields["skeleton"] = last if fields["skeleton"] == last else fields["skeleton"]
        return fields

    return shared


def load(path: Path, kind: str) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
    """All of a file's arrays, and its header."""
    file, header = open_checked(path, kind)
    with file, reading(path):
        return {name: get(file, name) for name in file if name != "header"}, header


def save(path: Path, kind: str, arrays: Mapping[str, np.ndarray], header: dict[str, Any]) -> None:
    with create(path, kind, header) as file:
        for name, array in arrays.items():
            put(file, name, array)


def is_hdf(path: Path) -> bool:
    return path.is_file() and (path.suffix == ".h5" or h5py.is_hdf5(path))


def is_own(path: Path) -> bool:
    """Whether an HDF5 file is stochnet's. One that cannot be opened counts as such, and is then reported as damaged."""
    if not is_hdf(path):
        return False
    try:
        with h5py.File(path, "r", locking=False) as file:
            return file.id.links.exists(b"header")
    except HDF5_FAULTS:
        return True


def kind_of(path: Path) -> str:
    """'store', 'forecast', 'weights' or 'checkpoint'."""
    with _opened(path) as file, reading(path, HDF5_FAULTS):
        # A store's whole header may take a second to parse.
        if start := re.match(rb'{"kind": "(\w+)", "version": (\d+),', file["header"][:64].tobytes()):
            check_version(int(start[2]), path)
            return start[1].decode()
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
    array = _named(file, name)
    limits.check_limit(f"The size of '{name}' in bytes", array.nbytes, limits.ARRAY_BYTES)
    return array[()]


def get_table(file: h5py.File, name: str) -> np.ndarray:
    """The same for an array that need not fit in memory. All its checksums are tested now."""
    array, rows = _named(file, name), CHUNK_BYTES
    if not array.shape:
        raise ValueError(f"its '{name}' is not a table")
    return memory.table((array[start : start + rows] for start in range(0, len(array), rows)), array.shape, array.dtype)


def _named(file: h5py.File, name: str) -> h5py.Dataset:
    if name not in file:
        raise ValueError(f"it has no array '{name}'")
    return file[name]
