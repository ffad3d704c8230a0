"""The input options that `prep`, `train`, `sample` and `evaluate` share."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, PositiveFloat

from .config import Settings
from .errors import unknown


def _as_text(columns: Any) -> Any:
    return ",".join(f"{role}={column}" for role, column in columns.items()) if isinstance(columns, dict) else columns


class InputOptions(Settings):
    tracks: Path | None = None
    poses: Path | None = None
    pose_model: Path | None = None
    background: Path | None = None
    homography: Path | None = None
    homography_order: Literal["xy", "row-column"] | None = None  # what the matrix takes
    fps: PositiveFloat | None = None
    format: str | None = None
    columns: Annotated[str | None, BeforeValidator(_as_text)] = None  # "frame=A,id=B,x=C,y=D"
    stabilise: bool = False
    trust_tracks: bool = False  # do not ask whether the tracks follow what moves in the picture

    @classmethod
    def given(cls, **keywords: Any) -> "InputOptions":
        """From the keywords of the Python API, where None is the default."""
        if strangers := [name for name in keywords if name not in cls.model_fields]:
            raise unknown("option", strangers[0], cls.model_fields)
        return cls.of({name: value for name, value in keywords.items() if value is not None})
