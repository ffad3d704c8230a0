"""The next frame of a video, as a flow that warps the last one."""

import dataclasses
from collections.abc import Iterator
from typing import Any, Self

import cv2
import numpy as np
from pydantic import NonNegativeFloat

from ..core import limits, pictures
from ..core.clip import Clip, Dataset
from ..core.config import InceptionSettings, Shape, Size, StochasticConfig, setting
from ..core.errors import StochnetError
from ..core.noise import Draws
from ..store.frame_cache import FrameCache
from ..store.patches import patch_span, to_pixels
from ..store.splits import period, without_split_by_track
from ..synthetic.moving_layers import moving_layers
from .augmentation import frames as augmentation
from .frame_forecast import FrameForecast
from .moments import Moments
from .motion import BEATS, CANDIDATES, MEASURED, Motion, deferred_motion, describe_motion
from .task import Batch, Task, Windows, stacked

DEFAULT_SECONDS = 1 / 3
FIRST_SCORED = 3  # the protocol's last observed frames are 3, 7, 11, ... whatever the history


class FramesConfig(augmentation.FramesAugmentation, InceptionSettings, StochasticConfig):
    """Frames"""

    task = "frames"
    networks = ("flow",)
    derived = (*StochasticConfig.derived, "centred")

    measured_flow: bool = setting(True, "false gives the paper's network, which sees pixels only")
    side: Size = setting(768, "The longer side at which the network sees a frame. Futures keep the source's size")
    crop_height: Size = setting(96, "Of a training crop")
    crop_width: Size = setting(96, "Of a training crop")
    centred: bool = setting(False, "Crops lie around tracks, since the training data has them")
    squeeze: bool = setting(False, "Resize whole frames to the crop's size, as the paper does")
    fine_flow: bool = setting(False, "Train on flow as fine as `sample` measures it, which is four times as slow")
    persistence: NonNegativeFloat = setting(0.8, "The share of its speed that motion keeps a frame, after the first")
    divergence: NonNegativeFloat = setting(2.0, "How much faster futures then part from the top one")
    width: Size = setting(64, "Channels of the decoder's top map")

    @property
    def stacked_frames(self) -> int:
        return min(self.history, MEASURED) if self.measured_flow else self.history

    def shapes(self) -> dict[str, Shape]:
        whole = self.crop_height, self.crop_width
        half = (self.crop_height + 1) // 2, (self.crop_width + 1) // 2
        shapes = {"frames": Shape((*whole, 3 * self.stacked_frames), "uint8"), "target": Shape((*whole, 3), "uint8")}
        if self.measured_flow:
            shapes |= {"candidates": Shape((*half, 2 * CANDIDATES)), "clues": Shape((*whole, 3), "uint8")}
            shapes |= {"reach": Shape((*half, 1)), "rhythm": Shape((2 * BEATS,))}
        return shapes | {"unit": Shape(())}


