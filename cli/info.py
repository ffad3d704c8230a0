"""`stochnet info`."""

from pathlib import Path
from typing import Annotated

import typer

import stochnet

from . import tables


def info(path: Annotated[Path | None, typer.Argument(help="A store, run, forecast or source.")] = None) -> None:
    """Describe a store, a run, a forecast or a source; without a path, the installation.

    Example: stochnet info runs/drone-mcbest
    """
    tables.print_facts(stochnet.info(path), tables.stdout())
