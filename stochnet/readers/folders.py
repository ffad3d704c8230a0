"""Folders of track files, pose files and MOT sequences, to any depth."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..core.clip import Clip, Dataset
from ..core.errors import StochnetError
from ..core.options import InputOptions
from ..core.progress import log, track
from ..media.picture_files import is_picture, natural_key
from ..media.video import is_video
from ..media.video_file import is_video_file
from . import benchmarks, formats, mot_sequence, recording, subjects, videos
from .files import NotTracksError
from .files.text import name_of
from .poses import bvh, trc
from .table.reader import SUFFIXES
from .videos import SPLITS

# Files that are expected beside tracks and are none themselves.
SIDE_FILES = (
    *("readme*", "license*", "licence*", "clips.csv", "*meta.csv", "~$*", "*~", "*.bak"),
    *("h.txt", "h_*.txt", "groups.txt", "destinations.txt"),
)


@dataclass(frozen=True)
class Found:
    dataset: Dataset  # without clips if the folder has no tracks or poses
    unread: list[NotTracksError]  # why each other file is none


def read(folder: Path, options: InputOptions) -> Found:
    if not (folder / videos.LISTING).is_file() and _has_reader(folder, options):
        return _read_as_one(folder, options)
    sources, films = _search(folder, options)
    listings = subjects.find_listings(folder, sources)
    sources = [source for source in sources if source not in listings]
    entries = _listed(folder, sources)
    if not entries:
        return Found(Dataset("", []), [])
    parts, unread = {}, {}
    for source in track(entries, "Reading tracks", len(entries)):
        stem = source.with_suffix("")
        video = films.get(stem) or (stem if source.is_file() and stem.is_dir() and is_video(stem) else None)
        if video and (options.up or bvh.recognises(source) or trc.recognises(source)):
            video = None  # a film of the same take, on which points in space have no place
        try:
            parts[source] = recording.read(source, options, video)
        except NotTracksError as error:
            unread[source] = error
    if not parts:
        return Found(Dataset("", []), list(unread.values()))

    benchmark = benchmarks.dataset_name(folder, list(parts))
    for source, reason in unread.items():
        if benchmark and source.parent.name in SPLITS:  # without it, the scores would not be the benchmark's
            raise reason
        log.warning(f"Left out: {reason}")
    if unlisted := [source for source in sources if source not in entries]:
        log.warning(
            f"Left out: {len(unlisted):,} files that {videos.LISTING} does not list, such as {unlisted[0].name}."
        )
    dataset = _merged(folder, benchmark or name_of(folder), parts, entries)
    rows = {source: row for listing in listings.values() for source, row in listing.items()}
    subjects.describe([(clip, rows.get(source, {})) for source, part in parts.items() for clip in part.clips])
    used = {Path(clip.name).name for clip in dataset.clips if clip.video is not None}
    in_space = {source.with_suffix("") for source, part in parts.items() if part.clips[0].dimensions == 3}
    if lone := [film for stem, film in films.items() if stem.name not in used and stem not in in_space]:
        log.warning(
            f"Left out: {len(lone):,} videos without a track file of their name, such as {lone[0].name}. "
            f"To read the videos alone, add --format {videos.NAME}."
        )
    return Found(dataset, list(unread.values()))


def _read_as_one(folder: Path, options: InputOptions) -> Found:
    """A folder that is one reader's format as a whole."""
    try:
        dataset = recording.read(folder, options)
    except NotTracksError as error:
        return Found(Dataset("", []), [error])
    for clip in dataset.clips:
        clip.split = clip.split or _split_of(Path(clip.name))
    return Found(dataset, [])


def _search(folder: Path, options: InputOptions) -> tuple[list[Path], dict[Path, Path]]:
    """What may hold tracks or poses, and the videos by their path without its suffix."""
    if folds := benchmarks.eth_ucy_folds(folder):
        raise StochnetError(
            f"{folder} holds the folds {', '.join(folds)}, each of which tests on what the others train on. "
            f"Choose one, such as {folder / folds[0]}."
        )
    if drone := benchmarks.drone_files(folder):
        return sorted(drone, key=natural_key), {}
    sources, films = [], {}
    for path in _walk(folder, options, set()):
        if is_video_file(path) or is_picture(path):
            films[path.with_suffix("")] = path
        elif not any(map(Path(path.name.lower()).match, SIDE_FILES)) and _may_hold_tracks(path, options):
            sources.append(path)
    return sources, films


def _may_hold_tracks(path: Path, options: InputOptions) -> bool:
    may_be_table = path.suffix.lower() in SUFFIXES and options.format not in formats.readers()
    return may_be_table or _has_reader(path, options)


