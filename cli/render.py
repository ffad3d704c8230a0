"""`stochnet render`."""

from pathlib import Path
from typing import Annotated

import typer

import stochnet

from . import options

VIEWS = "Objects: paths, density, overlay. Bodies: sheet. Frames: grid, futures, flow, disagreement. Results: first-n."


def render(
    paths: Annotated[list[Path], typer.Argument(help="A forecast, a results file, or one or more runs.")],
    output: Annotated[Path | None, typer.Option("-o", "--output", help="A .png, .mp4 or .gif file.")] = None,
    view: Annotated[str | None, typer.Option(help=VIEWS)] = None,
    example: Annotated[int | None, typer.Option(help="Which of a forecast's examples, from 0.")] = None,
    video: Annotated[Path | None, typer.Option(help="The forecast's video, to draw its objects on each frame.")] = None,
    angle: Annotated[
        str | None, typer.Option(metavar="AZIMUTH[,ELEVATION]", help="For 3D bodies, in degrees: 0 is from the front.")
    ] = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Draw a forecast's futures, the curves of results, or the losses of runs.

    Example: stochnet render forecasts/clip --view flow -o flow.png

    Example: stochnet render forecasts/street --video street.mp4
    """
    written = stochnet.render(paths, output, view=view, example=example, video=video, angle=angle, overwrite=overwrite)
    print(*written, sep="\n")
