"""Object paths, seen from the object: it stands at the origin and heads along x."""

import numpy as np
from pydantic import NonNegativeFloat, NonNegativeInt

from ..core.clip import Clip, Dataset
from ..core.config import InceptionSettings, Shape, Size, SizeOrZero, StochasticConfig, setting
from ..core.errors import StochnetError
from ..core.noise import Draws
from ..synthetic.crossings import crossings
from .augmentation import objects as augmentation
from .glimpses import Glimpses
from .points import ErrorSettings, PointsBatch, PointsConfig, PointsTask, with_presence
from .task import Windows, in_float32


class ObjectsConfig(augmentation.ObjectsAugmentation, InceptionSettings, ErrorSettings, PointsConfig, StochasticConfig):
    """Objects"""

    task = "objects"
    networks = ("objects",)
    derived = (*PointsConfig.derived, "skeleton")

    motion: bool = setting(True, "false gives the paper's model, which sees pixels only")
    neighbours: SizeOrZero = setting(8, "The nearest other objects whose pasts the model sees")
    glimpses: NonNegativeInt = setting(1, "Views of the scene, at the last so many observed steps")
    glimpse_pixels: Size = setting(32, "A glimpse's side")
    glimpse_span: NonNegativeFloat = setting(0.0, "The same in source pixels; 0 for a quarter of the shorter side")
    scale: NonNegativeFloat = setting(0.0, "A typical step's length; 0 to measure it on the training data")
    scale_free: bool = setting(False, "Measure lengths in the speed around each object, so that any units will do")
    width: Size = setting(256, "Of the dense layers")

    def shapes(self) -> dict[str, Shape]:
        shapes = super().shapes() | {"past": Shape((self.history, 3))}
        if self.neighbours:
            shapes["neighbours"] = Shape((self.neighbours, self.history, 3))
        if self.glimpses:
            side = self.glimpse_pixels
            shapes |= {"glimpses": Shape((side, side, 3 * self.glimpses), "uint8"), "pictured": Shape(())}
        return shapes

    def unused(self) -> set[str]:
        return set() if self.glimpses else {*InceptionSettings.model_fields, "glimpse_pixels", "glimpse_span", "tint"}


class ObjectsBatch(PointsBatch, total=False):
    past: np.ndarray  # (x, y, present) at each observed step
    neighbours: np.ndarray  # the same for each neighbour
    glimpses: np.ndarray  # stacked by channel
    pictured: np.ndarray  # 0 where the glimpses show nothing


