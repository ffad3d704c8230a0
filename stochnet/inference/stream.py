"""Forecasts once a frame, from a tracker's output. Each is what `sample` would give for the rows so far."""

import dataclasses
import operator
from typing import Any, cast

import numpy as np

from ..core import limits
from ..core.axes import Up
from ..core.clip import Clip
from ..core.errors import StochnetError
from ..core.forecast import PointForecast, Scene
from ..core.registry import TASKS
from ..readers.ground import in_metres
from ..tasks import cues, timeline
from ..tasks.objects import ObjectsTask
from ..tasks.own_frame import as_complex
from ..tasks.points import PointsConfig, PointsTask, frames_per_step
from ..tasks.rolling_memory import RollingMemory
from .forecaster import Forecaster
from .recent import Recent
from .request import Request

NAME = "stream"


class Stream:
    """What `Model.stream` gives. Its memory does not grow, however many ids come and go."""

    def __init__(
        self,
        forecaster: Forecaster,
        request: Request,
        fps: float | None,
        units: str | None = None,
        homography: np.ndarray | None = None,
        up: Up = "z",
    ) -> None:
        if not isinstance(forecaster.config, PointsConfig):
            raise StochnetError("A stream forecasts tracks, and this model forecasts pictures.")
        self._forecaster, self._config, self._request = forecaster, forecaster.config, request
        self._fps, self._units, self._homography = fps, units, homography
        self._up = up if self._config.dimensions == 3 else None
        frames_per_step(self._config, Clip("the stream", fps=fps))  # an unknown rate is refused now
        self._recent, self._memory = Recent(), RollingMemory()
        self._frame: int | None = None
        self._has_boxes: bool | None = None

    def update(
        self,
        frame: int,
        ids: Any,
        *,
        boxes: Any = None,
        points: Any = None,
        classes: Any = None,
        picture: np.ndarray | None = None,
        camera: np.ndarray | None = None,
    ) -> PointForecast:
        """Forecast the objects of the next frame, in the order given. Without any, the forecast has no examples.

        Args:
            frame: Its number, which must rise from call to call. Frames may be skipped.
            ids: The tracker's N ids, as numbers or text. A row whose id is -1 or whose position is NaN is left out.
            boxes: [N, 4]: left, top, right and bottom.
            points: [N, 2] in place of boxes; for bodies [N, J, 2] or [N, J, 3], in the order of
                `model.config.skeleton.joints`.
            classes: N names, such as "car".
            picture: The uint8 RGB frame, for a run that was trained with pictures.
            camera: For a moving camera, the 3x3 similarity from this frame's pixels to those of a steady view.
        """
        frame = self._checked_frame(frame)
        names, values, labels = self._checked_rows(ids, boxes, points, classes)
        self._frame, recent = frame, self._recent
        step = frames_per_step(self._config, Clip(NAME, fps=self._fps)) if self._has_own_step else recent.frame_step
        earliest = frame - self._frames_needed(step)
        recent.add(frame, names, values, labels, earliest)
        if camera is not None:
            recent.add_camera(frame, np.array(camera, float), earliest)
        if picture is not None and (glimpses := getattr(self._config, "glimpses", 0)):
            recent.add_picture(frame, picture, frame - step * (glimpses - 1) - 1)

        clip: Clip = recent.clip(NAME, names, bool(self._has_boxes)) if names else Clip(NAME)
        clip.fps, clip.skeleton, clip.up = self._fps, self._config.skeleton, self._up
        clip.units = self._units or ("px" if self._has_boxes else "units")
        if self._homography is not None:
            clip = _on_the_ground(clip, self._homography, frame)
        if not clip.tracks:
            return self._nothing(clip)
        label_of = dict(zip(names, labels, strict=True))
        forecast = self._forecast(cast(PointsTask[Any], TASKS[self._config.task](self._config, [clip])))
        forecast.label = np.array([label_of[track.id] for track in clip.tracks])
        forecast.scenes = {NAME: Scene(self._fps, up=self._up)}
        return forecast

    @property
    def _has_own_step(self) -> bool:
        return bool(self._config.step_seconds or self._config.step_frames)

    def _frames_needed(self, step: float) -> float:
        """The history, what the cues look back on, and a gap that can be bridged before either."""
        row = self._recent.frame_step
        gap = max((timeline.GAP + timeline.SHORT_GAP_ROWS) * row, timeline.SHORT_GAP_SECONDS * (self._fps or 0))
        return max((self._config.history - 1) * step, cues.BOX_STEPS[-1] * step, cues.ROWS * row) + gap + 1

    def _forecast(self, task: PointsTask[Any]) -> PointForecast:
        windows = task.last_rows()
        if isinstance(task, ObjectsTask) and task.config.memory:
            numbers = np.array([self._recent.tracks[track.id].number for track in task.tracks])
            places = as_complex(task.timeline.points[task.timeline.first_row[1:] - 1])
            self._memory.add(numbers, task.time(windows.clip, windows.frame), places, task.cues.kinds)
            task.memory = self._memory
        parts = cast(list[PointForecast], list(self._forecaster.forecasts(task, windows, self._request)))
        return parts[0] if len(parts) == 1 else PointForecast.join(parts)

    def _nothing(self, clip: Clip) -> PointForecast:
        config, n, texts = self._config, self._request.n, np.empty(0, str)
        horizon, pose = self._request.horizon or config.horizon, (config.joints, config.dimensions)
        return PointForecast(
            task=config.task,
            units=clip.units,
            skeleton=config.skeleton,
            source=texts,
            track=texts,
            label=texts,
            frame=np.empty(0, int),
            step=np.empty(0),
            box=np.empty((0, 4)),
            future_frame=np.empty((0, horizon), int),
            rank=np.empty((0, n), int),
            probability=np.empty((0, n)),
            points=np.empty((0, n, horizon, *pose)),
            past=np.empty((0, config.history, *pose)),
            truth=np.empty((0, horizon, *pose)),
        )

    def _checked_frame(self, frame: Any) -> int:
        try:
            number = operator.index(frame)
        except TypeError:
            raise StochnetError(f"`frame` is the frame's number, and not a {type(frame).__name__}.") from None
        if self._frame is not None and number <= self._frame:
            raise StochnetError(f"Frame {number} comes after frame {self._frame}. To start again, make a new stream.")
        return number

    def _checked_rows(self, ids: Any, boxes: Any, points: Any, classes: Any) -> tuple[list[str], np.ndarray, list[str]]:
        """The rows that count: their ids, their points followed by their box's size, and their classes."""
        names, joints = [] if ids is None else _texts(ids), self._config.joints
        values = np.full((len(names), joints + 1, self._config.dimensions), np.nan)
        if not names:
            return [], values, []
        labels = [""] * len(names) if classes is None else _texts(classes)
        if len(labels) != len(names):
            raise StochnetError(f"There are {len(names)} ids and {len(labels)} classes.")
        if (boxes is None) == (points is None) or (boxes is not None and self._config.skeleton):
            raise StochnetError("Give `points`." if self._config.skeleton else "Give either `boxes` or `points`.")
        if self._has_boxes not in (None, boxes is not None):
            raise StochnetError("A stream takes `boxes` in every frame, or `points` in every frame.")
        if boxes is None:
            values[:, :-1] = _numbers("points", points, (len(names), joints, self._config.dimensions))
        else:
            corners = _numbers("boxes", boxes, (len(names), 1, 4))[:, 0]
            values[:, 1] = corners[:, 2:] - corners[:, :2]
            values[:, 0] = corners[:, :2] + values[:, 1] / 2
            if (values[:, 1] < 0).any():
                raise StochnetError("A box has a negative size. `boxes` are left, top, right and bottom.")
        placed = np.isfinite(values[:, :-1]).all(2).any(1).tolist()
        kept = [row for row, name in enumerate(names) if placed[row] and name not in ("", "-1")]
        names = [names[row] for row in kept]
        if len(set(names)) < len(names):
            raise StochnetError(f"The id {max(names, key=names.count)} is in one frame twice.")
        self._has_boxes = boxes is not None
        return names, values[kept], [labels[row] for row in kept]


