"""A video of a person, generated from the last frame and their future poses, or from past frames alone."""

from typing import Annotated, Any, Literal, TypedDict

import numpy as np
from pydantic import Field, NonNegativeFloat

from ..core import limits, pictures
from ..core.clip import Clip, Dataset
from ..core.config import Shape, Size, setting
from ..core.errors import StochnetError
from ..core.noise import Draws
from ..store.frame_cache import FrameCache
from ..store.patches import frames_at
from ..store.splits import without_split_by_track
from ..synthetic.poses import synthetic_poses
from .augmentation.video import augmented
from .points import PointsConfig, PointsTask, unsteadied
from .skeleton_video import skeleton_video
from .task import Arrays, Windows, stacked
from .video_forecast import VideoForecast

REDUCTION = 16  # the networks halve time, height and width four times
Reducible = Annotated[int, Field(le=limits.FRAME_SIDE, multiple_of=REDUCTION)]


class VideoConfig(PointsConfig):
    """Video"""

    task = "video"
    networks = ("gan",)
    derived = (*PointsConfig.derived, "network")

    scheme: Literal["pose-warp", "pose-gan", "video-gan"] = setting("pose-warp", "pose-warp, pose-gan or video-gan")
    horizon: Reducible = setting(16, "Generated frames, a multiple of 16", gt=0, le=limits.HORIZON)
    frame_height: Reducible = setting(64, "What the networks see of the whole frame, a multiple of 16", gt=0)
    frame_width: Reducible = setting(0, "The same; 0 to follow the data's shape", ge=0)
    width: Size = setting(16, "Channels of the generator's first layer")
    adversary_width: Size = setting(16, "Channels of the discriminator's first layer")
    l1_weight: NonNegativeFloat = setting(1000.0, "Of the mean absolute error, beside the adversarial loss")

    def shapes(self) -> dict[str, Shape]:
        picture, poses = (self.frame_height, self.frame_width), (1 + self.horizon, self.joints)
        shapes = {"target": Shape((self.horizon, *picture, 3), "uint8")}
        if not self.from_poses:
            return shapes | {"past": Shape((*picture, 3 * self.history), "uint8")}
        shapes |= {"last": Shape((*picture, 3), "uint8"), "skeleton": Shape((1 + self.horizon, *picture, 3), "uint8")}
        return shapes | {"joints": Shape((*poses, 2)), "known": Shape(poses)}

    @property
    def from_poses(self) -> bool:
        return self.scheme != "video-gan"

    @property
    def size(self) -> tuple[int, int]:
        return self.frame_width, self.frame_height

    @property
    def smallest_volume(self) -> tuple[int, ...]:
        return tuple(side // REDUCTION for side in (self.horizon, self.frame_height, self.frame_width))


class VideoBatch(TypedDict, total=False):
    past: np.ndarray  # for Video-GAN: the observed frames, stacked by channel
    last: np.ndarray  # for the others: the last observed frame
    skeleton: np.ndarray  # the last observed pose and the future ones, drawn
    joints: np.ndarray  # the same poses in pixels
    known: np.ndarray  # 0 for a missing joint
    target: np.ndarray  # the future frames


class VideoTask(PointsTask[VideoConfig]):
    """An example is one person at one moment. The networks see the whole frame, resized."""

    config_type = VideoConfig
    needs_frames = True
    masks = False

    def __init__(self, config: VideoConfig, clips: list[Clip]) -> None:
        super().__init__(config, list(map(without_split_by_track, _filmed(unsteadied(clips)))))
        self.classes = sorted({clip.label for clip in self.clips if clip.label})
        self.frames = FrameCache(self.clips, config.history + config.horizon + 1, config.size)

    @classmethod
    def fit_config(cls, config: VideoConfig, clips: list[Clip]) -> VideoConfig:
        posed = [clip for clip in _filmed(clips) if clip.skeleton and clip.tracks]
        if not posed:
            raise StochnetError(
                f"A video model needs poses, and {clips[0].name} has none. Give --detect poses or --poses."
            )
        shape = np.median([np.divide(*_size(clip)) for clip in posed])
        width = config.frame_width or REDUCTION * max(1, round(shape * config.frame_height / REDUCTION))
        config = config.updated({"frame_width": width, "skeleton": config.skeleton or posed[0].skeleton})
        return super().fit_config(config, posed)

    @classmethod
    def simulated(cls, config: VideoConfig) -> Dataset:
        return synthetic_poses()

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

    def true_poses(self, windows: Windows) -> np.ndarray:
        """[B, 1 + T, J, 2] in the source's pixels, from the last observed frame on."""
        return self.points(windows, self.times(windows, 0, self.config.horizon), bridged=True)

    def conditions(
        self, windows: Windows, poses: np.ndarray, draws: Draws | None = None, future: int = 0
    ) -> VideoBatch:
        """The generator's inputs for poses like `true_poses`, and with `future` so many frames as the `target`."""
        config, examples = self.config, []
        observed = 1 if config.from_poses else config.history
        randoms = draws.generators() if draws else [None] * len(windows)
        for window, joints, random in zip(windows.chunks(1), poses, randoms, strict=True):
            frames = np.array(self.frames.read(int(window.clip[0]), self._places(window, 1 - observed, future)))
            joints = (joints + 0.5) * np.divide(config.size, self.size_of(window)) - 0.5
            if random:
                assert config.skeleton is not None
                frames, joints = augmented(frames, joints, config.skeleton, random)
            examples.append(self._describe(frames[:observed], joints))
            if future:
                examples[-1]["target"] = frames[observed:]
        return stacked(examples)

    def examples(self, windows: Windows, draws: Draws | None = None) -> VideoBatch:
        return self.conditions(windows, self.true_poses(windows), draws, self.config.horizon)

    def _describe(self, past: np.ndarray, joints: np.ndarray) -> VideoBatch:
        if not self.config.from_poses:
            return {"past": past.transpose(1, 2, 0, 3).reshape(*past.shape[1:3], -1)}
        assert self.config.skeleton is not None
        return {
            "last": past[-1],
            "skeleton": skeleton_video(joints, self.config.skeleton, self.config.size),
            "joints": np.nan_to_num(joints).astype(np.float32),
            "known": np.isfinite(joints).all(-1).astype(np.float32),
        }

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
