"""`stochnet export`: a run as a LiteRT file, a Keras file or a SavedModel, checked against the run."""

import json
import os
from collections.abc import Callable
from dataclasses import asdict, astuple, replace
from pathlib import Path
from typing import Any

import numpy as np

from ..core.arguments import PathLike, checked
from ..core.config import StochasticConfig
from ..core.errors import StochnetError
from ..core.guard import Guard
from ..core.progress import log
from ..core.runtime import muted
from ..inference.litert import LiteRTNetwork
from ..inference.sampler import Sampler
from ..runs.configs import scheme_of
from ..runs.litert_file import (
    DESCRIPTION,
    SUFFIX,
    LiteRTFile,
    Tensor,
    add_description,
    has_description,
    write_litert_file,
)
from ..runs.run import TRAINED_ON, WEIGHTS, Run
from ..tasks.task import Arrays

DRAWS = 20  # in one call, where the scheme has no number of its own
DRAWS_AT_ANY_SIZE = 5  # each has maps as large as the frame, and twenty would take over a gigabyte
TOLERANCE = 1e-3  # of an output's largest value
OTHER_FORMATS = (".onnx", ".h5", ".hdf5", ".pb", ".pt", ".pth", ".lite", ".litert", ".mlmodel", ".mlpackage", ".zip")
EXTRA_ASSETS = "assets.extra"  # a SavedModel's folder for files that TensorFlow does not read


@checked
def export(run: PathLike, output: PathLike, *, overwrite: bool = False) -> Path:
    """Write a model for use in other programs, once it has been seen to give the run's outputs. Returns its path.

    Args:
        run: A run's folder, or a bundled model's name.
        output: FILE.tflite for LiteRT, which `stochnet.load` also opens; FILE.keras; or a folder, for a SavedModel.
        overwrite: Replace an earlier export.

    Example:
        stochnet.export("runs/a", "model.tflite")
    """
    return export_run(Run.open(os.fspath(run)), Path(output), overwrite)


def export_run(run: Run, output: Path, overwrite: bool, trained_on: np.ndarray | None = None) -> Path:
    """`trained_on` replaces the run's own marks of its training data."""
    if not isinstance(run.config, StochasticConfig):
        raise StochnetError(f"{run.name} generates video. Runs on objects, poses and frames can be exported.")
    suffix, guard = output.suffix.lower(), Guard([run.path], overwrite)
    if suffix in OTHER_FORMATS:
        raise StochnetError(f"stochnet writes no {suffix} files. Give -o FILE.tflite, FILE.keras, or a folder.")
    exporter = Exporter(run, trained_on)
    if suffix in (SUFFIX, ".keras"):
        guard.check(output, has_description)
        write = exporter.to_litert if suffix == SUFFIX else exporter.to_keras
        with guard.staged(output.parent, has_description) as stage:
            write(stage / f"model{suffix}").rename(stage / output.name)
    else:
        _refuse_taken(output, overwrite)
        with guard.staged(output, lambda _: _is_saved_model(output)) as stage:
            exporter.to_saved_model(stage)
    return output


def _is_saved_model(folder: Path) -> bool:
    return (folder / EXTRA_ASSETS / DESCRIPTION).is_file()


def _refuse_taken(folder: Path, overwrite: bool) -> None:
    if not folder.exists() or (folder.is_dir() and not any(folder.iterdir())):
        return
    if not _is_saved_model(folder):
        raise StochnetError(f"{folder} exists and is not a SavedModel from stochnet. Choose another name with -o.")
    if not overwrite:
        raise StochnetError(f"{folder} already exists. Choose another with -o, or replace it with --overwrite.")


