"""`stochnet prep`, and the data behind `--data`: a store, or a source that is prepared on the way and cached."""

import os
from collections.abc import Iterator
from pathlib import Path

from ..core import hdf
from ..core.clip import Dataset
from ..core.errors import StochnetError
from ..core.noise import key_of
from ..core.options import FILE_OPTIONS, InputOptions
from ..core.progress import log
from ..readers import read_source
from ..store.splits import assign_splits
from ..store.store import fingerprint, read_store, write_store

PathLike = str | os.PathLike[str]
STORES = Path("data")
CACHE = STORES / "cache"
FINGERPRINT_KIND = "0.1.0"  # not the package's version: a run must know its data again after an upgrade


def open_data(path: Path, options: InputOptions, keep_frames: bool = False, exact: bool = False) -> Dataset:
    """With `exact`, pictures come from the source itself rather than from a store's reduced copies."""
    if hdf.is_hdf(path):
        if options != InputOptions():
            raise StochnetError(f"{path} is already prepared, so input options do not apply. Give them to `prep`.")
        return read_store(path)
    dataset = read_source(path, options)
    dataset.fingerprint = source_fingerprint(dataset, [path], options, None, 0)
    if exact and not options.pose_model:
        prepare(dataset, options, None, 0)
        return dataset
    cached = CACHE / f"{dataset.name}-{dataset.fingerprint}{'-frames' * keep_frames}.h5"
    try:
        return read_store(cached)
    except StochnetError:  # not there yet, or damaged: a cache can always be made again
        log.info(f"Preparing {path} ({dataset.format}) as {cached}.")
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


def source_fingerprint(dataset: Dataset, paths: list[Path], options: InputOptions, *settings: object) -> str:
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
