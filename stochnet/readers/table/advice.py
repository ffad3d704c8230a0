"""Refusing a table whose layout is not settled, with options that would settle it."""

import itertools
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from ...core.errors import StochnetError
from .rows import by_track
from .table import Table

GLANCE = 20_000  # rows that are enough for a guess
LEADING_COLUMNS = 12
EXAMPLE = "--columns frame=A,id=B,x=C,y=D"
SAY_WHICH = f"Say which column is which, by name or by number from 1, as in {EXAMPLE}"


@dataclass(frozen=True)
class Way:
    """One reading of a table, and the options that choose it."""

    meaning: str
    columns: dict[str, str] | None = None
    format: str | None = None


class UnsettledError(StochnetError):
    """The reader tries each way, and shows those that work, or else `otherwise`."""

    def __init__(self, cause: str, ways: list[Way], holds_tracks: bool = True, otherwise: str = "") -> None:
        super().__init__(cause)
        self.ways, self.holds_tracks, self.otherwise = ways, holds_tracks, otherwise


def spelled(table: Table, places: dict[str, int]) -> dict[str, str]:
    """Columns as `--columns` takes them: by name where that is safe to paste, else by number."""
    usable = {name for name in table.names if name.isidentifier() and table.names.count(name) == 1}
    return {role: table.name(at) if table.name(at) in usable else str(at + 1) for role, at in places.items()}


def guess_ways(table: Table, known: dict[str, int], points: Sequence[int] = ()) -> list[Way]:
    """The likeliest columns for the roles that are not `known`. They are only ever proposed.

    `points` are the columns of a wide table's points.
    """
    table = replace(table, cells=table.cells.iloc[:GLANCE])
    position = [known[role] for role in ("x", "y", "left", "top") if role in known] or list(points[:2])
    free = [column for column in range(table.width) if column not in {*known.values(), *points}][:LEADING_COLUMNS]
    keys = {column: table.labels(column)[0] for column in [*free, *known.values(), *position]}
    numbers = {}
    for column in keys:
        with suppress(StochnetError):
            numbers[column] = table.numbers(column)
    whole = [column for column in free if column in numbers and (numbers[column] % 1 == 0).all()]
    rising = [column for column in free if column in numbers and (np.diff(numbers[column]) >= 0).all()]
    clocks = [known[role] for role in ("frame", "time") if role in known][:1]
    ids = [known["id"]] if "id" in known else [column for column in free if column in whole or column not in numbers]
    pairs: list[tuple[int, int | None]] = list(itertools.product(clocks or sorted({*whole, *rising}), ids))
    pairs += [(clock, None) for clock in clocks or rising if "id" not in known]

    guesses = []
    for clock, id in pairs:
        tracks = np.zeros(len(table), int) if id is None else keys[id]
        moments, count = keys[clock].max() + 1, tracks.max() + 1
        once_each = len(np.unique(tracks * moments + keys[clock])) == len(table)
        never_together = id is not None and "id" not in known and moments == len(table)
        rest = [column for column in position or free if column in numbers and column not in (clock, id)]
        if not once_each or never_together or 2 * count > len(table) or len(rest) < 2:
            continue
        while len(rest) > 2 and rest[0] in whole and _is_class(table, rest[0], clock, tracks):
            del rest[0]
        move = usual_move(tracks, numbers.get(clock, keys[clock]), np.column_stack([numbers[at] for at in rest[:2]]))
        roles = {"frame" if clock in whole else "time": clock, "id": id, "x": rest[0], "y": rest[1]}
        # The true frames and ids repeat most and come first, and along them things move least.
        rank = (id is None, moments * count, max(clock, id or 0), move)
        guesses.append((rank, {role: at for role, at in roles.items() if at is not None and at in free}))
    places = min(guesses, key=lambda guess: guess[0])[1] if guesses else {}
    meaning = " and ".join(", ".join(f"{role} in column {at + 1}" for role, at in places.items()).rsplit(", ", 1))
    return [Way(f"it has {meaning}", spelled(table, places))] if places else []


def ways_to_tell_apart(table: Table, role: str, taken: dict[str, int]) -> list[Way]:
    """Columns with few values, each as `role`. The reader finds out which of them ends the repeats."""
    free = [column for column in range(table.width) if column not in taken.values() or column == taken.get("class")]
    counts = {column: len(table.labels(column)[1]) for column in free[: 2 * LEADING_COLUMNS]}
    few = sorted((column for column, count in counts.items() if 1 < count <= len(table) / 2), key=counts.__getitem__)
    what = "recordings" if role == "clip" else "bodies"
    return [Way(f"column {at + 1} tells {what} apart", spelled(table, {role: at})) for at in few[:3]]


def usual_move(tracks: np.ndarray, moments: np.ndarray, points: np.ndarray) -> float:
    """The median distance from one row of a track to the next."""
    order = by_track(tracks, moments)
    moves = np.hypot(*np.diff(points[order], axis=0).T)[np.diff(tracks[order]) == 0]
    moves = moves[np.isfinite(moves)]
    return float(np.median(moves)) if len(moves) else np.inf


def _is_class(table: Table, column: int, clock: int, tracks: np.ndarray) -> bool:
    """A small number that stays the same along each track, and has no decimals where the frames have none."""
    if table.cells[column].dtype.kind == "f" and table.cells[clock].dtype.kind == "i":
        return False
    values = table.numbers(column)
    first = values[np.unique(tracks, return_index=True)[1]]
    return bool(np.abs(values).max() < 100 and (first[tracks] == values).mean() > 0.9)
