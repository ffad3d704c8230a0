"""What the tasks on point tracks share: time steps, windows, and the way back to source coordinates."""

import copy
import dataclasses
from collections import Counter
from functools import cached_property
from typing import Annotated, Any, ClassVar, Literal, Self, TypedDict

import numpy as np
from pydantic import BeforeValidator, NonNegativeFloat, NonNegativeInt

from ..core import camera
from ..core.clip import Clip
from ..core.config import Config, Settings, Shape, setting
from ..core.errors import StochnetError, unknown
from ..core.forecast import PointForecast, Scene
from ..core.skeleton import Skeleton
from ..skeleton import convert
from ..skeletons import SKELETONS
from ..store.splits import track_periods
from .descriptions import described, with_first_labels
from .moments import Moments
from .task import Batch, Task, Windows
from .timeline import Timeline


def _known_skeleton(value: Any) -> Any:
    if isinstance(value, str) and value not in SKELETONS:
        raise unknown("skeleton", value, SKELETONS)
    return SKELETONS[value] if isinstance(value, str) else value


class PointsConfig(Config):
    """Steps and points"""

    task = "points"
    derived = (*Config.derived, "units", "dimensions")

    step_seconds: NonNegativeFloat = setting(0.0, "The time between steps; 0 for the data's own")
    step_frames: NonNegativeFloat = setting(0.0, "The frames between steps, where the frame rate is unknown")
    min_history: NonNegativeInt = setting(0, "Observed steps that an example needs, so that runs share their examples")
    unbroken: bool = setting(False, "Use only whole windows without gaps, as the benchmarks' protocols do")
    units: str = setting("", "Those of the training data")
    dimensions: Literal[2, 3] = setting(2, "Of a point")
    skeleton: Annotated[Skeleton | None, BeforeValidator(_known_skeleton)] = setting(
        None, "A known skeleton, such as coco-18, to convert poses to; by default the data's"
    )

    @property
    def joints(self) -> int:
        return len(self.skeleton.joints) if self.skeleton else 1

    def shapes(self) -> dict[str, Shape]:
        future = self.horizon, self.joints
        return {"target": Shape((*future, self.dimensions)), "mask": Shape(future), "unit": Shape(())}


class ErrorSettings(Settings):
    """Error of a path"""

    error: Literal["velocity", "distance"] = setting("distance", "The papers' squared velocity error, or ADE")
    final_weight: NonNegativeFloat = setting(0.0, "How much of the FDE is added to that ADE")


class PointsBatch(TypedDict, total=False):
    """Points are in a frame of the task's own. The network's output [B, K, T, J, D] is in the terms of `target`."""

    to_source: np.ndarray  # [B, D, D]: from that frame to the source's axes and units
    target: np.ndarray  # each joint's true offset from where it was last seen
    mask: np.ndarray  # 1 where that is known
    unit: np.ndarray  # the length that one unit of that frame has in the loss


