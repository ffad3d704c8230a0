"""`stochnet prep`."""

import shlex
from pathlib import Path
from typing import Annotated, Any

import typer

import stochnet

from . import options, screen, tables


@options.with_input_options
def prep(
    sources: Annotated[list[Path], typer.Argument(help="Data sets, videos, folders, or track or pose files.")],
    output: Annotated[Path | None, typer.Option("-o", "--output", help="The store; by default data/NAME.h5.")] = None,
    split_by: Annotated[str | None, typer.Option(metavar="track|clip", help="For data without its own split.")] = None,
    keep_frames: Annotated[
        bool, typer.Option("--keep-frames", help="Keep frames, not patches, beside tracks.")
    ] = False,
    preview: Annotated[Path | None, typer.Option(metavar="IMAGE", help="Draw the tracks on a frame.")] = None,
    seed: options.Seed = 0,
    overwrite: options.Overwrite = False,
    **input_options: Any,
) -> None:
    """Read tracks, poses or video into a store, and tell what was kept and dropped.

    Example: stochnet prep video.mp4 --tracks tracks.txt --preview check.png
    """
    store = stochnet.prep(
        sources,
        output,
        split_by=split_by,
        keep_frames=keep_frames,
        preview=preview,
        seed=seed,
        overwrite=overwrite,
        **input_options,
    )
    facts = stochnet.info(store)
    tables.print_facts(facts, screen.notices)
    print(store)
    screen.notices.print(f"Next: stochnet train {facts['preset']} --data {shlex.quote(str(store))}")