class Exporter:
    """Each format is written, read back, and compared with the run's own network."""

    def __init__(self, run: Run, trained_on: np.ndarray | None) -> None:
        # An export goes to other people, so it names no place on this machine.
        self.run = replace(run, config=run.config.updated({"init": ""}), data=run.data | {"store": None})
        self.sampler = Sampler(replace(self.run, config=self.run.config.updated({"precision": "float32"})))
        self.trained_on = self.sampler.trained_on if trained_on is None else trained_on

    def to_litert(self, path: Path) -> Path:
        tensorflow = _tensorflow_export()
        with tensorflow.on_cpu():
            inputs = self._inputs()
            model = tensorflow.litert_model(self.sampler.network, _specification(inputs))
            weights = self.sampler.weights | {TRAINED_ON: self.trained_on}
            write_litert_file(path, model, weights, self._description(inputs))
            exported = LiteRTNetwork(LiteRTFile(path))
            self._check(inputs, lambda batch: exported(batch, batch["noise"]))
        return path

    def to_keras(self, path: Path) -> Path:
        from ..networks.configured import load_network

        inputs = self._inputs()
        with muted():  # on JAX, Keras' file handling is the first to import TensorFlow
            self.sampler.network.save(path)
        add_description(path, self._description(inputs))
        self._check(inputs, load_network(path))
        return path

    def to_saved_model(self, folder: Path) -> None:
        tensorflow = _tensorflow_export()
        with tensorflow.on_cpu():
            inputs = self._inputs()
            tensorflow.write_saved_model(self.sampler.network, _specification(inputs), folder)
            (folder / EXTRA_ASSETS).mkdir()
            (folder / EXTRA_ASSETS / DESCRIPTION).write_text(json.dumps(self._description(inputs)))
            self._check(inputs, lambda batch: tensorflow.run_saved_model(folder, batch))

    def _inputs(self) -> dict[str, Tensor]:
        config, network, scheme = self.sampler.config, self.sampler.network, scheme_of(self.sampler.config)
        inputs = {}
        for name, (sides, dtype) in network.input_shapes().items():
            shape = [None, None, None, *sides[2:]] if name in network.any_size else [None, *sides]
            inputs[name] = Tensor(shape, dtype)
        draws = 1 if scheme.deterministic else config.k if scheme.uses_codebook else min(DRAWS, config.decode_batch)
        if network.any_size:
            draws = min(draws, DRAWS_AT_ANY_SIZE)
        return inputs | {"noise": Tensor([None, draws, config.latent], "float32")}

    def _description(self, inputs: dict[str, Tensor]) -> dict[str, Any]:
        weights, header = self.run.load(WEIGHTS)
        description = self.run.saved_config() | {
            "inputs": {name: asdict(tensor) for name, tensor in inputs.items()},
            "training": {name: header.get(name) for name in ("step", "validation")},
        }
        if "codebook.codes" in weights:
            description |= {name: weights[f"codebook.{name}"].tolist() for name in ("codes", "temperature")}
        return description

    def _check(self, inputs: dict[str, Tensor], exported: Callable[[Arrays], Arrays]) -> None:
        """On made-up examples, since a run's data need not be here."""
        worst = 0.0
        for examples in (1, 3):
            batch = self._made_up(inputs, examples)
            given = exported({name: batch[name] for name in inputs})
            for name, output in self.sampler.network(batch).items():
                expected, found = np.asarray(output), np.asarray(given[name])
                error = np.abs(found - expected).max() if found.shape == expected.shape else np.inf
                share = error / max(np.abs(expected).max(), 1e-6)
                if not share <= TOLERANCE:
                    raise StochnetError(
                        f"The export's {name} differ from the run's by {share:.2g} of their size. Nothing is written."
                    )
                worst = max(worst, share)
        log.info(f"The export gives the run's outputs, to {worst:.1g} of their size.")

    def _made_up(self, inputs: dict[str, Tensor], examples: int) -> Arrays:
        """All arrays of a batch, so that one which the export lacks would show. 0 and 1 suit points and flags alike."""
        random, batch = np.random.default_rng(examples), {}
        for name, (sides, dtype) in self.run.config.shapes().items():
            batch[name] = random.integers(256 if dtype == "uint8" else 2, size=(examples, *sides)).astype(dtype)
        _, draws, latent = inputs["noise"].shape
        return batch | {"noise": random.standard_normal((examples, draws or 1, latent or 1), np.float32)}


def _specification(inputs: dict[str, Tensor]) -> dict[str, Any]:
    return {name: astuple(tensor) for name, tensor in inputs.items()}


def _tensorflow_export() -> Any:
    from .. import backend

    if backend.ON_JAX:
        raise StochnetError("LiteRT files and SavedModels are made by TensorFlow. Set KERAS_BACKEND=tensorflow.")
    from ..backend import tensorflow_export

    return tensorflow_export
