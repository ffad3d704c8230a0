"""`stochnet train`."""

import shlex
from pathlib import Path
from typing import Annotated, Any

import typer

import stochnet
from stochnet.core.cluster import this_worker
from stochnet.core.errors import StochnetError

from . import options, screen, tables

SUMMARY_EXAMPLES = {"frames": 60, "video": 60}  # the closing score should take seconds


@options.with_input_options
def train(
    preset: Annotated[str, typer.Argument(help="drone, sdd, eth-ucy, tracks, joints, pose, frames or video.")],
    data: Annotated[Path | None, typer.Option(help="A store, or anything that prep takes.")] = None,
    output: Annotated[Path | None, typer.Option("-o", "--output", help="By default runs/PRESET-SCHEME.")] = None,
    scheme: Annotated[
        str | None, typer.Option(help="regression, mcml, va, mcbest, codebook or a plug-in's; video has its own.")
    ] = None,
    network: Annotated[str | None, typer.Option(help="A plug-in's network, or one of the pose networks.")] = None,
    k: Annotated[int | None, typer.Option(help="Draws per example in training.")] = None,
    history: Annotated[int | None, typer.Option(help="Observed steps.")] = None,
    horizon: Annotated[int | None, typer.Option(help="Forecast steps.")] = None,
    size: Annotated[str | None, typer.Option(metavar="small|paper", help="For a laptop, or as in the papers.")] = None,
    steps: Annotated[int | None, typer.Option(help="Training steps.")] = None,
    seed: Annotated[int | None, typer.Option(help="The same seed gives the same run.")] = None,
    init: Annotated[str | None, typer.Option(metavar="RUN", help="Start from a run or a bundled model.")] = None,
    settings: Annotated[
        list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="See `stochnet info PRESET`.")
    ] = None,
    resume: Annotated[bool, typer.Option("--resume", help="Continue from the last checkpoint.")] = False,
    overwrite: options.Overwrite = False,
    tensorboard: Annotated[bool, typer.Option("--tensorboard", help="Also log to RUN/tensorboard.")] = False,
    callbacks: Annotated[list[str] | None, typer.Option("--callback", metavar="NAME", help="From a --plugin.")] = None,
    **input_options: Any,
) -> None:
    """Train a forecaster, and score it on validation data.

    Example: stochnet train drone --scheme mcbest --k 15
    """
    if malformed := [setting for setting in settings or () if "=" not in setting]:
        raise StochnetError(f"--set takes KEY=VALUE, not '{malformed[0]}'.")
    run = stochnet.train(
        preset,
        data,
        output,
        scheme=scheme,
        network=network,
        k=k,
        history=history,
        horizon=horizon,
        size=size,
        steps=steps,
        seed=seed,
        init=init,
        settings={key.strip(): value.strip() for key, _, value in (each.partition("=") for each in settings or ())},
        resume=resume,
        overwrite=overwrite,
        tensorboard=tensorboard,
        callbacks=callbacks or (),
        on_validation=_print_entry,
        **input_options,
    )
    if not this_worker().is_chief:
        return
    tables.print_results(
        stochnet.evaluate(run, split="val", most=SUMMARY_EXAMPLES.get(preset, 2000), classifier="none")
    )
    print(f"Saved {run}. Next: stochnet evaluate {shlex.quote(str(run))}")


def _print_entry(entry: dict[str, Any]) -> None:
    terms = "  ".join(f"{name} {value:.4g}" for name, value in entry["train"].items())
    score = entry["validation"]["score"]
    screen.notices.print(f"step {entry['step']:>6,}  {entry['seconds']:>5.0f} s  {terms}  validation {score:.4g}")