def _has_reader(path: Path, options: InputOptions) -> bool:
    reader = formats.reader_of(path, options)
    return reader is not None and reader.recognises(path)


def _walk(folder: Path, options: InputOptions, seen: set[Path]) -> Iterator[Path]:
    """Files other than single pictures, and the subfolders that one reader takes whole."""
    if folder.resolve() in seen:  # a link back up
        return
    seen.add(folder.resolve())
    children = [path for path in folder.iterdir() if not path.name.startswith((".", "__MACOSX"))]
    others = [path for path in children if not (is_picture(path) or is_video_file(path))]
    if len(seen) > 1 and others and _has_reader(folder, options):
        yield folder
    elif mot_sequence.is_sequence(folder):
        if (folder / mot_sequence.TRUTH).is_file():
            yield folder / mot_sequence.TRUTH
        else:
            log.warning(f"{folder} is a MOT sequence without {mot_sequence.TRUTH}, so it has no tracks.")
    else:
        films = videos.video_files(children) if others else filter(is_video_file, children)
        for path in sorted([*others, *films], key=natural_key):
            if path.is_dir():
                yield from _walk(path, options, seen)
            elif path.is_file():
                yield path


def _listed(folder: Path, sources: list[Path]) -> dict[Path, Clip]:
    """The sources to read, each with what clips.csv says of it, of its video or of its sequence."""
    listing = folder / videos.LISTING
    if not sources or not listing.is_file():
        return dict.fromkeys(sources, Clip(""))

    def key(path: Path) -> Path:
        return path.parent.parent if path.match("gt/gt.txt") else path if path.is_dir() else path.with_suffix("")

    listed = dict(videos.listed_clips(listing))
    entries = {key(path): clip for path, clip in listed.items() if path not in sources}
    chosen = {source: listed.get(source) or entries.get(key(source)) for source in sources}
    return {source: entry for source, entry in chosen.items() if entry}


def _merged(folder: Path, name: str, parts: dict[Path, Dataset], entries: dict[Path, Clip]) -> Dataset:
    notes = list(dict.fromkeys(note for part in parts.values() for note in part.notes))
    named: dict[str, tuple[str, Clip]] = {}
    for source, part in parts.items():
        entry = entries[source]
        for clip in part.clips:
            clip.label, clip.group = entry.label or clip.label, entry.group or clip.group
            clip.split = entry.split or _split_of(source.relative_to(folder) / clip.name) or clip.split
            short, full = _names(folder, source, clip, part.name)
            # A tool may save one result both as CSV and as JSON.
            if not _same_tracks(named.setdefault(full, (short, clip))[1], clip):
                raise StochnetError(f"{folder} holds 2 files for the clip '{full}'. Rename one.")
    # The split is no part of a clip's name, unless train/a.txt and test/a.txt would then share one.
    counts = Counter(short for short, _ in named.values())
    for full, (short, clip) in named.items():
        clip.name = short if counts[short] == 1 else full
    clips = [clip for _, clip in named.values()]
    if len({clip.skeleton for clip in clips}) > 1 or len({clip.units for clip in clips} - {"units"}) > 1:
        raise StochnetError(f"{folder} mixes files of different units or skeletons. Give each kind its own folder.")
    return Dataset(name, clips, ", ".join(dict.fromkeys(part.format for part in parts.values())), notes)


def _same_tracks(first: Clip, second: Clip) -> bool:
    if first is second:
        return True
    if first.skeleton != second.skeleton or len(first.tracks) != len(second.tracks):
        return False
    return all(
        a.id == b.id and np.array_equal(a.frames, b.frames) and np.allclose(a.points, b.points, equal_nan=True)
        for a, b in zip(first.tracks, second.tracks, strict=True)
    )


def _split_of(relative: Path) -> str | None:
    return next((SPLITS[part.lower()] for part in relative.parts[:-1] if part.lower() in SPLITS), None)


def _names(folder: Path, source: Path, clip: Clip, file_name: str) -> tuple[str, str]:
    """Without and with the folder of its split."""
    parents, name = source.relative_to(folder).parts[:-1], clip.name
    if benchmarks.is_drone_file(source):
        parents = tuple(part for part in parents if part.lower() in SPLITS)
    elif source.match("gt/gt.txt"):
        parents = parents[:-2]
    elif source.is_dir() and name != source.name:
        parents = (*parents, source.name)
    elif not name.startswith(file_name):
        name = f"{file_name}/{name}"
    others = [part for part in parents if part.lower() not in SPLITS]
    return "/".join([*others, name]), "/".join([*parents, name])
