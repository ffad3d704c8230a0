"""Object paths, seen from the object: it stands at the origin and heads along x."""

import dataclasses
from functools import cached_property
from typing import Self

import numpy as np
from pydantic import NonNegativeFloat, NonNegativeInt

from ..core.clip import Clip, Dataset
from ..core.config import InceptionSettings, Shape, Size, SizeOrZero, StochasticConfig, setting
from ..core.errors import StochnetError
from ..core.noise import Draws
from ..synthetic.crossings import crossings
from . import cues, memory
from .augmentation import objects as augmentation
from .glimpses import Glimpses
from .own_frame import OwnFrames, as_complex, heading_of, last_velocity, mean_step
from .points import ErrorSettings, PointsBatch, PointsConfig, PointsTask
from .task import Batch, Windows, in_float32

FARTHEST = 20  # in its own lengths, the distance at which a scale-free object ceases to see a neighbour
SIZE_STEP, METRES_STEP = 0.15, 0.1  # the length of a standing object: as a share of its box, or in metres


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
    scale_free: bool = setting(False, "Measure lengths in each object's own speed and size, so that any units will do")
    crowd_speed: bool = setting(False, "Measure them in its neighbours' speed too, however far away those are")
    cues: bool = setting(False, "Also see the rows within the last step, the box and the class")
    compass: bool = setting(False, "Also see the heading against the scene's axes, along which ways tend to run")
    memory: SizeOrZero = setting(0, "Earlier paths through the object's place that it recalls")
    width: Size = setting(256, "Of the dense layers")
    depth: SizeOrZero = setting(0, "Residual blocks on top of the encoder")
    crowd_depth: SizeOrZero = setting(0, "Blocks in which the neighbours attend to each other")
    decoder_width: SizeOrZero = setting(0, "Of the decoder, which runs once for each future; 0 for `width`")
    basis: SizeOrZero = setting(0, "The cosines that make up a future's velocities over time; 0 for each step apart")
    final_apart: bool = setting(False, "Under codebook, the FDE has a winner of its own, as in minFDE")

    def shapes(self) -> dict[str, Shape]:
        shapes = super().shapes() | {"past": Shape((self.history, 3))}
        if self.neighbours:
            shapes["neighbours"] = Shape((self.neighbours, self.history, 3))
        if self.compass:
            shapes["compass"] = Shape((2, 2))
        if self.cues:
            shapes |= {"recent": Shape((len(cues.SPANS) + 1, 3)), "traits": Shape((cues.TRAITS,))}
        if self.memory:
            shapes["recalled"] = Shape((self.memory, len(memory.BEFORE) + self.horizon, 3))
            shapes["recalled_traits"] = Shape((self.memory, 1 + memory.TRAITS))
        if self.glimpses:
            side = self.glimpse_pixels
            shapes |= {"glimpses": Shape((side, side, 3 * self.glimpses), "uint8"), "pictured": Shape(())}
        return shapes

    def unused(self) -> set[str]:
        return set() if self.glimpses else {*InceptionSettings.model_fields, "glimpse_pixels", "glimpse_span", "tint"}


class ObjectsBatch(PointsBatch, total=False):
    past: np.ndarray  # (x, y, present) at each observed step
    neighbours: np.ndarray  # the same for each neighbour
    compass: np.ndarray  # see `OwnFrames.compass`; 0 for an object that has not moved
    recent: np.ndarray  # (x, y, present) of mean velocities within the last step, and then of the picture's "down"
    traits: np.ndarray  # the box, the class and the tracker's noise: see `cues.traits`
    recalled: np.ndarray  # (x, y, known) along each earlier path: see `memory.Recalled`
    recalled_traits: np.ndarray  # whether there is such a path, and then its traits
    glimpses: np.ndarray  # stacked by channel
    pictured: np.ndarray  # 0 where the glimpses show nothing