class PointsTask[PointsConfigType: PointsConfig](Task[PointsConfigType]):
    """Subclasses make a `PointsBatch`."""

    masks: ClassVar[bool] = True  # whether its loss can leave out steps that are not known

    def __init__(self, config: PointsConfigType, clips: list[Clip]) -> None:
        _refuse_other_dimensions(config, clips)
        converted = [_with_skeleton(clip, config.skeleton) for clip in clips] if config.skeleton else clips
        super().__init__(config, [with_first_labels(clip) for clip in converted])
        self.recorded = clips
        self._known_periods: dict[str, np.ndarray] = {}
        if not self.tracks:
            wanted = "poses. Give --poses" if config.skeleton else "tracks. Give --tracks"
            raise StochnetError(f"{clips[0].name} has no {wanted} or --detect with a video.")
        # Models work in the steady plane. `in_view` puts the camera's motion back.
        self.steady = [clip.steadied() for clip in self.clips]
        self.timeline = Timeline(self.steady, bridges=not config.unbroken)
        self._moving = [
            index for index, clip in enumerate(clips) if clip.camera is not None and clip.homography is None
        ]
        self.step = np.array([frames_per_step(config, clip) for clip in clips])  # by clip
        # Where frames are unevenly spaced, steps are found by time.
        self._timed = [index for index, clip in enumerate(clips) if clip.times is not None and config.step_seconds]

    @classmethod
    def fit_config(cls, config: PointsConfigType, clips: list[Clip]) -> PointsConfigType:
        tracked = [clip for clip in clips if clip.tracks] or clips
        if len(units := {clip.units for clip in tracked}) > 1:
            raise StochnetError(f"The data mixes units ({', '.join(sorted(units))}). Train on one kind at a time.")
        config = config.updated({"units": tracked[0].units})
        if config.step_seconds:
            return config
        timed = all(clip.fps for clip in tracked)
        steps = Counter((config.step_frames or clip.frame_step) / ((timed and clip.fps) or 1) for clip in tracked)
        return config.updated({"step_seconds" if timed else "step_frames": steps.most_common(1)[0][0]})

    def _periods(self, split: str) -> np.ndarray:
        """[tracks, 2]: the first and the last frame of each that belong to a split."""
        if split not in self._known_periods:
            periods = [each or (np.inf, -np.inf) for clip in self.clips for each in track_periods(clip, split)]
            self._known_periods[split] = np.array(periods)
        return self._known_periods[split]

    def seeing(self, *splits: str) -> Self:
        seen = copy.copy(self)
        seen.timeline = self.timeline.until(np.max([self._periods(split)[:, 1] for split in splits], axis=0))
        return seen

    def windows(self, split: str, stride: int | None = None) -> Windows:
        """Whole windows. Data in which nothing lasts that long is scored with a shorter history."""
        config = self.config
        rows = self._rows(split, max(config.history, config.min_history), config.horizon)
        if not (len(rows) or config.unbroken):
            rows = self._rows(split, max(min(2, config.history), config.min_history), config.horizon)
        return self._windows(rows, stride, config.horizon)

    def advice_for_short_data(self) -> str:
        """A somewhat shorter horizon is often all that it takes."""
        line = self.timeline
        _, since, until = line.stretches()
        longest = int(((until - since) / self.step[line.clip]).max() + 1e-6)
        horizon = longest - (self.config.history if self.config.unbroken else min(2, self.config.history)) + 1
        if 0 < horizon < self.config.horizon:
            return f"Its longest track allows --horizon {horizon}."
        return super().advice_for_short_data()

    def training_windows(self, split: str, stride: int | None = None) -> Windows:
        """A stretch that is too short for a whole window gives those that have half of it still to come."""
        config, line = self.config, self.timeline
        if config.unbroken or not self.masks:
            return self.windows(split, stride)
        rows, stretch, since, until = spans = self._spans(split)
        whole = self._within(spans, max(config.history, config.min_history), config.horizon)
        steps = (until - since) / self.step[line.clip[rows]]
        partial = self._within(spans, min(2, config.history), np.clip(np.floor(steps / 2), 1, config.horizon))
        has_whole = np.zeros(len(line.frame), bool)
        has_whole[stretch[whole]] = True
        return self._windows(rows[whole | (partial & ~has_whole[stretch])], stride)

    def _spans(self, split: str) -> tuple[np.ndarray, ...]:
        """The rows of a split's tracks. For each, its stretch without long gaps, and its ends in the split."""
        line, (start, stop) = self.timeline, self._periods(split).T
        rows = np.flatnonzero((start <= stop)[line.track])
        stretch, since, until = line.stretches(rows)
        return rows, stretch, np.maximum(since, start[line.track[rows]]), np.minimum(until, stop[line.track[rows]])

    def _within(self, spans: tuple[np.ndarray, ...], history: int, horizon: np.ndarray | int) -> np.ndarray:
        """Which of those rows have so many steps before and after them."""
        rows, _, since, until = spans
        every = self._of_rows(rows)
        first, last = (self.frames_after(every, np.reshape(steps, (-1, 1)))[:, 0] for steps in (1 - history, horizon))
        return (first + 1e-6 >= since) & (last - 1e-6 <= until)

    def _rows(self, split: str, history: int, horizon: np.ndarray | int) -> np.ndarray:
        """Those that have so many steps before and after them, within the split and without a long gap."""
        spans = self._spans(split)
        return spans[0][self._within(spans, history, horizon)]

    def _windows(self, rows: np.ndarray, stride: int | None, known_step: int = 0) -> Windows:
        """Every so many of each track's rows, but for those whose `known_step` falls into a gap."""
        if (stride := stride or self.config.stride) > 1:
            _, track_starts, which = np.unique(self.timeline.track[rows], return_index=True, return_inverse=True)
            rows = rows[(rows - rows[track_starts][which]) % stride == 0]
        windows = self._of_rows(rows)
        if not known_step:  # that is the row itself
            return windows
        frames = self._on_frames(self.times(windows, known_step, known_step)[:, 0])
        return windows[~self.timeline.in_gap(windows.track, frames)]

    def windows_at(self, moments: Moments) -> Windows:
        line = self.timeline
        if moments.track_end:
            return self.last_rows()
        chosen = []
        for index in np.unique(line.clip):
            rows = np.arange(*np.searchsorted(line.clip, [index, index + 1]))
            rows = rows[np.isin(line.frame[rows], moments.among(np.unique(line.frame[rows]), self.clips[index].name))]
            chosen.append(rows[np.argsort(line.frame[rows], kind="stable")])
        return self._of_rows(np.concatenate(chosen))

    def last_rows(self) -> Windows:
        return self._of_rows(self.timeline.first_row[1:] - 1)

    def _of_rows(self, rows: np.ndarray) -> Windows:
        return Windows(self.timeline.clip[rows], self.timeline.track[rows], self.timeline.frame[rows])

    def times(self, windows: Windows, first: int, last: int) -> np.ndarray:
        """The frames [B, last - first + 1] of a range of steps, where step 0 is the last observed one."""
        return self.frames_after(windows, np.arange(first, last + 1))

    def frames_after(self, windows: Windows, steps: np.ndarray) -> np.ndarray:
        frames = windows.frame[:, None] + self.step[windows.clip, None] * steps
        for index in windows.clips_among(self._timed):
            clip, own = self.clips[index], windows.clip == index
            frames = frames.astype(float)
            seconds = self.config.step_seconds * np.broadcast_to(steps, frames.shape)[own]
            frames[own] = clip.frames_at(clip.seconds(windows.frame[own, None]) + seconds)
        return frames

    def _steps_to(self, windows: Windows, frames: np.ndarray) -> np.ndarray:
        """The inverse of `frames_after`."""
        steps = (frames - windows.frame[:, None]) / self.step[windows.clip, None]
        for index in windows.clips_among(self._timed):
            clip, own = self.clips[index], windows.clip == index
            steps[own] = (clip.seconds(frames[own]) - clip.seconds(windows.frame[own, None])) / self.config.step_seconds
        return steps

    def _on_frames(self, frames: np.ndarray) -> np.ndarray:
        """The nearest whole frames, unless two steps could then fall on one."""
        return np.round(frames).astype(np.int64) if self._steps_span_frames else frames

    @cached_property
    def _steps_span_frames(self) -> bool:
        longest = [np.diff(clip.times).max(initial=0) for clip in self.clips if clip.times is not None]
        return bool((self.step >= 1).all()) and not (self._timed and max(longest) > self.config.step_seconds)

    def points(self, windows: Windows, frames: np.ndarray, bridged: bool = False) -> np.ndarray:
        """Each window's own track at some frames [B, T]: [B, T, J, D], with NaN for what is not known."""
        return self.timeline.at(windows.track[:, None], frames, bridged)

    def past(self, windows: Windows) -> np.ndarray:
        return self.points(windows, self.times(windows, 1 - self.config.history, 0))

    def in_view(self, windows: Windows, points: np.ndarray, are_offsets: bool = False) -> np.ndarray:
        """Points [B, ..., 2] of the steady plane, in the pixels of each window's last observed frame."""
        for index in windows.clips_among(self._moving):
            own, points = windows.clip == index, points.astype(float)
            from_plane = np.linalg.inv(self.clips[index].camera_at(windows.frame[own]))
            if are_offsets:
                from_plane[:, :2, 2] = 0
            points[own] = camera.moved(points[own], from_plane)
        return points

    def forecast(
        self, windows: Windows, inputs: Batch, output: np.ndarray, horizon: int, **fields: Any
    ) -> PointForecast:
        offsets = (output.reshape(len(output), -1, output.shape[-1]) @ inputs["to_source"].swapaxes(1, 2)).reshape(
            output.shape
        )
        still, offsets = self.standing(windows, horizon), self.in_view(windows, offsets, are_offsets=True)
        return dataclasses.replace(still, points=still.points + at_steps(offsets, still.steps()), **fields)

    def standing(self, windows: Windows, horizon: int) -> PointForecast:
        """The forecast that nothing moves, with the past and the truth. Steps fall on the source's own frames."""
        frames, past = self._on_frames(self.times(windows, 1, horizon)), self.in_view(windows, self.past(windows))
        rows = self.timeline.row(windows.track, windows.frame) - self.timeline.first_row[windows.track]
        return PointForecast(
            points=np.repeat(past[:, None, -1:], horizon, axis=2),
            rank=np.zeros((len(windows), 1), int),
            step=self.step[windows.clip],
            future_step=self._steps_to(windows, frames),
            past=past,
            truth=self.in_view(windows, self.points(windows, frames)),
            future_frame=frames,
            units=self.clips[windows.clip[0]].units,
            skeleton=self.config.skeleton,
            **self.identity(windows),
            **described(self.clips, self.tracks, windows, rows, frames),
        )

    def scenes(self, windows: Windows) -> dict[str, Scene]:
        scenes = {}
        for index in np.unique(windows.clip):
            clip, last = self.clips[index], int(windows.frame[windows.clip == index].max())
            scene = Scene(clip.fps, clip.picture(last), clip.homography, clip.pixel_aspect)
            scene.frame = None if clip.video is None else last
            scene.first_frame, scene.camera, scene.up = clip.first_frame, clip.camera, clip.up
            scenes[clip.name] = scene
        return scenes


