"""`stochnet evaluate`."""

from pathlib import Path
from typing import Annotated, Any

import typer

import stochnet
from stochnet.core.errors import StochnetError

from . import options, screen, tables


@options.with_input_options
def evaluate(
    items: Annotated[list[str], typer.Argument(help="Runs, forecast files, bundled models, or a plug-in's functions.")],
    data: Annotated[Path | None, typer.Option(help="By default each run's own data.")] = None,
    split: Annotated[str | None, typer.Option(help="train, val, test (the default for runs) or all.")] = None,
    n: options.Futures = 20,
    draw: options.Draw = None,
    horizon: Annotated[int | None, typer.Option(help="Steps to score; by default as trained.")] = None,
    zones: options.Zones = None,
    near: options.Near = None,
    pose_run: Annotated[str | None, typer.Option(help="Forecasts the poses of video runs; else true ones.")] = None,
    classifier: Annotated[
        str, typer.Option(metavar="imagenet|untrained|none", help="The encoder behind the video metrics.")
    ] = "imagenet",
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, and nothing else.")] = False,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print CSV, and nothing else.")] = False,
    table: Annotated[
        str | None,
        typer.Option(metavar="markdown|latex", help="Print a paper's table, with seeds as mean ± deviation."),
    ] = None,
    output: Annotated[Path | None, typer.Option("-o", "--output", help="A .json or .csv file to continue.")] = None,
    seed: options.Seed = 0,
    overwrite: options.Overwrite = False,
    **input_options: Any,
) -> None:
    """Score runs and forecasts beside the baselines.

    Example: stochnet evaluate runs/* --json -o results.json
    """
    from stochnet.evaluation.results import to_csv, to_json

    if sum([as_json, as_csv, bool(table)]) > 1:
        raise StochnetError("Give only one of --json, --csv and --table.")
    if table:
        stochnet.table([], table)  # a mistyped format is refused before the scoring
    rows = stochnet.evaluate(
        items,
        data,
        output,
        split=split,
        n=n,
        draw=draw,
        horizon=horizon,
        seed=seed,
        zones=zones,
        near=near,
        pose_run=pose_run,
        classifier=classifier,
        overwrite=overwrite,
        **input_options,
    )
    if as_json or as_csv:
        print((to_json if as_json else to_csv)(rows), end="")
    elif table:
        print(stochnet.table(rows, table), end="")
    else:
        tables.print_results(rows)
    failed = [row for row in rows if "error" in row]
    for row in failed:
        screen.complain(row["error"] if row["name"] in row["error"] else f"{row['name']}: {row['error']}")
    if failed:
        raise typer.Exit(2 if len(items) == 1 else 1)
