"""A forecast's HDF5 file, written and read a few examples at a time, so that its size is not bounded by memory."""

import dataclasses
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from . import camera, hdf, limits, pictures
from .axes import Up
from .skeleton import Skeleton

Fields = dict[str, Any]  # of a forecast, but for its scenes


@dataclass
class Scene:
    """What drawing needs to know of one source, so that a forecast file stands alone."""

    fps: float | None = None
    picture: np.ndarray | None = None  # uint8 RGB at the source's size: the last observed frame, or the background
    homography: np.ndarray | None = None  # from that picture's pixel (x, y, 1) to the forecast's units
    pixel_aspect: float = 1.0
    frame: int | None = None  # the number of that frame, if the picture is one
    first_frame: int = 0  # the number of the video's first frame
    camera: np.ndarray | None = None  # as in `Clip`. If there is one, `homography` takes the steady plane
    up: Up | None = None  # as in `Clip`

    def camera_at(self, frames: np.ndarray | int) -> np.ndarray:
        return camera.at_frames(self.camera, frames - self.first_frame)


@dataclass
class _SceneEntry:
    fps: float | None
    homography: list[list[float]] | None
    pixel_aspect: float = 1.0
    frame: int | None = None
    first_frame: int = 0
    up: Up | None = None


@dataclass
class _Header:
    type: str
    fields: dict[str, Any]
    scenes: dict[str, _SceneEntry]
    labels: dict[str, list[str]] = field(default_factory=dict)  # for each array of text, what its numbers stand for
    texts: dict[str, list[str]] = field(default_factory=dict)  # format version 1 kept arrays of text here


@contextmanager
def writing(path: Path, examples: int, scenes: dict[str, Scene]) -> Iterator[Callable[[str, Fields], None]]:
    """Yield a function that appends the kind and the fields of a part. Together the parts have so many examples."""
    header: dict[str, Any] = {"fields": {}, "scenes": {}}
    labels: dict[str, dict[str, int]] = {}
    arrays: dict[str, Any] = {}  # kept open, since each has its own cache of half-written blocks
    written = 0

    def append(kind: str, fields: Fields) -> None:
        nonlocal written
        header["type"], rows = kind, slice(written, written + len(fields["frame"]))
        for name, value in fields.items():
            if not isinstance(value, np.ndarray):
                header["fields"][name] = dataclasses.asdict(value) if isinstance(value, Skeleton) else value
                continue
            if value.dtype.kind in "UO":
                known = labels.setdefault(name, {})
                value = np.array([known.setdefault(text, len(known)) for text in value.tolist()], np.int32)
            if name not in arrays:
                arrays[name] = hdf.reserve(file, name, (examples, *value.shape[1:]), value.dtype)
            if value.size:
                arrays[name][rows] = value
        written = rows.stop

    with hdf.create(path, "forecast", header) as file:
        yield append
        assert written == examples
        header["labels"] = {name: list(known) for name, known in labels.items()}
        for number, (source, scene) in enumerate(scenes.items()):
            homography = None if scene.homography is None else scene.homography.tolist()
            entry = _SceneEntry(scene.fps, homography, scene.pixel_aspect, scene.frame, scene.first_frame, scene.up)
            header["scenes"][source] = vars(entry)
            if scene.camera is not None:
                hdf.put(file, f"scene_{number}_camera", scene.camera)
            if scene.picture is not None:
                hdf.put(file, f"scene_{number}", pictures.to_jpeg(scene.picture))


class ForecastFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._file, header = hdf.open_checked(path, "forecast")
        with hdf.reading(path):
            self._header = hdf.checked(_Header, header)
            self.kind, self.scenes = self._header.type, dict(self._read_scenes())
            self._arrays = {
                name: array for name, array in self._file.items() if not name.startswith(("header", "scene_"))
            }
            self.frame = hdf.get(self._file, "frame")
            lengths = {
                *(array.shape[:1] for array in self._arrays.values()),
                *((len(each),) for each in self._header.texts.values()),
            }
            if lengths != {(self.frame.size,)}:
                raise ValueError("its arrays differ in length")
        self.example_bytes = sum(math.prod(array.shape[1:]) * array.dtype.itemsize for array in self._arrays.values())

    def __enter__(self) -> ForecastFile:
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()

    def fields(self, rows: np.ndarray) -> Fields:
        """Of some examples, in rising order."""
        limits.check_limit(f"The size in bytes of {self.path}", len(rows) * self.example_bytes, limits.ARRAY_BYTES)
        runs = np.split(rows, np.flatnonzero(np.diff(rows) > 1) + 1)
        spans = [slice(run[0], run[-1] + 1) if len(run) else slice(0) for run in runs]
        with hdf.reading(self.path, (OSError, IndexError)):
            fields = {name: _joined([array[span] for span in spans]) for name, array in self._arrays.items()}
            for name in self._header.labels.keys() & fields.keys():
                fields[name] = np.array(self._header.labels[name], str)[fields[name]]
        return (
            self._header.fields
            | fields
            | {name: np.array(texts, str)[rows] for name, texts in self._header.texts.items()}
        )

    def _read_scenes(self) -> Iterator[tuple[str, Scene]]:
        for number, (source, entry) in enumerate(self._header.scenes.items()):
            name = f"scene_{number}"
            picture = pictures.from_jpeg(hdf.get(self._file, name)) if name in self._file else None
            homography = np.reshape(entry.homography, (3, 3)) if entry.homography else None
            views = hdf.get(self._file, f"{name}_camera").reshape(-1, 3, 3) if f"{name}_camera" in self._file else None
            if views is not None and not (len(views) and (np.abs(np.linalg.det(views)) > 0).all()):
                raise ValueError("a camera's matrix has no inverse")
            arrays: Fields = {"picture": picture, "homography": homography, "camera": views}
            yield source, Scene(**vars(entry) | arrays)


def _joined(parts: list[np.ndarray]) -> np.ndarray:
    return parts[0] if len(parts) == 1 else np.concatenate(parts)
