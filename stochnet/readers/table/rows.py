"""From one row for each sighting to tracks, with the checks that every format shares."""

import itertools
import re
import unicodedata
from collections import Counter, defaultdict
from dataclasses import dataclass, field, fields, replace
from typing import Any, Self

import numpy as np

from ...core.clip import Clip, Track
from ...core.errors import StochnetError
from ...core.skeleton import Skeleton
from .people import match_people
from .table import MISSING
from .text_layout import is_number

FARTHEST = 1e12  # squared distances still fit a float32
DIGITS = re.compile("[0-9]+")
FRACTIONS = "fractions"  # as units: of the picture's width and height


class RepeatError(StochnetError):
    """One track has two rows in one frame."""

    def __init__(self, place: str, cause: str) -> None:
        super().__init__(f"{place}: {cause}")
        self.place = place


@dataclass(frozen=True)
class Rows:
    source: str  # the file, for messages
    row_word: str  # what the numbers in `lines` count
    lines: np.ndarray  # [R]
    tracks: np.ndarray  # [R]: indices into `ids`
    ids: list[str]
    frames: np.ndarray  # int64 [R]
    points: np.ndarray  # [R, J, 2], NaN where not known
    boxes: np.ndarray | None = None  # [R, 2]
    kinds: np.ndarray | None = None  # [R]: indices into `classes`
    classes: list[str] = field(default_factory=list)
    seconds: np.ndarray | None = None  # [R]
    skeleton: Skeleton | None = None
    dropped: Counter[str] = field(default_factory=Counter)

    def __len__(self) -> int:
        return len(self.lines)

    def take(self, rows: np.ndarray) -> Self:
        values = {each.name: getattr(self, each.name) for each in fields(self)}
        arrays: dict[str, Any] = {
            name: value.take(rows, axis=0) for name, value in values.items() if isinstance(value, np.ndarray)
        }
        return replace(self, **arrays)

    def without(self, unwanted: np.ndarray, reason: str) -> Self:
        if not unwanted.any():
            return self
        dropped = self.dropped + Counter({reason: int(unwanted.sum())})
        return replace(self.take(np.flatnonzero(~unwanted)), dropped=dropped)

    def refuse(self, faulty: np.ndarray, cause: str) -> None:
        if faulty.any():
            raise StochnetError(f"{self.source}, {self.row_word} {self.lines[faulty].min()}: {cause}")

    def anonymous(self) -> np.ndarray:
        """The rows of no track. Their id is empty, -1, or NaN among numbers."""
        if all(map(str.isdecimal, self.ids)):
            return np.zeros(len(self), bool)
        plain = [re.sub(r"^(-?\d+)[.,]0+$", r"\1", unicodedata.normalize("NFKC", id)) for id in self.ids]
        first: dict[str, str] = {}
        for code, (typed, id) in enumerate(zip(self.ids, plain, strict=True)):
            if first.setdefault(id, typed) != typed:
                self.refuse(self.tracks == code, f"the id {typed} is also written {first[id]}. Spell it one way.")
        numbered = all(is_number(id) or id in MISSING for id in self.ids)
        return np.array([id in ("", "-1") or (numbered and id in MISSING) for id in plain], bool)[self.tracks]

    def clip(self, name: str, units: str) -> Clip:
        """Tracks in the natural order of their ids, so that the order of the rows changes nothing."""
        anonymous = self.anonymous()
        untracked = bool(len(self) and anonymous.all())
        if untracked and not self.skeleton:
            raise StochnetError(f"{self.source} holds detections, not tracks: no row has an id. Run a tracker on it.")
        rows = (self if untracked else self.without(anonymous, "no id"))._with_positions()
        if untracked:
            poses = defaultdict(list)
            for frame, pose in zip(rows.frames.tolist(), rows.points, strict=True):
                poses[frame].append(pose)
            tracks = match_people(poses)
        else:
            tracks = rows._tracks()
        return Clip(name, tracks, self.skeleton, units=units, dropped=Counter(rows.dropped))

    def _with_positions(self) -> Self:
        missing = _either(np.isnan(self.points))
        if self.skeleton:
            rows = replace(self, points=np.where(missing[..., None], np.nan, self.points))
            dropped = self.dropped + Counter({"joints of low confidence": int(missing.sum())})
            rows = replace(rows.take(np.flatnonzero(~missing.all(axis=1))), dropped=dropped)
        else:
            rows = self.without(missing[:, 0], "no position")
            if not len(rows):
                reasons = ", ".join(f"{count:,} {reason}" for reason, count in rows.dropped.items())
                raise StochnetError(f"{self.source} has no usable rows ({reasons or 'none at all'}).")
        if (too_far := np.abs(rows.points) > FARTHEST).any():
            rows.refuse(too_far.any(axis=(1, 2)), f"the position is beyond the limit of {FARTHEST:g}.")
        if rows.boxes is not None:
            cause = "the box has a negative size. If these columns are no box, say which is which with --columns."
            rows.refuse(_either(rows.boxes < 0), cause)
        return rows

    def _tracks(self) -> list[Track]:
        order = by_track(self.tracks, self.frames)
        rows = self.take(order) if (order[1:] < order[:-1]).any() else self
        rows._refuse_repeats()
        counts = np.bincount(rows.tracks)
        stops = np.cumsum(counts[counts > 0]).tolist()
        tracks = []
        for start, stop in itertools.pairwise([0, *stops]):
            track = Track(rows.ids[rows.tracks[start]], rows.frames[start:stop], rows.points[start:stop])
            if rows.boxes is not None:
                track.boxes = rows.boxes[start:stop]
            if rows.kinds is not None:  # a detector may change its mind from frame to frame
                track.label = rows.classes[np.bincount(rows.kinds[start:stop]).argmax()] or None
            tracks.append(track)
        return sorted(tracks, key=lambda track: natural_order(track.id))

    def _refuse_repeats(self) -> None:
        """The rows must be in the order of `by_track`."""
        repeats = np.flatnonzero((self.tracks[1:] == self.tracks[:-1]) & (self.frames[1:] == self.frames[:-1]))
        if len(repeats):
            row = repeats[self.lines[repeats + 1].argmin()]
            cause = f"id {self.ids[self.tracks[row]]} is in frame {self.frames[row]} twice"
            if self.lines[row] != self.lines[row + 1]:
                cause += f", here and on {self.row_word} {self.lines[row]}"
            raise RepeatError(f"{self.source}, {self.row_word} {self.lines[row + 1]}", f"{cause}.")


def by_track(tracks: np.ndarray, moments: np.ndarray) -> np.ndarray:
    """The stable order by track and then time."""
    # NumPy sorts 16-bit keys in linear time, and in most files each track's rows are in order already.
    keys = tracks.astype(np.min_scalar_type(tracks.max(initial=0)))
    order = np.argsort(keys, kind="stable")
    keys, sorted_moments = keys.take(order), moments.take(order)
    backwards = (sorted_moments[1:] < sorted_moments[:-1]) & (keys[1:] == keys[:-1])
    return np.lexsort((moments, tracks)) if backwards.any() else order


def natural_order(name: str) -> tuple[str, str]:
    """Sorts 2 before 10."""
    return DIGITS.sub(lambda digits: digits[0].zfill(20), name), name


def _either(pair: np.ndarray) -> np.ndarray:
    """Much faster than a reduction over an axis of two."""
    return pair[..., 0] + pair[..., 1]
