"""Options that several commands share."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

Futures = Annotated[int, typer.Option("-n", help="Futures per example.")]
Draw = Annotated[
    str | None,
    typer.Option(
        metavar="modes|random|scenes|noisy",
        help="Representative futures with probabilities, independent draws, futures of all objects together, "
        "or a pose regression plus noise.",
    ),
]
Seed = Annotated[int, typer.Option(help="The same seed gives the same result.")]
Zones = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help='Named polygons, for the chance of entering each: {"road": CORNERS}.'),
]
Near = Annotated[float | None, typer.Option(metavar="DISTANCE", help="For the chance that two objects come this near.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace the output if it exists.")]


def _input(name: str, kind: Any, metavar: str | None, help: str) -> inspect.Parameter:
    flag = f"--{name.replace('_', '-')}"
    option = typer.Option(flag, help=help, metavar=metavar, rich_help_panel="Input options", show_default=False)
    annotation, default = (Annotated[bool, option], False) if kind is bool else (Annotated[kind | None, option], None)
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation)


INPUTS = [
    _input("tracks", Path, "PATH", "Object tracks that go with the video."),
    _input("poses", Path, "PATH", "Poses that go with the video."),
    _input(
        "detect", str, "objects|motion|poses", "Make tracks from the video: by a detector, of what moves, or poses."
    ),
    _input("classes", str, "person,car", "Keep only the objects of these classes."),
    _input("detect_model", Path, "FILE", "The model file for --detect, which is otherwise fetched once."),
    _input("pose_model", Path, "FILE", "Find poses in the video with this BlazePose .task file."),
    _input("stabilise", bool, None, "Take out camera motion while finding poses."),
    _input("background", Path, "IMAGE", "A still picture of the scene."),
    _input("homography", Path, "FILE", "A 3x3 matrix from pixels to the ground. Tracks in pixels become metres."),
    _input("homography_order", str, "xy|row-column", "Whether that matrix takes (x, y, 1) or (row, column, 1)."),
    _input("trust_tracks", bool, None, "Keep tracks that seem to miss what is in the picture."),
    _input("fps", float, "N", "Frame numbers per second."),
    _input("up", str, "x|y|z|-y", "The axis of 3D poses that points up, where the poses do not show it."),
    _input("format", str, "NAME", "The file's format, where it is not recognised."),
    _input("columns", str, "MAP", "Which column is which: frame=A,id=B,x=C,y=D."),
]


def with_input_options(command: Callable[..., None]) -> Callable[..., None]:
    """Typer reads signatures, so it is shown the input options in place of the command's closing `**keywords`."""
    *own, _ = inspect.signature(command).parameters.values()
    vars(command)["__signature__"] = inspect.Signature([*own, *INPUTS])
    return command
