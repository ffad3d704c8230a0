"""What the tasks on bodies share. A body is seen in a frame of its own, whatever its place and its size."""

import math
from collections import Counter
from functools import partial
from typing import NamedTuple

import numpy as np
from pydantic import NonNegativeFloat, NonNegativeInt, PositiveFloat

from ..core import pictures
from ..core.clip import Clip, Dataset
from ..core.config import Count, Shape, Size, StochasticConfig, setting
from ..core.errors import StochnetError
from ..core.noise import Draws
from ..core.progress import log
from ..synthetic.poses import synthetic_poses
from . import crops
from .augmentation import bodies as augmentation
from .moments import Moments
from .points import ErrorSettings, PointsBatch, PointsConfig, PointsTask, unsteadied, with_presence
from .task import Windows, in_float32

GIVE_POSES = "Give --poses or --detect poses with a video."


class BodiesConfig(augmentation.BodiesAugmentation, ErrorSettings, PointsConfig, StochasticConfig):
    """Bodies"""

    min_joints: Count = setting(6, "Known joints that the last observed pose needs; at most half the skeleton's")
    scale: NonNegativeFloat = setting(0.0, "Half a typical body's box; 0 to measure it on the training data")
    speed: NonNegativeFloat = setting(0.0, "A joint's typical step, in half boxes; 0 to measure it")
    motion: bool = setting(True, "false withholds the past poses, so that the model has only pixels")
    crops: NonNegativeInt = setting(1, "Pictures of the body, at the last so many observed steps")
    crop_pixels: Size = setting(64, "A crop's side")
    crop_span: PositiveFloat = setting(1.5, "The same in the body's boxes")
    rendered: bool = setting(False, "Paint the poses as textured figures, in place of any frames")
    width: Size = setting(256, "Of the dense layers")

    def shapes(self) -> dict[str, Shape]:
        shapes = super().shapes() | {"past": Shape((self.history, self.joints, self.dimensions + 1))}
        if self.crops:
            shapes["crops"] = Shape((self.crop_pixels, self.crop_pixels, 3 * self.crops), "uint8")
            shapes |= {"pictured": Shape(()), "pixels": Shape((self.crops, self.joints, 3))}
        return shapes


class BodiesBatch(PointsBatch, total=False):
    past: np.ndarray  # each joint's coordinates, and whether it is present, at each observed step
    crops: np.ndarray  # stacked by channel
    pictured: np.ndarray  # 0 where the crops show nothing
    pixels: np.ndarray  # (x, y, present) of each joint in each crop


class OwnFrames(NamedTuple):
    """Where B bodies are, in the source."""

    centre: np.ndarray  # [B, D]
    axes: np.ndarray  # [B, D, D], as columns
    half: np.ndarray  # [B]: about half a body's height, which is the unit of length


