"""Reading point forecasts from CSV: stochnet's own, and other tools'."""

import math
import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from ..core import limits
from ..core.errors import StochnetError
from ..core.forecast import PointForecast, Scene
from ..core.forecast_csv import COLUMNS, FORMULA
from ..core.skeleton import Skeleton
from ..skeletons import skeleton_of
from .files.text import opening
from .poses.rigidity import sample_of, with_limbs
from .space.up_axis import find_up
from .table.header import find_header
from .table.names import plain
from .table.table import LARGEST, Table
from .table.text_cells import read_cells
from .table.text_layout import find_layout

NAMES = (*COLUMNS, "z")
OPTIONAL = ("source", "probability", "joint", "seconds", "class")
TEXTS = ("source", "track", "joint", "class")


def is_forecast_csv(path: str | Path) -> bool:
    """Whether a line near the top names the columns that only a forecast has."""
    lines = re.sub(rb"last[ -]?frame", b"last_frame", opening(Path(path))[:4096].lower()).splitlines()
    return any({b"last_frame", b"sample", b"x", b"y"} <= set(re.findall(rb"\w+", line)) for line in lines)


def read_csv(path: str | Path) -> PointForecast:
    """Rows may come in any order. Examples keep the order of their first rows; samples and frames are sorted."""
    table, place = _read_columns(Path(path))
    texts = (_texts(table, place.get(name)) for name in TEXTS)
    (source, sources), (track, tracks), (joint, joints), (label, labels) = texts
    last_frame, frame = table.whole_numbers(place["last_frame"]), table.numbers(place["frame"])
    table.refuse(~(np.abs(frame) < LARGEST), place["frame"], "is not a frame number.")
    if (frame % 1 == 0).all():  # a model whose step is no whole number of frames forecasts between them
        frame = frame.astype(np.int64)
    table.refuse(frame <= last_frame, place["frame"], "is not after last_frame.")
    if len(joints) > 1 and "" in joints:
        table.refuse((joints == "")[joint], place["joint"], "is empty.")
    example = _numbered(source, track, last_frame)
    first_rows = np.unique(example, return_index=True)[1]
    sample, count = _positions(table, example, first_rows, table.whole_numbers(place["sample"]), "samples")
    step, horizon = _positions(table, example, first_rows, frame, "future frames")
    limits.check_count(f"The number of samples in {path}", count, limits.FUTURES)
    limits.check_count(f"The horizon of {path}", horizon, limits.HORIZON)
    shape = len(first_rows), count, horizon, len(joints)
    # Only bodies have three dimensions.
    axes = "xyz" if "z" in place and len(joints) > 1 and np.isfinite(table.numbers(place["z"])).any() else "xy"
    size = 8 * len(axes) * math.prod(shape)
    limits.check_limit(f"The size in bytes of the points in {path}", size, limits.ARRAY_BYTES)

    future_frame = np.empty((len(first_rows), horizon), frame.dtype)
    future_frame[example, step] = frame
    seconds = np.full(future_frame.shape, np.nan)
    if "seconds" in place:
        seconds[example, step] = table.numbers(place["seconds"])
    slots = np.ravel_multi_index((example, sample, step, joint), shape)
    _refuse_duplicates(table, slots)
    given = np.zeros(shape[:3], bool)
    given[example, sample, step] = True
    if not given.all():
        lacking = np.argwhere(~given)[0]
        row = int(((example == lacking[0]) & (sample == lacking[1])).argmax())
        missing = future_frame[lacking[0], lacking[2]]
        raise table.fault(row, f"this sample has no row for frame {missing}, which its example's other samples have.")
    points = np.full((*shape, len(axes)), np.nan)
    for axis, name in enumerate(axes):
        points.reshape(-1, len(axes))[slots, axis] = values = table.numbers(place[name])
        table.refuse(np.isnan(values) & (len(joints) == 1), place[name], "is not a number.")
    points[np.isnan(points).any(-1)] = np.nan

    probability = _probability(table, place.get("probability"), example, sample, shape[:2])
    order = np.argsort(np.zeros(shape[:2]) if probability is None else -probability, axis=1, kind="stable")
    forecast = PointForecast(
        task="objects" if len(joints) == 1 else "pose",
        draw="random" if probability is None else "modes",
        units="units",
        source=sources[source[first_rows]],
        track=tracks[track[first_rows]],
        frame=last_frame[first_rows],
        future_frame=future_frame,
        future_seconds=seconds,
        label=labels[label[first_rows]],
        rank=order.argsort(axis=1),
        probability=probability,
        points=points,
        past=np.empty((shape[0], 0, len(joints), len(axes))),
        truth=np.full((shape[0], horizon, len(joints), len(axes)), np.nan),
        skeleton=Skeleton("csv", tuple(joints.tolist())) if joints[0] else None,
    )
    return forecast if len(axes) == 2 else _in_space(forecast, joints.tolist())


