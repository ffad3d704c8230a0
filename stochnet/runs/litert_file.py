"""A LiteRT file that is also a whole run.

It is the LiteRT model, then the weights that the model does not hold as they are, then a zip archive with the
description. LiteRT ignores what follows a model, and zip readers what precedes an archive. The description says where
in the file each weight lies, so the Keras network is rebuilt without a second copy of them.
"""

import io
import json
import math
import zipfile
import zlib
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import NonNegativeInt, PositiveInt

from ..core import hdf

SUFFIX, DESCRIPTION = ".tflite", "stochnet.json"
LONGEST_DESCRIPTION = 2**26  # bytes
ZIP_FAULTS = (Exception,)  # each method of compression raises a type of its own


@dataclass
class Tensor:
    shape: list[PositiveInt | None]  # None for a side of any length
    dtype: Literal["float32", "uint8", "int32"]

    def __str__(self) -> str:
        return f"{self.dtype} [{', '.join(str(side or 'any') for side in self.shape)}]"


@dataclass
class _Place:
    offset: NonNegativeInt
    shape: list[NonNegativeInt]
    dtype: Literal["<f4", "<f8", "<i4", "<i8", "<u4", "<u8", "|b1"]
    outputs_first: bool  # LiteRT keeps a kernel with its last axis moved to the front


@dataclass
class _Contents:
    inputs: dict[str, Tensor]
    training: dict[str, Any]
    weights: dict[str, _Place]
    size: NonNegativeInt  # of all that precedes the archive
    crc32: int


class LiteRTFile:
    def __init__(self, path: Path) -> None:
        self.path, self.content = path, path.read_bytes()
        with (
            hdf.reading(path, ZIP_FAULTS),
            zipfile.ZipFile(io.BytesIO(self.content)) as archive,
            archive.open(DESCRIPTION) as member,
        ):
            self.description = hdf.checked(dict, json.loads(member.read(LONGEST_DESCRIPTION)))
        with hdf.reading(path, (KeyError, ValueError)):
            hdf.check_version(hdf.checked(int, self.description["version"]), path)
            self._contents = hdf.checked(_Contents, self.description)
            if zlib.crc32(memoryview(self.content)[: self._contents.size]) != self._contents.crc32:
                raise ValueError("its checksum is wrong")
            if "noise" not in self._contents.inputs:
                raise ValueError("it takes no noise")
        self.inputs, self.training = self._contents.inputs, self._contents.training

    def weights(self) -> dict[str, np.ndarray]:
        with hdf.reading(self.path):
            return {name: self._array(place) for name, place in self._contents.weights.items()}

    def _array(self, place: _Place) -> np.ndarray:
        values = np.frombuffer(self.content, place.dtype, math.prod(place.shape), place.offset)
        if place.outputs_first:
            return np.moveaxis(values.reshape(place.shape[-1], *place.shape[:-1]), 0, -1)
        return values.reshape(place.shape)


def write_litert_file(
    path: Path, model: bytes, weights: Mapping[str, np.ndarray], description: Mapping[str, Any]
) -> None:
    content, places = bytearray(model), {}
    for name, array in weights.items():
        offset = content.find(np.moveaxis(array, -1, 0).tobytes()) if array.ndim > 1 else -1
        outputs_first = offset >= 0
        if not outputs_first and (offset := content.find(array.tobytes())) < 0:
            offset = len(content)
            content += array.tobytes()
        places[name] = asdict(_Place(offset, list(array.shape), array.dtype.str, outputs_first))  # type: ignore[arg-type]
    path.write_bytes(content)
    add_description(path, {**description, "weights": places, "size": len(content), "crc32": zlib.crc32(content)})


def add_description(path: Path, description: Mapping[str, Any]) -> None:
    """To the archive that a file is or ends in, or else to a new one at its end. It has no date, so exports repeat."""
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr(zipfile.ZipInfo(DESCRIPTION), json.dumps(description), zipfile.ZIP_DEFLATED)


def has_description(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as archive:
            return DESCRIPTION in archive.namelist()
    except ZIP_FAULTS:
        return False
