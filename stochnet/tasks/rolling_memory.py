"""The scene memory of a stream, which keeps only the rows that can still be recalled."""

import numpy as np

from .memory import BEFORE, CAPACITY, FASTEST, Asking, Memory, Recalled, step_of

LEAD = int(FASTEST * -BEFORE[0]) + 8  # steps before a move that its recalled path may use, gaps included
MOST_ROWS = 16 * CAPACITY  # which only a scene reaches in which nearly everything stands exactly still
ROW = np.dtype([("track", np.int64), ("time", float), ("point", complex), ("kind", np.int8)])


class RollingMemory:
    def __init__(self) -> None:
        self._rows = np.empty(0, ROW)  # each track's last of every step that is over, in the order of the steps
        self._latest: list[np.ndarray] = []  # those of the present step, frame by frame
        self._memory: Memory | None = None
        self._step, self._tracks = 0, np.empty(0, np.int64)

    def add(self, tracks: np.ndarray, time: np.ndarray, points: np.ndarray, kinds: np.ndarray) -> None:
        """The objects of the next frame, each with a number that is its own for good. They are the next to ask."""
        if (step := int(step_of(time[0]))) != self._step and self._latest:
            self._close_step()
        rows = np.empty(len(tracks), ROW)
        rows["track"], rows["time"], rows["point"], rows["kind"] = tracks, time, points, kinds
        self._latest.append(rows)
        self._step, self._tracks = step, tracks

    def _close_step(self) -> None:
        latest, self._latest = np.concatenate(self._latest)[::-1], []
        rows = np.concatenate([self._rows, latest[np.unique(latest["track"], return_index=True)[1]]])
        self._memory = memory = _memory_of(rows)
        if len(memory.over) > CAPACITY:
            rows = rows[step_of(rows["time"]) >= memory.over[-CAPACITY] - LEAD]
        self._rows = rows[-MOST_ROWS:]

    def recall(self, asking: Asking, count: int, horizon: int) -> Recalled:
        memory = self._memory or _memory_of(self._latest[0])
        return memory.recall(asking._replace(track=self._tracks[asking.track]), count, horizon)


def _memory_of(rows: np.ndarray) -> Memory:
    order = np.argsort(rows["track"], kind="stable")
    return Memory(np.zeros(len(rows), int), *(rows[name][order] for name in ("track", "time", "point", "kind")))
