"""All tracks as one table, so that any batch of (track, time) is looked up at once."""

from functools import cached_property

import numpy as np

from ..core.clip import Clip

GAP = 1.5  # rows further apart than this many of the clip's usual steps have a gap between them


class Timeline:
    def __init__(self, clips: list[Clip]) -> None:
        tracks = [track for clip in clips for track in clip.tracks]
        lengths = [len(track.frames) for track in tracks]
        self.frame = np.concatenate([track.frames for track in tracks])
        self.points = np.concatenate([track.points for track in tracks])
        self.first_row = np.cumsum([0, *lengths])
        self.track = np.repeat(np.arange(len(tracks)), lengths)
        self.clip = np.repeat(np.arange(len(clips)), [len(clip.tracks) for clip in clips])[self.track]
        self.frame_step = np.array([clip.frame_step for clip in clips])

        joined = (np.diff(self.track) == 0) & (np.diff(self.frame) <= GAP * self.frame_step[self.clip[1:]])
        self._joined_to_next = np.append(joined, False)
        stretch = np.append(0, np.cumsum(~joined))
        # The first and last frame of the unbroken stretch that each row lies in.
        self.since = self.frame[np.append(True, ~joined)][stretch]
        self.until = self.frame[~self._joined_to_next][stretch]

        # Tracks laid end to end on one axis, so that one binary search finds any row.
        self._first_frame, self._last_frame = self.frame[self.first_row[:-1]], self.frame[self.first_row[1:] - 1]
        self._shift = np.cumsum(self._last_frame - self._first_frame + 1) - self._last_frame
        self._axis = self.frame + self._shift[self.track]
        self._track_step = self.frame_step[self.clip[self.first_row[:-1]]]

    def row(self, track: np.ndarray, frame: np.ndarray) -> np.ndarray:
        """The track's last row at or before a frame; its first row for earlier frames."""
        whole = np.clip(np.floor(frame).astype(np.int64), self._first_frame[track], self._last_frame[track])
        place = whole + self._shift[track]
        # In a track without gaps the row follows from the frame, which is several times as fast as the search.
        rows = self.first_row[track] + (whole - self._first_frame[track]) // self._track_step[track]
        missed = self._axis.take(rows, mode="clip") != place
        missed |= rows >= len(self._axis)
        rows[missed] = np.searchsorted(self._axis, place[missed], side="right") - 1
        return rows

    def at(self, track: np.ndarray, frame: np.ndarray) -> np.ndarray:
        """Points [..., J, 2] at frames that need not be whole. NaN outside a track and inside its gaps."""
        frame = np.round(frame, 6)
        row = self.row(track, frame)
        late = frame - self.frame[row]
        points = self.points.take(row, axis=0)  # several times as fast as indexing
        between = (late > 0) & self._joined_to_next[row]
        if between.any():
            before = row[between]
            share = late[between] / (self.frame[before + 1] - self.frame[before])
            points[between] += share[:, None, None] * (self.points[before + 1] - self.points[before])
        points[(late != 0) & ~between] = np.nan
        return points

    @cached_property
    def _by_moment(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        order = np.lexsort((self.frame, self.clip))
        changes = np.append(True, (np.diff(self.frame[order]) != 0) | (np.diff(self.clip[order]) != 0))
        moment = np.empty_like(order)
        moment[order] = np.cumsum(changes) - 1
        return order, moment, np.append(np.flatnonzero(changes), len(order))

    def nearest(self, rows: np.ndarray, count: int) -> np.ndarray:
        """For each row, the [count] nearest other tracks that are seen in the same frame; -1 where there are fewer."""
        order, moment, starts = self._by_moment
        start, stop = starts[moment[rows], None], starts[moment[rows] + 1, None]
        places = start + np.arange(max(count, (stop - start).max()))
        others = order[np.minimum(places, stop - 1)]
        offset = self.points.take(others, axis=0)[:, :, 0] - self.points[rows]
        distance = offset[..., 0] ** 2 + offset[..., 1] ** 2
        distance[(places >= stop) | (others == rows[:, None])] = np.inf
        closest = np.argpartition(distance, count - 1, axis=1)[:, :count]
        found = np.isfinite(np.take_along_axis(distance, closest, 1))
        return np.where(found, self.track[np.take_along_axis(others, closest, 1)], -1)
