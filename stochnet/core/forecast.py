"""Forecasts: n futures for each of N examples. Scoring and drawing take nothing else."""

import dataclasses
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np

from . import hdf, limits, pictures
from .errors import StochnetError
from .skeleton import Skeleton


@dataclass
class Scene:
    """What drawing needs to know of one source, so that a forecast file stands alone."""

    fps: float | None = None
    picture: np.ndarray | None = None  # uint8 RGB at the source's size: the last observed frame, or the background
    homography: np.ndarray | None = None  # from that picture's pixel (x, y, 1) to the forecast's units


@dataclass(kw_only=True)
class Forecast:
    kind: ClassVar[str]

    task: str = ""
    scheme: str | None = None
    draw: str | None = None  # "modes" or "random"
    units: str = "px"
    source: np.ndarray  # str [N]: the clip's name
    track: np.ndarray  # str [N]; empty for a bare video
    frame: np.ndarray  # [N]: the last observed frame
    future_frame: np.ndarray  # [N, T]: the source frame of each step
    rank: np.ndarray  # [N, n]: 0 for the top future
    probability: np.ndarray | None = None  # [N, n]; None for random draws
    scenes: dict[str, Scene] = field(default_factory=dict)  # by source

    @property
    def samples(self) -> np.ndarray:
        raise NotImplementedError

    def __len__(self) -> int:
        return len(self.frame)

    def _arrays(self) -> dict[str, np.ndarray]:
        """Every field with one row per example."""
        values = {item.name: getattr(self, item.name) for item in dataclasses.fields(self)}
        return {name: value for name, value in values.items() if isinstance(value, np.ndarray)}

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for array in self._arrays().values())

    def take(self, examples: np.ndarray | slice) -> Self:
        chosen: dict[str, Any] = {name: array[examples] for name, array in self._arrays().items()}
        return dataclasses.replace(self, **chosen)

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        for name, array in parts[0]._arrays().items():
            if any(getattr(part, name).shape[1:] != array.shape[1:] for part in parts):
                raise StochnetError("These clips differ in size, so one forecast cannot hold them. Sample each alone.")
        joined: dict[str, Any] = {
            name: np.concatenate([getattr(part, name) for part in parts]) for name in parts[0]._arrays()
        }
        scenes = {source: scene for part in parts for source, scene in part.scenes.items()}
        return dataclasses.replace(parts[0], scenes=scenes, **joined)

    def save(self, path: str | Path) -> None:
        header: dict[str, Any] = {"type": self.kind, "fields": {}, "texts": {}, "scenes": {}}
        with hdf.create(Path(path), "forecast", header) as file:
            for item in dataclasses.fields(self):
                value = getattr(self, item.name)
                if isinstance(value, np.ndarray) and value.dtype.kind in "UO":
                    header["texts"][item.name] = value.tolist()
                elif isinstance(value, np.ndarray):
                    hdf.put(file, item.name, value)
                elif item.name != "scenes":
                    header["fields"][item.name] = dataclasses.asdict(value) if isinstance(value, Skeleton) else value
            for number, (source, scene) in enumerate(self.scenes.items()):
                homography = None if scene.homography is None else scene.homography.tolist()
                header["scenes"][source] = {"fps": scene.fps, "homography": homography}
                if scene.picture is not None:
                    hdf.put(file, f"scene_{number}", pictures.to_jpeg(scene.picture))

    @staticmethod
    def load(path: str | Path) -> "Forecast":
        file, header = hdf.open_checked(Path(path), "forecast")
        with file, hdf.reading(Path(path)):
            values = header["fields"] | {name: np.array(texts, str) for name, texts in header["texts"].items()}
            values |= {name: hdf.get(file, name) for name in file if not name.startswith(("header", "scene_"))}
            if values.get("skeleton"):
                values["skeleton"] = Skeleton.from_json(values["skeleton"])
            values["scenes"] = {
                source: Scene(
                    scene["fps"],
                    pictures.from_jpeg(hdf.get(file, f"scene_{number}")) if f"scene_{number}" in file else None,
                    None if scene["homography"] is None else np.reshape(scene["homography"], (3, 3)),
                )
                for number, (source, scene) in enumerate(header["scenes"].items())
            }
            forecast = {kind.kind: kind for kind in Forecast.__subclasses__()}[header["type"]](**values)
            if any(len(array) != len(forecast) for array in forecast._arrays().values()):
                raise ValueError("its arrays differ in length")
            limits.check_count("The horizon", forecast.future_frame.shape[1], limits.HORIZON)
        return forecast


@dataclass(kw_only=True)
class PointForecast(Forecast):
    """Paths of objects (J = 1) or joints, in the source's units. NaN marks what is not known."""

    kind = "points"

    points: np.ndarray  # [N, n, T, J, 2]; float64, because map coordinates lose decimetres in float32
    past: np.ndarray  # [N, history, J, 2]
    truth: np.ndarray  # [N, T, J, 2], for drawing and scoring
    step: np.ndarray | None = None  # [N]: frames per step, which need not be whole
    skeleton: Skeleton | None = None

    @cached_property
    def samples(self) -> np.ndarray:
        return self.points.astype(np.float32)


