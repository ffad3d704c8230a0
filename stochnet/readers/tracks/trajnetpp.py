"""TrajNet++: one JSON object a line, either a scene or a position `{"track": {"f", "p", "x", "y"}}`."""

import json
import math
import re
from pathlib import Path

import numpy as np

from ...core.clip import Dataset
from ...core.errors import StochnetError
from ...core.options import InputOptions
from ..files.json_file import WRONG_SHAPE, parsed_json
from ..files.text import opening
from ..table.rows import Rows
from ..table.table import LARGEST

NAME = "trajnet++"
USUAL_RATE = 2.5  # rows per second, where no scene says


def recognises(path: Path) -> bool:
    return re.search(rb'^\s*\{.*"(scene|track)"\s*:\s*\{.*"p"', opening(path)[:1000], re.MULTILINE) is not None


def read(path: Path, options: InputOptions) -> Dataset:
    codes: dict[str, int] = {}
    values = []
    rate = USUAL_RATE
    with parsed_json(path, "TrajNet++", by_line=True) as records:
        for number, record in records:
            try:
                if "track" in record:
                    row = record["track"]
                    code = codes.setdefault(_id(row["p"]), len(codes))
                    predicted = row.get("prediction_number") is not None
                    values.append((number, code, float(row["f"]), _place(row["x"]), _place(row["y"]), predicted))
                else:
                    rate = float(record["scene"].get("fps") or rate)
                    if not 0 < rate < LARGEST:
                        raise ValueError(f"its fps is {rate}")
            except KeyError as error:
                raise StochnetError(f"{path}, line {number}: the field {error} is missing.") from error
            except WRONG_SHAPE as error:
                raise StochnetError(f"{path}, line {number}: not a TrajNet++ track or scene ({error}).") from error
    table = np.array(values, float).reshape(-1, 6)
    lines, frames = table[:, 0].astype(np.int64), table[:, 2]
    if (faulty := (frames != np.rint(frames)) | (np.abs(frames) > LARGEST)).any():
        raise StochnetError(f"{path}, line {lines[faulty][0]}: {frames[faulty][0]} is not a frame number.")
    tracks = table[:, 1].astype(int)
    rows = Rows(str(path), "line", lines, tracks, list(codes), frames.astype(np.int64), table[:, None, 3:5])
    clip = rows.without(table[:, 5] > 0, "predicted").clip(path.stem, "m")
    clip.fps = rate * clip.frame_step
    return Dataset(path.stem, [clip])


def _id(value: object) -> str:
    if not isinstance(value, str | int | float) or value == "":
        raise ValueError(f"its id is {json.dumps(value)}")
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def _place(value: float | None) -> float:
    if value is not None and math.isinf(float(value)):
        raise ValueError("its position is infinite")
    return math.nan if value is None else float(value)