class BodiesTask[BodiesConfigType: BodiesConfig](PointsTask[BodiesConfigType]):
    def __init__(self, config: BodiesConfigType, clips: list[Clip]) -> None:
        super().__init__(config, unsteadied(clips) if config.crops else clips)
        if config.skeleton is None:
            raise StochnetError(f"`{config.task}` forecasts bodies, and {clips[0].name} has no poses. {GIVE_POSES}")
        self.skeleton = config.skeleton
        bare = [clip.name for clip in clips if clip.tracks and clip.video is None]
        if bare and config.crops and not config.rendered:
            if not config.motion:
                raise StochnetError(f"The model sees only pixels, and {bare[0]} has no frames. Give its video.")
            more = f" and {len(bare) - 1:,} more" if len(bare) > 1 else ""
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
        fitted = {
            "skeleton": skeleton,
            "min_joints": min(config.min_joints, math.ceil(len(skeleton.joints) / 2)),
            "crops": min(config.crops, config.history) if pictured else 0,
        }
        config = super().fit_config(config, clips).updated(fitted)
        if not (config.motion or config.crops):
            raise StochnetError("With motion=false the model sees only frames, and it is given none.")
        task = PointsTask(config, clips).seeing("train")
        windows = task.training_windows("train", stride=1).spread(4096)
        if not len(windows):
            return config
        poses = task.points(windows, task.times(windows, 0, config.horizon))
        scale = config.scale or _known_mean(cls.own_frames(config, clips, windows, poses[:, 0]).half)
        speed = config.speed or _known_mean(np.linalg.norm(np.diff(poses, axis=1), axis=-1) / scale)
        return config.updated({"scale": scale, "speed": speed})

    @classmethod
    def own_frames(cls, config: BodiesConfigType, clips: list[Clip], windows: Windows, poses: np.ndarray) -> OwnFrames:
        """From the last observed poses [B, J, D]. In a picture, the box round the known joints spans -1 to 1."""
        low, high = np.fmin.reduce(poses, axis=1), np.fmax.reduce(poses, axis=1)
        return OwnFrames((low + high) / 2, np.eye(2), (high - low).max(-1) / 2)

    @classmethod
    def simulated(cls, config: BodiesConfigType) -> Dataset:
        return synthetic_poses()

    def data_name(self, name: str) -> str:
        return f"{name}-rendered" if self.config.rendered and self.config.crops else name

    def _windows(self, rows: np.ndarray, stride: int | None, known_step: int = 0) -> Windows:
        return self._with_enough_joints(super()._windows(rows, stride, known_step))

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
        known = self.timeline.known_joints
        return windows[known[self.timeline.row(windows.track, windows.frame)] >= self.config.min_joints]

    def inputs(self, windows: Windows) -> BodiesBatch:
        return self._view(windows, self.times(windows, 1 - self.config.history, 0), None)

    def examples(self, windows: Windows, draws: Draws | None = None) -> BodiesBatch:
        times = self.times(windows, 1 - self.config.history, self.config.horizon)
        if draws:
            times = augmentation.retimed(times, windows.frame, self.config, draws)
        return self._view(windows, times, draws)

    def _view(self, windows: Windows, times: np.ndarray, draws: Draws | None) -> BodiesBatch:
        config, history = self.config, self.config.history
        poses = self.points(windows, times, bridged=True)
        centre, axes, half = self.own_frames(config, self.clips, windows, poses[:, history - 1])
        half = np.where(half > 0, half, config.scale)
        camera = augmentation.cameras(config, config.dimensions, draws) if draws else np.eye(config.dimensions)[None]
        to_source = axes @ camera * half[:, None, None]
        # Repeated for each joint, so that NumPy subtracts a whole pose at a time.
        seen = poses - np.repeat(centre[:, None, None], config.joints, axis=2)
        from_source = np.ascontiguousarray(np.linalg.inv(to_source).swapaxes(1, 2))
        seen = (seen.reshape(len(poses), -1, config.dimensions) @ from_source).reshape(poses.shape)
        in_mirror = np.flatnonzero(np.linalg.det(camera) < 0)  # where the left hand is a right hand
        seen[in_mirror] = seen[in_mirror].take(self.skeleton.mirrored, axis=2)

        batch: BodiesBatch = {"to_source": to_source}
        if config.crops:
            batch |= self._crops(windows, times[:, :history], seen[:, :history], to_source, centre)
        if draws and config.build:
            seen += config.build * draws.normal(1, config.joints, config.dimensions)
        if draws and config.motion:
            seen[:, :history][augmentation.withheld(config, config.joints, draws)] = np.nan
            if config.crops:
                batch["pictured"] &= ~draws.chance(config.blind)
        batch["past"] = with_presence(seen[:, :history])
        if times.shape[1] > history:
            offsets = with_presence(seen[:, history:] - seen[:, history - 1, None])
            batch["target"], batch["mask"] = offsets[..., :-1], offsets[..., -1]
            batch["unit"] = half / (config.scale * config.speed)
        return in_float32(batch)

    def _crops(
        self, windows: Windows, times: np.ndarray, past: np.ndarray, to_source: np.ndarray, centre: np.ndarray
    ) -> BodiesBatch:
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
                clip = windows.clip[row]
                cut = crops.filmed(
                    self.clips[clip], partial(self.frames.frames_at, clip), times[row, -count:], matrices[row], side
                )
            views[row] = pictures.by_channel(np.array(cut))
        return {"crops": views, "pictured": pictured, "pixels": with_presence(pixels)}


def _known_mean(lengths: np.ndarray) -> float:
    """Something to divide by: 1 where nothing is known, or nothing moves."""
    return float(np.nansum(lengths) / max(1, np.isfinite(lengths).sum())) or 1.0
