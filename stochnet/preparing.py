"""`stochnet prep`, and the data behind `--data`: a store, or a source that is prepared on the way and cached."""

import dataclasses
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from . import hdf
from .data.clip import Clip, Dataset
from .data.splits import assign_splits
from .data.store import fingerprint, read_store, write_store
from .errors import StochnetError
from .noise import key_of
from .options import FILE_OPTIONS, InputOptions
from .outputs import refuse_existing
from .presets import benchmark_preset
from .progress import log
from .sources import read_source

PathLike = str | os.PathLike[str]
STORES = Path("data")
CACHE = STORES / "cache"
FINGERPRINT_KIND = "0.1.0"  # not the package's version: a run must know its data again after an upgrade


def prep(
    sources: PathLike | Sequence[PathLike],
    output: PathLike | None = None,
    *,
    split_by: str | None = None,
    keep_frames: bool = False,
    seed: int = 0,
    overwrite: bool = False,
    preview: PathLike | None = None,
    **options: Any,
) -> Path:
    """Write one or more sources to a store, by default `data/NAME.h5`, and return its path."""
    paths = [Path(sources)] if isinstance(sources, str | os.PathLike) else [Path(source) for source in sources]
    input_options = InputOptions.of(**options)
    dataset = _merged([read_source(path, input_options) for path in paths])
    store = Path(output or STORES / f"{benchmark_preset(dataset.name) or dataset.name}.h5")
    for target in (store, preview):
        if target:
            refuse_existing(Path(target), overwrite)
    dataset.fingerprint = _fingerprint(dataset, paths, input_options, split_by, seed)
    _prepare(dataset, input_options, split_by, seed)
    if preview:
        from .drawing.preview import write_preview

        write_preview(dataset, Path(preview))
    write_store(dataset, store, keep_frames)
    return store


def read(source: PathLike, **options: Any) -> list[Clip]:
    """The clips of a store, or of anything that `prep` takes, split as `prep` would. `Model.sample` takes a list."""
    return open_data(Path(source), InputOptions.of(**options), keep_frames=True, exact=True).clips


def open_data(path: Path, options: InputOptions, keep_frames: bool = False, exact: bool = False) -> Dataset:
    """With `exact`, pictures come from the source itself rather than from a store's reduced copies."""
    if hdf.is_hdf(path):
        if options != InputOptions():
            raise StochnetError(f"{path} is already prepared, so input options do not apply. Give them to `prep`.")
        return read_store(path)
    dataset = read_source(path, options)
    dataset.fingerprint = _fingerprint(dataset, [path], options, None, 0)
    if exact and not options.pose_model:
        _prepare(dataset, options, None, 0)
        return dataset
    cached = CACHE / f"{dataset.name}-{dataset.fingerprint}{'-frames' * keep_frames}.h5"
    try:
        return read_store(cached)
    except StochnetError:  # not there yet, or damaged: a cache can always be made again
        log.info(f"Preparing {path} ({dataset.format}) as {cached}.")
    _prepare(dataset, options, None, 0)
    write_store(dataset, cached, keep_frames)
    return read_store(cached)


def _prepare(dataset: Dataset, options: InputOptions, split_by: str | None, seed: int) -> None:
    if options.pose_model:
        from .sources.labelling import label_clips

        dataset.clips = label_clips(dataset.clips, options)
        kept = sum(bool(clip.tracks) for clip in dataset.clips)
        if not kept:
            raise StochnetError(f"The pose model found nobody in {dataset.name}.")
        dataset.notes.append(f"Poses are model-labelled; {kept} of {len(dataset.clips)} clips have somebody in them.")
    assign_splits(dataset, split_by, seed)


def _merged(datasets: list[Dataset]) -> Dataset:
    if len(datasets) == 1:
        return datasets[0]
    clips = [clip for dataset in datasets for clip in dataset.clips]
    if len({clip.name for clip in clips}) < len(clips):
        clips = [
            dataclasses.replace(clip, name=f"{number}/{clip.name}")
            for number, dataset in enumerate(datasets, 1)
            for clip in dataset.clips
        ]
    formats = ", ".join(dict.fromkeys(dataset.format for dataset in datasets))
    notes = list(dict.fromkeys(note for dataset in datasets for note in dataset.notes))
    return Dataset(f"{datasets[0].name}-and-{len(datasets) - 1}-more", clips, formats, notes)


def _fingerprint(dataset: Dataset, paths: list[Path], options: InputOptions, *settings: object) -> str:
    """Tracks count by their content. Pictures, too large to read twice, count by their files' size and time."""
    named = [getattr(options, name) for name in FILE_OPTIONS if getattr(options, name)]
    pictured = any(clip.video is not None or clip.background for clip in dataset.clips)
    files = [stamp for path in [*paths, *named] for stamp in _stamps(path)] if pictured else []
    return f"{key_of(FINGERPRINT_KIND, fingerprint(dataset), files, options.stabilise, *settings):016x}"


def _stamps(path: Path) -> Iterator[tuple[str, int, int]]:
    for file in sorted(path.rglob("*")) if path.is_dir() else [path]:
        # stochnet's own outputs may lie inside the source's folder, and must not make it look changed.
        if file.is_file() and file.suffix not in ("", ".h5", ".json", ".jsonl", ".csv"):
            yield file.name, (status := file.stat()).st_size, status.st_mtime_ns
