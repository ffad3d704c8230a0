"""What the papers' scripts share: their options, and training and scoring a system over several seeds."""

import argparse
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

import stochnet

Row = dict[str, Any]


def options_for(description: str | None, output: str, systems: Iterable[str]) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="a store, or anything that `stochnet prep` takes")
    parser.add_argument("--size", choices=("small", "paper"), default="small")
    parser.add_argument("--steps", type=int, help="of each training")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    names = list(systems)
    parser.add_argument("--only", nargs="+", choices=names, default=names, metavar="SYSTEM", help="of: %(choices)s")
    parser.add_argument("-o", "--output", type=Path, default=Path("results") / output)
    return parser


def trained(preset: str, name: str, settings: dict[str, Any], options: argparse.Namespace) -> list[Path]:
    """A run for each seed. One that is finished is kept, and one that was stopped goes on."""
    settings = ({"steps": options.steps} if options.steps else {}) | settings
    runs = [options.output / f"{name}-seed{seed}" for seed in options.seeds]
    for seed, run in zip(options.seeds, runs, strict=True):
        print(f"Training {run}", flush=True)
        stochnet.train(preset, options.data, run, size=options.size, seed=seed, settings=settings, resume=True)
    return runs


def scored(runs: Sequence[Path], options: argparse.Namespace, **how: Any) -> list[Row]:
    """The runs' rows, and then the baselines'. Scores are kept in results.json."""
    rows = stochnet.evaluate(runs, output=options.output / "results.json", **how)
    if failures := [f"{row['name']}: {row['error']}" for row in rows if "error" in row]:
        raise SystemExit("\n".join(failures))
    return rows


def over_seeds(name: str, rows: Sequence[Row]) -> Row:
    """One row, with each metric's mean in `metrics` and its standard deviation between the seeds in `spread`."""
    known = [metric for metric, value in rows[0]["metrics"].items() if value is not None]
    values = {metric: np.array([row["metrics"][metric] for row in rows]) for metric in known}
    spread = {metric: each.std(0, ddof=1).tolist() for metric, each in values.items() if len(rows) > 1}
    means = {metric: each.mean(0).tolist() for metric, each in values.items()}
    return rows[0] | {"name": name, "metrics": means, "spread": spread}


def compared(systems: dict[str, list[Path]], options: argparse.Namespace, **how: Any) -> list[Row]:
    """A row for each system, over its seeds, and then the baselines'."""
    rows = iter(scored([run for runs in systems.values() for run in runs], options, **how))
    means = [over_seeds(name, [next(rows) for _ in runs]) for name, runs in systems.items()]
    return [*means, *rows]


def print_table(rows: Sequence[Row], columns: Sequence[str]) -> None:
    """A column is a metric, or a place on a curve, as in `topk@4`."""
    print("\n{data}, {split} split, {examples:,} examples".format(**rows[0]))
    print(" " * 30, *(f"{column:>15}" for column in columns))
    for row in rows:
        print(f"{row['name']:30}", *(f"{_cell(row, column):>15}" for column in columns))


def _cell(row: Row, column: str) -> str:
    metric, _, place = column.partition("@")
    figures = [part[metric] for part in (row["metrics"], row.get("spread", {})) if part.get(metric) is not None]
    return " ± ".join(f"{figure[: int(place)][-1] if place else figure:.3f}" for figure in figures)
