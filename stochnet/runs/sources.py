"""From whatever a user gives as data to clips. For training, a source is prepared into a store, which is cached."""

import copy
import dataclasses
import os
import sys
from pathlib import Path
from typing import Any

import numpy as np

from .. import __version__
from ..core import hdf
from ..core.clip import Clip, Dataset
from ..core.config import Config
from ..core.errors import StochnetError
from ..core.noise import key_of
from ..core.options import InputOptions
from ..core.parallel import ordered_map
from ..core.progress import log
from ..readers import read_source
from ..readers.arrays import read_arrays
from ..store.identity import digest_of_file, digest_of_picture, identify
from ..store.splits import assign_splits
from ..store.store import fingerprint, read_store, write_store

Source = Any  # a path, a DataFrame, an array, or a list of arrays or of clips
STORES = Path("data")
CACHE = STORES / "cache"
FINGERPRINT_KIND = "0.1.0"  # not the package's version: a run must know its data again after an upgrade


def read_any(source: Source, options: InputOptions, config: Config | None = None) -> Dataset:
    """A store or a source, as it is. The `config` tells what the rows and joints of an array are."""
    if isinstance(source, str | os.PathLike):
        if not hdf.is_own(Path(source)):
            return read_source(Path(source), options)
        _refuse_options(options, f"{source} is already prepared", "prep")
        return read_store(Path(source))
    if "pandas" in sys.modules and isinstance(source, sys.modules["pandas"].DataFrame):
        from ..readers import read_dataframe

        return read_dataframe(source, options)
    parts = list(source) if isinstance(source, list | tuple) else [source]
    if parts and all(isinstance(part, Clip) for part in parts):
        _refuse_options(options, "These clips are already read", "read")
        clips = [dataclasses.replace(clip, tracks=list(map(copy.copy, clip.tracks))) for clip in parts]
        return Dataset("clips", clips, "clips")
    if parts and all(isinstance(part, np.ndarray) for part in parts):
        return read_arrays(parts, options, getattr(config, "skeleton", None), getattr(config, "step_seconds", 0))
    raise StochnetError(
        f"Data must be a path, a DataFrame, an array, or a list of arrays or of clips, and not {source!r:.60}."
    )


def _refuse_options(options: InputOptions, reason: str, command: str) -> None:
    if options != InputOptions():
        raise StochnetError(f"{reason}, so input options do not apply. Give them to `{command}`.")


def open_data(
    source: Source,
    options: InputOptions,
    config: Config | None = None,
    keep_frames: bool = False,
    exact: bool = False,
    name: str | None = None,
) -> Dataset:
    """Split and labelled data. With `exact`, pictures are the source's own rather than a store's reduced copies.

    With `name`, a source that is named after its file takes that one, since its split follows from its name.
    """
    dataset = read_any(source, options, config)
    if dataset.store:
        return dataset
    if name and [clip.name for clip in dataset.clips] == [dataset.name]:
        dataset.name = dataset.clips[0].name = name
    dataset.fingerprint = source_fingerprint(dataset, options, None, 0)
    if exact and not options.pose_model:
        prepare(dataset, options, None, 0)
        return dataset
    cached = CACHE / f"{dataset.name}-{key_of(dataset.fingerprint, details(dataset), keep_frames):016x}.h5"
    try:
        return read_store(cached)
    except StochnetError:  # not there yet, or damaged: a cache can always be made again
        log.info(f"Preparing {dataset.name} ({dataset.format}) as {cached}.")
    prepare(dataset, options, None, 0)
    write_store(dataset, cached, keep_frames)
    return read_store(cached)


def prepare(dataset: Dataset, options: InputOptions, split_by: str | None, seed: int) -> None:
    if options.pose_model:
        from ..perception.labelling import label_clips

        dataset.clips = label_clips(dataset.clips, options)
        kept = sum(bool(clip.tracks) for clip in dataset.clips)
        if not kept:
            raise StochnetError(f"The pose model found nobody in {dataset.name}.")
        dataset.notes.append(f"Poses are model-labelled; {kept} of {len(dataset.clips)} clips have somebody in them.")
    assign_splits(dataset, split_by, seed)


def source_fingerprint(dataset: Dataset, options: InputOptions, *settings: object) -> str:
    """A digest of a source's content and of how it is prepared. A copy has the same, wherever it lies."""
    identify(dataset.clips)
    parts: list[object] = [clip.recording for clip in dataset.clips if clip.recording]
    parts += ordered_map(digest_of_picture, [clip.background for clip in dataset.clips if clip.background])
    parts += [digest_of_file(options.pose_model)] if options.pose_model and options.pose_model.is_file() else []
    return f"{key_of(FINGERPRINT_KIND, fingerprint(dataset), parts, options.stabilise, *settings):016x}"


def details(dataset: Dataset) -> int:
    """A digest of what a store keeps and the fingerprint leaves out, which the cache must notice too."""
    tracks = [track for clip in dataset.clips for track in clip.tracks]
    return key_of(__version__, *(part for track in tracks for part in (track.label, track.boxes)))
