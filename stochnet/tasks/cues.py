"""What a tracker tells of an object beyond one point a step: its latest rows, its box and its class.

Points and vectors are complex numbers here.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..core.clip import Clip
from .timeline import Timeline

SPANS = np.array([0.125, 0.25, 0.5, 0.75])  # of the last step, over which mean velocities are taken
BOX_STEPS = np.array([0.5, 1, 4])  # over which a box's growth is taken
ROWS = 6  # from which a tracker's noise is judged
KINDS = {
    "person": "person pedestrian ped people walker player human person_sitting",
    "cycle": "bicycle bike biker cyclist skater scooter motorcycle motorbike motor tricycle",
    "vehicle": "car truck bus van vehicle cart tram train truck_bus trailer",
}
KIND_OF = {name: number for number, names in enumerate(KINDS.values()) for name in names.split()}
TRAITS = len(SPANS) + 2 * len(BOX_STEPS) + 5 + len(KINDS)


class Cued(NamedTuple):
    velocities: np.ndarray  # [B, spans], a step; NaN for a track with one row
    spans: np.ndarray  # [B, spans]: in steps, which is less than `SPANS` for a track that is younger
    boxes: np.ndarray  # [B, 1 + box steps, (width, height)], the present first; NaN where unknown
    noise: np.ndarray  # [B]: how far a row lies from the middle of its two neighbours
    row_steps: np.ndarray  # [B]: the time between rows
    kind: np.ndarray  # [B]: a place in `KINDS`, or -1


class Cues:
    def __init__(self, clips: list[Clip], timeline: Timeline) -> None:
        self.clips, self.timeline = clips, timeline
        self.kinds = np.array([KIND_OF.get((track.label or "").lower(), -1) for clip in clips for track in clip.tracks])

    @cached_property
    def boxes(self) -> np.ndarray:
        """Of each row. Those in pixels tell nothing about points on the ground."""
        parts = [
            np.full((len(track.frames), 2), np.nan)
            if track.boxes is None or clip.homography is not None
            else track.boxes
            for clip in self.clips
            for track in clip.tracks
        ]
        boxes = np.concatenate(parts, dtype=np.float32)
        return np.where((boxes > 0).all(1, keepdims=True), boxes, np.nan)

    @cached_property
    def _stretches(self) -> tuple[np.ndarray, np.ndarray]:
        return self.timeline.stretches()[1:]

    def of(self, track: np.ndarray, now: np.ndarray, step: np.ndarray, age: np.ndarray) -> Cued:
        """For tracks at the frames `now`, as if none were older than `age` steps. `step` is negative in reverse."""
        line, row = self.timeline, self.timeline.row(track, now)
        since, until = self._stretches
        row_steps = line.frame_step[line.clip[row]] / np.abs(step)
        true_age = np.maximum((now - np.where(step > 0, since[row], until[row])) / step, 0)
        age = np.minimum(np.where(age > row_steps - 1e-3, age, 0), true_age)[:, None]

        spans = np.minimum(SPANS, age)
        rows_back = np.minimum(row_steps[:, None] * np.arange(ROWS), age)
        frames = now[:, None] - step[:, None] * np.concatenate([rows_back, spans], axis=1)
        points = line.at(track[:, None], frames, bridged=True)[:, :, 0] @ np.array([1, 1j])
        with np.errstate(invalid="ignore"):
            velocities = (points[:, :1] - points[:, ROWS:]) / spans
        even = rows_back[:, 2:] - rows_back[:, 1:-1] > row_steps[:, None] - 1e-3
        bends = np.abs(np.diff(points[:, :ROWS], 2)) / 2
        noise = np.where(even.any(1), np.nansum(bends * even, 1) / np.maximum(even.sum(1), 1), np.nan)

        box_frames = now[:, None] - step[:, None] * np.minimum(np.append(0, BOX_STEPS), age)
        return Cued(
            velocities, spans, self.boxes[line.row(track[:, None], box_frames)], noise, row_steps, self.kinds[track]
        )


def traits(cued: Cued, length: np.ndarray) -> np.ndarray:
    """[B, TRAITS]: all that has no direction, with sizes in `length`, and with zeros for what is not known."""
    box, length = cued.boxes[:, 0], np.where(length > 0, length, 1)
    growth = np.log(box[:, None] / cued.boxes[:, 1:]) / BOX_STEPS[:, None]
    columns = [
        cued.spans / SPANS,
        np.tanh(5 * growth).reshape(len(box), -1),
        np.isfinite(box[:, :1]),
        np.log(np.sqrt(box.prod(1)) / length) / 2,
        np.clip(np.log(box[:, 0] / box[:, 1]), -2, 2),
        np.log1p(30 * cued.noise / length) / 2,
        np.log(np.clip(cued.row_steps, 0.04, 2)) / 2,
        cued.kind[:, None] == np.arange(len(KINDS)),
    ]
    return np.nan_to_num(np.column_stack(columns))
