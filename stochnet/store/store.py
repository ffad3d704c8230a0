"""A data set in one HDF5 file: all tracks as one table, and only the pictures that training needs, as JPEG.

The store keeps whole sequences. Windows are cut from them later, so one store serves every history and horizon.
"""

import dataclasses
import itertools
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ..core import hdf, pictures
from ..core.clip import Clip, Dataset, Track, Video
from ..core.noise import key_of
from ..core.parallel import ordered_map
from ..core.progress import track as progress
from ..core.skeleton import Skeleton
from .jpeg_table import Album, AlbumWriter, StoredPictures
from .patches import cut_patches

FRAME_SIDE = 384
BACKGROUND_SIDE = 1024
PLAIN_FIELDS = ("name", "size", "first_frame", "fps", "units", "label", "group", "split")
SHORT_VIDEO = 300  # frames

Still = tuple[np.ndarray, tuple[int, int]]  # a reduced JPEG, and the size that the picture had


def fingerprint(dataset: Dataset) -> str:
    """A digest of everything in a data set but its pixels."""
    parts: list[object] = []
    for clip in dataset.clips:
        parts += [[getattr(clip, name) for name in PLAIN_FIELDS], clip.homography, len(clip.video or ())]
        parts += [part for track in clip.tracks for part in (track.id, track.split, track.frames, track.points)]
    return f"{key_of(*parts):016x}"


def write_store(dataset: Dataset, path: Path, keep_frames: bool = False) -> None:
    """Clips with object tracks keep a patch per row, unless `keep_frames`; other videos keep reduced frames."""
    header: dict[str, Any] = {"name": dataset.name, "format": dataset.format, "notes": dataset.notes, "clips": []}
    header["fingerprint"] = dataset.fingerprint or fingerprint(dataset)
    tracks = [track for clip in dataset.clips for track in clip.tracks]
    with hdf.create(path, "store", header) as file:
        album = AlbumWriter(file)
        stills = ordered_map(_still, [clip for clip in dataset.clips if clip.background])
        for clip in progress(dataset.clips, "Preparing", len(dataset.clips)):
            still = next(stills) if clip.background else None
            header["clips"].append(_describe(clip) | _write_pictures(clip, still, album, keep_frames))
        _write_frames(dataset.clips, header["clips"], album)
        album.close()
        hdf.put(file, "frames", np.concatenate([np.empty(0, np.int64), *(track.frames for track in tracks)]))
        hdf.put(file, "points", np.concatenate([np.empty(0), *(track.points.ravel() for track in tracks)]))
        boxes = [track.boxes for track in tracks if track.boxes is not None]
        hdf.put(file, "boxes", np.concatenate([np.empty((0, 2)), *boxes], dtype=np.float32))


def _describe(clip: Clip) -> dict[str, Any]:
    return {name: getattr(clip, name) for name in PLAIN_FIELDS} | {
        "skeleton": clip.skeleton and vars(clip.skeleton),
        "homography": None if clip.homography is None else clip.homography.tolist(),
        "dropped": {reason: int(count) for reason, count in clip.dropped.items()},
        "tracks": [[track.id, len(track.frames), track.split, track.boxes is not None] for track in clip.tracks],
    }


def _still(clip: Clip) -> Still:
    """The scene's picture, or else the video's first frame."""
    picture = clip.background() if clip.background else clip.picture(clip.first_frame)
    assert picture is not None
    return _reduced_jpeg(picture, BACKGROUND_SIDE), pictures.size_of(picture)


