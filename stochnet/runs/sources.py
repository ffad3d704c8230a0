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
from ..perception.classes import MOVING, known_classes
from ..perception.model_files import POSE_LANDMARKER, YOLOX_NANO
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
    if exact and options.finds_objects:
        return _on_own_videos(_cached(dataset, options, keep_frames=False), dataset)
    if exact and not options.finds_poses:
        prepare(dataset, options, None, 0)
        return dataset
    return _cached(dataset, options, keep_frames)


def _on_own_videos(stored: Dataset, source: Dataset) -> Dataset:
    """Tracks that were found once, for training, serve scoring too."""
    for clip, original in zip(stored.clips, source.clips, strict=True):
        clip.video, clip.background = original.video, None
        for track in clip.tracks:
            track.patches = None
    return stored


def _cached(dataset: Dataset, options: InputOptions, keep_frames: bool) -> Dataset:
    cached = CACHE / f"{dataset.name}-{key_of(dataset.fingerprint, details(dataset), keep_frames):016x}.h5"
    try:
        return read_store(cached)
    except StochnetError:  # not there yet, or damaged: a cache can always be made again
        log.info(f"Preparing {dataset.name} ({dataset.format}) as {cached}.")
    prepare(dataset, options, None, 0)
    write_store(dataset, cached, keep_frames)
    return read_store(cached)


def prepare(dataset: Dataset, options: InputOptions, split_by: str | None, seed: int) -> None:
    if options.finds_objects:
        dataset.clips = [with_objects(clip, options) for clip in dataset.clips]
        kept = sum(bool(clip.tracks) for clip in dataset.clips)
        if not kept:
            raise StochnetError(f"--detect {options.detect} found nothing in {dataset.name}.")
        dataset.notes.append(
            f"Tracks are model-labelled, by --detect {options.detect}; {kept} of {len(dataset.clips)} clips have some."
        )
    elif options.finds_poses:
        from ..perception.labelling import label_clips

        dataset.clips = label_clips(dataset.clips, options)
        kept = sum(bool(clip.tracks) for clip in dataset.clips)
        if not kept:
            raise StochnetError(f"The pose model found nobody in {dataset.name}.")
        dataset.notes.append(f"Poses are model-labelled; {kept} of {len(dataset.clips)} clips have somebody in them.")
    assign_splits(dataset, split_by, seed)


def with_objects(clip: Clip, options: InputOptions, places: np.ndarray | None = None) -> Clip:
    """The clip with what --detect finds in its video, or in some frames of it; in metres if there is a homography."""
    from ..perception.finding import find_objects
    from ..readers.ground import in_metres

    homography = homography_of(options)
    clip = find_objects(clip, options, places)
    return clip if homography is None else in_metres(clip, homography)


def homography_of(options: InputOptions) -> np.ndarray | None:
    from ..readers.scenery import read_homography

    return read_homography(options.homography, options.homography_order) if options.homography else None


def source_fingerprint(dataset: Dataset, options: InputOptions, *settings: object) -> str:
    """A digest of a source's content and of how it is prepared. A copy has the same, wherever it lies."""
    identify(dataset.clips)
    parts: list[object] = [clip.recording for clip in dataset.clips if clip.recording]
    parts += ordered_map(digest_of_picture, [clip.background for clip in dataset.clips if clip.background])
    if options.finds_poses:
        parts.append(digest_of_file(POSE_LANDMARKER.path(options.pose_model or options.detect_model)))
    if options.detect == "objects":
        parts += [digest_of_file(YOLOX_NANO.path(options.detect_model)), known_classes(options.classes or MOVING)]
    if options.finds_objects:
        parts += [options.detect, key_of(homography_of(options))]
    return f"{key_of(FINGERPRINT_KIND, fingerprint(dataset), parts, options.stabilise, *settings):016x}"


def details(dataset: Dataset) -> int:
    """A digest of what a store keeps and the fingerprint leaves out, which the cache must notice too."""
    tracks = [track for clip in dataset.clips for track in clip.tracks]
    return key_of(__version__, *(part for track in tracks for part in (track.label, track.labels, track.boxes)))
