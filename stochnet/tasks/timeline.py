"""All tracks as one table, so that any batch of (track, time) is looked up at once."""

import copy
from functools import cached_property

import numpy as np

from ..core.clip import Clip
from ..core.memory import BLOCK_ROWS, joined

GAP = 1.5  # rows further apart than this many of the clip's usual steps have a gap between them
SHORT_GAP_ROWS, SHORT_GAP_SECONDS = 2, 0.5  # a gap within either of these can be bridged


class Timeline:
    def __init__(self, clips: list[Clip], bridges: bool = False) -> None:
        tracks = [track for clip in clips for track in clip.tracks]
        lengths = [len(track.frames) for track in tracks]
        self.frame = joined([track.frames for track in tracks])
        self.points = joined([track.points for track in tracks])
        self.first_row = np.cumsum([0, *lengths])
        self.track = np.repeat(np.arange(len(tracks)), lengths)
        self.clip = np.repeat(np.arange(len(clips)), [len(clip.tracks) for clip in clips])[self.track]
        self.frame_step = np.array([clip.frame_step for clip in clips])
        self.visible = np.ones(len(self.frame), bool)

        # Whether each row is followed by the next without a gap, and whether with at most a short one.
        self._joined, self._bridged = self._links(clips)
        self._bridged = self._bridged if bridges else self._joined

        # Tracks laid end to end on one axis, so that one binary search finds any row.
        self._first_frame, self._last_frame = self.frame[self.first_row[:-1]], self.frame[self.first_row[1:] - 1]
        self._shift = np.cumsum(self._last_frame - self._first_frame + 1) - self._last_frame
        self._axis = self.frame + self._shift[self.track]
        self._track_step = self.frame_step[self.clip[self.first_row[:-1]]]

    def _links(self, clips: list[Clip]) -> tuple[np.ndarray, np.ndarray]:
        same_track, frames = np.diff(self.track, append=-1) == 0, np.diff(self.frame, append=0)
        steps = frames / self.frame_step[self.clip]
        seconds = frames / np.array([clip.fps or np.nan for clip in clips])[self.clip]
        for index in (index for index, clip in enumerate(clips) if clip.times is not None):
            rows = slice(*np.searchsorted(self.clip, [index, index + 1]))
            seconds[rows] = np.diff(clips[index].seconds(self.frame[rows]), append=0)
            observed = same_track[rows] & (self.frame[rows] + frames[rows] <= clips[index].present)
            if observed.any():  # rows that come at a steady rate skip more frames where the video is faster
                steps[rows] = np.minimum(steps[rows], seconds[rows] / np.median(seconds[rows][observed]))
        short = (steps <= GAP + SHORT_GAP_ROWS) | (seconds <= SHORT_GAP_SECONDS)
        return same_track & (steps <= GAP), same_track & short

    def until(self, last_frames: np.ndarray) -> Timeline:
        """A copy in which nothing of each track can be seen after the given frame."""
        cut = copy.copy(self)
        vars(cut).pop("_by_moment", None)
        cut.visible = self.frame <= last_frames[self.track]
        next_visible = np.roll(cut.visible, -1)
        cut._joined, cut._bridged = self._joined & next_visible, self._bridged & next_visible
        counts = np.add.reduceat(cut.visible, self.first_row[:-1], dtype=np.int64)
        cut._last_frame = self.frame[self.first_row[:-1] + np.maximum(counts - 1, 0)]
        return cut

    def stretches(self, rows: np.ndarray | slice = slice(None)) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each row, the number of its stretch without long gaps, and that stretch's first and last frame."""
        starts = np.append(True, ~self._bridged[:-1])
        stretch = np.cumsum(starts)[rows] - 1
        return stretch, self.frame[starts][stretch], self.frame[~self._bridged][stretch]

    @cached_property
    def known_joints(self) -> np.ndarray:
        """How many each row has."""
        blocks = np.split(self.points, range(BLOCK_ROWS, len(self.points), BLOCK_ROWS))
        return np.concatenate([np.isfinite(block @ np.ones(block.shape[-1])).sum(-1, np.int16) for block in blocks])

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

    def at(self, track: np.ndarray, frame: np.ndarray, bridged: bool = False) -> np.ndarray:
        """Points [..., J, 2] at frames that need not be whole. NaN outside a track and inside its gaps.

        If `bridged`, a short gap is interpolated. In a history that ends on a row, that uses no later row.
        """
        frame = np.round(frame, 6)
        row = self.row(track, frame)
        late = frame - self.frame[row]
        points = self.points.take(row, axis=0)  # several times as fast as indexing
        between = (late > 0) & (self._bridged if bridged else self._joined)[row]
        if between.any():
            before = row[between]
            share = late[between] / (self.frame[before + 1] - self.frame[before])
            earlier, later = self.points.take(before, axis=0), self.points.take(before + 1, axis=0)
            later -= earlier
            later *= share[:, None, None]
            later += earlier
            points[between] = later
        points[(late != 0) & ~between] = np.nan
        return points

    def in_gap(self, track: np.ndarray, frame: np.ndarray) -> np.ndarray:
        frame = np.round(frame, 6)
        row = self.row(track, frame)
        return (frame != self.frame[row]) & ~self._joined[row]

    @cached_property
    def _by_moment(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        order = np.lexsort((self.frame, self.clip))
        order = order[self.visible[order]]
        changes = np.append(True, (np.diff(self.frame[order]) != 0) | (np.diff(self.clip[order]) != 0))
        moment = np.zeros_like(self.frame)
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
