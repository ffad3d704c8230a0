"""Scoring one item after another. Items with the same examples share the noise and the baselines."""

import dataclasses
import uuid
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from .. import __version__
from ..core import hdf
from ..core.clip import Dataset
from ..core.errors import StochnetError
from ..core.events import whole_moments
from ..core.forecast import Forecast
from ..core.noise import key_of
from ..core.parallel import ahead
from ..core.progress import log
from ..core.registry import TASKS
from ..inference.forecaster import Forecaster
from ..inference.model import Model
from ..inference.pose_to_video import PoseToVideo
from ..readers.forecast_csv import read_csv
from ..runs.data import own_data
from ..runs.presets import configure, preset_for
from ..runs.run import BUNDLED, Run
from ..tasks.frames import FramesTask
from ..tasks.video import VideoTask
from . import cases
from .bootstrap import Result, Scores
from .cases import Case, EvaluationRequest, Examples
from .evaluators import Evaluator, FrameEvaluator, PointEvaluator
from .results import DESCRIPTION
from .results_file import ResultsFile
from .video_evaluator import VideoEvaluator, classifier_for

Item = Run | Model | Path | Forecast | Callable[..., Any]


class Scorer:
    """Forecasts and functions are scored on the examples of the `runs`, where they can be."""

    def __init__(
        self,
        request: EvaluationRequest,
        dataset: Dataset | None,
        runs: dict[str, Run | Model],
        pose_run: Run | None,
        done: ResultsFile,
    ) -> None:
        self.request, self.dataset, self.runs, self.pose_run, self.done = request, dataset, runs, pose_run, done
        # The last data and classifier are kept, since the next item often shares them.
        self._own_data: dict[str, Dataset] = {}
        self._classifier: dict[int, Any] = {}

    def score(self, name: str, item: Item) -> list[Result]:
        """The item's result, followed by those that stand beside it."""
        is_run = isinstance(item, Run | Model)
        signature = self._signature([item] if is_run else [item, *self.runs.values()])
        if earlier := self.done.find(name, signature):
            return earlier
        rivals: dict[str, Case] = {}
        if isinstance(item, Run | Model):
            case = self._case_of_run(item, self._examples(item))
        elif isinstance(item, Path | Forecast):
            case, rivals = self._case_of_forecast(name, item)
        else:
            case = cases.case_of_function(item, self._examples_for_function())
        asked = (
            self.request.seed,
            self.request.classifier,
            self.request.zones,
            self.request.near,
            list(rivals),
            self._signature([self.runs[each] for each in rivals]),
        )
        protocol = f"{key_of(case.examples.protocol, asked):016x}"
        own, *beside = self._results(name, case, with_baselines=protocol not in self.done.scored.baselines)
        if beside and case.examples.left_out:
            log.info(f"{case.examples.left_out} to score.")
        if beside:
            beside[:0] = [self._results(rival, other, with_baselines=False)[0] for rival, other in rivals.items()]
        return self.done.record(signature, protocol, own, beside)

    def _signature(self, items: list[Item]) -> str:
        """It changes whenever the items' scores might. What is held in memory may always have changed."""
        parts: list[object] = [__version__, dict(self.request), self.dataset and self.dataset.fingerprint]
        for item in items:
            if isinstance(item, Run):
                files = [file for run in (item, self._pose_run_for(item)) if run for file in run.files]
            else:
                files = [item] if isinstance(item, Path) else []
            stamps = [(file.resolve(), file.stat().st_size, file.stat().st_mtime_ns) for file in files if file.exists()]
            parts.append(stamps or uuid.uuid4())
        return f"{key_of(*parts):016x}"

    def _pose_run_for(self, item: Run | Model) -> Run | None:
        return self.pose_run if getattr(item.config, "from_poses", False) else None

    def _examples(self, item: Run | Model) -> Examples:
        run = item.run if isinstance(item, Model) else item
        if self.dataset is None and run.path.parent == BUNDLED:
            raise StochnetError(f"The bundled model '{run.path.name}' comes without data. Give some with --data.")
        key = run.data["fingerprint"] or str(run.path)
        if self.dataset is None and key not in self._own_data:
            self._own_data = {key: own_data(run)}
        return cases.examples_for(run.config, self.dataset or self._own_data[key], self.request)

    def _examples_for_function(self) -> Examples:
        if self.runs:
            return self._examples(next(iter(self.runs.values())))
        if self.dataset is None:
            raise StochnetError("A function is scored on the examples of a run beside it, or on --data. Give either.")
        config = configure(preset_for(self.dataset))
        config = TASKS[config.task].fit_config(config, self.dataset.clips)
        return cases.examples_for(
            config.updated({"horizon": self.request.horizon or config.horizon}), self.dataset, self.request
        )

    def _case_of_run(self, item: Run | Model, examples: Examples) -> Case:
        forecaster: Forecaster = (item if isinstance(item, Model) else Model(item)).forecaster
        if pose_run := self._pose_run_for(item):
            forecaster = PoseToVideo(forecaster.run, Model(pose_run).forecaster)
        return cases.case_of_run(forecaster, examples, self.request)

    def _case_of_forecast(self, name: str, item: Path | Forecast) -> tuple[Case, dict[str, Case]]:
        """Where it holds only some of the runs' examples, also the runs' cases on just those."""
        forecast = item if isinstance(item, Forecast) else Forecast.load(item) if hdf.is_hdf(item) else read_csv(item)
        case, rivals, protocol = None, {}, None
        for rival, run in self.runs.items():
            with suppress(StochnetError):  # a run that fails says so in its own row
                examples = self._examples(run)
                if not case and (case := cases.case_beside(name, forecast, examples)):
                    protocol = examples.protocol
                if case and examples.protocol == protocol != case.examples.protocol:
                    rivals[rival] = self._case_of_run(run, dataclasses.replace(examples, windows=case.examples.windows))
        return case or cases.case_of_forecast(forecast, self.dataset, self.request), rivals

    def _results(self, name: str, case: Case, with_baselines: bool) -> list[Result]:
        examples, evaluator = case.examples, self._evaluator(case.examples)
        scores, start = defaultdict[str, Scores](evaluator.scores), 0
        if self.request.questions and not isinstance(evaluator, PointEvaluator):
            raise StochnetError("--zones and --near need forecasts of tracks, and these are pictures.")
        forecasts = whole_moments(case.forecasts) if isinstance(evaluator, PointEvaluator) else case.forecasts
        if isinstance(evaluator, FrameEvaluator):
            forecasts = ahead(forecasts)  # the next scene is measured while this one's pictures are made and compared
        for forecast in forecasts:
            windows = examples.windows and examples.windows[start : start + len(forecast)]
            start += len(forecast)
            for who, metrics in evaluator.score(forecast, windows, with_baselines).items():
                scores[who].add(forecast, metrics)

        row = examples.described | {"task": forecast.task, "units": forecast.units}
        own = row | case.described | {"name": name, "scheme": forecast.scheme, "draw": forecast.draw}
        results = [scores.pop("").result(case.n, **own)]
        for who, score in scores.items():
            draw = "random" if "sampled" in who else None
            results.append(score.result(examples.n, name=who, scheme=None, draw=draw, baseline=True, **row))
        for result in results:
            result.row = {key: result.row[key] for key in DESCRIPTION} | result.row
            result.examples += f" {examples.fingerprint} {row['data']}"
        return results

    def _evaluator(self, examples: Examples) -> Evaluator:
        task, horizon = examples.task, examples.described["horizon"]
        if isinstance(task, FramesTask):
            return FrameEvaluator(task, examples.n, horizon)
        if isinstance(task, VideoTask):
            if (key := key_of(examples.fingerprint, task.config.horizon, task.step)) not in self._classifier:
                self._classifier = {key: classifier_for(task, self.request.classifier, examples.fingerprint)}
            return VideoEvaluator(task, self._classifier[key])
        request = self.request
        return PointEvaluator(task, examples.n, request.seed, horizon, request.questions, examples.in_space())  # type: ignore[arg-type]
