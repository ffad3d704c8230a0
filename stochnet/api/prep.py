"""`stochnet prep`: from sources to a store."""

import dataclasses
from pathlib import Path
from typing import Any

from ..core.arguments import PathLike, checked, listed
from ..core.clip import Dataset
from ..core.errors import StochnetError
from ..core.guard import Guard, is_own_drawing, is_own_hdf
from ..core.options import InputOptions
from ..runs.presets import benchmark_preset
from ..runs.sources import STORES, prepare, read_any, source_fingerprint
from ..store.store import write_store


@checked
def prep(
    sources: Any,
    output: PathLike | None = None,
    *,
    split_by: str | None = None,
    keep_frames: bool = False,
    seed: int = 0,
    overwrite: bool = False,
    preview: PathLike | None = None,
    **options: Any,
) -> Path:
    """Read sources into a store, and return its path.

    Args:
        sources: A path, a DataFrame, an array, or a list of these.
        output: The store; by default `data/NAME.h5`.
        split_by: "track" or "clip", for data that has no split of its own.
        keep_frames: Keep whole frames beside object tracks, and not only patches.
        seed: Of the split.
        overwrite: Replace an earlier store and preview.
        preview: A picture on which to draw the tracks.
        **options: The input options, such as `tracks` and `fps`.
    """
    sources, input_options = listed(sources), InputOptions.given(**options)
    if not sources:
        raise StochnetError("There is no source to prepare.")
    dataset = _merged([read_any(source, input_options) for source in sources])
    if dataset.store:
        raise StochnetError(f"{dataset.store} is a store already.")
    store = Path(output or STORES / f"{benchmark_preset(dataset.name) or dataset.name}.h5")
    guard, is_store = Guard([*sources, *vars(input_options).values()], overwrite), is_own_hdf("store")
    guard.check(store, is_store)
    if preview:
        guard.check(Path(preview), is_own_drawing)
        if Path(preview).suffix.lower() not in (".png", ".jpg", ".jpeg") or Path(preview).resolve() == store.resolve():
            raise StochnetError(f"The preview {preview} must be a .png or .jpg file of its own.")
    dataset.fingerprint = source_fingerprint(dataset, input_options, split_by, seed)
    prepare(dataset, input_options, split_by, seed)
    with guard.staged(store.parent, is_store) as stage:
        write_store(dataset, stage / store.name, keep_frames)
        if preview:
            from ..drawing.preview import write_preview

            with guard.staged(Path(preview).parent, is_own_drawing) as beside:
                write_preview(dataset, beside / Path(preview).name)
    return store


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
