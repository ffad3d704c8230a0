"""A data set in one HDF5 file: all tracks as one table, and only the pictures that training needs, as JPEG.

The store keeps whole sequences. Windows are cut from them later, so one store serves every history and horizon.
"""

import dataclasses
import itertools
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import StringConstraints

from ..core import hdf, pictures
from ..core.axes import Up
from ..core.clip import Clip, Dataset, Track, Video
from ..core.noise import key_of
from ..core.parallel import ordered_map
from ..core.progress import track as progress
from ..core.runtime import collector_paused
from ..core.skeleton import Skeleton
from .jpeg_table import JpegTable, JpegTableWriter, StoredPictures
from .patches import cut_patches

FRAME_SIDE = 384
BACKGROUND_SIDE = 1024
PLAIN_FIELDS = ("name", "size", "first_frame", "fps", "units", "label", "group", "split")
LATER_FIELDS = ("recording", "pixel_aspect", "up")  # since format version 2
SHORT_VIDEO = 300  # frames

Still = tuple[np.ndarray, tuple[int, int]]  # a reduced JPEG, and the size that the picture had


def fingerprint(dataset: Dataset) -> str:
    """A digest of everything in a data set but its pixels."""
    parts: list[object] = []
    for clip in dataset.clips:
        parts += [[getattr(clip, name) for name in PLAIN_FIELDS], clip.homography, len(clip.video or ())]
        parts += [part for track in clip.tracks for part in (track.id, track.split, track.frames, track.points)]
        parts += [] if clip.times is None else [clip.times]
        parts += [] if clip.camera is None else [clip.camera]
        parts += [] if clip.up is None else [clip.up]
    return f"{key_of(*parts):016x}"


def write_store(dataset: Dataset, path: Path, keep_frames: bool = False) -> None:
    """Clips with object tracks keep a patch per row, unless `keep_frames`; other videos keep reduced frames."""
    header: dict[str, Any] = {"name": dataset.name, "format": dataset.format, "notes": dataset.notes, "clips": []}
    header["fingerprint"] = dataset.fingerprint or fingerprint(dataset)
    tracks = [track for clip in dataset.clips for track in clip.tracks]
    with hdf.create(path, "store", header) as file:
        table = JpegTableWriter(file)
        videos: list[tuple[int, Video]] = []  # each with the place reserved for its first frame
        stills = ordered_map(lambda clip: _still(clip, keep_frames), dataset.clips, chunk=4)
        for clip, still in progress(zip(dataset.clips, stills, strict=True), "Preparing", len(dataset.clips)):
            entry = _describe(clip)
            if _keeps_patches(clip, keep_frames):
                entry["patches"] = _write_patches(clip, table)
            elif clip.video is not None:
                entry["video"] = table.reserve(len(clip.video)), len(clip.video)
                videos.append((entry["video"][0], clip.video))
            if still:
                entry["background"] = table.reserve(1)
                table.put(entry["background"], still[0])
            entry["size"] = clip.size or (clip.video.size if clip.video is not None else still and still[1])
            header["clips"].append(entry)
        _write_frames(videos, table)
        table.close()
        hdf.put_joined(file, "frames", [track.frames for track in tracks], np.int64)
        hdf.put_joined(file, "points", [track.points.ravel() for track in tracks], np.float64)
        hdf.put_joined(file, "boxes", [track.boxes for track in tracks if track.boxes is not None], np.float32, (2,))
        times = [clip.times for clip in dataset.clips if clip.times is not None]
        hdf.put(file, "times", np.concatenate([np.empty(0), *times]))
        cameras = [clip.camera for clip in dataset.clips if clip.camera is not None]
        hdf.put(file, "cameras", np.concatenate([np.empty((0, 3, 3)), *cameras]))


def _describe(clip: Clip) -> dict[str, Any]:
    return {name: getattr(clip, name) for name in (*PLAIN_FIELDS, *LATER_FIELDS)} | {
        "skeleton": clip.skeleton and vars(clip.skeleton),
        "homography": None if clip.homography is None else clip.homography.tolist(),
        "dropped": {reason: int(count) for reason, count in clip.dropped.items()},
        "tracks": [[track.id, len(track.frames), track.split, track.boxes is not None] for track in clip.tracks],
        "classes": [track.label for track in clip.tracks] if any(track.label for track in clip.tracks) else [],
        "times": 0 if clip.times is None else len(clip.times),
        "cameras": 0 if clip.camera is None else len(clip.camera),
        "class_changes": [(number, *change) for number, track in enumerate(clip.tracks) for change in _changes(track)],
    }


def _changes(track: Track) -> list[tuple[int, str]]:
    """Each row from which a track has another class, with that class."""
    if track.labels is None:
        return []
    rows = np.flatnonzero(np.append(True, track.labels[1:] != track.labels[:-1]))
    return list(zip(rows.tolist(), track.labels[rows].tolist(), strict=True))


def _keeps_patches(clip: Clip, keep_frames: bool) -> bool:
    return clip.video is not None and bool(clip.tracks) and clip.skeleton is None and not keep_frames


def _still(clip: Clip, keep_frames: bool) -> Still | None:
    """The scene's picture, or the first frame of a video whose frames are not kept."""
    picture = clip.picture(clip.first_frame) if clip.background or _keeps_patches(clip, keep_frames) else None
    return None if picture is None else (_reduced_jpeg(picture, BACKGROUND_SIDE), pictures.size_of(picture))


