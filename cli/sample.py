"""`stochnet sample`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from . import options, screen


@options.with_input_options
def sample(
    inputs: Annotated[list[Path], typer.Argument(help="Videos, folders of frames, or track or pose files.")],
    n: options.Futures = 20,
    run: Annotated[str | None, typer.Option(help="A run or its .tflite; by default a bundled model.")] = None,
    video_run: Annotated[str | None, typer.Option(help="A video run, to make a video of each pose future.")] = None,
    output: Annotated[Path | None, typer.Option("-o", "--output", help="By default forecasts/INPUT.")] = None,
    at: Annotated[str, typer.Option(help="The last observed frame: last, 120,240, every:10 or track-end.")] = "last",
    horizon: Annotated[int | None, typer.Option(help="Steps to forecast.")] = None,
    draw: options.Draw = None,
    zones: options.Zones = None,
    near: options.Near = None,
    seed: options.Seed = 0,
    overwrite: options.Overwrite = False,
    **input_options: Any,
) -> None:
    """Forecast several futures, and draw them.

    Example: stochnet sample clip.mp4 -n 20

    Example: stochnet sample street.mp4 --detect objects --at every:1

    Example: stochnet sample video.mp4 --tracks tracks.txt --at every:1
    """
    from stochnet.api.sample import sample_files
    from stochnet.core.options import InputOptions
    from stochnet.inference.request import Request
    from stochnet.readers.zones import read_questions
    from stochnet.tasks.moments import Moments

    request = Request.of({"n": n, "draw": draw, "horizon": horizon, "seed": seed})
    moments, given = Moments.parse(at), InputOptions.given(**input_options)
    failed = done = 0
    for outcome in sample_files(
        inputs, output, run, video_run, request, moments, given, overwrite, read_questions(zones, near)
    ):
        if outcome.error:
            screen.complain(str(outcome.error))
            failed += 1
        else:
            print(*outcome.written, sep="\n")
            done += 1
    if failed:
        raise typer.Exit(1 if done else 2)
