"""Object paths, seen from the object: it stands at the origin and heads along x."""

import dataclasses
from dataclasses import dataclass
from typing import ClassVar

import cv2
import numpy as np

from ..core.clip import Clip, Dataset
from ..core.config import LIGHT_WIDTH
from ..core.errors import StochnetError
from ..core.noise import Draws
from ..synthetic.crossings import crossings
from .glimpses import Glimpses
from .points import PointsConfig, PointsTask, with_presence
from .task import Arrays, Windows

NEVER = -1e15  # a frame at which nothing is seen


@dataclass(frozen=True)
class ObjectsConfig(PointsConfig):
    task: ClassVar = "objects"
    positive: ClassVar = (*PointsConfig.positive, "width", "glimpse_pixels", "encoder_width", "encoder_depth")

    motion: bool = True  # false gives the paper's model, which sees pixels only
    neighbours: int = 8
    glimpses: int = 1  # of the last so many observed steps; 0 for none
    glimpse_pixels: int = 32
    glimpse_span: float = 0.0  # in source pixels; 0: a quarter of the picture's shorter side
    scale: float = 0.0  # a typical step's length; 0: measured on the training data
    scale_free: bool = False  # measure lengths in the speed around each object, so that any units will do

    width: int = 256
    encoder_width: float = 0.125
    encoder_depth: int = 1
    encoder_stages: int = 1
    imagenet: bool = False

    mirror: bool = True
    reverse: float = 0.0  # the share of examples played backwards
    slide: float = 0.0  # the share forecast from an earlier step, with the shorter history that leaves
    tint: float = 0.15  # the spread of the glimpses' log brightness, and twice that of each colour
    zoom: float = 0.2  # the spread of log scale
    stretch: float = 0.0  # the same along one axis, as under perspective
    jitter: float = 0.0  # the most noise added to observed points, in `scale`
    blind: float = 0.1  # how often the picture, the neighbours and the older history are each withheld

    @property
    def light_convolutions(self) -> bool:
        return self.glimpses > 0 and self.encoder_width <= LIGHT_WIDTH


class ObjectsTask(PointsTask[ObjectsConfig]):
    config_type = ObjectsConfig

    def __init__(self, config: ObjectsConfig, clips: list[Clip]) -> None:
        if bodies := [clip.name for clip in clips if clip.skeleton]:
            raise StochnetError(f"{bodies[0]} holds poses, which need a `pose` or `joints` run, not one for objects.")
        super().__init__(config, clips)
        self.glimpses = Glimpses(clips, self.timeline, config.glimpse_pixels, config.glimpse_span)
        for clip in clips:
            if clip.tracks and not config.scale_free and len({clip.units, config.units} & {"px", "m"}) > 1:
                raise StochnetError(f"The model was trained in {config.units}, and {clip.name} is in {clip.units}.")

    @classmethod
    def fit_config(cls, config: ObjectsConfig, clips: list[Clip]) -> ObjectsConfig:
        config = super().fit_config(config, clips)
        pictured = any(clip.video is not None or clip.background for clip in clips)
        if not config.motion and not (pictured and config.glimpses):
            raise StochnetError("With motion=false the model sees only glimpses, and this data gives it none.")
        config = dataclasses.replace(config, glimpses=min(config.glimpses, config.history) * pictured)
        task = cls(config, clips)
        windows = task.windows("train").spread(4096)
        if config.scale or not len(windows):
            return config
        ends = task.points(windows, task.times(windows, 0, config.horizon)[:, [0, -1]])
        travelled = np.linalg.norm(ends[:, 1] - ends[:, 0], axis=-1).mean()
        return dataclasses.replace(config, scale=float(travelled / config.horizon) or 1.0)

    @classmethod
    def simulated(cls, config: ObjectsConfig) -> Dataset:
        return crossings(frame_step=1 if config.preset == "drone" else 6)

    def inputs(self, windows: Windows) -> Arrays:
        return self._view(windows, self.times(windows, 1 - self.config.history, 0), None)

    def examples(self, windows: Windows, draws: Draws | None = None) -> Arrays:
        config = self.config
        times = self.times(windows, 1 - config.history, config.horizon)
        if draws:
            times = np.where(draws.chance(config.reverse)[:, None], times[:, ::-1], times)
            slid = draws.chance(config.slide) * draws.uniform(high=config.history - 1).astype(int)
            places = np.arange(times.shape[1]) - slid[:, None]
            times = np.where(places < 0, NEVER, np.take_along_axis(times, np.maximum(places, 0), 1))
        return self._view(windows, times, draws)

    def _view(self, windows: Windows, times: np.ndarray, draws: Draws | None) -> Arrays:
        """Points are complex numbers here, so that turning and scaling are one multiplication."""
        config, line, history = self.config, self.timeline, self.config.history
        rows = line.row(windows.track[:, None], times[:, :history])
        path = _complex(self.points(windows, times))
        others = line.nearest(rows[:, -1], config.neighbours) if config.neighbours else rows[:, :0]
        crowd = _complex(line.at(others[:, :, None], times[:, None, :history]))  # [B, M, history]
        crowd[others < 0] = np.nan
        crowd, path = crowd - path[:, None, history - 1, None], path - path[:, history - 1, None]
        zoom, mirrored = np.ones(len(path)), np.zeros(len(path), bool)
        if draws:
            path, crowd = _disturb(path, crowd, config, draws)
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

        batch = {"past": with_presence(seen(past)), "to_source": axes * length[:, None, None]}
        if config.neighbours:
            batch["neighbours"] = with_presence(seen(crowd))
        if config.glimpses:
            views, pictured = self.glimpses.cut(rows[:, -config.glimpses :], axes / zoom[:, None, None])
            if draws:
                pictured &= ~draws.chance(config.blind * config.motion)
                gains = np.exp(config.tint * (draws.normal(1) + draws.normal(3) / 2))[:, None] * np.eye(3)
                for view, gain in zip(views, gains, strict=True) if config.tint else ():
                    cv2.transform(pixels := view.reshape(len(view), -1, 3), gain, pixels)
            batch |= {"glimpses": views, "pictured": pictured}
        if times.shape[1] > history:
            batch["target"] = seen(path[:, history:])[:, :, None]
            batch["mask"] = np.ones((len(path), config.horizon, 1))
            batch["unit"] = length * zoom / config.scale
        return {name: array if array.dtype == np.uint8 else array.astype(np.float32) for name, array in batch.items()}


def _disturb(path: np.ndarray, crowd: np.ndarray, config: ObjectsConfig, draws: Draws) -> tuple[np.ndarray, np.ndarray]:
    """Imitate other cameras and trackers: perspective, noise, lone objects, young tracks and lost frames."""
    history = config.history
    if config.stretch:
        shear = np.tanh(config.stretch * draws.normal() / 2) * np.exp(2j * np.pi * draws.uniform())
        path, crowd = path + shear[:, None] * path.conj(), crowd + shear[:, None, None] * crowd.conj()
    if config.jitter:
        spread = config.jitter * config.scale * np.maximum(draws.uniform(1, low=-1), 0)
        noise = spread * (draws.normal(path.shape[1]) + 1j * draws.normal(path.shape[1]))
        path = path + noise - noise[:, history - 1, None]
    crowd[draws.chance(config.blind)] = np.nan
    young = draws.chance(config.blind)[:, None] & (np.arange(history - 1) < draws.uniform(1, high=history - 1))
    lost = draws.chance(config.blind / 4)[:, None] & draws.chance(0.3, history - 1)
    path[:, : history - 1][young | lost] = np.nan
    return path, crowd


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
