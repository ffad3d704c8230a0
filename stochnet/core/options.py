"""The input options that `prep`, `train`, `sample` and `evaluate` share."""

import math
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from .errors import StochnetError, unknown

FILE_OPTIONS = ("tracks", "poses", "pose_model", "background", "homography")
HOMOGRAPHY_ORDERS = ("xy", "row-column")


@dataclass(frozen=True)
class InputOptions:
    tracks: Path | None = None
    poses: Path | None = None
    pose_model: Path | None = None
    background: Path | None = None
    homography: Path | None = None
    homography_order: str | None = None  # what the matrix takes: "xy" or "row-column"
    fps: float | None = None
    format: str | None = None
    columns: str | None = None  # "frame=A,id=B,x=C,y=D"
    stabilise: bool = False
    trust_tracks: bool = False  # do not ask whether the tracks follow what moves in the picture

    @classmethod
    def of(cls, **keywords: Any) -> "InputOptions":
        """From the keywords of the Python API, where paths may be strings and `columns` a dict."""
        known = [option.name for option in fields(cls)]
        given = {name: value for name, value in keywords.items() if value is not None}
        for name, value in given.items():
            if name not in known:
                raise unknown("option", name, known)
            if name in FILE_OPTIONS:
                given[name] = Path(value)
            elif name == "columns" and isinstance(value, dict):
                given[name] = ",".join(f"{role}={column}" for role, column in value.items())
        if not 0 < given.get("fps", 1) < math.inf:
            raise StochnetError(f"--fps is {given['fps']}, and must be above 0.")
        if given.get("homography_order", "xy") not in HOMOGRAPHY_ORDERS:
            raise unknown("--homography-order", str(given["homography_order"]), HOMOGRAPHY_ORDERS)
        return cls(**given)