class ObjectsTask(PointsTask[ObjectsConfig]):
    config_type = ObjectsConfig

    def __init__(self, config: ObjectsConfig, clips: list[Clip]) -> None:
        if bodies := [clip.name for clip in clips if clip.skeleton]:
            raise StochnetError(f"{bodies[0]} holds poses, which need a `pose` or `joints` run, not one for objects.")
        super().__init__(config, clips)
        self.glimpses = Glimpses(clips, self.frames, self.timeline, config.glimpse_pixels, config.glimpse_span)
        self.cues = cues.Cues(self.steady, self.timeline)
        self._in_metres = np.array([clip.units == "m" for clip in clips])
        for clip in clips:
            if clip.tracks and not config.scale_free and len({clip.units, config.units} & {"px", "m", "um"}) > 1:
                raise StochnetError(f"The model was trained in {config.units}, and {clip.name} is in {clip.units}.")

    @classmethod
    def fit_config(cls, config: ObjectsConfig, clips: list[Clip]) -> ObjectsConfig:
        if config.scale_free:  # any units will do, so the data may mix them
            config = super().fit_config(config, [dataclasses.replace(clip, units="units") for clip in clips])
        else:
            config = super().fit_config(config, clips)
        pictured = any(clip.video is not None or clip.background for clip in clips)
        if not config.motion and not (pictured and config.glimpses):
            raise StochnetError("With motion=false the model sees only glimpses, and this data gives it none.")
        config = config.updated({"glimpses": min(config.glimpses, config.history) if pictured else 0})
        if not config.motion or config.history == 1:  # these would give away the motion that is withheld
            config = config.updated({"cues": False, "memory": 0})
        task = cls(config, clips).seeing("train")
        windows = task.training_windows("train").spread(4096)
        if config.scale or not len(windows):
            return config
        paths = as_complex(task.points(windows, task.times(windows, 0, config.horizon)))
        steps = config.horizon - np.isfinite(paths)[:, ::-1].argmax(1)  # to the last point that is known
        speed = np.abs(paths[np.arange(len(paths)), steps] - paths[:, 0]).sum() / max(1, steps.sum())
        return config.updated({"scale": float(speed) or 1.0})

    @classmethod
    def simulated(cls, config: ObjectsConfig) -> Dataset:
        return crossings(frame_step=1 if config.preset == "drone" else 6)

    def seeing(self, *splits: str) -> Self:
        seen = super().seeing(*splits)
        seen.cues = cues.Cues(self.steady, seen.timeline)
        for derived in ("memory", "_typical_steps"):
            vars(seen).pop(derived, None)
        return seen

    @cached_property
    def memory(self) -> memory.Recalls:
        line, rows = self.timeline, np.flatnonzero(self.timeline.visible)
        clips, tracks = line.clip[rows], line.track[rows]
        time = self.time(clips, line.frame[rows])
        return memory.Memory(clips, tracks, time, as_complex(line.points[rows]), self.cues.kinds[tracks])

    def time(self, clips: np.ndarray, frames: np.ndarray) -> np.ndarray:
        """In steps since frame 0."""
        return self._steps_to(Windows(clips, clips, np.zeros_like(clips)), frames[:, None])[:, 0]

    @cached_property
    def _typical_steps(self) -> np.ndarray:
        """Of each clip, so that a scale-free model counts errors alike in scenes of any size."""
        line = self.timeline
        rows = np.flatnonzero(line.visible)[:: max(1, round(self.step.min()))]
        windows = self._of_rows(rows)
        ends = as_complex(self.points(windows, self.times(windows, -2, 0)[:, ::2], bridged=True))
        steps = np.abs(ends[:, 1] - ends[:, 0]) / 2
        totals, counts = (
            np.bincount(windows.clip, each, len(self.clips)) for each in (np.nan_to_num(steps), np.isfinite(steps))
        )
        return np.where(totals > 0, totals / np.maximum(counts, 1), 1)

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
        config, line, history = self.config, self.timeline, self.config.history
        rows = line.row(windows.track[:, None], times[:, :history])
        path = as_complex(self.points(windows, times, bridged=True))
        others = line.nearest(rows[:, -1], config.neighbours) if config.neighbours else rows[:, :0]
        crowd = as_complex(line.at(others[:, :, None], times[:, None, :history], bridged=True))  # [B, M, history]
        crowd[others < 0] = np.nan
        place = path[:, history - 1]
        crowd, path = crowd - place[:, None, None], path - place[:, None]
        shear, zoom, mirrored = None, np.ones(len(path)), np.zeros(len(path), bool)
        if draws:
            shear = augmentation.sheared(config, draws) if config.stretch else None
            path, crowd = augmentation.disturbed(path, crowd, config.scale, config, draws)
            zoom, mirrored = np.exp(config.zoom * draws.normal()), draws.chance(0.5 * config.mirror)

        past = path[:, :history] if config.motion else path[:, :history] * np.nan
        now, step = times[:, history - 1], self._last_step(windows, times)
        cued = None
        if config.cues:
            age = augmentation.ages(past, config, draws) if draws else np.full(len(path), np.inf)
            cued = self.cues.of(windows.track, now, step, age)
        velocity = last_velocity(past)
        if cued:
            velocity = np.where(np.isfinite(past[:, :-1]).any(1), velocity, np.nan_to_num(cued.velocities[:, -1]))
        length = self._lengths(windows, past, crowd, velocity, cued) if config.scale_free else config.scale / zoom
        heading, has_moved = heading_of(past, velocity), (np.abs(past) > 0).any(1)
        if draws and config.swap_axes:  # an object that has not moved faces along the scene's x axis
            heading = np.where(has_moved, heading, heading * 1j ** np.floor(draws.uniform(high=4)))
        own = OwnFrames(heading, length, mirrored, shear)

        batch: ObjectsBatch = {"past": own.seen(past), "to_source": own.axes() * length[:, None, None]}
        if config.scale_free and not config.crowd_speed:
            crowd[~(np.abs(crowd[:, :, -1]) < FARTHEST * length[:, None])] = np.nan
        if config.neighbours:
            batch["neighbours"] = own.seen(crowd)
        if config.compass:
            batch["compass"] = own.compass() * has_moved[:, None, None]
            if draws and config.swap_axes:
                batch["compass"][draws.chance(0.5), 0] *= -1
        if cued:
            down = np.where(np.isfinite(cued.boxes[:, 0, 0]), 1j * length, np.nan)  # a box shows that it is a picture
            batch["recent"] = own.seen(np.column_stack([cued.velocities, down]))
            batch["traits"] = cues.traits(cued, length)
        if config.memory:
            # Played backwards, an object would recall its own future.
            recalls = (step > 0) & ~draws.chance(config.blind) if draws else step > 0
            reach = length if config.scale_free else np.hypot(np.abs(velocity), config.scale / 3)
            kind, time = self.cues.kinds[windows.track], self.time(windows.clip, now)
            asking = memory.Asking(windows.clip, windows.track, kind, time, place, velocity, reach * recalls)
            batch |= _recalled(self.memory.recall(asking, config.memory, config.horizon), own)
        if config.glimpses:
            views, pictured = self.glimpses.cut(rows[:, -config.glimpses :], own.axes() / zoom[:, None, None])
            if draws:
                pictured &= ~draws.chance(config.blind if config.motion else 0)
                augmentation.tint(views, config.tint, draws)
            batch["glimpses"], batch["pictured"] = views, pictured
        if times.shape[1] > history:
            future = own.seen(path[:, history:])[:, :, None]
            batch["target"], batch["mask"] = future[..., :2], future[..., 2]
            batch["unit"] = length / self._typical_steps[windows.clip] if config.scale_free else np.ones(len(path))
        return in_float32(batch)

    def _last_step(self, windows: Windows, times: np.ndarray) -> np.ndarray:
        """In frames, and negative for an example that is played backwards."""
        if self.config.history == 1:
            return self.step[windows.clip]
        before, now = times[:, self.config.history - 2], times[:, self.config.history - 1]
        return np.where(before > augmentation.NEVER, now - before, self.step[windows.clip])

    def _lengths(
        self, windows: Windows, past: np.ndarray, crowd: np.ndarray, velocity: np.ndarray, cued: cues.Cued | None
    ) -> np.ndarray:
        """About the length of each object's step, or of the one with which it might set off."""
        if self.config.crowd_speed:
            return np.hypot(mean_step(past), 0.3 * mean_step(crowd))
        size = np.nan_to_num(np.sqrt(cued.boxes[:, 0].prod(1))) if cued else 0
        standing = np.maximum(SIZE_STEP * size, METRES_STEP * self._in_metres[windows.clip])
        speeds = np.where(np.isfinite(past[:, :-1]).any(1), mean_step(past), np.abs(velocity))
        return np.sqrt((speeds**2 + np.abs(velocity) ** 2) / 2 + standing**2)


def lengths_in(inputs: Batch) -> np.ndarray:
    """[B]: the unit of each object's own frame, in the source's units."""
    return np.linalg.norm(inputs["to_source"][:, 0], axis=-1)


def _recalled(recalled: memory.Recalled, own: OwnFrames) -> ObjectsBatch:
    paths = own.seen(recalled.paths)
    traits = np.concatenate([paths[:, :, :1, 2], recalled.traits], axis=-1)
    paths[..., 2] = recalled.known
    return {"recalled": paths, "recalled_traits": traits}
