"""`stochnet watch`."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from stochnet.core.errors import StochnetError

from . import options


@options.with_input_options
def watch(
    sources: Annotated[
        list[str],  # typer's own message for a second one would quote it, password and all
        typer.Argument(metavar="SOURCE", help="A camera such as 0, a URL, a file, a folder of frames, or - for stdin."),
    ],
    n: options.Futures = 20,
    run: Annotated[str, typer.Option(help="A trained run, or an exported model.")] = "tracks",
    zones: options.Zones = None,
    near: options.Near = None,
    output: Annotated[Path | None, typer.Option("-o", "--output", help="Also draw the futures into this .mp4.")] = None,
    horizon: Annotated[int | None, typer.Option(help="Steps to forecast.")] = None,
    draw: options.Draw = None,
    seed: options.Seed = 0,
    overwrite: options.Overwrite = False,
    **input_options: Any,
) -> None:
    """Forecast live, and print a line of JSON for each frame. Ctrl-C ends it.

    Example: stochnet watch 0 --detect objects --zones zones.json -o seen.mp4

    Example: my_tracker | stochnet watch - --fps 25 --near 50
    """
    from stochnet.api import watch
    from stochnet.core.guard import Guard
    from stochnet.core.options import InputOptions
    from stochnet.inference.request import Request
    from stochnet.readers.zones import read_questions

    if len(sources) > 1:
        raise StochnetError(f"`watch` takes one source, and {len(sources)} are given.")
    request = Request.of({"n": n, "draw": draw, "horizon": horizon, "seed": seed})
    given, questions = InputOptions.given(**input_options), read_questions(zones, near)
    guard = Guard([*map(Path, filter(_is_path, sources)), zones, *vars(given).values()], overwrite)
    watch.watch(sources[0], run, request, questions, given, output, guard, _print)


def _is_path(source: str) -> bool:
    return "://" not in source


def _print(line: dict[str, Any]) -> None:
    print(json.dumps(line, separators=(",", ":")), flush=True)
