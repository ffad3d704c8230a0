"""`stochnet evaluate`: many runs, forecasts and functions on the same examples, beside the baselines."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ..core.arguments import PathLike, checked, listed
from ..core.errors import StochnetError
from ..core.forecast import Forecast
from ..core.guard import Guard
from ..core.options import InputOptions
from ..core.outputs import numbered
from ..evaluation.bootstrap import Result, with_differences
from ..evaluation.cases import EvaluationRequest
from ..evaluation.results_file import ResultsFile
from ..evaluation.scorer import Item, Scorer
from ..inference.inputs import refuse_unused_rate
from ..inference.model import Model
from ..readers.zones import read_questions
from ..runs.run import Run, bundled_names, is_litert
from ..runs.sources import Source, open_data
from . import plugins


@checked
def evaluate(
    items: Any,
    data: Source = None,
    output: PathLike | None = None,
    *,
    split: str | None = None,
    n: int = 20,
    draw: str | None = None,
    horizon: int | None = None,
    seed: int = 0,
    most: int | None = None,
    zones: Any = None,
    near: float | None = None,
    pose_run: PathLike | None = None,
    classifier: str = "imagenet",
    overwrite: bool = False,
    **options: Any,
) -> list[dict[str, Any]]:
    """Score items, and return a row for each and then the baselines'. One that fails gets `name` and `error`.

    Args:
        items: One item, a list of them, or a dict that names them. An item is a run's folder, a bundled model's name,
            a `Model`, a forecast file, a `Forecast`, or a function `f(past, horizon, n)` that returns futures.
        data: A store, or anything that `train` takes; by default each run's own.
        output: A .json or .csv file to continue. Runs and files that are in it, unchanged, are not scored again.
        split: "train", "val", "test" or "all"; by default "test".
        n, draw, horizon, seed: As for `Model.sample`.
        most: Score at most so many evenly spaced examples, for a quick look.
        zones, near: Also score the chances of entering these polygons, a JSON file or a dict, and of coming so near.
        pose_run: Forecasts the poses for video runs, which otherwise get the true ones.
        classifier: The encoder behind the video metrics: "imagenet", "untrained" or "none".
        overwrite: Start `output` afresh.
        **options: The input options of `data`, such as `tracks` and `fps`.

    Example:
        stochnet.evaluate(["runs/a", "their_forecast.csv", my_function], "tracks.csv", fps=25)
    """
    asked: dict[str, Any] = {"split": split, "n": n, "draw": draw, "horizon": horizon, "seed": seed, "most": most}
    questions = read_questions(zones, near)
    asked |= {"near": near, "zones": {name: corners.tolist() for name, corners in questions.zones.items()}}
    request, input_options = EvaluationRequest.of(asked | {"classifier": classifier}), InputOptions.given(**options)
    if data is None and input_options != InputOptions():
        raise StochnetError("Input options describe --data, which is not given.")
    opened = {name: _opened(item) for name, item in _named(items).items()}
    runs = {name: item for name, item in opened.items() if isinstance(item, Run | Model)}
    refuse_unused_rate([run.config for run in runs.values()], input_options)
    guard = Guard([*opened.values(), data, zones, *vars(input_options).values()], overwrite)
    place = Path(data) if isinstance(data, str | os.PathLike) else None
    done, dataset = (
        ResultsFile(Path(output) if output else None, guard, input_options.tracks or input_options.poses or place),
        None,
    )
    if data is not None:
        config = next((run.config for run in runs.values()), None)
        dataset = open_data(data, input_options, config, keep_frames=True, exact=True)
    scorer = Scorer(request, dataset, runs, Run.open(os.fspath(pose_run)) if pose_run else None, done)
    results: list[Result] = []
    beside: dict[int, Result] = {}  # items with one protocol share the same ones
    for name, item in opened.items():
        try:
            if isinstance(item, Exception):
                raise item
            result, *others = scorer.score(name, item)
            beside |= {id(other): other for other in others}
        except (StochnetError, OSError) as error:
            result = done.record_failure(name, str(error))
        results.append(result)
    return with_differences([*results, *beside.values()])


def _named(items: Any) -> dict[str, Any]:
    if isinstance(items, Mapping):
        return {str(name): item for name, item in items.items()}
    named: dict[str, Any] = {}
    for item in listed(items):
        if isinstance(item, str | os.PathLike):
            named[os.fspath(item)] = item
            continue
        name = item.run.name if isinstance(item, Model) else getattr(item, "__name__", "forecast")
        named[next(str(free) for free in numbered(Path(name)) if str(free) not in named)] = item
    return named


def _opened(item: Any) -> Item | Exception:
    """An item of the wrong type is refused at once. One that cannot be opened only spoils its own row."""
    if isinstance(item, Model | Forecast) or callable(item):
        return item
    if not isinstance(item, str | os.PathLike):
        raise StochnetError(f"An item must be a path, a Model, a Forecast or a function, and not {item!r:.60}.")
    name = os.fspath(item)
    path = Path(name) / "forecast.h5" if (Path(name) / "forecast.h5").is_file() else Path(name)
    if path.is_file() and not is_litert(path):
        return path
    if not path.exists() and name not in bundled_names():
        return (
            plugins.defined[name] if callable(plugins.defined.get(name)) else StochnetError(f"{name} does not exist.")
        )
    try:
        return Run.open(name)
    except (StochnetError, OSError) as error:
        return error
