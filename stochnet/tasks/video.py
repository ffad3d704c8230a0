"""A video of a person, generated from the last frame and their future poses, or from past frames alone."""

import dataclasses
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, ClassVar

import cv2
import numpy as np

from ..core import limits, pictures
from ..core.clip import Clip, Dataset
from ..core.errors import StochnetError
from ..core.forecast import VideoForecast
from ..core.noise import Draws
from ..drawing.skeleton_video import skeleton_video
from ..store.patches import frames_at
from ..synthetic.poses import gymnasts
from .points import PointsConfig, PointsTask
from .task import Arrays, Windows

SCHEMES = ("pose-warp", "pose-gan", "video-gan")
REDUCTION = 16  # the networks halve time, height and width four times
BLOCK, CACHED_BYTES = 16, 2**29  # reduced frames are cached in blocks, since decoding takes longer than a GPU's step
SHIFT = 0.1  # of the frame's side: how far augmentation moves the picture


@dataclass(frozen=True)
class VideoConfig(PointsConfig):
    """`history` and `horizon` count frames."""

    task: ClassVar = "video"
    choices: ClassVar = PointsConfig.choices | {"scheme": SCHEMES}
    positive: ClassVar = (*PointsConfig.positive, "frame_height", "width", "adversary_width")

    scheme: str = "pose-warp"
    horizon: int = 16
    frame_height: int = 64
    frame_width: int = 0  # 0: as near the data's shape as the networks allow
    width: int = 16  # of the generator's first layer
    adversary_width: int = 16
    l1_weight: float = 1000.0

    @property
    def from_poses(self) -> bool:
        return self.scheme != "video-gan"

    @property
    def size(self) -> tuple[int, int]:
        return self.frame_width, self.frame_height

    @property
    def smallest_volume(self) -> tuple[int, ...]:
        return tuple(side // REDUCTION for side in (self.horizon, self.frame_height, self.frame_width))


class VideoTask(PointsTask[VideoConfig]):
    """An example is one person at one moment. The networks see the whole frame, resized."""

    config_type = VideoConfig
    needs_frames = True

    def __init__(self, config: VideoConfig, clips: list[Clip]) -> None:
        super().__init__(config, _filmed(clips))
        blocks = CACHED_BYTES // (BLOCK * 3 * max(1, config.frame_width) * config.frame_height)
        self.classes = sorted({clip.label for clip in self.clips if clip.label})
        self._block = lru_cache(max(8, blocks))(self._read_block)

    @classmethod
    def fit_config(cls, config: VideoConfig, clips: list[Clip]) -> VideoConfig:
        for name in ("horizon", "frame_height", "frame_width"):
            limits.check_limit(name, getattr(config, name), limits.FRAME_SIDE)
            if getattr(config, name) % REDUCTION:
                raise StochnetError(f"{name} is {getattr(config, name)}, and must be a multiple of {REDUCTION}.")
        posed = [clip for clip in _filmed(clips) if clip.skeleton and clip.tracks]
        if not posed:
            raise StochnetError(
                f"A video model needs poses, and {clips[0].name} has none. Give --pose-model or --poses."
            )
        shape = np.median([np.divide(*_size(clip)) for clip in posed])
        width = config.frame_width or REDUCTION * max(1, round(shape * config.frame_height / REDUCTION))
        config = dataclasses.replace(config, frame_width=width, skeleton=config.skeleton or posed[0].skeleton)
        return super().fit_config(config, posed)

    @classmethod
    def simulated(cls, config: VideoConfig) -> Dataset:
        return gymnasts()

    def check_horizon(self, horizon: int) -> None:
        if horizon != self.config.horizon:
            raise StochnetError(
                f"This model generates {self.config.horizon} frames, so the horizon cannot be {horizon}."
            )

    def windows(self, split: str, stride: int | None = None) -> Windows:
        """Of several people at one moment only the tallest is taken, so that no stretch of video counts twice."""
        windows = super().windows(split, stride)
        ends = np.array([clip.first_frame + len(clip.video or ()) for clip in self.clips])
        windows = windows[np.round(self.times(windows, 0, self.config.horizon)[:, -1]) < ends[windows.clip]]
        rows = np.ma.masked_invalid(self.points(windows, windows.frame[:, None])[:, 0, :, 1])
        windows = windows[np.lexsort((-rows.ptp(1).filled(0), windows.frame, windows.clip))] if len(rows) else windows
        return windows[np.unique(np.c_[windows.clip, windows.frame], axis=0, return_index=True)[1]]

    def size_of(self, window: Windows) -> tuple[int, int]:
        return _size(self.clips[window.clip[0]])

    def _places(self, window: Windows, first: int, last: int) -> list[int]:
        """Where one window's steps lie in its video. Steps past either end repeat that end."""
        clip = self.clips[window.clip[0]]
        places = np.round(self.times(window, first, last)[0]).astype(int) - clip.first_frame
        return np.clip(places, 0, len(clip.video or ()) - 1).tolist()

    def source_frames(self, window: Windows, first: int, last: int) -> np.ndarray:
        """One window's frames at the size in which they are kept, where step 0 is the last observed."""
        video, places = self.clips[window.clip[0]].video, self._places(window, first, last)
        assert video is not None
        frames = dict(frames_at(video, places))
        return np.array([frames[place] for place in places])

    def _read_block(self, clip: int, block: int) -> list[np.ndarray]:
        video = self.clips[clip].video
        assert video is not None
        frames = video.read(block * BLOCK, min(len(video), (block + 1) * BLOCK))
        return [pictures.resize(frame, self.config.size) for frame in frames]

    def _reduced_frames(self, window: Windows, first: int, last: int) -> np.ndarray:
        places = self._places(window, first, last)
        return np.array([self._block(int(window.clip[0]), place // BLOCK)[place % BLOCK] for place in places])

    def true_poses(self, windows: Windows) -> np.ndarray:
        """[B, 1 + T, J, 2] in the source's pixels, from the last observed frame on."""
        return self.points(windows, self.times(windows, 0, self.config.horizon))

    def conditions(self, windows: Windows, poses: np.ndarray, draws: Draws | None = None, future: int = 0) -> Arrays:
        """The generator's inputs for poses like `true_poses`, and with `future` so many frames as the `target`."""
        config, examples = self.config, []
        observed = 1 if config.from_poses else config.history
        randoms = draws.generators() if draws else [None] * len(windows)
        for window, joints, random in zip(windows.chunks(1), poses, randoms, strict=True):
            frames = self._reduced_frames(window, 1 - observed, future)
            joints = (joints + 0.5) * np.divide(config.size, self.size_of(window)) - 0.5
            if random:
                frames, joints = self._augmented(frames, joints, random)
            examples.append(
                self._describe(frames[:observed], joints) | ({"target": frames[observed:]} if future else {})
            )
        return {name: np.stack([example[name] for example in examples]) for name in examples[0]}

    def examples(self, windows: Windows, draws: Draws | None = None) -> Arrays:
        return self.conditions(windows, self.true_poses(windows), draws, self.config.horizon)

    def _describe(self, past: np.ndarray, joints: np.ndarray) -> Arrays:
        if not self.config.from_poses:
            return {"past": past.transpose(1, 2, 0, 3).reshape(*past.shape[1:3], -1)}
        assert self.config.skeleton is not None
        return {
            "last": past[-1],
            "skeleton": skeleton_video(joints, self.config.skeleton, self.config.size),
            "joints": np.nan_to_num(joints).astype(np.float32),
            "known": np.isfinite(joints).all(-1).astype(np.float32),
        }

    def _augmented(
        self, frames: np.ndarray, joints: np.ndarray, random: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """Shifted, mirrored and recoloured, so that a few people and places teach copying rather than remembering."""
        assert self.config.skeleton is not None
        width, height = self.config.size
        dx, dy = np.round(SHIFT * random.uniform(-1, 1, 2) * (width, height)).astype(int).tolist()
        rows = frames[:, np.clip(np.arange(height) - dy, 0, height - 1)].reshape(-1, width, 3)
        rows = cv2.copyMakeBorder(rows, 0, 0, max(dx, 0), max(-dx, 0), cv2.BORDER_REPLICATE)
        rows, joints = rows[:, max(-dx, 0) :][:, :width], np.add(joints, (dx, dy))
        if random.random() < 0.5:
            rows, joints = cv2.flip(rows, 1), joints[:, self.config.skeleton.mirrored] * (-1, 1) + (width - 1, 0)
        if random.random() < 0.7:
            gains = np.exp(random.normal(0, 0.15) + random.normal(0, 0.1, 3))
            rows = cv2.transform(rows, np.diag(gains)[random.permutation(3)])
        return rows.reshape(frames.shape), joints

    def video_forecast(self, window: Windows, poses: np.ndarray, layers: Arrays, **fields: Any) -> VideoForecast:
        """One window's forecast from its poses [n, 1 + T, J, 2] and the generator's output for each."""
        size = self.size_of(window)
        frames = self.source_frames(window, 1 - self.config.history, 0)
        kept = {"paint": pictures.from_signed(layers["paint"])}
        if "flow" in layers:
            kept["flow"] = (layers["flow"] * np.divide(size, self.config.size, dtype=np.float32)).astype(np.float16)
            kept["masks"] = np.round(255 * layers["masks"]).astype(np.uint8)
        small = pictures.fitted(size, 384)
        arrays: dict[str, Any] = {name: array[None] for name, array in kept.items()}
        return VideoForecast(
            last=pictures.resize(frames[-1], size)[None],
            observed=np.array([[pictures.resize(frame, small) for frame in frames]]),
            past=self.past(window),
            poses=poses[None, :, 1:].astype(np.float32) if self.config.from_poses else None,
            skeleton=self.config.skeleton,
            future_frame=self.standing(window, self.config.horizon).future_frame,
            scheme=self.config.scheme,
            **arrays,
            **self.identity(window),
            **fields,
        )


def _filmed(clips: list[Clip]) -> list[Clip]:
    if not (filmed := [clip for clip in clips if clip.video is not None]):
        raise StochnetError(f"A video model needs frames, and {clips[0].name} has no video.")
    return filmed


def _size(clip: Clip) -> tuple[int, int]:
    assert clip.video is not None
    return clip.video.size
