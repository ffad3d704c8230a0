"""The input options that `prep`, `train`, `sample` and `evaluate` share."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, PositiveFloat

from .axes import Up
from .config import Settings
from .errors import StochnetError, unknown


def _as_text(columns: Any) -> Any:
    return ",".join(f"{role}={column}" for role, column in columns.items()) if isinstance(columns, dict) else columns


def _as_names(classes: Any) -> Any:
    return [name.strip() for name in classes.split(",")] if isinstance(classes, str) else classes


class InputOptions(Settings):
    tracks: Path | None = None
    poses: Path | None = None
    detect: Literal["objects", "motion", "poses"] | None = None
    classes: Annotated[tuple[str, ...] | None, BeforeValidator(_as_names)] = None
    detect_model: Path | None = None
    pose_model: Path | None = None
    background: Path | None = None
    homography: Path | None = None
    homography_order: Literal["xy", "row-column"] | None = None  # what the matrix takes
    fps: PositiveFloat | None = None
    up: Up | None = None  # of bodies in three dimensions
    format: str | None = None
    columns: Annotated[str | None, BeforeValidator(_as_text)] = None  # "frame=A,id=B,x=C,y=D"
    stabilise: bool = False
    trust_tracks: bool = False  # do not ask whether the tracks follow what moves in the picture

    @property
    def finds_objects(self) -> bool:
        return self.detect in ("objects", "motion")

    @property
    def finds_poses(self) -> bool:
        return self.detect == "poses" or self.pose_model is not None

    @classmethod
    def given(cls, **keywords: Any) -> InputOptions:
        """From the keywords of the Python API, where None is the default."""
        if strangers := [name for name in keywords if name not in cls.model_fields]:
            raise unknown("option", strangers[0], cls.model_fields)
        options = cls.of({name: value for name, value in keywords.items() if value is not None})
        options._refuse_conflicts()
        return options

    def _refuse_conflicts(self) -> None:
        if self.finds_objects and (self.tracks or self.poses or self.pose_model):
            raise StochnetError(
                f"--detect {self.detect} makes the tracks itself, so leave out --tracks, --poses and --pose-model."
            )
        if self.detect_model and (self.detect not in ("objects", "poses") or self.pose_model):
            raise StochnetError(
                "--detect-model goes with --detect objects, or with --detect poses and no --pose-model."
            )
        if self.classes and self.detect == "motion":
            raise StochnetError("--classes cannot apply to --detect motion, which knows no classes.")
        if self.homography and self.finds_poses:
            raise StochnetError("--homography maps the ground, so it cannot apply to the poses that are found.")
