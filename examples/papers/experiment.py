"""What the scripts of the first paper's Figures 3, 4 and 6 to 8 share: their options, and runs over several seeds."""

import argparse
from pathlib import Path
from typing import Any

import numpy as np

import stochnet


def options_for(description: str | None, output: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path, help="a store, or anything that `stochnet prep` takes")
    parser.add_argument("--size", choices=("small", "paper"), default="small")
    parser.add_argument("--steps", type=int, help="by default the preset's")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("-o", "--output", type=Path, default=Path("results") / output)
    return parser


def mean_over_seeds(preset: str, name: str, settings: dict[str, Any], options: argparse.Namespace) -> list[dict]:
    """Train what is not trained yet. Returns the system's row at n = 15, averaged over seeds, and the baselines'."""
    runs = [options.output / f"{name}-seed{seed}" for seed in options.seeds]
    for seed, run in zip(options.seeds, runs, strict=True):
        how = {"size": options.size, "steps": options.steps, "seed": seed}
        stochnet.train(preset, options.data, run, settings=settings, resume=True, **how)
    rows = stochnet.evaluate(runs, options.data, options.output / "results.json", n=15)
    if failed := [row for row in rows if "error" in row]:
        raise SystemExit(f"{failed[0]['name']}: {failed[0]['error']}")
    known = [metric for metric, value in rows[0]["metrics"].items() if value is not None]
    means = {
        metric: np.mean([row["metrics"][metric] for row in rows[: len(runs)]], axis=0).tolist() for metric in known
    }
    return [rows[0] | {"name": name, "metrics": means}, *rows[len(runs) :]]


def print_curve(rows: list[dict], metric: str, ks: tuple[int, ...]) -> None:
    print(f"\n{metric} on {rows[0]['data']} at k = {', '.join(map(str, ks))}")
    for row in rows:
        print(f"{row['name']:28}", *(f"{row['metrics'][metric][k - 1]:8.3f}" for k in ks))
