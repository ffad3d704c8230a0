"""Folders of track files, pose files and MOT sequences, to any depth."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from ..core.clip import Clip, Dataset
from ..core.errors import StochnetError
from ..core.options import InputOptions
from ..core.progress import log, track
from ..media.picture_files import natural_key
from ..media.video import is_video
from ..media.video_file import is_video_file
from . import annotated, benchmarks, videos
from .tracks import mot_sequence, track_file
from .videos import SPLITS

SUFFIXES = {".txt", ".csv", ".tsv", ".tab", ".dat", ".ndjson", ".jsonl", ".json"}
# Files that are expected beside tracks and are none themselves.
SIDE_FILES = ("readme*", "license*", "licence*", "clips.csv", "h.txt", "h_*.txt", "*meta.csv", "groups.txt")


@dataclass(frozen=True)
class Found:
    files: dict[Path, Clip]  # each with the label, group and split that clips.csv gives it
    unread: dict[Path, StochnetError]  # why each other text file is none
    videos: dict[Path, Path]  # by path without suffix


def search(folder: Path, options: InputOptions) -> Found:
    if folds := benchmarks.eth_ucy_folds(folder):
        raise StochnetError(
            f"{folder} holds the folds {', '.join(folds)}, each of which tests on what the others train on. "
            f"Choose one, such as {folder / folds[0]}."
        )
    if drone := benchmarks.drone_files(folder):
        return Found(dict.fromkeys(sorted(drone, key=natural_key), Clip("")), {}, {})
    files, unread, films = [], {}, {}
    for path in _walk(folder, set()):
        if is_video_file(path):
            films[path.with_suffix("")] = path
        elif path.suffix.lower() in SUFFIXES and not any(map(Path(path.name.lower()).match, SIDE_FILES)):
            try:
                if path.match("gt/gt.txt") or not annotated.pose_format(path, options):
                    track_file.recognise(path, options)
                files.append(path)
            except StochnetError as error:
                unread[path] = error
    return Found(_listed(folder, files), unread, films)


def read(folder: Path, found: Found, options: InputOptions) -> Dataset:
    benchmark = benchmarks.dataset_name(folder, list(found.files))
    for file, error in found.unread.items():
        if benchmark and file.parent.name in SPLITS:  # without it, the scores would not be the benchmark's
            raise error
        log.warning(f"Left out: {error}")
    dataset = Dataset(benchmark or annotated.name_of(folder), [])
    formats, named = [], []
    for file, entry in track(found.files.items(), "Reading tracks", len(found.files)):
        part = _read_file(file, found, options)
        for clip in part.clips:
            clip.label, clip.group = entry.label or clip.label, entry.group or clip.group
            clip.split = entry.split or _split_of(file.relative_to(folder)) or clip.split
        formats.append(part.format)
        dataset.notes += [note for note in part.notes if note not in dataset.notes]
        named += [(clip, *_names(folder, file, clip, part.name)) for clip in part.clips]
    # The split is no part of a clip's name, unless train/a.txt and test/a.txt would then share one.
    counts = Counter(short for _, short, _ in named)
    full_counts = Counter(full for _, _, full in named)
    for clip, short, full in named:
        if full_counts[full] > 1:
            raise StochnetError(f"{folder} holds {full_counts[full]} files for the clip '{full}'. Rename one.")
        clip.name = short if counts[short] == 1 else full
        dataset.clips.append(clip)
    if len({(clip.skeleton, clip.units) for clip in dataset.clips if clip.units != "units"}) > 1:
        raise StochnetError(f"{folder} mixes files of different units or skeletons. Give each kind its own folder.")
    if lone := sorted(set(found.videos) - {file.with_suffix("") for file in found.files}):
        log.warning(
            f"Left out: {len(lone):,} videos without a track file of their name, such as {found.videos[lone[0]].name}. "
            f"To read the videos alone, add --format {videos.NAME}."
        )
    dataset.format = ", ".join(dict.fromkeys(formats))
    return dataset


def _listed(folder: Path, files: list[Path]) -> dict[Path, Clip]:
    """The files to read, each with what clips.csv says of it, of its video or of its sequence."""
    listing = folder / videos.LISTING
    if not files or not listing.is_file():
        return dict.fromkeys(files, Clip(""))
    entries = {path if path.is_dir() else path.with_suffix(""): clip for path, clip in videos.listed_clips(listing)}
    keys = {file: file.parent.parent if file.match("gt/gt.txt") else file.with_suffix("") for file in files}
    listed = {file: entries[key] for file, key in keys.items() if key in entries}
    if unlisted := [file for file in files if file not in listed]:
        log.warning(f"Left out: {len(unlisted):,} files that {listing} does not list, such as {unlisted[0].name}.")
    return listed


def _walk(folder: Path, seen: set[Path]) -> Iterator[Path]:
    if folder.resolve() in seen:  # a link back up
        return
    seen.add(folder.resolve())
    if mot_sequence.is_sequence(folder):
        if (folder / mot_sequence.TRUTH).is_file():
            yield folder / mot_sequence.TRUTH
        else:
            log.warning(f"{folder} is a MOT sequence without {mot_sequence.TRUTH}, so it has no tracks.")
        return
    for path in sorted(folder.iterdir(), key=natural_key):
        if not path.name.startswith((".", "__MACOSX")):
            yield from _walk(path, seen) if path.is_dir() else [path] if path.is_file() else []


def _read_file(file: Path, found: Found, options: InputOptions) -> Dataset:
    video = found.videos.get(stem := file.with_suffix("")) or (stem if stem.is_dir() and is_video(stem) else None)
    if module := annotated.pose_format(file, options):
        return annotated.read_poses(module, file, options, video)
    return annotated.read_tracks(file, options, video)


def _split_of(relative: Path) -> str | None:
    return next((SPLITS[part.lower()] for part in relative.parts[:-1] if part.lower() in SPLITS), None)


def _names(folder: Path, file: Path, clip: Clip, file_name: str) -> tuple[str, str]:
    """Without and with the folder of its split."""
    parents = file.relative_to(folder).parts[:-1]
    if benchmarks.is_drone_file(file):
        parents = tuple(part for part in parents if part.lower() in SPLITS)
    elif file.match("gt/gt.txt"):
        parents = parents[:-2]
    name = clip.name if clip.name.startswith(file_name) else f"{file_name}/{clip.name}"
    others = [part for part in parents if part.lower() not in SPLITS]
    return "/".join([*others, name]), "/".join([*parents, name])