def _write_pictures(clip: Clip, still: Still | None, album: AlbumWriter, keep_frames: bool) -> dict[str, Any]:
    places: dict[str, Any] = {}
    if clip.video is not None and clip.tracks and clip.skeleton is None and not keep_frames:
        frames = np.concatenate([track.frames for track in clip.tracks])
        points = np.concatenate([track.points[:, 0] for track in clip.tracks])
        places["patches"] = first = album.reserve(len(frames))
        cut = cut_patches(clip, frames, points)
        for row, jpeg in ordered_map(lambda patch: (patch[0], pictures.to_jpeg(patch[1], 85)), cut, chunk=64):
            album.put(first + row, jpeg)
        still = still or _still(clip)
    elif clip.video is not None:
        places["video"] = [album.reserve(len(clip.video)), len(clip.video)]
    if still:
        places["background"] = album.reserve(1)
        album.put(places["background"], still[0])
    size = clip.video.size if clip.video is not None else still and still[1]
    return places | {"size": clip.size or size}


def _write_frames(clips: list[Clip], entries: list[dict[str, Any]], album: AlbumWriter) -> None:
    """Fill the places that were reserved for videos."""
    videos = [clip.video for clip, entry in zip(clips, entries, strict=True) if clip.video and "video" in entry]
    spans = [entry["video"] for entry in entries if "video" in entry]
    places = (place for first, count in spans for place in range(first, first + count))
    encoded = ordered_map(
        lambda frames: [_reduced_jpeg(frame, FRAME_SIDE) for frame in frames],
        itertools.chain.from_iterable(map(_portions, videos)),
    )
    jpegs = progress(itertools.chain.from_iterable(encoded), "Storing frames", sum(map(len, videos)))
    for place, jpeg in zip(places, jpegs, strict=True):
        album.put(place, jpeg)


def _portions(video: Video) -> Iterator[Iterable[np.ndarray]]:
    """A short video is decoded by the thread that takes it, beside others. A long one is dealt out as it is decoded."""
    frames = video.read()
    if len(video) <= SHORT_VIDEO:
        yield frames
    else:
        yield from iter(lambda: list(itertools.islice(frames, 4)), [])


def _reduced_jpeg(picture: np.ndarray, longest: int) -> np.ndarray:
    return pictures.to_jpeg(pictures.resize(picture, pictures.fitted(pictures.size_of(picture), longest)))


def read_store(path: Path) -> Dataset:
    file, header = hdf.open_checked(path, "store")
    with hdf.reading(path):
        album = Album(file, path)
        columns = {name: _Cursor(hdf.get(file, name)) for name in ("frames", "points", "boxes")}
        clips = []
        # Thousands of clips share one skeleton.
        for fields, entries in itertools.groupby(header["clips"], lambda entry: entry["skeleton"]):
            skeleton = fields and Skeleton.from_json(fields)
            clips += [_read_clip(entry, skeleton, columns, album) for entry in entries]
        return Dataset(header["name"], clips, header["format"], header["notes"], header["fingerprint"], path)


@dataclasses.dataclass
class _Cursor:
    array: np.ndarray

    def take(self, count: int) -> np.ndarray:
        if not 0 < count <= len(self.array):
            raise ValueError("its tracks do not match its table")
        taken, self.array = self.array[:count], self.array[count:]
        return taken


def _read_clip(entry: dict[str, Any], skeleton: Skeleton | None, columns: dict[str, _Cursor], album: Album) -> Clip:
    clip = Clip(**{name: entry[name] for name in PLAIN_FIELDS}, skeleton=skeleton, dropped=Counter(entry["dropped"]))
    clip.size = entry["size"] and tuple(entry["size"])
    clip.homography = entry["homography"] and np.reshape(entry["homography"], (3, 3))
    stored = partial(StoredPictures, album, size=clip.size or (0, 0), fps=clip.fps)
    if "background" in entry:
        clip.background = partial(album.picture, entry["background"])
    if "video" in entry:
        clip.video = stored(*entry["video"])
    joints, patch = len(clip.skeleton.joints) if clip.skeleton else 1, entry.get("patches")
    for name, rows, split, boxed in entry["tracks"]:
        points = columns["points"].take(rows * joints * 2).reshape(rows, joints, 2)
        track = Track(name, columns["frames"].take(rows), points, columns["boxes"].take(rows) if boxed else None, split)
        if patch is not None:
            track.patches, patch = stored(patch, rows), patch + rows
        clip.tracks.append(track)
    return clip
