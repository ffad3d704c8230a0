"""A store's pictures: JPEGs end to end in one array of bytes, and a table of where each lies."""

import dataclasses
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from ..core import hdf, pictures

BLOCK = 2**16


class JpegTableWriter:
    """Streams JPEGs into one array of bytes, in any order, and notes where each lies."""

    def __init__(self, file: h5py.File) -> None:
        self.file = file
        self.bytes = file.create_dataset("jpeg", (0,), np.uint8, maxshape=(None,), chunks=(BLOCK,), fletcher32=True)
        self.spans = np.zeros((0, 2), np.int64)
        self.count = self.end = 0
        self.waiting: list[np.ndarray] = []

    def reserve(self, count: int) -> int:
        self.count += count
        if self.count > len(self.spans):
            self.spans = np.concatenate([self.spans, np.zeros((self.count, 2), np.int64)])
        return self.count - count

    def put(self, place: int, jpeg: np.ndarray) -> None:
        self.spans[place] = self.end, self.end + jpeg.size
        self.end += jpeg.size
        self.waiting.append(jpeg.ravel())
        if len(self.waiting) >= 256:
            self._flush()

    def _flush(self) -> None:
        if self.waiting:
            written = len(self.bytes)
            self.bytes.resize((self.end,))
            self.bytes[written:] = np.concatenate(self.waiting)
            self.waiting.clear()

    def close(self) -> None:
        self._flush()
        hdf.put(self.file, "jpeg_spans", self.spans[: self.count])


class JpegTable:
    IN_MEMORY = 2**27  # below this many bytes, threads need not queue for HDF5's lock

    def __init__(self, file: h5py.File, path: Path) -> None:
        self.path, self.spans = path, hdf.get(file, "jpeg_spans")
        large = "jpeg" in file and file["jpeg"].size >= self.IN_MEMORY
        self.bytes = file["jpeg"] if large else hdf.get(file, "jpeg")

    def picture(self, place: int) -> np.ndarray:
        return pictures.from_jpeg(self.jpeg(place))

    def jpeg(self, place: int) -> np.ndarray:
        with hdf.reading(self.path):
            if place >= len(self.spans):
                raise ValueError("it lacks a picture")
            start, stop = self.spans[place].astype(int)
            return self.bytes[start:stop]


@dataclasses.dataclass
class StoredPictures(Sequence[np.ndarray]):
    """A run of pictures in a store. It serves as a track's patches and as a clip's video."""

    table: JpegTable
    first: int
    length: int
    size: tuple[int, int]
    fps: float | None

    def __len__(self) -> int:
        return self.length

    def __getitem__(self, index: Any) -> Any:
        return self.table.picture(self.first + range(self.length)[index])

    def jpegs(self) -> Iterator[np.ndarray]:
        return map(self.table.jpeg, range(self.first, self.first + self.length))

    def read(self, start: int = 0, stop: int | None = None) -> Iterator[np.ndarray]:
        return (self[index] for index in range(self.length)[start:stop])