def _on_the_ground(clip: Clip, homography: np.ndarray, frame: int) -> Clip:
    """Without the objects that are now beyond the horizon."""
    clip = in_metres(clip, homography, checked=False)
    return dataclasses.replace(clip, tracks=[track for track in clip.tracks if track.frames[-1] == frame])


def _texts(values: Any) -> list[str]:
    """Trackers keep ids in arrays of floats, where 7.0 is the id 7."""
    items = values.tolist() if hasattr(values, "tolist") else values
    if isinstance(items, str) or not hasattr(items, "__iter__"):
        raise StochnetError(f"`ids` and `classes` have one entry for each object, which {values!r:.40} has not.")
    whole = (int(item) if isinstance(item, float) and item.is_integer() else item for item in items)
    return ["" if item is None or item != item else str(item) for item in whole]


def _numbers(name: str, values: Any, shape: tuple[int, int, int]) -> np.ndarray:
    wanted = (shape[0], shape[2]) if shape[1] == 1 else shape
    try:
        array = np.asarray(values, float)
    except (TypeError, ValueError) as error:
        raise StochnetError(f"`{name}` must be numbers of the shape {wanted}: {error}") from None
    if array.shape not in (shape, wanted):
        raise StochnetError(f"`{name}` has the shape {array.shape}, and must have {wanted} for these ids.")
    if (np.abs(array) > limits.POSITION).any():
        raise StochnetError(f"`{name}` has a position beyond the limit of {limits.POSITION:g}.")
    return array.reshape(shape)
