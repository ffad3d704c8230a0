"""What a task is: clips to examples, and network output back to source coordinates. NumPy only."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, ClassVar, Self

import numpy as np

from ..core import limits
from ..core.clip import Clip, Dataset
from ..core.config import Config
from ..core.forecast import Forecast, Scene, moments_of
from ..core.noise import Draws, key_of, mix
from ..core.registry import TASKS
from ..store.frame_cache import FrameCache
from ..store.splits import period, track_periods
from .moments import Moments

Arrays = dict[str, np.ndarray]
Batch = Mapping[str, Any]  # arrays with one row for each example; every task has a TypedDict of its own
_key_of_id = lru_cache(1024)(key_of)  # a stream asks for the same ones in every frame


@dataclass(frozen=True)
class Windows:
    """Examples by reference: nothing is cut from the data until a batch is asked for."""

    clip: np.ndarray  # [N] index into the task's clips
    track: np.ndarray  # [N] index into all their tracks in order; -1 for a bare video
    frame: np.ndarray  # [N] the last observed frame

    def __len__(self) -> int:
        return len(self.frame)

    def __getitem__(self, which: np.ndarray | slice) -> Windows:
        return Windows(self.clip[which], self.track[which], self.frame[which])

    def clips_among(self, clips: list[int]) -> list[int]:
        return np.intersect1d(clips, self.clip).tolist() if clips else []

    def chunks(self, size: int) -> Iterator[Windows]:
        return (self[start : start + size] for start in range(0, len(self), size))

    def moments(self) -> list[np.ndarray]:
        """The places of the windows of each clip and frame."""
        return moments_of(self.clip, self.frame)

    def spread(self, most: int) -> Windows:
        """At most `most` of them, evenly spaced."""
        return self[np.linspace(0, len(self) - 1, min(most, len(self))).astype(int)]


class Task[TaskConfig: Config]:
    """A subclass with a `config_type` of its own is a task, under the name `config_type.task`."""

    config_type: ClassVar[type[Config]]
    needs_frames: ClassVar[bool] = False  # whole frames, rather than patches around objects

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if "config_type" in vars(cls):
            TASKS.add(cls.config_type.task, cls)

    def __init__(self, config: TaskConfig, clips: list[Clip]) -> None:
        self.config, self.clips = config, clips
        self.recorded = clips  # as they were read, which is what identifies them
        self.frames = FrameCache(clips)
        self.tracks = [track for clip in clips for track in clip.tracks]
        # The last entry serves the track index -1.
        self.track_ids = np.array([*(track.id for track in self.tracks), ""])
        self.clip_names = np.array([clip.name for clip in clips])
        # A lone source's name is left out, so that a copy of a file gives the same futures.
        self._clip_keys = np.array([key_of(clip.name) if len(clips) > 1 else 0 for clip in clips], np.uint64)

    @classmethod
    def fitted(cls, config: TaskConfig, clips: list[Clip]) -> Self:
        return cls(cls.fit_config(config, clips), clips)

    @classmethod
    def fit_config(cls, config: TaskConfig, clips: list[Clip]) -> TaskConfig:
        """Fill in the settings that come from the training data, such as its time step and scale."""
        return config

    @classmethod
    def simulated(cls, config: TaskConfig) -> Dataset:
        """Built-in data, for a first run and for tests."""
        raise NotImplementedError

    @classmethod
    def to_score(cls, config: TaskConfig, clips: list[Clip], horizon: int) -> Self:
        """The task whose examples score a model over so many steps."""
        return cls(config, clips)

    @property
    def slow_examples(self) -> bool:
        """Whether making a training's examples takes far longer than its steps, so that every core should make some."""
        return False

    def advice_for_short_data(self) -> str:
        return "Lower --history or --horizon, or give more data."

    def data_name(self, name: str) -> str:
        """What results call a data set, which differs if the task makes up a part of it."""
        return name

    def windows(self, split: str, stride: int | None = None) -> Windows:
        """Examples with a known future; `stride` overrules the config's."""
        raise NotImplementedError

    def training_windows(self, split: str, stride: int | None = None) -> Windows:
        """The same, and also those of which only a part is known, if the task can mask the rest."""
        return self.windows(split, stride)

    def seeing(self, *splits: str) -> Self:
        """The task with nothing of the other splits in its examples."""
        return self

    def left_out(self, windows: Windows, split: str) -> str | None:
        """A sentence on how many of a split's tracks or clips have none of these windows, if there are any."""
        if self.tracks:
            kind, used = "tracks", len(np.unique(windows.track))
            total = sum(bool(each) for clip in self.clips for each in track_periods(clip, split))
        else:
            kind, used = "clips", len(np.unique(windows.clip))
            total = sum(bool(period(clip, None, split)) for clip in self.clips)
        where = "data" if split == "all" else f"{split} split"
        return f"{total - used:,} of the {total:,} {kind} in the {where} are too short" if used < total else None

    def windows_at(self, moments: Moments) -> Windows:
        """Examples to forecast. They need no future, and make do with a short history."""
        raise NotImplementedError

    def inputs(self, windows: Windows) -> Batch:
        """What the network is given. Nothing in it depends on frames after the last observed one."""
        raise NotImplementedError

    def examples(self, windows: Windows, draws: Draws | None = None) -> Batch:
        """The inputs with their `target`; augmented if `draws` is given."""
        raise NotImplementedError

    def forecast(self, windows: Windows, inputs: Batch, output: np.ndarray, horizon: int, **fields: Any) -> Forecast:
        """The network's `output` [B, n, ...] in the source's terms. `fields` go to the forecast as they are."""
        raise NotImplementedError

    def standing(self, windows: Windows, horizon: int) -> Forecast:
        """The forecast that nothing moves, from which the baselines are made."""
        raise NotImplementedError

    def horizon(self, windows: Windows) -> int:
        """How many steps to forecast when the user does not say."""
        return self.config.horizon

    def check_horizon(self, horizon: int) -> None:
        limits.check_count("For this model, the horizon", horizon, self.config.horizon)

    def chunks(self, windows: Windows, size: int) -> Iterator[Windows]:
        """Runs of windows whose inputs have one shape."""
        return windows.chunks(size)

    def prepared(self, chunks: list[Windows]) -> Iterator[Windows]:
        """The same chunks, to be forecast one at a time. Meanwhile a task may work ahead on those that follow."""
        return iter(chunks)

    def keys(self, windows: Windows) -> np.ndarray:
        """Each example's identity, from which its noise is drawn."""
        tracks, which = np.unique(windows.track, return_inverse=True)
        ids = np.array([_key_of_id(name) for name in self.track_ids[tracks].tolist()], np.uint64)
        return mix(ids[which] ^ self._clip_keys[windows.clip], windows.frame)

    def identity(self, windows: Windows) -> dict[str, Any]:
        """The fields that say which examples a forecast holds."""
        return {
            "task": self.config.task,
            "source": self.clip_names[windows.clip],
            "track": self.track_ids[windows.track],
            "frame": windows.frame,
        }

    def scenes(self, windows: Windows) -> dict[str, Scene]:
        clips = [self.clips[index] for index in np.unique(windows.clip)]
        return {clip.name: Scene(clip.fps, pixel_aspect=clip.pixel_aspect) for clip in clips}


def stacked(examples: Sequence[Batch]) -> Any:
    return {name: np.stack([example[name] for example in examples]) for name in examples[0]}


def in_float32(batch: Batch) -> Any:
    """Every array but the pictures."""
    return {name: array if array.dtype == np.uint8 else array.astype(np.float32) for name, array in batch.items()}
