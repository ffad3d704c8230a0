"""`stochnet evaluate`: many runs and forecast files on the same examples, with the same noise, beside the baselines."""

import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from .. import __version__, limits
from ..data.clip import Dataset
from ..data.splits import SPLITS, period
from ..errors import StochnetError, unknown
from ..forecast import Forecast
from ..inference.model import DRAWS, Model
from ..inference.video import VideoModel
from ..noise import key_of
from ..options import InputOptions
from ..preparing import PathLike, open_data
from ..run import BUNDLED, CONFIG, WEIGHTS, Run, bundled_names
from ..tasks import task_type
from ..tasks.task import Task, Windows
from ..tasks.video import VideoTask
from ..train_run import own_data
from .forecast_files import read_forecast, with_truth
from .judges import judge_for
from .results import DESCRIPTION, ResultsFile
from .scores import Result, Scores, with_differences
from .video_judge import CLASSIFIERS, VideoJudge, classifier_for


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
    limits.check_count("n", n, limits.FUTURES)
    for kind, value, known in (("split", split, (*SPLITS, "all")), ("way to draw", draw, DRAWS)):
        if value not in (None, *known):
            raise unknown(kind, str(value), known)
    if classifier not in CLASSIFIERS:
        raise unknown("classifier", classifier, CLASSIFIERS)
    input_options = InputOptions.of(**options)
    if data is None and input_options != InputOptions():
        raise StochnetError("Input options describe --data, which is not given.")
    done = ResultsFile(Path(output) if output else None, overwrite)
    dataset = open_data(Path(data), input_options, keep_frames=True, exact=True) if data else None
    evaluation = Evaluation(
        dataset,
        split,
        n,
        draw,
        horizon,
        seed,
        most,
        done,
        Run.open(os.fspath(pose_run)) if pose_run else None,
        classifier,
    )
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


