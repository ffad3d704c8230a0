"""`stochnet info`."""

from pathlib import Path
from typing import Annotated, Any

import typer

import stochnet

from . import options, tables


@options.with_input_options
def info(
    path: Annotated[Path | None, typer.Argument(help="A store, run, forecast, source or preset.")] = None,
    size: Annotated[str, typer.Option(metavar="small|paper", help="Of a preset.")] = "small",
    **input_options: Any,
) -> None:
    """Describe a store, a run, a forecast or a source; list a preset's settings; without a path, the installation.

    Example: stochnet info drone
    """
    facts = stochnet.info(path, size=size, **input_options)
    groups = facts.pop("settings by group", None)
    if facts:
        tables.print_facts(facts, tables.stdout())
    if groups:
        tables.print_settings(f"The preset {path}, at --size {size}. Change a setting with --set NAME=VALUE.", groups)
