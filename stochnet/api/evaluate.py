"""`stochnet evaluate`: many runs and forecast files on the same examples, with the same noise, beside the baselines."""

import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from .. import __version__
from ..core.clip import Dataset
from ..core.errors import StochnetError
from ..core.noise import key_of
from ..core.options import InputOptions
from ..evaluation.bootstrap import Result, Scores, with_differences
from ..evaluation.cases import Request, Trial, takes_poses, trial_of_file, trial_of_run
from ..evaluation.evaluators import FrameJudge, Judge, PointJudge
from ..evaluation.results import DESCRIPTION, ResultsFile
from ..evaluation.video_evaluator import VideoJudge, classifier_for
from ..runs.data import own_data
from ..runs.preparing import PathLike, open_data
from ..runs.run import BUNDLED, CONFIG, WEIGHTS, Run, bundled_names
from ..tasks.frames import FramesTask
from ..tasks.points import PointsTask
from ..tasks.video import VideoTask


def evaluate(
    items: PathLike | Sequence[PathLike],
    data: PathLike | None = None,
    output: PathLike | None = None,
    *,
    split: str | None = None,
    n: int = 20,
    draw: str | None = None,
    horizon: int | None = None,
    seed: int = 0,
    most: int | None = None,
    pose_run: PathLike | None = None,
    classifier: str = "imagenet",
    overwrite: bool = False,
    **options: Any,
) -> list[dict[str, Any]]:
    """One row per item, then the baselines'. An item that fails becomes a row with `name` and `error`.

    `output` is a .json or .csv file that is continued: items that are in it and unchanged are not scored again.
    `most` scores a run on at most so many evenly spaced examples, for a quick look.
    Video runs are given the futures of `pose_run`, or else the true poses; `classifier` names the metrics' encoder.
    """
    names = [os.fspath(item) for item in ([items] if isinstance(items, str | os.PathLike) else items)]
    request, input_options = Request(split, n, draw, horizon, seed, most, classifier), InputOptions.of(**options)
    if data is None and input_options != InputOptions():
        raise StochnetError("Input options describe --data, which is not given.")
    done = ResultsFile(Path(output) if output else None, overwrite)
    dataset = open_data(Path(data), input_options, keep_frames=True, exact=True) if data else None
    evaluation = Evaluation(request, dataset, Run.open(os.fspath(pose_run)) if pose_run else None, done)
    results: list[Result] = []
    baselines: dict[int, Result] = {}  # items with one protocol share the same ones
    for name in dict.fromkeys(names):
        try:
            result, *beside = evaluation.score(name)
            baselines |= {id(baseline): baseline for baseline in beside}
        except (StochnetError, OSError) as error:
            result = done.record_failure(name, str(error))
        results.append(result)
        done.save()
    return with_differences([*results, *baselines.values()])


class Evaluation:
    """Scores one item after another. It keeps the last data and classifier, which the next item often shares."""

    def __init__(self, request: Request, dataset: Dataset | None, pose_run: Run | None, done: ResultsFile) -> None:
        self.request, self.dataset, self.pose_run, self.done = request, dataset, pose_run, done
        self._own_data: dict[str, Dataset] = {}
        self._classifier: dict[int, Any] = {}

    def score(self, name: str) -> list[Result]:
        """The item's result, followed by its baselines'."""
        path = Path(name) / "forecast.h5" if (Path(name) / "forecast.h5").is_file() else Path(name)
        if path.is_file():
            return self._score_file(name, path)
        if not path.exists() and name not in bundled_names():
            raise StochnetError(f"{name} does not exist.")
        return self._score_run(name, Run.open(name))

    def _score_file(self, name: str, path: Path) -> list[Result]:
        data = self.dataset.fingerprint if self.dataset else str(path.resolve())
        signature = self._signature([path], data)
        if earlier := self.done.find(name, signature):
            return earlier
        return self._judged(name, signature, data, trial_of_file(path, self.dataset, self.request))

    def _score_run(self, name: str, run: Run) -> list[Result]:
        if self.dataset is None and run.path.parent == BUNDLED:
            raise StochnetError(f"The bundled model '{name}' comes without data. Give some with --data.")
        data = self.dataset.fingerprint if self.dataset else run.data["fingerprint"]
        pose_run = self.pose_run if takes_poses(run) else None
        files = [each.path / file for each in (run, pose_run) if each for file in (CONFIG, WEIGHTS)]
        signature = self._signature(files, data)
        if earlier := self.done.find(name, signature):
            return earlier
        trial = trial_of_run(run, pose_run, self.dataset or self._data_of(run), self.request)
        return self._judged(name, signature, data, trial)

    def _signature(self, files: Iterable[Path], data: str) -> str:
        """It changes whenever the item's score might."""
        stamps = [(file.stat().st_size, file.stat().st_mtime_ns) for file in files if file.exists()]
        return f"{key_of(__version__, stamps, data, self.request):016x}"

    def _data_of(self, run: Run) -> Dataset:
        if (key := run.data["fingerprint"] or str(run.path)) not in self._own_data:
            self._own_data = {key: own_data(run)}
        return self._own_data[key]

    def _judged(self, name: str, signature: str, data: str, trial: Trial) -> list[Result]:
        task, windows, request = trial.task, trial.windows, self.request
        steps = task.step if isinstance(task, PointsTask) else None
        examples = (task.keys(windows), steps) if task and windows else (signature,)
        asked = trial.described, trial.n, request.seed, request.classifier
        protocol = f"{key_of(__version__, data, asked, *examples):016x}"  # trials that share it share their baselines

        judge = self._judge_for(trial, data)
        scores, start = defaultdict[str, Scores](judge.scores), 0
        for forecast in trial.forecasts:
            chunk, start = windows and windows[start : start + len(forecast)], start + len(forecast)
            for who, metrics in judge.score(forecast, chunk, protocol not in self.done.baselines).items():
                scores[who].add(forecast, metrics)

        row = trial.described | {"task": forecast.task, "units": forecast.units}
        own = scores.pop("").result(trial.n, name=name, scheme=forecast.scheme, draw=forecast.draw, **row)
        own.row |= {"poses": trial.poses} if trial.poses else {}
        baselines = [
            score.result(trial.n, name=who, scheme=None, draw="random" if "sampled" in who else None, **row)
            for who, score in scores.items()
        ]
        for result in (own, *baselines):
            result.row = {key: result.row[key] for key in DESCRIPTION} | result.row
        return self.done.record(signature, protocol, own, baselines)

    def _judge_for(self, trial: Trial, data: str) -> Judge:
        task, horizon = trial.task, trial.described["horizon"]
        if isinstance(task, FramesTask):
            return FrameJudge(task, horizon)
        if isinstance(task, VideoTask):
            if (key := key_of(data, task.config.horizon, task.step)) not in self._classifier:
                self._classifier = {key: classifier_for(task, self.request.classifier, data)}
            return VideoJudge(task, self._classifier[key])
        assert task is None or isinstance(task, PointsTask)
        return PointJudge(task, trial.n, self.request.seed, horizon)
