"""Forecasts: n futures for each of N examples. Scoring and drawing take nothing else."""

import dataclasses
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self

import numpy as np

from . import hdf, limits
from .arguments import checked
from .axes import ground_axes
from .chances import Outlook, as_distance, as_polygon
from .errors import StochnetError
from .forecast_file import Fields, ForecastFile, Scene, writing
from .guard import Guard, is_own_hdf
from .skeleton import Skeleton

if TYPE_CHECKING:
    import pandas as pd


def moments_of(source: np.ndarray, frame: np.ndarray) -> list[np.ndarray]:
    """The places of the examples that share a source and a frame, for each such moment."""
    order = np.lexsort((frame, source))
    source, frame = source[order], frame[order]
    return np.split(order, 1 + np.flatnonzero((source[1:] != source[:-1]) | (frame[1:] != frame[:-1])))


@dataclass(kw_only=True)
class Forecast:
    """n futures for each of N examples. docs/python.md lists the fields."""

    kind: ClassVar[str]
    kinds: ClassVar[dict[str, type[Forecast]]] = {}

    task: str = ""
    scheme: str | None = None
    draw: str | None = None  # "modes", "random", "noisy" or "scenes"
    units: str = "px"
    source: np.ndarray  # str [N]: the clip's name
    track: np.ndarray  # str [N]; empty for a bare video
    frame: np.ndarray  # [N]: the last observed frame
    future_frame: np.ndarray  # [N, T]: the source frame of each step
    rank: np.ndarray  # [N, n]: 0 for the top future
    probability: np.ndarray | None = None  # [N, n]; None for random draws
    scenes: dict[str, Scene] = field(default_factory=dict)  # by source

    def __init_subclass__(cls) -> None:
        if "kind" in vars(cls):
            cls.kinds[cls.kind] = cls

    @property
    def samples(self) -> np.ndarray:
        raise NotImplementedError

    def __len__(self) -> int:
        return len(self.frame)

    def _arrays(self) -> dict[str, np.ndarray]:
        """Every field with one row per example."""
        return {name: value for name, value in self.fields().items() if isinstance(value, np.ndarray)}

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for array in self._arrays().values())

    def take(self, examples: np.ndarray | slice) -> Self:
        chosen: dict[str, Any] = {name: array[examples] for name, array in self._arrays().items()}
        return dataclasses.replace(self, **chosen)

    def moments(self) -> list[np.ndarray]:
        """The examples of each source and frame."""
        return moments_of(self.source, self.frame)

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

    def fields(self) -> Fields:
        return {item.name: getattr(self, item.name) for item in dataclasses.fields(self) if item.name != "scenes"}

    def save(self, path: str | Path) -> None:
        """Write an HDF5 file that `Forecast.load`, `evaluate` and `render` read. It replaces only another forecast."""
        Guard(overwrite=True).check(Path(path), is_own_hdf("forecast"))
        with writing(Path(path), len(self), self.scenes) as append:
            append(self.kind, self.fields())

    @staticmethod
    def load(path: str | Path, examples: slice | Sequence[int] = slice(None)) -> Forecast:
        """Read a file that `save` or `stochnet sample` wrote, or only some of its `examples`, in rising order."""
        with ForecastFile(Path(path)) as file:
            return Forecast.read(file, np.unique(np.arange(len(file.frame))[examples]))

    @staticmethod
    def read(file: ForecastFile, rows: np.ndarray) -> Forecast:
        with hdf.reading(file.path):
            if file.kind not in Forecast.kinds:
                raise ValueError(f"its type is '{file.kind}'")
            forecast = hdf.checked(Forecast.kinds[file.kind], file.fields(rows) | {"scenes": file.scenes})
        limits.check_count("The horizon", forecast.future_frame.shape[-1], limits.HORIZON)
        return forecast


