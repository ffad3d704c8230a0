"""From one row for each sighting to tracks, with the checks that every format shares."""

import itertools
import re
import unicodedata
from collections import Counter, defaultdict
from dataclasses import dataclass, field, fields, replace
from typing import Any, Self

import numpy as np

from ...core import limits
from ...core.clip import Clip, Track
from ...core.errors import StochnetError
from ...core.skeleton import Skeleton
from .people import match_people
from .table import MISSING
from .text_layout import is_number

DIGITS = re.compile("[0-9]+")
FRACTIONS = "fractions"  # as units: of the picture's width and height
LINKED = "No row has an id, so these are detections, and stochnet tracked them. The ids are model-labelled."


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
    points: np.ndarray  # [R, J, D], NaN where not known
    boxes: np.ndarray | None = None  # [R, 2]
    kinds: np.ndarray | None = None  # [R]: indices into `classes`
    classes: list[str] = field(default_factory=list)
    settled: bool = False  # whether each row has its track's likeliest class so far, and not one detection's
    scores: np.ndarray | None = None  # [R], of detections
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

    def clip(self, name: str, units: str, fps: float | None = None) -> Clip:
        """Tracks in the natural order of their ids, so that the order of the rows changes nothing.

        If no row has an id, they are detections, and are tracked at the rate `fps`.
        """
        anonymous = self.anonymous()
        untracked = bool(len(self) and anonymous.all())
        rows = (self if untracked else self.without(anonymous, "no id"))._with_positions()
        if untracked and not self.skeleton:
            return replace(rows._linked(fps).clip(name, units), linked=True)
        if untracked:
            poses = defaultdict(list)
            for frame, pose in zip(rows.frames.tolist(), rows.points, strict=True):
                poses[frame].append(pose)
            tracks = match_people(poses)
        else:
            tracks = rows._tracks()
        return Clip(name, tracks, self.skeleton, units=units, dropped=Counter(rows.dropped))

    def _linked(self, fps: float | None) -> Self:
        from ...perception.linking import link
        from ...perception.tracker import ASSUMED_FPS

        seconds = self.frames / (fps or ASSUMED_FPS) if self.seconds is None else self.seconds
        scores = np.ones(len(self)) if self.scores is None else self.scores
        labels = np.full(len(self), "") if self.kinds is None else np.array(self.classes)[self.kinds]
        # Rows of one frame are often stamped one after the other.
        _, first, frame = np.unique(self.frames, return_index=True, return_inverse=True)
        ids = link(seconds[first][frame], self.points[:, 0], self.boxes, scores, labels)
        if not ids.any():
            raise StochnetError(f"{self.source} holds detections, and none of them go on from frame to frame.")
        return replace(self, tracks=ids, ids=list(map(str, range(ids.max() + 1)))).without(ids == 0, "in no track")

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
        if (too_far := np.abs(rows.points) > limits.POSITION).any():
            rows.refuse(too_far.any(axis=(1, 2)), f"the position is beyond the limit of {limits.POSITION:g}.")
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
            tracks.append(track if rows.kinds is None else rows._labelled(track, rows.kinds[start:stop]))
        return sorted(tracks, key=lambda track: natural_order(track.id))

    def _labelled(self, track: Track, kinds: np.ndarray) -> Track:
        """A detector may change its mind from frame to frame. Each row gets the class that has led up to there."""
        if (kinds == kinds[0]).all():
            track.label = self.classes[kinds[0]] or None
            return track
        if not self.settled:
            kinds = _leaders(kinds)
        return track.with_labels(np.array([self.classes[kind] for kind in kinds.tolist()]))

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


def _leaders(votes: np.ndarray) -> np.ndarray:
    """After each vote, the value that has had the most; in a tie, the one that got there first."""
    order = np.argsort(votes, kind="stable")
    counts = np.empty(len(votes), int)  # of each vote's value so far
    counts[order] = np.arange(len(votes)) - np.searchsorted(votes[order], votes[order])
    best = np.maximum.accumulate(counts)
    return votes[np.searchsorted(best, best)]


def natural_order(name: str) -> tuple[str, str]:
    """Sorts 2 before 10."""
    return DIGITS.sub(lambda digits: digits[0].zfill(20), name), name


def _either(pair: np.ndarray) -> np.ndarray:
    """Much faster than a reduction over an axis of two."""
    return pair[..., 0] + pair[..., 1]