def _write_patches(clip: Clip, table: JpegTableWriter) -> int:
    frames = np.concatenate([track.frames for track in clip.tracks])
    points = np.concatenate([track.points[:, 0] for track in clip.steadied().tracks])
    first, patches = table.reserve(len(frames)), cut_patches(clip, frames, points)
    for row, jpeg in ordered_map(lambda patch: (patch[0], pictures.to_jpeg(patch[1], 85)), patches, chunk=64):
        table.put(first + row, jpeg)
    return first


def _write_frames(reserved: list[tuple[int, Video]], table: JpegTableWriter) -> None:
    videos = [video for _, video in reserved]
    places = (place for first, video in reserved for place in range(first, first + len(video)))
    encoded = ordered_map(
        lambda frames: [_reduced_jpeg(frame, FRAME_SIDE) for frame in frames],
        itertools.chain.from_iterable(map(_portions, videos)),
    )
    jpegs = progress(itertools.chain.from_iterable(encoded), "Storing frames", sum(map(len, videos)))
    for place, jpeg in zip(places, jpegs, strict=True):
        table.put(place, jpeg)


def _portions(video: Video) -> Iterator[Iterable[np.ndarray]]:
    """A short video is decoded by the thread that takes it, beside others. A long one is dealt out as it is decoded."""
    frames = video.read()
    if len(video) <= SHORT_VIDEO:
        yield frames
    else:
        yield from itertools.batched(frames, 4, strict=False)


def _reduced_jpeg(picture: np.ndarray, longest: int) -> np.ndarray:
    return pictures.to_jpeg(pictures.resize(picture, pictures.fitted(pictures.size_of(picture), longest)))


@collector_paused()
def read_store(path: Path) -> Dataset:
    file, header = hdf.open_checked(path, "store")
    with hdf.reading(path):
        described, table = hdf.checked(_Header, header), JpegTable(file, path)
        columns = {name: _Cursor(hdf.get_table(file, name)) for name in ("frames", "points", "boxes")}
        for name in ("times", "cameras"):
            columns[name] = _Cursor(hdf.get(file, name) if name in file else np.empty(0))
        clips = []
        # Thousands of clips share one skeleton.
        for fields, entries in itertools.groupby(described.clips, lambda entry: entry.skeleton):
            skeleton = hdf.checked(Skeleton, fields) if fields else None
            clips += [_read_clip(entry, skeleton, columns, table) for entry in entries]
    return Dataset(described.name, clips, described.format, described.notes, described.fingerprint, path)


@dataclasses.dataclass
class _ClipEntry:
    name: str
    size: tuple[int, int] | None
    first_frame: int
    fps: int | float | None
    units: str
    label: str | None
    group: str | None
    split: str | None
    skeleton: dict[str, Any] | None
    homography: list[list[float]] | None
    dropped: dict[str, int]
    tracks: list[tuple[str, int, str | None, bool]]  # the id, the number of rows, the split, and whether it has boxes
    classes: list[str | None] = dataclasses.field(default_factory=list)  # of the tracks, if any has one
    times: int = 0  # how many of the table's times are its own
    cameras: int = 0  # the same for its cameras
    class_changes: list[tuple[int, int, str]] = dataclasses.field(default_factory=list)  # a track, a row and a class
    recording: Annotated[str, StringConstraints(pattern="^[0-9a-f]{16}$")] | None = None
    pixel_aspect: float = 1.0
    up: Up | None = None  # with it, points have three coordinates
    background: int | None = None  # this and the following are places in the JPEG table
    patches: int | None = None
    video: tuple[int, int] | None = None


@dataclasses.dataclass
class _Header:
    name: str
    format: str
    notes: list[str]
    fingerprint: str
    clips: list[_ClipEntry]


@dataclasses.dataclass
class _Cursor:
    array: np.ndarray

    def take(self, count: int) -> np.ndarray:
        if not 0 < count <= len(self.array):
            raise ValueError("its tracks do not match its table")
        taken, self.array = self.array[:count], self.array[count:]
        return taken


def _read_clip(entry: _ClipEntry, skeleton: Skeleton | None, columns: dict[str, _Cursor], table: JpegTable) -> Clip:
    clip = Clip(**{name: getattr(entry, name) for name in (*PLAIN_FIELDS, *LATER_FIELDS)}, skeleton=skeleton)
    clip.dropped = Counter(entry.dropped)
    clip.homography = np.reshape(entry.homography, (3, 3)) if entry.homography else None
    clip.times = columns["times"].take(entry.times) if entry.times else None
    clip.camera = columns["cameras"].take(entry.cameras).reshape(-1, 3, 3) if entry.cameras else None
    stored = partial(StoredPictures, table, size=clip.size or (0, 0), fps=clip.fps)
    if entry.background is not None:
        clip.background = partial(table.picture, entry.background)
    if entry.video:
        clip.video = stored(*entry.video)
    joints, patch = len(clip.skeleton.joints) if clip.skeleton else 1, entry.patches
    dimensions = clip.dimensions
    for name, rows, split, boxed in entry.tracks:
        points = columns["points"].take(rows * joints * dimensions).reshape(rows, joints, dimensions)
        track = Track(name, columns["frames"].take(rows), points, columns["boxes"].take(rows) if boxed else None, split)
        if patch is not None:
            track.patches, patch = stored(patch, rows), patch + rows
        clip.tracks.append(track)
    for track, label in zip(clip.tracks, entry.classes, strict=False):
        track.label = label
    for number, row, name in entry.class_changes:
        if number not in range(len(clip.tracks)):
            raise ValueError("its classes do not match its tracks")
        rows_so_far = np.arange(len(clip.tracks[number].frames))
        clip.tracks[number].labels = np.where(rows_so_far < row, clip.tracks[number].labels_at(rows_so_far), name)
    return clip
