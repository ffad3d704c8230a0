"""Reading what charts are drawn from: result files and a run's log."""

import csv
import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from ..core.errors import StochnetError
from .curves import CURVES, Row


def read_results(path: Path) -> list[Row]:
    with _reading(path, "a forecast or a file of results"), path.open(encoding="utf-8-sig", newline="") as file:
        if path.suffix.lower() != ".csv":
            return checked_results(json.load(file))
        reader = csv.DictReader(file)
        if not {"name", *CURVES} <= set(reader.fieldnames or ()):
            raise ValueError(f"results have the columns name, {', '.join(CURVES)}")
        return checked_results(
            [row | {"metrics": {name: json.loads(row[name] or "null") for name in CURVES}} for row in reader]
        )


def checked_results(rows: Any) -> list[Row]:
    if not isinstance(rows, list) or not all(isinstance(row, dict) and "name" in row for row in rows):
        raise ValueError("results are a list of rows, each with a name")
    for row in rows:
        for name in CURVES:
            np.array((row.get("metrics") or {}).get(name) or [], float)
    return rows


def read_log(path: Path) -> list[Row]:
    with _reading(path, "a training log"):
        # What follows the last line end is a line that a running or killed training has not finished.
        lines = [json.loads(line) for line in path.read_text(encoding="utf-8").split("\n")[:-1] if line.strip()]
        return [
            {"step": int(line["step"]), **{part: dict(line.get(part) or {}) for part in ("train", "validation")}}
            for line in lines
        ]


@contextmanager
def _reading(path: Path, what: str) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, TypeError, KeyError, AttributeError, OverflowError, csv.Error) as error:
        raise StochnetError(f"{path} is damaged, or is not {what} ({error}).") from error
