"""The coming frames of a video."""

import dataclasses
from collections.abc import Iterator
from typing import Any, Self

import numpy as np

from ..core import limits, pictures
from ..core.clip import Clip, Dataset
from ..core.errors import StochnetError
from ..core.forecast import PictureForecast
from ..core.noise import Draws
from ..store.splits import period, without_split_by_track
from ..synthetic.moving_layers import moving_layers
from .frame_forecast import FrameForecast
from .frame_reader import FrameReader
from .frames_config import FramesConfig
from .layered.model import Layered
from .layered.stillness import tell_of_stillness
from .moments import Moments
from .one_step import OneStep
from .task import Batch, Task, Windows, stacked

FIRST_SCORED = 3  # the protocol's last observed frames are 3, 7, 11, ... whatever the history


class FramesTask(Task[FramesConfig]):
    """Examples are whole frames or, for a `centred` model, crops around each track."""

    config_type = FramesConfig
    needs_frames = True

    def __init__(self, config: FramesConfig, clips: list[Clip]) -> None:
        if not (filmed := [clip for clip in clips if clip.video is not None]):
            patches = any(track.patches is not None for clip in clips for track in clip.tracks)
            hint = " Its store keeps only patches: `prep` it with --keep-frames." if patches else ""
            raise StochnetError(f"The model forecasts frames, and {clips[0].name} has no video.{hint}")
        filmed = list(map(without_split_by_track, filmed))
        if not config.centred:
            filmed = [dataclasses.replace(clip, tracks=[]) for clip in filmed]
        elif not any(clip.tracks for clip in filmed):
            raise StochnetError(f"The model was trained on crops around tracks. Give --tracks with {filmed[0].name}.")
        super().__init__(config, [clip for clip in filmed if clip.tracks or not config.centred])
        self.reader = FrameReader(config, self.clips)
        self.frames = self.reader.cache
        self.model = Layered(self.reader, len(self.windows("train", 1))) if config.layered else OneStep(self.reader)

    @classmethod
    def fit_config(cls, config: FramesConfig, clips: list[Clip]) -> FramesConfig:
        if config.horizon != 1:
            raise StochnetError("A frame model's training has no horizon to set. Give --horizon to `sample` instead.")
        config = config.updated({"centred": any(clip.tracks for clip in clips)})
        sizes = [pictures.fitted(clip.video.size, config.side) for clip in clips if clip.video is not None]
        if config.squeeze or not sizes:
            return config
        width, height = (
            np.minimum(np.median(sizes, axis=0), (config.crop_width, config.crop_height)).astype(int).tolist()
        )
        return config.updated({"crop_width": width, "crop_height": height})

    @classmethod
    def to_score(cls, config: FramesConfig, clips: list[Clip], horizon: int) -> Self:
        """The model forecasts any number of steps, so its examples must be that long."""
        return cls(config.updated({"horizon": horizon}), clips)

    @classmethod
    def simulated(cls, config: FramesConfig) -> Dataset:
        return moving_layers()

    def _subjects(self) -> Iterator[tuple[int, int, np.ndarray]]:
        """Each clip or track with the frames that it has."""
        number = 0
        for index, clip in enumerate(self.clips):
            if not clip.tracks:
                yield index, -1, clip.first_frame + np.arange(len(clip.video or ()))
            for track in clip.tracks:
                yield index, number, track.frames[np.isfinite(track.points).any((1, 2))]
                number += 1

    def windows(self, split: str, stride: int | None = None) -> Windows:
        found = []
        for index, number, frames in self._subjects():
            clip = self.clips[index]
            start, stop = period(clip, self.tracks[number] if number >= 0 else None, split) or (np.inf, -np.inf)
            start, stop = max(start, clip.first_frame), min(stop, clip.first_frame + len(clip.video or ()) - 1)
            before = min(self.config.history - 1, FIRST_SCORED)
            whole = (frames - before >= start) & (frames + self.config.horizon <= stop)
            on_stride = (frames - clip.first_frame - FIRST_SCORED) % (stride or self.config.stride) == 0
            found.append((index, number, frames[whole & on_stride]))
        return _windows(found)

    def training_windows(self, split: str, stride: int | None = None) -> Windows:
        windows = self.windows(split, stride)
        return windows.spread(self.config.scenes) if self.config.layered and split == "train" else windows

    def windows_at(self, moments: Moments) -> Windows:
        windows = self._windows_at(moments)
        if self._is_still(windows):
            tell_of_stillness(self.clips[windows.clip[0]], int(windows.frame[0]))
        return windows

    def _windows_at(self, moments: Moments) -> Windows:
        subjects = list(self._subjects())
        if moments.track_end:
            return _windows([(index, number, frames[-1:]) for index, number, frames in subjects])
        wanted = [
            moments.among(np.unique(np.concatenate([frames for own, _, frames in subjects if own == index])), clip.name)
            for index, clip in enumerate(self.clips)
        ]
        return _windows([(index, number, np.intersect1d(frames, wanted[index])) for index, number, frames in subjects])

    def horizon(self, windows: Windows) -> int:
        steps = round(self.reader.fps(windows) * self.model.seconds)
        return int(np.clip(steps, 1, self.model.longest))

    @property
    def slow_examples(self) -> bool:
        return self.config.layered and self.config.scenes >= 100  # for fewer, starting processes does not pay

    def check_horizon(self, horizon: int) -> None:
        limits.check_count("The horizon", horizon, limits.HORIZON)

    def chunks(self, windows: Windows, size: int) -> Iterator[Windows]:
        return windows.chunks(1)

    def prepared(self, chunks: list[Windows]) -> Iterator[Windows]:
        return self.model.measured_ahead(chunks) if isinstance(self.model, Layered) else iter(chunks)

    def source_frames(self, windows: Windows, first: int, last: int) -> np.ndarray:
        """uint8 [B, last - first + 1, H, W, 3] at the source's size, where frame 0 is the last observed."""
        return np.array([self.reader.read(one, np.arange(first, last + 1)) for one in windows.chunks(1)])

    def inputs(self, windows: Windows) -> Batch:
        return stacked([self.model.inputs(window) for window in windows.chunks(1)])

    def examples(self, windows: Windows, draws: Draws | None = None) -> Batch:
        generators = (draws or Draws(self.keys(windows))).generators()
        pairs = zip(windows.chunks(1), generators, strict=True)
        return stacked([self.model.example(window, random, bool(draws)) for window, random in pairs])

    def standing(self, windows: Windows, horizon: int) -> FrameForecast:
        """The forecast that nothing moves."""
        frames = self.source_frames(windows, 1 - self.config.history, 0)
        small = pictures.fitted(pictures.size_of(frames[0, 0]), self.config.side // 2)
        return FrameForecast(
            last=frames[:, -1].copy(),
            observed=np.array([[pictures.resize(frame, small) for frame in example] for example in frames]),
            flow=np.zeros((len(windows), 1, 1, 1, 2), np.float16),
            rank=np.zeros((len(windows), 1), int),
            persistence=self.config.persistence,
            divergence=self.config.divergence,
            future_frame=windows.frame[:, None] + np.arange(1, horizon + 1),
            **self.identity(windows),
        )

    def forecast(
        self, windows: Windows, inputs: Batch, output: np.ndarray, horizon: int, **fields: Any
    ) -> PictureForecast:
        forecast = self.model.forecast(windows, self.standing(windows, horizon), inputs, output)
        if fields.get("probability") is not None and self._is_still(windows):
            fields["probability"] = (fields["rank"] == 0).astype(float)  # the others only repeat the first
        return dataclasses.replace(forecast, **fields)

    def _is_still(self, windows: Windows) -> bool:
        return isinstance(self.model, Layered) and len(windows) == 1 and self.model.scene(windows).is_still


def _windows(found: list[tuple[int, int, np.ndarray]]) -> Windows:
    clips, tracks, frames = zip(*found, strict=True)
    counts = [len(each) for each in frames]
    windows = Windows(np.repeat(clips, counts), np.repeat(tracks, counts), np.concatenate(frames))
    return windows[np.lexsort((windows.frame, windows.clip))]
