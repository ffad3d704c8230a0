"""NumPy's .npy and .npz files. Sizes are checked before anything is allocated, and pickles are never loaded."""

import math
import warnings
import zipfile
from pathlib import Path
from typing import IO

import numpy as np

from ...core import limits
from ...core.errors import StochnetError
from .text import LARGEST_FILE

MAGIC = b"\x93NUMPY"


def read_arrays(path: Path) -> dict[str, np.ndarray | None]:
    """By name, which is empty in a .npy file. None stands for an array of pickled objects."""
    try:
        with path.open("rb") as file, warnings.catch_warnings(action="ignore"):  # about headers from Python 2
            if file.read(len(MAGIC)) == MAGIC:
                limits.check_limit(f"The size of {path} in bytes", path.stat().st_size, LARGEST_FILE)
                return {"": _array(file, path.stat().st_size)}
            archive, arrays = zipfile.ZipFile(file), {}
            members = [member for member in archive.infolist() if member.filename.endswith(".npy")]
            unpacked = sum(member.file_size for member in members)
            limits.check_limit(f"The unpacked size of {path} in bytes", unpacked, LARGEST_FILE)
            for member in members:
                with archive.open(member) as content:
                    arrays[member.filename.removesuffix(".npy")] = _array(content, member.file_size)
            return arrays
    except StochnetError, PermissionError:
        raise
    except Exception as error:  # NumPy and zipfile raise almost any type on a damaged file.
        raise StochnetError(f"{path} is cut off or damaged, or is not a NumPy file ({str(error)[:200]}).") from error


def _array(file: IO[bytes], size: int) -> np.ndarray | None:
    file.seek(0)
    is_first_version = np.lib.format.read_magic(file) == (1, 0)
    read_header = np.lib.format.read_array_header_1_0 if is_first_version else np.lib.format.read_array_header_2_0
    shape, _, dtype = read_header(file)
    if dtype.hasobject:
        return None
    if math.prod(shape) * max(dtype.itemsize, 1) > size - file.tell():
        raise ValueError(f"it declares the shape {list(shape)}, and has {size:,} bytes")
    file.seek(0)
    return np.lib.format.read_array(file, allow_pickle=False)