def unsteadied(clips: list[Clip]) -> list[Clip]:
    """With the camera's motion left in their tracks, for a model that sees the same motion in the frames."""
    return [dataclasses.replace(clip, camera=None) for clip in clips]


def frames_per_step(config: PointsConfig, clip: Clip) -> float:
    if not config.step_seconds:
        return config.step_frames or clip.frame_step
    if clip.fps:
        step = config.step_seconds * clip.fps
        # 29.97 frames a second counts as 30, so that rows are used as they are.
        return round(step) if abs(step - round(step)) < 0.005 * step else step
    raise StochnetError(
        f"The frame rate of {clip.name} is unknown, and the model steps {config.step_seconds:.3g} s at a "
        "time. Give --fps, the number of frame numbers per second."
    )


def with_presence(points: np.ndarray) -> np.ndarray:
    """Its coordinates and then 1 where a point is known, and zeros where it is not."""
    known = np.isfinite(points[..., 0])
    marked = np.empty((*known.shape, points.shape[-1] + 1), np.float32)
    for axis in range(points.shape[-1]):  # NumPy's own loop over so short an axis takes several times as long
        marked[..., axis] = points[..., axis]
    marked[..., -1] = 1
    marked[~known] = 0
    return marked


def both_ends(known: np.ndarray) -> np.ndarray:
    """Where a velocity is known, given where the future points [N, T, J] are."""
    return known & np.concatenate([np.ones_like(known[:, :1]), known[:, :-1]], axis=1)


