"""`stochnet prep`: from sources to a store."""

import dataclasses
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ..core.clip import Clip, Dataset
from ..core.options import InputOptions
from ..core.outputs import refuse_existing
from ..readers import read_source
from ..runs.preparing import STORES, PathLike, open_data, prepare, source_fingerprint
from ..runs.presets import benchmark_preset
from ..store.store import write_store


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
    dataset.fingerprint = source_fingerprint(dataset, paths, input_options, split_by, seed)
    prepare(dataset, input_options, split_by, seed)
    if preview:
        from ..drawing.preview import write_preview

        write_preview(dataset, Path(preview))
    write_store(dataset, store, keep_frames)
    return store


def read(source: PathLike, **options: Any) -> list[Clip]:
    """The clips of a store, or of anything that `prep` takes, split as `prep` would. `Model.sample` takes a list."""
    return open_data(Path(source), InputOptions.of(**options), keep_frames=True, exact=True).clips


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
