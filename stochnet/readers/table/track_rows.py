"""From one row per sighting to tracks, with the checks that every track format shares."""

import re
from collections import Counter
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

import numpy as np

from ...core.clip import Clip, Track
from ...core.errors import StochnetError
from .text_layout import is_number
from .text_table import MISSING, Table

FARTHEST = 1e12  # squared distances still fit a float32
DIGITS = re.compile("[0-9]+")
FLOAT_PRINT = re.compile(r"-?[0-9]\.[0-9]+[eE]\+[0-9]{2}")


@dataclass(frozen=True)
class TrackRows:
    path: Path
    lines: np.ndarray  # [R]
    codes: np.ndarray  # [R]: indices into `ids`
    ids: list[str]
    frames: np.ndarray  # int64 [R]
    points: np.ndarray  # [R, 2]
    boxes: np.ndarray | None = None  # [R, 2]
    dropped: Counter[str] = field(default_factory=Counter)

    @classmethod
    def of(cls, table: Table, frame: int, id: int, points: np.ndarray, boxes: np.ndarray | None = None) -> Self:
        return cls(table.path, table.lines, *table.labels(id), table.whole_numbers(frame), points, boxes)

    def take(self, rows: np.ndarray) -> Self:
        return replace(
            self,
            lines=self.lines[rows],
            codes=self.codes[rows],
            frames=self.frames[rows],
            points=self.points.take(rows, axis=0),
            boxes=None if self.boxes is None else self.boxes.take(rows, axis=0),
        )

    def without(self, unwanted: np.ndarray, reason: str) -> Self:
        if not unwanted.any():
            return self
        dropped = self.dropped + Counter({reason: int(unwanted.sum())})
        return replace(self.take(np.flatnonzero(~unwanted)), dropped=dropped)

    def refuse(self, faulty: np.ndarray, cause: str) -> None:
        if faulty.any():
            raise StochnetError(f"{self.path}, line {self.lines[faulty].min()}: {cause}")

    def clip(self, units: str) -> Clip:
        """Tracks in the natural order of their ids, so that the order of the rows changes nothing."""
        rows = self._identified()
        rows = rows.without(np.isnan(_either(rows.points)), "no position")
        if not len(rows.lines):
            reasons = ", ".join(f"{count:,} {reason}" for reason, count in rows.dropped.items())
            raise StochnetError(f"{self.path} has no usable rows ({reasons or 'none at all'}).")
        rows.refuse(_either(np.abs(rows.points) > FARTHEST), f"the position is beyond the limit of {FARTHEST:g}.")
        if rows.boxes is not None:
            cause = "the box has a negative size. If these columns are no box, say which is which with --columns."
            rows.refuse(_either(rows.boxes < 0), cause)
        if (np.diff(order := by_track(rows.codes, rows.frames)) < 0).any():
            rows = rows.take(order)
        rows._refuse_repeats()
        starts = np.flatnonzero(np.diff(rows.codes, prepend=-1))
        tracks = [
            Track(
                rows.ids[code],
                rows.frames[start:stop],
                rows.points[start:stop, None],
                None if rows.boxes is None else rows.boxes[start:stop],
            )
            for code, start, stop in zip(
                rows.codes[starts].tolist(), starts.tolist(), [*starts[1:].tolist(), None], strict=True
            )
        ]
        tracks.sort(key=lambda track: natural_order(track.id))
        return Clip(self.path.stem, tracks, units=units, dropped=Counter(rows.dropped))

    def _identified(self) -> Self:
        """Trackers write -1, or NaN among numbers, as the id of a detection that belongs to no track."""
        if all(map(str.isdecimal, self.ids)):
            return self
        # 1.0000000e+00 is how a matrix of floats prints the id 1, and not a name that someone typed.
        ids = [f"{float(id):.0f}" if FLOAT_PRINT.fullmatch(id) and float(id) % 1 == 0 else id for id in self.ids]
        plain = [re.sub(r"^(-?\d+)[.,]0+$", r"\1", id) for id in ids]
        if len(set(plain)) < len(plain):
            first: dict[str, str] = {}
            for code, (typed, id) in enumerate(zip(self.ids, plain, strict=True)):
                if first.setdefault(id, typed) != typed:
                    self.refuse(self.codes == code, f"the id {typed} is also written {first[id]}. Spell it one way.")
        numbered = any(id in MISSING for id in ids) and all(is_number(id) or id in MISSING for id in ids)
        anonymous = np.array([id == "-1" or (numbered and id in MISSING) for id in plain], bool)[self.codes]
        if len(anonymous) and anonymous.all():
            raise StochnetError(
                f"{self.path} holds detections, not tracks: every id is {ids[self.codes[0]]}. Run a tracker on it."
            )
        return replace(self, ids=ids).without(anonymous, "no id")

    def _refuse_repeats(self) -> None:
        repeats = np.flatnonzero((np.diff(self.codes) == 0) & (np.diff(self.frames) == 0))
        if len(repeats):
            row = repeats[self.lines[repeats + 1].argmin()]
            raise StochnetError(
                f"{self.path}, line {self.lines[row + 1]}: id {self.ids[self.codes[row]]} is in frame "
                f"{self.frames[row]} twice, here and on line {self.lines[row]}."
            )


def by_track(codes: np.ndarray, moments: np.ndarray) -> np.ndarray:
    """The stable order by track and then time."""
    # NumPy sorts 16-bit keys in linear time, and in most files each track's rows are in order already.
    order = np.argsort(codes.astype(np.min_scalar_type(codes.max(initial=0))), kind="stable")
    backwards = (np.diff(moments[order]) < 0) & (np.diff(codes[order]) == 0)
    return np.lexsort((moments, codes)) if backwards.any() else order


def natural_order(name: str) -> tuple[str, str]:
    """Sorts 2 before 10."""
    return DIGITS.sub(lambda digits: digits[0].zfill(20), name), name


def pairs(table: Table, first: int, second: int) -> np.ndarray:
    return np.column_stack([table.numbers(first), table.numbers(second)])


def _either(pair: np.ndarray) -> np.ndarray:
    """Much faster than a reduction over an axis of two."""
    return pair[:, 0] + pair[:, 1]
