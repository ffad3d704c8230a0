"""A run: a folder with the resolved config, the best weights, the last checkpoint and a log. It holds no code.

A LiteRT file from `export` serves as a run that has only its config and weights. The bundled models are such files.
"""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import filelock
import numpy as np

from ..core import hdf
from ..core.config import Config
from ..core.errors import StochnetError, UnknownName
from ..core.outputs import atomic
from . import migrations
from .configs import make_config
from .litert_file import SUFFIX, LiteRTFile

BUNDLED = Path(__file__).parents[1] / "pretrained"
BUNDLED_FILE = "model.tflite"  # in the folder of each bundled model
CONFIG, WEIGHTS, CHECKPOINT, LOG, LOCK = "config.json", "weights.h5", "checkpoint.h5", "log.jsonl", ".lock"
SHEETS, PRETRAINING, TENSORBOARD = "samples", "pretraining", "tensorboard"  # folders that some runs have
TRAINED_ON = "trained_on"  # beside the weights: the marks of the tracks and videos that they have seen


@dataclass
class _Versioned:
    version: int


@dataclass
class _SavedData:
    name: str
    store: str | None
    fingerprint: str


@dataclass
class _SavedConfig(_Versioned):
    task: str
    data: _SavedData
    settings: dict[str, Any]


@dataclass
class Run:
    path: Path
    config: Config
    data: dict[str, Any]  # the `name`, `store` and `fingerprint` of what it was trained on
    exported: LiteRTFile | None = None

    @classmethod
    def open(cls, name: str | Path) -> Run:
        """A run folder, a LiteRT file, or a bundled model by name."""
        path, exported = Path(name), None
        if not (path / CONFIG).exists() and str(name) in bundled_names():
            path = BUNDLED / path
            exported = LiteRTFile(path / BUNDLED_FILE)
        elif is_litert(path):
            exported = LiteRTFile(path)
        else:
            _refuse_unless_run(path)
        source = exported.path if exported else path / CONFIG
        with hdf.reading(source):
            content = exported.description if exported else json.loads(source.read_bytes())
            hdf.check_version(hdf.checked(_Versioned, content).version, path)
            saved = hdf.checked(_SavedConfig, content)
        try:
            if saved.version == 1:
                saved.settings = migrations.settings_of_version_1(saved.task, saved.settings)
            return cls(path, make_config(saved.task, saved.settings), vars(saved.data), exported)
        except StochnetError as error:
            if isinstance(error, UnknownName) and error.kind in ("scheme", "network", "task"):
                raise StochnetError(
                    f"{source} names the {error.kind} '{error.name}', which is not one of stochnet's. Give "
                    "the file that defines it, as in `stochnet --plugin FILE.py ...`; in Python, import it first."
                ) from None
            raise StochnetError(f"{source} cannot be used: {error}") from error

    @property
    def name(self) -> str:
        return self.path.name if self.path.parent == BUNDLED else str(self.path)

    @property
    def files(self) -> list[Path]:
        """Those that its forecasts depend on."""
        return [self.exported.path] if self.exported else [self.path / CONFIG, self.path / WEIGHTS]

    def saved_config(self) -> dict[str, Any]:
        settings = self.config.model_dump(mode="json")
        return {"version": hdf.FORMAT_VERSION, "task": self.config.task, "data": self.data, "settings": settings}

    def save_config(self) -> None:
        with atomic(self.path / CONFIG) as partial:
            partial.write_text(json.dumps(self.saved_config(), indent=2) + "\n")

    @contextmanager
    def locked(self) -> Iterator[None]:
        """The system releases the lock however the process ends, so a killed training leaves none behind."""
        self.path.mkdir(parents=True, exist_ok=True)
        try:
            lock = filelock.FileLock(self.path / LOCK).acquire(timeout=0)
        except filelock.Timeout:
            raise StochnetError(f"Another training is writing to {self.path}.") from None
        with lock:
            for leftover in self.path.glob(".partial-*"):
                if leftover.is_file():
                    leftover.unlink()
            yield

    def clear(self) -> None:
        """Delete what an earlier run has left, and nothing else."""
        if not is_run(self.path):
            return
        names = (CHECKPOINT, WEIGHTS, LOG, CONFIG, LOCK)
        patterns = [*names[:3], *(f"{PRETRAINING}/{name}" for name in names)]
        patterns += [f"{SHEETS}/step-*.png", f"{TENSORBOARD}/events.out.tfevents.*", "training-loss*.png"]
        for file in [file for pattern in patterns for file in self.path.glob(pattern)]:
            file.unlink()
        for folder in (SHEETS, PRETRAINING, TENSORBOARD):
            with suppress(OSError):  # it holds something else, or is not there
                (self.path / folder).rmdir()

    def save(self, name: str, arrays: Mapping[str, np.ndarray], header: dict[str, Any]) -> None:
        hdf.save(self.path / name, Path(name).stem, arrays, header)

    def load(self, name: str) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
        if self.exported and name == WEIGHTS:
            return self.exported.weights(), self.exported.training
        if not (self.path / name).exists():
            raise StochnetError(f"{self.path} has no {name} yet. Continue its training with --resume.")
        arrays, header = hdf.load(self.path / name, Path(name).stem)
        return migrations.weights_of_version_1(arrays, header) if header["version"] == 1 else arrays, header

    def save_log(self, entries: list[dict[str, Any]]) -> None:
        with atomic(self.path / LOG) as partial:
            partial.write_text("".join(json.dumps(entry) + "\n" for entry in entries))


class ChiefsRun(Run):
    """A run as the other workers of a cluster hold it: they leave all writing to the chief."""

    @contextmanager
    def locked(self) -> Iterator[None]:
        yield

    def save_config(self) -> None: ...

    def clear(self) -> None: ...

    def save(self, name: str, arrays: Mapping[str, np.ndarray], header: dict[str, Any]) -> None: ...

    def save_log(self, entries: list[dict[str, Any]]) -> None: ...


def is_litert(path: Path) -> bool:
    return path.suffix.lower() == SUFFIX and path.is_file()


def _refuse_unless_run(path: Path) -> None:
    if not path.exists():
        raise StochnetError(f"{path} is not a run: it does not exist.")
    if path.suffix == ".keras" or (path / "saved_model.pb").exists():
        raise StochnetError(f"{path} is for other programs. stochnet opens a run, or its export to FILE{SUFFIX}.")
    if not (path / CONFIG).is_file():
        raise StochnetError(f"{path} is not a run: it has no {CONFIG}.")
    if links := [file.name for file in path.iterdir() if file.resolve().parent != path.resolve()]:
        raise StochnetError(f"{path} is refused: {links[0]} is a link to a file outside the run.")


def is_run(folder: Path) -> bool:
    """Whether stochnet wrote the folder's config. It need not be one that can be opened here."""
    try:
        hdf.checked(_SavedConfig, json.loads((folder / CONFIG).read_bytes()))
    except OSError, ValueError:
        return False
    return True


def bundled_names() -> list[str]:
    return sorted(file.parent.name for file in BUNDLED.glob(f"*/{BUNDLED_FILE}"))
