"""Scene memory: where earlier objects went from about the same place, at about the same velocity.

Time is counted in the model's steps. The memory keeps each track's last row of every step, and an object recalls only
steps that were over before its own began. Points and vectors are complex numbers here.
"""

from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np

CAPACITY = 4096  # the latest moves of a scene that are searched, rounded up to whole steps
BEFORE = np.array([-3, -1, 0])  # the steps of a recalled path that lead up to the object's place
REACH = 2.5  # how far a recalled object may have been, in the lengths of the one that recalls it
FASTEST, SLOWEST = 1.5, 0.5  # the most by which a recalled path is retimed to the object's own speed
OWN_STEPS = 8  # an object does not recall its own latest steps
TRAITS = 4


class Asking(NamedTuple):
    """B objects that would recall paths."""

    scene: np.ndarray
    track: np.ndarray
    kind: np.ndarray
    time: np.ndarray
    place: np.ndarray
    velocity: np.ndarray
    length: np.ndarray  # about that of their step; 0 to recall nothing


class Recalled(NamedTuple):
    paths: np.ndarray  # [B, M, before + horizon], from the object's place; NaN where it recalls fewer than M
    known: np.ndarray  # the same shape: False where a path is only continued at its last velocity
    traits: np.ndarray  # [B, M, TRAITS]: how well it fits, its speed, its age, and whether it is of the same kind


class Recalls(Protocol):
    def recall(self, asking: Asking, count: int, horizon: int) -> Recalled:
        """The `count` best fitting paths for each object."""


class Memory:
    def __init__(
        self, scene: np.ndarray, track: np.ndarray, time: np.ndarray, points: np.ndarray, kind: np.ndarray
    ) -> None:
        """From rows in the order of their tracks and times."""
        step = step_of(time)
        last = np.append((np.diff(track) != 0) | (np.diff(step) != 0), True)
        self.track, self.time, self.points, self.step = track[last], time[last], points[last], step[last]
        self.kind = kind[last]
        starts = np.append(True, (np.diff(self.track) != 0) | (np.diff(self.step) > 3))
        self.stretch = np.cumsum(starts)

        # A move starts at each row that has a next one. What only trembles on the spot would crowd out the rest.
        moves = np.flatnonzero(~starts[1:])
        before = moves - ~starts[moves]
        ahead, behind = self.points[moves + 1] - self.points[moves], self.points[moves] - self.points[before]
        steady = np.abs(ahead + behind) > 0.8 * (np.abs(ahead) + np.abs(behind))
        moves, before, scene = moves[steady], before[steady], scene[last][moves[steady]]
        order = np.lexsort((self.step[moves + 1], scene))
        self.moves, before, self.scene = moves[order], before[order], scene[order]
        self.first = starts[self.moves]
        after = self.moves + self.first
        self.velocity = (self.points[after] - self.points[before]) / (self.time[after] - self.time[before])
        self.x, self.y = self.points[self.moves].real.copy(), self.points[self.moves].imag.copy()
        self.over = self.step[self.moves + 1]

    def recall(self, asking: Asking, count: int, horizon: int) -> Recalled:
        scene, track, kind, time, place, velocity, length = asking
        shape = len(place), count, len(BEFORE) + horizon
        recalled = Recalled(np.full(shape, np.nan, complex), np.zeros(shape, bool), np.zeros((*shape[:2], TRAITS)))
        now = step_of(time)
        who, move = self._nearby(scene, now, place, REACH * length)
        row, theirs, own = self.moves[move], self.velocity[move], velocity[who]

        # Of each passage, only the move nearest to the object counts, and its time is shifted to where it passed.
        apart = (place[who] - self.points[row]) / np.where(theirs == 0, 1, theirs)
        speeds = np.abs(own) + np.abs(theirs) + 0.2 * length[who]
        misfit = np.square(apart.imag * np.abs(theirs) / length[who]) + np.square(4 * np.abs(own - theirs) / speeds)
        fits = (apart.real <= 0.55) & (apart.real > np.where(self.first[move], -1.5, -0.55)) & (misfit < 12)
        fits &= (self.track[row] != track[who]) | (now[who] - self.step[row] > OWN_STEPS)
        chosen = np.flatnonzero(fits)
        chosen = chosen[np.lexsort((misfit[chosen], who[chosen]))]
        rank = np.arange(len(chosen)) - np.searchsorted(who[chosen], who[chosen])
        chosen, rank = chosen[rank < count], rank[rank < count]
        if not len(chosen):
            return recalled

        who, row = who[chosen], row[chosen]
        ratio = (np.abs(own[chosen]) + 0.2 * length[who]) / (np.abs(theirs[chosen]) + 0.2 * length[who])
        steps = np.clip(ratio, SLOWEST, FASTEST)[:, None] * np.append(BEFORE, np.arange(1, horizon + 1))
        paths, known = self._paths(row, (self.time[row] + apart.real[chosen])[:, None] + steps, now[who])
        kinds = self.kind[row], kind[who]
        alike = np.where((kinds[0] < 0) | (kinds[1] < 0), 0, np.where(kinds[0] == kinds[1], 1, -1))
        age = np.log(now[who] - self.step[row]) / 3
        recalled.paths[who, rank], recalled.known[who, rank] = paths - place[who, None], known
        recalled.traits[who, rank] = np.column_stack([np.log1p(misfit[chosen]), np.log(ratio), age, alike])
        return recalled

    def _nearby(
        self, scene: np.ndarray, now: np.ndarray, place: np.ndarray, reach: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Pairs of an object and an earlier move within its reach."""
        starts, stops = np.searchsorted(self.scene, scene), np.searchsorted(self.scene, scene, side="right")
        found = []
        for start, stop, step, point, radius in zip(
            *(each.tolist() for each in (starts, stops, now, place, reach)), strict=True
        ):
            stop = start + self.over[start:stop].searchsorted(step)
            if stop - start > CAPACITY:
                start += self.over[start:stop].searchsorted(self.over[stop - CAPACITY])
            found.append(start + (np.abs(self.x[start:stop] - point.real) < radius).nonzero()[0])
        who, move = np.repeat(np.arange(len(found)), list(map(len, found))), np.concatenate(found)
        near = np.square(self.x[move] - place.real[who]) + np.square(self.y[move] - place.imag[who]) < reach[who] ** 2
        return who[near], move[near]

    def _paths(self, row: np.ndarray, times: np.ndarray, now: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The points [R, T] at some times along these rows' stretches, and which are known by `now`."""
        first = np.searchsorted(self.stretch, self.stretch[row])
        last = np.searchsorted(self._clock, self._on_clock(self.stretch[row], now - 1e-6)) - 1
        before = np.searchsorted(self._clock, self._on_clock(self.stretch[row, None], times)) - 1
        before = np.clip(before, first[:, None], last[:, None] - 1)
        share = (times - self.time[before]) / (self.time[before + 1] - self.time[before])
        return self.points[before] + share * (self.points[before + 1] - self.points[before]), np.abs(share - 0.5) < 0.8

    @cached_property
    def _clock(self) -> np.ndarray:
        return self._on_clock(self.stretch, self.time)

    @staticmethod
    def _on_clock(stretch: np.ndarray, time: np.ndarray) -> np.ndarray:
        """Complex numbers sort by their real parts first, so one search finds a time within a stretch."""
        return stretch + 1j * time


def step_of(time: np.ndarray) -> np.ndarray:
    return np.floor(time + 1e-6).astype(np.int64)