@dataclass(kw_only=True)
class FrameForecast(Forecast):
    """Futures of a picture, kept as the last frame and one small flow each; pictures are made on demand."""

    kind = "frames"

    last: np.ndarray  # uint8 [N, H, W, 3] at the source's size
    observed: np.ndarray  # uint8 [N, history, h, w, 3], reduced: the frames that lead up to the forecast
    flow: np.ndarray  # [N, n, h, w, (dx, dy)] float16, in source pixels: how each pixel of the next frame has moved
    deferred: np.ndarray | None = None  # [N, h', w', 2]: motion that pauses for a repeated frame, and then goes on
    persistence: float = 1.0  # the share of its speed that motion keeps from one frame to the next
    divergence: float = 0.0  # after the first frame, futures part from the top one faster by this factor

    def flows(self, example: int, future: int, size: tuple[int, int] | None = None) -> Iterator[np.ndarray]:
        """For each step, the whole displacement since the last observed frame, in pixels of `size`."""
        source_size = pictures.size_of(self.last[example])
        size = size or source_size
        grid = min(size, pictures.size_of(self.flow[example, future]))

        def on_grid(flow: np.ndarray) -> np.ndarray:
            return _scaled(pictures.resize(flow.astype(np.float32), grid), source_size, grid)

        step = total = on_grid(self.flow[example, future])
        if self.divergence and self.future_frame.shape[1] > 1:
            step = step + self.divergence * (step - on_grid(self.flow[example, self.rank[example].argmin()]))
        reach = int(np.clip(np.abs(step).max() + 1, max(grid) / 100, max(grid) / 20))
        if self.deferred is not None:
            step = step + on_grid(self.deferred[example])
        for index in range(self.future_frame.shape[1]):
            if index:
                # Motion travels with what moves. Spreading it first stretches the ground, not the body.
                step = pictures.spread(step, reach, power=1)
                step = self.persistence * pictures.warp(step, step)
                total = step + pictures.warp(total, step)
            yield pictures.resize(_scaled(total, grid, size), size)

    def pictures(self, example: int, future: int, size: tuple[int, int] | None = None) -> Iterator[np.ndarray]:
        """One future's frames. Each is a single warp of the last observed frame, so none is blurrier than the first."""
        last = pictures.resize(self.last[example], size) if size else self.last[example]
        return (pictures.warp(last, flow) for flow in self.flows(example, future, size))

    @cached_property
    def samples(self) -> np.ndarray:
        return _all_pictures(self)


@dataclass(kw_only=True)
class VideoForecast(Forecast):
    """Generated video, kept as the generator's small layers; pictures are made on demand, at any size."""

    kind = "video"

    last: np.ndarray  # uint8 [N, H, W, 3] at the source's size
    observed: np.ndarray  # uint8 [N, history, h, w, 3], reduced
    paint: np.ndarray  # uint8 [N, n, T, h, w, 3] at the generator's size: the whole video, if it has no flow
    flow: np.ndarray | None = None  # float16 [N, n, T, h, w, (dx, dy)] in source pixels, since the last frame
    masks: np.ndarray | None = None  # uint8 [N, n, T, h, w, 2]: how much of a pixel is moved, and how much painted
    past: np.ndarray  # [N, history, J, 2]: the observed poses, in source pixels
    poses: np.ndarray | None = None  # [N, n, T, J, 2]: those that each future was made from
    skeleton: Skeleton | None = None

    def pictures(self, example: int, future: int, size: tuple[int, int] | None = None) -> Iterator[np.ndarray]:
        source_size = pictures.size_of(self.last[example])
        size = size or source_size
        last = pictures.resize(self.last[example], size)
        for step, paint in enumerate(self.paint[example, future]):
            picture = pictures.resize(paint, size)
            if self.flow is not None and self.masks is not None:
                flow = _scaled(self.flow[example, future, step].astype(np.float32), source_size, size)
                moved, painted = pictures.resize(self.masks[example, future, step], size).transpose(2, 0, 1)
                copied = pictures.over(pictures.warp(last, pictures.resize(flow, size)), last, moved)
                picture = pictures.over(picture, copied, painted)
            yield picture

    @cached_property
    def samples(self) -> np.ndarray:
        return _all_pictures(self)


def _all_pictures(forecast: FrameForecast | VideoForecast) -> np.ndarray:
    shape = (*forecast.rank.shape, forecast.future_frame.shape[1], *forecast.last.shape[1:])
    limits.check_limit("The size in bytes of all pictures at once", int(np.prod(shape)), limits.ARRAY_BYTES)
    samples = np.empty(shape, np.uint8)
    for example, future in np.ndindex(forecast.rank.shape):
        samples[example, future] = list(forecast.pictures(example, future))
    return samples


def _scaled(flow: np.ndarray, old: tuple[int, int], new: tuple[int, int]) -> np.ndarray:
    return flow if old == new else pictures.scale_flow(flow, new[0] / old[0], new[1] / old[1])
