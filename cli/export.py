"""`stochnet export`."""

from pathlib import Path
from typing import Annotated

import typer

import stochnet

from . import options


def export(
    run: Annotated[str, typer.Argument(help="A trained run, or a bundled model's name.")],
    output: Annotated[
        Path, typer.Option("-o", "--output", help="FILE.tflite for LiteRT, FILE.keras, or a folder for a SavedModel.")
    ],
    overwrite: options.Overwrite = False,
) -> None:
    """Write a model for use in other programs, and check it against the run.

    Example: stochnet export runs/a -o model.tflite
    """
    print(stochnet.export(run, output, overwrite=overwrite))