class ObjectsTask(PointsTask[ObjectsConfig]):
    config_type = ObjectsConfig

    def __init__(self, config: ObjectsConfig, clips: list[Clip]) -> None:
        if bodies := [clip.name for clip in clips if clip.skeleton]:
            raise StochnetError(f"{bodies[0]} holds poses, which need a `pose` or `joints` run, not one for objects.")
        super().__init__(config, clips)
        self.glimpses = Glimpses(clips, self.frames, self.timeline, config.glimpse_pixels, config.glimpse_span)
        for clip in clips:
            if clip.tracks and not config.scale_free and len({clip.units, config.units} & {"px", "m", "um"}) > 1:
                raise StochnetError(f"The model was trained in {config.units}, and {clip.name} is in {clip.units}.")

    @classmethod
    def fit_config(cls, config: ObjectsConfig, clips: list[Clip]) -> ObjectsConfig:
        config = super().fit_config(config, clips)
        pictured = any(clip.video is not None or clip.background for clip in clips)
        if not config.motion and not (pictured and config.glimpses):
            raise StochnetError("With motion=false the model sees only glimpses, and this data gives it none.")
        config = config.updated({"glimpses": min(config.glimpses, config.history) if pictured else 0})
        task = cls(config, clips).seeing("train")
        windows = task.training_windows("train").spread(4096)
        if config.scale or not len(windows):
            return config
        paths = _complex(task.points(windows, task.times(windows, 0, config.horizon)))
        steps = config.horizon - np.isfinite(paths)[:, ::-1].argmax(1)  # to the last point that is known
        speed = np.abs(paths[np.arange(len(paths)), steps] - paths[:, 0]).sum() / max(1, steps.sum())
        return config.updated({"scale": float(speed) or 1.0})

    @classmethod
    def simulated(cls, config: ObjectsConfig) -> Dataset:
        return crossings(frame_step=1 if config.preset == "drone" else 6)

    def inputs(self, windows: Windows) -> ObjectsBatch:
        return self._view(windows, self.times(windows, 1 - self.config.history, 0), None)

    def examples(self, windows: Windows, draws: Draws | None = None) -> ObjectsBatch:
        times = self.times(windows, 1 - self.config.history, self.config.horizon)
        if draws:
            # A short track may not reach its new last observed step.
            retimed = augmentation.retimed(times, self.config, draws)
            known = np.isfinite(self.points(windows, retimed[:, self.config.history - 1, None], bridged=True))
            times = np.where(known[:, :, 0, 0], retimed, times)
        return self._view(windows, times, draws)

    def _view(self, windows: Windows, times: np.ndarray, draws: Draws | None) -> ObjectsBatch:
        """Points are complex numbers here, so that turning and scaling are one multiplication."""
        config, line, history = self.config, self.timeline, self.config.history
        rows = line.row(windows.track[:, None], times[:, :history])
        path = _complex(self.points(windows, times, bridged=True))
        others = line.nearest(rows[:, -1], config.neighbours) if config.neighbours else rows[:, :0]
        crowd = _complex(line.at(others[:, :, None], times[:, None, :history], bridged=True))  # [B, M, history]
        crowd[others < 0] = np.nan
        crowd, path = crowd - path[:, None, history - 1, None], path - path[:, history - 1, None]
        zoom, mirrored = np.ones(len(path)), np.zeros(len(path), bool)
        if draws:
            path, crowd = augmentation.disturbed(path, crowd, config.scale, config, draws)
            zoom, mirrored = np.exp(config.zoom * draws.normal()), draws.chance(0.5 * config.mirror)

        past = path[:, :history] if config.motion else path[:, :history] * np.nan
        heading, length = _heading(past), np.full(len(path), config.scale) / zoom
        if config.scale_free:
            length = _local_speed(past, crowd)
        into_frame = heading.conj() / np.where(length > 0, length, 1)
        axes = np.stack([_pairs(heading), _pairs(heading * np.where(mirrored, -1j, 1j))], -1)

        def seen(points: np.ndarray) -> np.ndarray:
            shape = (-1,) + (1,) * (points.ndim - 1)
            turned = points * into_frame.reshape(shape)
            return _pairs(np.where(mirrored.reshape(shape), turned.conj(), turned))

        batch: ObjectsBatch = {"past": with_presence(seen(past)), "to_source": axes * length[:, None, None]}
        if config.neighbours:
            batch["neighbours"] = with_presence(seen(crowd))
        if config.glimpses:
            views, pictured = self.glimpses.cut(rows[:, -config.glimpses :], axes / zoom[:, None, None])
            if draws:
                pictured &= ~draws.chance(config.blind if config.motion else 0)
                augmentation.tint(views, config.tint, draws)
            batch["glimpses"], batch["pictured"] = views, pictured
        if times.shape[1] > history:
            future = with_presence(seen(path[:, history:])[:, :, None])
            batch["target"], batch["mask"] = future[..., :2], future[..., 2]
            batch["unit"] = length * zoom / config.scale
        return in_float32(batch)


def _heading(past: np.ndarray) -> np.ndarray:
    """The direction [B] from the latest point that differs from the last one, which is the origin."""
    moved = np.abs(past) > 0
    latest = past[np.arange(len(past)), past.shape[1] - 1 - moved[:, ::-1].argmax(1)]
    return np.exp(1j * np.angle(np.where(moved.any(1), -latest, 1)))


def _local_speed(past: np.ndarray, crowd: np.ndarray) -> np.ndarray:
    """An object's own speed, with some of its neighbours', which tells how fast a standing one might set off."""

    def speed(paths: np.ndarray) -> np.ndarray:
        steps = np.abs(np.diff(paths)).reshape(len(paths), -1)
        return np.nansum(steps, 1) / np.maximum(np.isfinite(steps).sum(1), 1)

    return np.hypot(speed(past), 0.3 * speed(crowd))


def _complex(points: np.ndarray) -> np.ndarray:
    return points[..., 0, 0] + 1j * points[..., 0, 1]


def _pairs(points: np.ndarray) -> np.ndarray:
    return np.stack([points.real, points.imag], -1)