def _refuse_other_dimensions(config: PointsConfig, clips: list[Clip]) -> None:
    for clip in clips:
        if clip.tracks and clip.dimensions != config.dimensions:
            advice = "Poses in 3D take a run of `stochnet train mocap`" if clip.dimensions == 3 else "Use `pose` for it"
            raise StochnetError(
                f"The model is for {config.dimensions}D, and {clip.name} is {clip.dimensions}D. {advice}."
            )


def _with_skeleton(clip: Clip, skeleton: Skeleton) -> Clip:
    if clip.skeleton == skeleton or not clip.tracks:
        return clip
    if clip.skeleton is None:
        raise StochnetError(
            f"The model forecasts bodies, and {clip.name} has no poses. Give --poses or --detect poses."
        )
    tracks = [
        dataclasses.replace(track, points=convert(track.points, clip.skeleton, skeleton)) for track in clip.tracks
    ]
    return dataclasses.replace(clip, tracks=tracks, skeleton=skeleton)


def at_steps(offsets: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """Paths [B, n, T, J, D] at the steps [B, T'] on which the source has whole frames."""
    if (steps == np.arange(1, steps.shape[1] + 1)).all():
        return offsets[:, :, : steps.shape[1]]
    path = np.concatenate([np.zeros_like(offsets[:, :, :1]), offsets], axis=2)
    whole = np.minimum(steps.astype(int), offsets.shape[2] - 1)[:, None, :, None, None]
    before, after = np.take_along_axis(path, whole, 2), np.take_along_axis(path, whole + 1, 2)
    return before + (steps[:, None, :, None, None] - whole) * (after - before)