@dataclass
class Evaluation:
    dataset: Dataset | None
    split: str | None
    n: int
    draw: str | None
    horizon: int | None
    seed: int
    most: int | None
    done: ResultsFile
    pose_run: Run | None
    classifier: str
    _own: dict[str, Dataset] = field(default_factory=dict)
    _classifiers: dict[int, Any] = field(default_factory=dict)

    def score(self, name: str) -> list[Result]:
        """The item's result, followed by its baselines'."""
        path = Path(name) / "forecast.h5" if (Path(name) / "forecast.h5").is_file() else Path(name)
        if path.is_file():
            return self._forecast_file(name, path)
        if not path.exists() and name not in bundled_names():
            raise StochnetError(f"{name} does not exist.")
        return self._run(name, Run.open(name))

    def _signature(self, files: Iterable[Path], data: str) -> str:
        stamps = [(file.stat().st_size, file.stat().st_mtime_ns) for file in files if file.exists()]
        asked = self.split, self.n, self.draw, self.horizon, self.seed, self.most, self.classifier
        return f"{key_of(__version__, stamps, data, asked):016x}"

    def _run(self, name: str, run: Run) -> list[Result]:
        if self.dataset is None and run.path.parent == BUNDLED:
            raise StochnetError(f"The bundled model '{name}' comes without data. Give some with --data.")
        data = self.dataset.fingerprint if self.dataset else run.data["fingerprint"]
        pose_run = self.pose_run if getattr(run.config, "from_poses", False) else None
        signature = self._signature(
            [each.path / file for each in (run, pose_run) if each for file in (CONFIG, WEIGHTS)], data
        )
        if earlier := self.done.find(name, signature):
            return earlier
        model = VideoModel(run, Model(pose_run) if pose_run else None) if run.config.task == "video" else Model(run)
        split = self.split or "test"
        dataset = self.dataset or self._own_data(run)
        config = (
            run.config.updated({"horizon": self.horizon})
            if self.horizon and run.config.task == "frames"
            else run.config
        )
        task = task_type(config.task)(config, dataset.clips)
        windows = task.windows(split)
        windows = windows.spread(self.most or len(windows))
        if not len(windows):
            raise StochnetError(
                f"The {split} split of {dataset.name} has no stretch of {config.history} observed and "
                f"{config.horizon} future steps. `--split all` uses every example."
            )
        if split == "test" and (seen := np.isin(task.origins(windows), model.trained_on).sum()):
            raise StochnetError(
                f"It was trained on {seen:,} of the tracks or clips in the test split of {dataset.name}, so a test "
                "score would flatter it. `--split all` scores them, and says so."
            )
        if pose_run and self.draw == "modes":
            raise StochnetError("Video metrics compare distributions, so they need random draws, not --draw modes.")
        draw = self.draw or ("random" if pose_run else None)
        forecasts = model.forecasts(task, windows, self.n, draw, self.seed, self.horizon or config.horizon)
        row = {
            "data": task.data_name(dataset.name),
            "split": split,
            "history": config.history,
            "horizon": self.horizon or config.horizon,
        }
        poses = str(pose_run.path) if pose_run else "true" if getattr(config, "from_poses", False) else None
        return self._judge(name, signature, forecasts, task, windows, self.n, data, row, poses)

    def _own_data(self, run: Run) -> Dataset:
        key = run.data["fingerprint"] or str(run.path)
        if key not in self._own:
            self._own = {key: own_data(run)}  # one at a time, so that many runs do not pile up their data
        return self._own[key]

    def _forecast_file(self, name: str, path: Path) -> list[Result]:
        data = self.dataset.fingerprint if self.dataset else str(path.resolve())
        signature = self._signature([path], data)
        if earlier := self.done.find(name, signature):
            return earlier
        forecast, task, windows = with_truth(read_forecast(path), self.dataset)
        if self.split and task and windows:
            inside = _inside(task, windows, self.split)
            if not inside.any():
                raise StochnetError(f"None of its examples is in the {self.split} split.")
            forecast, windows = forecast.take(inside), windows[inside]
        n = forecast.rank.shape[1]
        size = max(1, 4096 // n) if forecast.kind == "points" else 1
        forecasts = (forecast.take(slice(start, start + size)) for start in range(0, len(forecast), size))
        row = {
            "data": self.dataset.name if self.dataset else forecast.source[0].item(),
            "split": (task and self.split) or "all",
            "history": task.config.history if task else forecast.past.shape[1],  # type: ignore[attr-defined]
            "horizon": forecast.future_frame.shape[1],
        }
        return self._judge(name, signature, forecasts, task, windows, n, data, row)

    def _judge(
        self,
        name: str,
        signature: str,
        forecasts: Iterable[Forecast],
        task: Task[Any] | None,
        windows: Windows | None,
        n: int,
        data: str,
        row: dict[str, Any],
        poses: str | None = None,
    ) -> list[Result]:
        examples = (task.keys(windows), getattr(task, "step", None)) if task and windows else (signature,)
        protocol = f"{key_of(__version__, data, row, n, self.seed, self.classifier, *examples):016x}"
        judge: Any = (
            self._video_judge(task, data)
            if isinstance(task, VideoTask)
            else judge_for(task, n, self.seed, row["horizon"])
        )
        scores, start = defaultdict[str, Scores](getattr(judge, "scores", Scores)), 0
        for forecast in forecasts:
            chunk, start = windows and windows[start : start + len(forecast)], start + len(forecast)
            for who, metrics in judge.score(forecast, chunk, protocol not in self.done.baselines).items():
                scores[who].add(forecast, metrics)
        row |= {"task": forecast.task, "units": forecast.units}
        results = [scores.pop("").result(n, name=name, scheme=forecast.scheme, draw=forecast.draw, **row)]
        results[0].row |= {"poses": poses} if poses else {}
        for who, score in scores.items():
            results.append(score.result(n, name=who, scheme=None, draw="random" if "sampled" in who else None, **row))
        for result in results:
            result.row = {key: result.row[key] for key in DESCRIPTION} | result.row
        return self.done.record(signature, protocol, results[0], results[1:])

    def _video_judge(self, task: VideoTask, data: str) -> VideoJudge:
        if (key := key_of(data, task.config.horizon, task.step)) not in self._classifiers:
            self._classifiers = {key: classifier_for(task, self.classifier, data)}
        return VideoJudge(task, self._classifiers[key])


def _inside(task: Task[Any], windows: Windows, split: str) -> np.ndarray:
    inside = []
    for clip, track, frame in zip(windows.clip, windows.track, windows.frame, strict=True):
        frames = period(task.clips[clip], task.tracks[track] if track >= 0 else None, split)
        inside.append(frames is not None and frames[0] <= frame <= frames[1])
    return np.array(inside)