@dataclass(kw_only=True)
class PointForecast(Forecast):
    """Paths of objects (J = 1) or joints, in the source's units. NaN marks what is not known."""

    kind = "points"

    points: np.ndarray  # [N, n, T, J, D]; float64, because map coordinates lose decimetres in float32
    past: np.ndarray  # [N, history, J, D]
    truth: np.ndarray  # [N, T, J, D], for drawing and scoring
    step: np.ndarray | None = None  # [N]: frames per step, which need not be whole
    future_step: np.ndarray | None = None  # [N, T]: how many of those steps ahead each future frame lies
    future_seconds: np.ndarray | None = None  # [N, T]: the time from the last observed frame; NaN at an unknown rate
    label: np.ndarray | None = None  # str [N]: the class as known at the last observed frame; empty where there is none
    box: np.ndarray | None = None  # [N, 4]: left, top, right and bottom in that frame's pixels
    skeleton: Skeleton | None = None

    @property
    def dimensions(self) -> Literal[2, 3]:
        return 3 if self.points.shape[-1] == 3 else 2

    def seconds(self) -> np.ndarray:
        """`future_seconds`, which a file without it has from its sources' frame rates."""
        if self.future_seconds is not None:
            return self.future_seconds
        rates = [self.scenes.get(source, Scene()).fps or np.nan for source in self.source.tolist()]
        return (self.future_frame - self.frame[:, None]) / np.array(rates)[:, None]

    def steps(self) -> np.ndarray:
        """`future_step`, which a file without it has from its even frames."""
        if self.future_step is not None:
            return self.future_step
        assert self.step is not None
        return (self.future_frame - self.frame[:, None]) / self.step[:, None]

    @cached_property
    def samples(self) -> np.ndarray:
        return self.points.astype(np.float32)

    @checked
    def chance_in(self, polygon: Any, within: float | None = None) -> np.ndarray:
        """[N]: the chance of being in a polygon at some time, also between two steps. It is 1 for what is there now.

        Args:
            polygon: Its corners [[x, y], ...], in the forecast's units. In three dimensions they lie on the ground.
            within: Seconds from the last observed frame; by default the whole horizon.
        """
        return self.outlook().entering(as_polygon(polygon), within).probability

    @checked
    def chance_near(self, distance: Any, within: float | None = None) -> np.ndarray:
        """[N, N]: the chance that two objects are within a distance of each other at some time.

        It is 0 on the diagonal, and for two examples that are not of one source and frame. Under
        `draw="scenes"` a future meets only those of its own scene. Otherwise the objects count as independent.
        """
        if 8 * len(self) ** 2 > limits.ARRAY_BYTES:
            raise StochnetError(f"{len(self):,} examples have too many pairs. Take one moment, or use `--near`.")
        pairs, chances = self.outlook().meeting(as_distance(distance), within)
        matrix = np.zeros((len(self), len(self)))
        matrix[pairs[:, 0], pairs[:, 1]] = matrix[pairs[:, 1], pairs[:, 0]] = chances.probability
        return matrix

    def outlook(self) -> Outlook:
        points = self._on_the_ground(self.points)
        # Another tool's CSV has no past, so its paths begin at their first step.
        now = self._on_the_ground(self.past[:, None, -1:]) if self.past.shape[1] else points[:, :, :1]
        paths = np.concatenate([np.broadcast_to(now, points[:, :, :1].shape), points], axis=2).swapaxes(2, 3)
        weights = np.full(self.rank.shape, 1 / self.rank.shape[1]) if self.probability is None else self.probability
        seconds = np.column_stack([np.zeros(len(self)), self.seconds()])
        return Outlook(paths, weights, seconds, self.moments(), self.draw == "scenes")

    def _on_the_ground(self, points: np.ndarray) -> np.ndarray:
        """[N, n, T, J, D] as complex numbers [N, n, T, J], without the axis that is up in each example's source."""
        if self.dimensions == 2:
            return points[..., 0] + 1j * points[..., 1]
        ups = [self.scenes.get(source, Scene()).up for source in self.source.tolist()]
        if None in ups:
            raise StochnetError("This forecast does not say which axis is up, so it has no ground. Use forecast.h5.")
        axes = np.array([ground_axes(up) for up in ups if up], int).reshape(-1, 1, 1, 1, 2)
        return np.take_along_axis(points, axes, -1) @ (1, 1j)

    def to_dataframe(self) -> "pd.DataFrame":  # noqa: UP037, or `inspect.signature` would look for pandas
        """One row for each known point, with the columns of forecast.csv."""
        import pandas as pd

        example, future, step, joint = np.nonzero(np.isfinite(self.points).all(-1))
        joints = list(map(str, range(self.points.shape[3]))) if self.points.shape[3] > 1 else [""]
        columns = {
            "source": self.source[example],
            "track": self.track[example],
            "last_frame": self.frame[example],
            "sample": future,
            "probability": np.nan if self.probability is None else self.probability[example, future],
            "frame": self.future_frame[example, step],
            "joint": np.array(self.skeleton.joints if self.skeleton else joints)[joint],
            "x": self.points[example, future, step, joint, 0],
            "y": self.points[example, future, step, joint, 1],
            "seconds": self.seconds()[example, step],
            "class": "" if self.label is None else self.label[example],
        }
        if self.dimensions == 3:
            columns["z"] = self.points[example, future, step, joint, 2]
        return pd.DataFrame(columns)

    def until(self, horizon: int) -> Self:
        """Only the first steps."""
        by_step = ("truth", "future_frame", "future_step", "future_seconds")
        cut: dict[str, Any] = {name: array[:, :horizon] for name, array in self._arrays().items() if name in by_step}
        return dataclasses.replace(self, points=self.points[:, :, :horizon], **cut)

    def top(self, n: int) -> Self:
        """Each example's n top-ranked futures, in the order drawn."""
        kept = np.nonzero(self.rank < n)
        points, rank = (array[kept].reshape(len(self), n, *array.shape[2:]) for array in (self.points, self.rank))
        probability = None if self.probability is None else self.probability[kept].reshape(rank.shape)
        if probability is not None:
            probability = probability / probability.sum(1, keepdims=True)
        return dataclasses.replace(self, points=points, rank=rank, probability=probability)


@dataclass(kw_only=True)
class PictureForecast(Forecast):
    """Futures of a picture. Each model has a subclass that keeps its small output and makes pictures on demand."""

    last: np.ndarray  # uint8 [N, H, W, 3] at the source's size
    observed: np.ndarray  # uint8 [N, history, h, w, 3], reduced: the frames that lead up to the forecast

    def pictures(self, example: int, future: int, size: tuple[int, int] | None = None) -> Iterator[np.ndarray]:
        """One future's frames, at the source's size or at `size`, which is a width and a height."""
        raise NotImplementedError

    @cached_property
    def samples(self) -> np.ndarray:
        shape = (*self.rank.shape, self.future_frame.shape[1], *self.last.shape[1:])
        limits.check_limit("The size in bytes of all pictures at once", int(np.prod(shape)), limits.ARRAY_BYTES)
        samples = np.empty(shape, np.uint8)
        for example, future in np.ndindex(self.rank.shape):
            samples[example, future] = list(self.pictures(example, future))
        return samples