def _in_space(forecast: PointForecast, joints: list[str]) -> PointForecast:
    """With the limbs and the up axis that drawing needs, as far as the names and the poses tell them."""
    sample = sample_of(list(forecast.points[:, 0]))
    skeleton = with_limbs(skeleton_of("csv", joints), sample)
    up = find_up(sample, skeleton)
    return replace(forecast, skeleton=skeleton, scenes={source: Scene(up=up) for source in forecast.source.tolist()})


def _restored(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and FORMULA.match(cell) else cell


def _read_columns(path: Path) -> tuple[Table, dict[str, int]]:
    if not path.is_file():
        raise StochnetError(f"{path} does not exist.")
    layout = find_layout(path)
    spellings = {plain(name): name for name in NAMES}
    names = [spellings.get(plain(name), name) for name in find_header(layout, NAMES).names]
    if missing := [name for name in COLUMNS if name not in names and name not in OPTIONAL]:
        raise StochnetError(f"{path} has no column {', '.join(missing)}. A forecast has {','.join(COLUMNS[:-2])}.")
    if repeated := [name for name in NAMES if names.count(name) > 1]:
        raise StochnetError(f"{path} has more than one column {repeated[0]}.")
    place = {name: names.index(name) for name in NAMES if name in names}
    return read_cells(layout, names, texts=[place[name] for name in TEXTS if name in place]), place


def _texts(table: Table, column: int | None) -> tuple[np.ndarray, np.ndarray]:
    """A code for each row, and the texts in order of appearance. An empty cell is the empty text."""
    if column is None:
        return np.zeros(len(table), int), np.array([""])
    codes, labels = table.cells[column].factorize(use_na_sentinel=False)
    typed = [_restored(label) if isinstance(label, str) else "" for label in labels]
    known = set(typed)
    texts = [text.strip() if text.strip() in known else text for text in typed]  # stray spaces make no new name
    places = {text: place for place, text in enumerate(dict.fromkeys(texts))}
    return np.array([places[text] for text in texts], int)[codes], np.array(list(places), str)


def _numbered(*columns: np.ndarray) -> np.ndarray:
    """Equal rows get equal numbers, counted in order of appearance."""
    import pandas as pd

    return pd.DataFrame(dict(enumerate(columns))).groupby(list(range(len(columns))), sort=False).ngroup().to_numpy()


def _positions(
    table: Table, example: np.ndarray, first_rows: np.ndarray, values: np.ndarray, what: str
) -> tuple[np.ndarray, int]:
    """The place of each value among its example's distinct values, and how many of those every example has."""
    distinct, codes = np.unique(values, return_inverse=True)
    pairs, places = np.unique(example * len(distinct) + codes, return_inverse=True)
    counts = np.bincount(pairs // len(distinct))
    usual = int(np.bincount(counts).argmax())
    if len(odd := np.flatnonzero(counts != usual)):
        cause = f"this example has {counts[odd[0]]} {what} and others have {usual}. All must have the same number."
        raise table.fault(first_rows[odd[0]], cause)
    return places % usual, usual


def _refuse_duplicates(table: Table, slots: np.ndarray) -> None:
    order = np.argsort(slots, kind="stable")
    if len(repeats := np.flatnonzero(np.diff(slots[order]) == 0)):
        cause = f"the same source, track, last_frame, sample, frame and joint as line {table.lines[order[repeats[0]]]}."
        raise table.fault(order[repeats[0] + 1], cause)


def _probability(
    table: Table, column: int | None, example: np.ndarray, sample: np.ndarray, shape: tuple[int, int]
) -> np.ndarray | None:
    """Scaled to sum to 1 in each example, since files round them or hold unnormalised scores."""
    if column is None or np.isnan(values := table.numbers(column)).all():
        return None
    table.refuse(~(values >= 0), column, "is not a probability.")
    first_rows = np.unique(example * shape[1] + sample, return_index=True)[1]
    probability = values[first_rows].reshape(shape)
    table.refuse(probability[example, sample] != values, column, "differs from this sample's earlier rows.")
    total = probability.sum(1, keepdims=True)
    table.refuse(total[example, 0] == 0, column, "leaves its example with no probability above 0.")
    return probability / total
