"""What identifies a recording: its content, and never its name or place. Splits, guards and caches all go by this.

A mark is a digest of a few frames of one video or one track. Data that shares marks shares those frames.
"""

import hashlib
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from ..core.clip import Clip, Track, Video
from ..core.memory import runs_of
from ..core.noise import key_of, mix
from ..core.parallel import ordered_map

MARK_ROWS = 4  # enough that two tracks never agree on them by chance
MARK_EVERY = 4  # one frame in so many gets a mark


def digest_of_file(path: Path) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


def identify(clips: Sequence[Clip]) -> None:
    """Give each clip that has a video its `recording`."""
    unknown = [(clip, clip.video) for clip in clips if clip.video is not None and clip.recording is None]
    for (clip, _), digest in zip(unknown, ordered_map(lambda pair: _digest(pair[1]), unknown), strict=True):
        clip.recording = digest


def _digest(video: Video) -> str:
    """Of the bytes that hold the frames, since decoders differ in their last bit; else of the frames themselves."""
    if files := getattr(video, "paths", None) or (hasattr(video, "path") and [video.path]):
        return f"{key_of(*map(digest_of_file, files)):016x}"
    return f"{key_of(*map(key_of, video.jpegs() if hasattr(video, 'jpegs') else video.read())):016x}"


def digest_of_picture(picture: Callable[[], np.ndarray]) -> object:
    return digest_of_file(picture.path) if hasattr(picture, "path") else key_of(picture())


def marks_of_video(clip: Clip, first: float, last: float) -> np.ndarray:
    """Of a range of frame numbers. A store that keeps only patches knows the frames that its tracks are in."""
    if clip.recording is None:
        return np.empty(0, np.uint64)
    length = len(clip.video or ()) or max(track.frames[-1] for track in clip.tracks) + 1 - clip.first_frame
    places = np.arange(0, length, MARK_EVERY)
    places = places[(places + clip.first_frame >= first) & (places + clip.first_frame <= last)]
    return mix(np.full(1, int(clip.recording, 16), np.uint64), places)


def marks_of_tracks(tracks: Sequence[Track], periods: Sequence[tuple[float, float]]) -> tuple[np.ndarray, np.ndarray]:
    """The marks of a range of frames of each track, and the number of the track that each belongs to.

    Which rows get a mark follows from their content, so an excerpt has the same marks as the whole.
    """
    marks, owners = [np.empty(0, np.uint64)], [np.empty(0, int)]
    for run in runs_of([len(track.frames) for track in tracks]):
        own, owner = _marks_of_some(tracks[run], periods[run])
        marks.append(own)
        owners.append(run.start + owner)
    return np.concatenate(marks), np.concatenate(owners)


def _marks_of_some(tracks: Sequence[Track], periods: Sequence[tuple[float, float]]) -> tuple[np.ndarray, np.ndarray]:
    owner = np.repeat(np.arange(len(tracks)), [len(track.frames) for track in tracks])
    frames = np.concatenate([track.frames for track in tracks])
    places = np.concatenate([_places(track) for track in tracks])
    x, y = np.nan_to_num(np.round(100 * places), posinf=0, neginf=0).astype(np.int64).T
    first, last = np.array(periods)[owner].T
    inside, moved = (frames >= first) & (frames <= last), (np.diff(x, prepend=0) != 0) | (np.diff(y, prepend=0) != 0)
    rows = mix(mix(frames.astype(np.uint64), x), y)
    starts = np.searchsorted(owner, np.arange(len(tracks)))
    marks, usable, moves = rows, inside.copy(), np.zeros(len(rows), int)
    for back in range(1, MARK_ROWS):
        marks = mix(marks, np.roll(rows, back))
        usable &= np.roll(inside, back) & (np.arange(len(rows)) - back >= starts[owner])
        moves += np.roll(moved, back - 1)
    usable &= (moves > 1) & (marks % MARK_EVERY == 0)  # things that stand still look alike
    return marks[usable], owner[usable]


def _places(track: Track) -> np.ndarray:
    """Two numbers for each row. Bodies in space are usually in metres, where hundredths are too coarse."""
    corner = np.fmax.reduce(track.points, axis=1)
    return corner if corner.shape[1] == 2 else 10 * (corner[:, :2] + corner[:, 2:])


def marks_of_whole(tracks: Sequence[Track]) -> np.ndarray:
    """One for each track, which also serves those that are too short or too still to have any other."""
    return np.array([key_of(track.frames, track.points) for track in tracks], np.uint64)


def copies(marks: np.ndarray, owners: np.ndarray, count: int) -> np.ndarray:
    """For each of `count` owners, the number of its set of copies: those of which one has most of the other's marks."""
    distinct, which = np.unique(marks, return_inverse=True)
    if len(distinct) == len(marks):
        return np.arange(count)
    from scipy.sparse import coo_array, csgraph

    holds = coo_array((np.ones(len(marks)), (owners, which)), (count, len(distinct))).tocsr()
    shared, sizes = (holds @ holds.T).tocoo(), np.bincount(owners, minlength=count)
    same = 2 * shared.data >= np.minimum(sizes[shared.row], sizes[shared.col])
    links = coo_array((np.ones(same.sum()), (shared.row[same], shared.col[same])), (count, count))
    return csgraph.connected_components(links, directed=False)[1]
