"""Options that several commands share."""

from pathlib import Path
from typing import Annotated, Any

import typer

INPUT_NAMES = ("tracks", "poses", "pose_model", "stabilise", "background", "homography", "fps", "format", "columns")


def _input(help: str, *names: str, metavar: str | None = None) -> Any:
    return typer.Option(*names, help=help, metavar=metavar, rich_help_panel="Input options", show_default=False)


Tracks = Annotated[Path | None, _input("Object tracks that go with the video.", metavar="FILE")]
Poses = Annotated[Path | None, _input("Poses that go with the video.", metavar="FILE")]
PoseModel = Annotated[Path | None, _input("Find poses in the video with this BlazePose .task file.", metavar="FILE")]
Stabilise = Annotated[bool, _input("Take out camera motion while finding poses.", "--stabilise")]
Background = Annotated[Path | None, _input("A still picture of the scene.", metavar="IMAGE")]
Homography = Annotated[Path | None, _input("A 3x3 matrix from pixels to the tracks' units.", metavar="FILE")]
Fps = Annotated[float | None, _input("Frame numbers per second.", metavar="N")]
Format = Annotated[str | None, _input("The file's format, where it is not recognised.", metavar="NAME")]
Columns = Annotated[str | None, _input("Which column is which: frame=A,id=B,x=C,y=D.", metavar="MAP")]

Futures = Annotated[int, typer.Option("-n", help="Futures per example.")]
Draw = Annotated[
    str | None,
    typer.Option(
        metavar="modes|random|noisy",
        help="Representative futures with probabilities, independent draws, or a pose regression plus noise.",
    ),
]
Seed = Annotated[int, typer.Option(help="The same seed gives the same result.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace the output if it exists.")]


def input_options(context: typer.Context) -> dict[str, Any]:
    return {name: context.params[name] for name in INPUT_NAMES}