class FramesBatch(Motion, total=False):
    frames: np.ndarray  # the last ones, stacked by channel
    target: np.ndarray  # the next frame
    unit: np.ndarray  # what one level of error counts for in the loss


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
        self.crop = config.crop_width, config.crop_height
        self.frames = FrameCache(self.clips, window=config.history + config.horizon + 2)

    @classmethod
    def fit_config(cls, config: FramesConfig, clips: list[Clip]) -> FramesConfig:
        if config.horizon != 1:
            raise StochnetError("A frame model is trained on the next frame. Give --horizon to `sample` instead.")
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
        """The model is trained on one step and forecasts any number, so its examples must be that long."""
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
            whole = (frames - min(self.config.history - 1, FIRST_SCORED) >= start) & (
                frames + self.config.horizon <= stop
            )
            on_stride = (frames - clip.first_frame - FIRST_SCORED) % (stride or self.config.stride) == 0
            found.append((index, number, frames[whole & on_stride]))
        return _windows(found)

    def windows_at(self, moments: Moments) -> Windows:
        subjects = list(self._subjects())
        if moments.track_end:
            return _windows([(index, number, frames[-1:]) for index, number, frames in subjects])
        wanted = [
            moments.among(np.unique(np.concatenate([frames for own, _, frames in subjects if own == index])), clip.name)
            for index, clip in enumerate(self.clips)
        ]
        return _windows([(index, number, np.intersect1d(frames, wanted[index])) for index, number, frames in subjects])

    def horizon(self, windows: Windows) -> int:
        return int(np.clip(round((self.clips[windows.clip[0]].fps or 15) * DEFAULT_SECONDS), 1, 30))

    def check_horizon(self, horizon: int) -> None:
        limits.check_count("The horizon", horizon, limits.HORIZON)

    def chunks(self, windows: Windows, size: int) -> Iterator[Windows]:
        return windows.chunks(1)

    def _read(self, window: Windows, offsets: np.ndarray) -> list[np.ndarray]:
        """Frames around one window's last. Offsets past either end of the video repeat that end."""
        index, number = int(window.clip[0]), int(window.track[0])
        clip = self.clips[index]
        assert clip.video is not None
        places = np.clip(window.frame[0] - clip.first_frame + offsets, 0, len(clip.video) - 1).tolist()
        frames = self.frames.read(index, places)
        return frames if number < 0 else self._around(frames, clip, number, int(window.frame[0]))

    def _around(self, frames: list[np.ndarray], clip: Clip, number: int, last: int) -> list[np.ndarray]:
        """The last observed box crops every frame, so that the subject moves and the background stays."""
        assert clip.video is not None
        track = self.tracks[number]
        row = np.searchsorted(track.frames, last)
        points = to_pixels(clip, track.points[row])
        low, high = np.nanmin(points, 0), np.nanmax(points, 0)
        extent = (high - low).max() if track.boxes is None else track.boxes[row].max()
        zoom = frames[0].shape[1] / clip.video.size[0]
        box = np.multiply(self.crop, zoom * (1.5 * extent or patch_span(clip.video.size)) / min(self.crop))
        side, centre = np.clip(box, 2, limits.FRAME_SIDE).astype(int).tolist(), (zoom * (low + high) / 2).tolist()
        return [pictures.resize(cv2.getRectSubPix(frame, side, centre), self.crop) for frame in frames]

    def source_frames(self, windows: Windows, first: int, last: int) -> np.ndarray:
        """uint8 [B, last - first + 1, H, W, 3] at the source's size, where frame 0 is the last observed."""
        return np.array([self._read(one, np.arange(first, last + 1)) for one in windows.chunks(1)])

    def _reduced(self, frames: Any) -> list[np.ndarray]:
        size = self.crop if self.config.squeeze else pictures.fitted(pictures.size_of(frames[0]), self.config.side)
        return [pictures.resize(frame, size) for frame in frames]

    def _describe(self, past: np.ndarray, finest: int) -> FramesBatch:
        """The network's inputs from the frames that are known. The oldest stands in for those that are not."""
        frames = pictures.by_channel(past[np.maximum(np.arange(-self.config.stacked_frames, 0) + len(past), 0)])
        return {"frames": frames, **describe_motion(past, finest)} if self.config.measured_flow else {"frames": frames}

    def _known(self, window: Windows) -> int:
        """How many observed frames a window has; fewer than the history near the start of a video."""
        return min(self.config.history, int(window.frame[0]) - self.clips[window.clip[0]].first_frame + 1)

    def inputs(self, windows: Windows) -> FramesBatch:
        described = []
        for one in windows.chunks(1):
            past = self._reduced(self._read(one, np.arange(1 - self._known(one), 1)))
            described.append(self._describe(np.array(past), finest=0))  # full resolution finds small things
        return stacked(described)

    def examples(self, windows: Windows, draws: Draws | None = None) -> FramesBatch:
        generators = (draws or Draws(self.keys(windows))).generators()
        return stacked([self._example(*pair, bool(draws)) for pair in zip(windows.chunks(1), generators, strict=True)])

    def _example(self, window: Windows, random: np.random.Generator, augment: bool) -> FramesBatch:
        config, clip = self.config, self.clips[window.clip[0]]
        offsets = augmentation.frame_offsets(self._known(window) + 1, config.imitate if augment else 0, random)
        # Extra frames are taken from before the window, so none comes from the later, held-out part of a video.
        if window.frame[0] + 1 - offsets.max() < clip.first_frame:
            offsets = np.arange(len(offsets))
        frames = self._reduced(self._read(window, offsets - offsets.max() + 1))
        cropped = augmentation.training_crop(frames, offsets, self.crop, config if augment else None, random)
        past, unit = cropped[:-1], 0.1
        if config.measured_flow and len(past) > 1:
            # Errors count relative to how much the picture has been changing, as they do in a mean of decibels.
            unit = (cv2.norm(past[1:].ravel(), past[:-1].ravel(), cv2.NORM_L2SQR) / past[1:].size + 16) ** -0.5
        if augment and random.random() < config.blind:
            past = past[-random.integers(1, len(past) + 1) :]
        example = self._describe(past, finest=0 if config.fine_flow else 1)
        example["target"], example["unit"] = cropped[-1], np.array(unit, np.float32)
        return example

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
    ) -> FrameForecast:
        still = self.standing(windows, horizon)
        zoom = np.divide(still.last.shape[2:0:-1], inputs["frames"].shape[2:0:-1]).astype(np.float32)
        if self.config.measured_flow:
            fields["deferred"] = (deferred_motion(inputs["candidates"], output) * zoom).astype(np.float16)
        return dataclasses.replace(still, flow=(output * zoom).astype(np.float16), **fields)


def _windows(found: list[tuple[int, int, np.ndarray]]) -> Windows:
    clips, tracks, frames = zip(*found, strict=True)
    counts = [len(each) for each in frames]
    windows = Windows(np.repeat(clips, counts), np.repeat(tracks, counts), np.concatenate(frames))
    return windows[np.lexsort((windows.frame, windows.clip))]
