"""What the tasks on bodies share. A body is seen in its own frame, where its last observed box spans -1 to 1."""

import dataclasses
from collections import Counter
from dataclasses import dataclass
from typing import ClassVar, TypeVar

import numpy as np

from ..core import pictures
from ..core.clip import Clip, Dataset
from ..core.errors import StochnetError
from ..core.noise import Draws
from ..core.progress import log
from ..synthetic.poses import gymnasts
from . import crops
from .moments import Moments
from .points import PointsConfig, PointsTask, with_presence
from .task import Arrays, Windows

GIVE_POSES = "Give --poses or --pose-model with a video."


@dataclass(frozen=True)
class BodiesConfig(PointsConfig):
    positive: ClassVar = (*PointsConfig.positive, "min_joints", "width", "crop_pixels", "crop_span", "encoder_width")

    min_joints: int = 6  # known in the last observed pose; at most half the skeleton's
    scale: float = 0.0  # half a typical box, in the data's units; 0: measured on the training data
    speed: float = 0.0  # a joint's typical step, in half boxes; likewise

    motion: bool = True  # false withholds the past poses, so that the model has only pixels to go by
    crops: int = 1  # of the last so many observed steps; 0 for none
    crop_pixels: int = 64
    crop_span: float = 1.5  # in boxes
    rendered: bool = False  # paint the poses as textured figures, in place of any frames

    width: int = 256
    encoder_width: float = 0.125

    mirror: bool = True
    turn: float = 0.0  # the spread of the camera's roll, in radians
    stretch: float = 0.0  # the spread of log scale, along x and y apart
    pace: float = 0.0  # the spread of log speed
    hide: float = 0.0  # how often an observed joint is withheld
    blind: float = 0.05  # how often the picture and the older history are each withheld


BodiesConfigType = TypeVar("BodiesConfigType", bound=BodiesConfig)


class BodiesTask(PointsTask[BodiesConfigType]):
    def __init__(self, config: BodiesConfigType, clips: list[Clip]) -> None:
        super().__init__(config, clips)
        if config.skeleton is None:
            raise StochnetError(f"`{config.task}` forecasts bodies, and {clips[0].name} has no poses. {GIVE_POSES}")
        self.skeleton = config.skeleton
        bare = [clip.name for clip in clips if clip.tracks and clip.video is None]
        if bare and config.crops and not config.rendered:
            if not config.motion:
                raise StochnetError(f"The model sees only pixels, and {bare[0]} has no frames. Give its video.")
            more = f" and {len(bare) - 1:,} more" * (len(bare) > 1)
            log.warning(f"The model also looks at frames. For {bare[0]}{more} it has none, and goes by poses alone.")

    @classmethod
    def fit_config(cls, config: BodiesConfigType, clips: list[Clip]) -> BodiesConfigType:
        skeletons = Counter(clip.skeleton for clip in clips if clip.skeleton and clip.tracks)
        if not skeletons:
            raise StochnetError(f"`train {config.task}` learns from poses, and this data has none. {GIVE_POSES}")
        skeleton = config.skeleton or skeletons.most_common(1)[0][0]
        pictured = config.rendered or any(clip.video is not None for clip in clips)
        if config.crops and not pictured and (config.init or cls.needs_frames):
            raise StochnetError("The model looks at frames, and this data has none. --set rendered=true paints some.")
        config = dataclasses.replace(
            super().fit_config(config, clips),
            skeleton=skeleton,
            min_joints=min(config.min_joints, -(-len(skeleton.joints) // 2)),
            crops=min(config.crops, config.history) * pictured,
        )
        if not (config.motion or config.crops):
            raise StochnetError("With motion=false the model sees only frames, and it is given none.")
        task = PointsTask(config, clips)
        windows = task.windows("train", stride=1).spread(4096)
        if not len(windows):
            return config
        poses = task.points(windows, task.times(windows, 0, config.horizon))
        scale = config.scale or _known_mean(_box(poses[:, 0])[1])
        speed = config.speed or _known_mean(np.linalg.norm(np.diff(poses, axis=1), axis=-1) / scale)
        return dataclasses.replace(config, scale=scale, speed=speed)

    @classmethod
    def simulated(cls, config: BodiesConfigType) -> Dataset:
        return gymnasts()

    def data_name(self, name: str) -> str:
        return f"{name}-rendered" if self.config.rendered and self.config.crops else name

    def windows(self, split: str, stride: int | None = None) -> Windows:
        return self._with_enough_joints(super().windows(split, stride))

    def windows_at(self, moments: Moments) -> Windows:
        asked = super().windows_at(moments)
        if not len(windows := self._with_enough_joints(asked)):
            raise StochnetError(
                f"No pose of {self.clips[asked.clip[0]].name} at frame {asked.frame[0]} has {self.config.min_joints} "
                "known joints. Choose another moment with --at."
            )
        if left_out := len(asked) - len(windows):
            log.warning(f"Poses with fewer than {self.config.min_joints} known joints are left out: {left_out:,}.")
        return windows

    def _with_enough_joints(self, windows: Windows) -> Windows:
        known = np.isfinite(self.timeline.points).all(-1).sum(-1)
        return windows[known[self.timeline.row(windows.track, windows.frame)] >= self.config.min_joints]

    def inputs(self, windows: Windows) -> Arrays:
        return self._view(windows, self.times(windows, 1 - self.config.history, 0), None)

    def examples(self, windows: Windows, draws: Draws | None = None) -> Arrays:
        times = self.times(windows, 1 - self.config.history, self.config.horizon)
        if draws and self.config.pace:
            now = windows.frame[:, None]
            times = now + (times - now) * np.exp(self.config.pace * draws.normal(1))
        return self._view(windows, times, draws)

    def _view(self, windows: Windows, times: np.ndarray, draws: Draws | None) -> Arrays:
        config, history = self.config, self.config.history
        poses = self.points(windows, times)
        centre, half = _box(poses[:, history - 1])
        half = np.where(half > 0, half, config.scale)
        camera = _cameras(config, draws) if draws else np.eye(2)[None]
        to_source = camera * half[:, None, None]
        seen = (poses - centre[:, None, None]).reshape(len(poses), -1, 2) @ np.linalg.inv(to_source).swapaxes(1, 2)
        seen = seen.reshape(poses.shape)
        # In a mirror, the left hand is a right hand.
        seen = np.where(np.linalg.det(camera)[:, None, None, None] < 0, seen[:, :, self.skeleton.mirrored], seen)

        batch = {"to_source": to_source}
        if config.crops:
            batch |= self._crops(windows, times[:, :history], seen[:, :history], to_source, centre)
        if draws and config.motion:
            seen[:, :history][_withheld(config, len(self.skeleton.joints), draws)] = np.nan
            if config.crops:
                batch["pictured"] &= ~draws.chance(config.blind)
        batch["past"] = with_presence(seen[:, :history])
        if times.shape[1] > history:
            offsets = with_presence(seen[:, history:] - seen[:, history - 1, None])
            batch |= {"target": offsets[..., :2], "mask": offsets[..., 2], "unit": half / (config.scale * config.speed)}
        return {name: array if array.dtype == np.uint8 else array.astype(np.float32) for name, array in batch.items()}

    def _crops(
        self, windows: Windows, times: np.ndarray, past: np.ndarray, to_source: np.ndarray, centre: np.ndarray
    ) -> Arrays:
        """`crops` uint8 [B, S, S, 3 Nf], `pictured` [B], and the joints' `pixels` [B, Nf, J, 3] in those crops."""
        config, side, count = self.config, self.config.crop_pixels, self.config.crops
        zoom, middle = side / (2 * config.crop_span), (side - 1) / 2
        pixels, linear = past[:, -count:] * zoom + middle, to_source / zoom
        matrices = np.concatenate([linear, (centre - linear.sum(-1) * middle)[..., None]], -1)
        views = np.zeros((len(windows), side, side, 3 * count), np.uint8)
        pictured = np.array([config.rendered or self.clips[index].video is not None for index in windows.clip])
        for row in np.flatnonzero(pictured):
            if config.rendered:
                key = int(self._clip_keys[windows.clip[row]])
                cut = crops.rendered(pixels[row], self.skeleton, key, matrices[row], side, 2 * zoom)
            else:
                cut = crops.filmed(self.clips[windows.clip[row]], times[row, -count:], matrices[row], side)
            views[row] = pictures.by_channel(np.array(cut))
        return {"crops": views, "pictured": pictured, "pixels": with_presence(pixels)}


def _box(poses: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The centre [B, 2] and half the longer side [B] of the box round the known joints of poses [B, J, 2]."""
    low, high = np.fmin.reduce(poses, axis=1), np.fmax.reduce(poses, axis=1)
    return (low + high) / 2, (high - low).max(-1) / 2


def _cameras(config: BodiesConfig, draws: Draws) -> np.ndarray:
    """Other views of the same motion, as matrices [B, 2, 2] from the view to the source."""
    angle, scales = config.turn * draws.normal(), np.exp(config.stretch * draws.normal(2))
    scales[:, 0] *= np.where(draws.chance(0.5 * config.mirror), -1, 1)
    turns = np.stack([np.cos(angle), -np.sin(angle), np.sin(angle), np.cos(angle)], -1).reshape(-1, 2, 2)
    return turns * scales[:, None]


def _withheld(config: BodiesConfig, joints: int, draws: Draws) -> np.ndarray:
    """Observed places [B, history, J] to hide, as if a joint were occluded or the track had only just begun."""
    begun = draws.chance(config.blind, 1) * draws.uniform(1, high=config.history - 1)
    return (np.arange(config.history) < begun)[..., None] | draws.chance(config.hide, config.history, joints)


def _known_mean(lengths: np.ndarray) -> float:
    """Something to divide by: 1 where nothing is known, or nothing moves."""
    return float(np.nansum(lengths) / max(1, np.isfinite(lengths).sum())) or 1.0
