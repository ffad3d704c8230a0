"""The training loop, for any objective. A batch is a function of the step, so a resumed run equals an unbroken one.

With several workers, all of them take every step, and the chief alone validates, reads and writes.
"""

import math
import time
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .. import backend
from ..core import hdf
from ..core.cluster import this_worker
from ..core.errors import StochnetError
from ..core.noise import key_of
from ..core.progress import log, track
from ..networks.weights import get_weights, named_weights, set_weights
from ..runs.run import CHECKPOINT, TRAINED_ON, WEIGHTS, Run
from ..store.leaks import trained_on
from ..tasks.task import Arrays
from .callbacks import Callback, Callbacks
from .loader import Loader
from .objective import Objective

LOG_EVERY = 20  # steps between logging steps, at which the loss is read and the weights' average is updated
CHECKPOINT_SECONDS = 300


@dataclass
class Progress:
    """What a checkpoint holds beside the weights and the optimisers."""

    step: int = 0
    best: float | None = None
    log: list[dict[str, Any]] = field(default_factory=list)
    terms: list[dict[str, float]] = field(default_factory=list)  # at each logging step since the last validation


class Trainer:
    run: Run

    def __init__(self, objective: Objective) -> None:
        self.objective, self.config, self.model = objective, objective.config, objective.model
        self.groups = objective.optimiser_groups()
        self.step = backend.Step(self.model, objective.losses, self.groups, objective.xla)
        self.progress = Progress()
        self.average: backend.Tensors = {}
        self.trained_on = trained_on(objective.task.recorded)
        self._unread: tuple[int, backend.Tensors] | None = None
        self._is_chief = this_worker().is_chief
        self._validate_every = math.ceil(self.config.steps / self.config.validations)
        self._blend = backend.compile_on_device(self.model, self._blended, xla=False)

    def describe(self) -> str:
        sizes = f"{len(self.objective.training):,} examples, {self.model.count_params():,} weights"
        return f"{sizes}, {backend.describe()}, {self.model.dtype_policy.name}"

    def fit(self, run: Run, callbacks: Sequence[Callback] = ()) -> None:
        """Train to the end from the run's checkpoint, if it has one, or until a callback stops the training."""
        self.run = run
        self._begin()
        progress, saved = self.progress, time.monotonic()
        self._started = saved - (progress.log[-1]["seconds"] if progress.log else 0)
        self._callbacks = Callbacks(callbacks, self.model, self.config, len(progress.log))
        with self._callbacks, closing(self.steps()) as steps:
            for step in track(steps, "Training", self.config.steps - progress.step):
                if not (self._is_chief and self._is_logging_step(step)):
                    continue
                if self._callbacks.hear_steps:
                    self._read_terms()
                    self._callbacks.after_step(step, progress.terms[-1])
                validates = self._is_validation(step) or self.model.stop_training
                if validates or time.monotonic() - saved > CHECKPOINT_SECONDS:
                    self._read_terms()
                    if validates:
                        self._validate()
                    self._checkpoint()
                    saved = time.monotonic()
                if self.model.stop_training:
                    log.info(f"A callback has stopped the training at step {step:,}.")
                    break
        if self._is_chief:
            self.objective.finish(run)

    def steps(self) -> Generator[int]:
        """Train to the end, yielding each step's number. The weights are that step's only at logging steps."""
        loader = Loader(self.objective, LOG_EVERY)
        with closing(loader.placed(self._spans(loader.depth), self.step.place)) as upcoming:
            for span, stack in upcoming:
                terms = self.step.run(stack, len(span))
                self.progress.step = span.stop
                if self._is_logging_step(span.stop):
                    # Reading the terms waits for the device, so they are read one logging step late.
                    self._read_terms()
                    self._unread = span.stop, terms
                    self._update_average()
                yield from range(span.start + 1, span.stop + 1)

    def _is_validation(self, step: int) -> bool:
        return step % self._validate_every == 0 or step == self.config.steps

    def _is_logging_step(self, step: int) -> bool:
        return step % LOG_EVERY == 0 or self._is_validation(step)

    def _spans(self, depth: int) -> Iterator[range]:
        """The remaining steps in runs of at most `depth`, none of which passes a logging step."""
        first = self.progress.step
        for stop in range(first + 1, self.config.steps + 1):
            if stop - first == depth or self._is_logging_step(stop):
                yield range(first, stop)
                first = stop

    def _begin(self) -> None:
        if self._is_chief and (self.run.path / CHECKPOINT).exists():
            self._restore()
            log.info(f"Resuming at step {self.progress.step:,} of {self.config.steps:,}.")
        initial = {}
        # A resumed run has all that it needs of the one that it started from, which may be gone by now.
        resumed = self.progress.step and (self.run.path / WEIGHTS).exists()
        if resumed or self.config.init:
            initial = (self.run if resumed else Run.open(self.config.init)).load(WEIGHTS)[0]
        job = key_of(self.config.model_dump(), self.trained_on) >> 1
        self.trained_on = np.union1d(self.trained_on, initial.get(TRAINED_ON, self.trained_on))
        chiefs_job, self.progress.step = backend.from_chief(np.array([job, self.progress.step])).tolist()
        if chiefs_job != job:
            raise StochnetError("This worker's settings or data differ from the chief's. Give all the same command.")
        if not self.progress.step and initial:
            set_weights(self.model, get_weights(self.model) | initial)
        elif not self.progress.step:
            self.objective.start(self.run)
        if this_worker().total > 1:
            for variable in (
                *self.model.weights,
                *(each for group in self.groups for each in group.optimizer.variables),
            ):
                variable.assign(backend.from_chief(np.array(variable.numpy())))

    def _read_terms(self) -> None:
        if self._unread:
            (step, terms), self._unread = self._unread, None
            self.progress.terms.append({name: float(value) for name, value in terms.items()})
            self._refuse_non_finite(self.progress.terms[-1], step)

    def _refuse_non_finite(self, figures: dict[str, float], step: int | None = None) -> None:
        if not all(map(math.isfinite, figures.values())):
            kept = "keeps its last good weights" if self.progress.best is not None else "has no weights yet"
            raise StochnetError(
                f"The loss is not finite at step {step or self.progress.step:,}; {self.run.path} {kept}. "
                "Try a lower learning_rate with --set."
            )

    def _update_average(self) -> None:
        if self.config.averaging and self._is_chief:
            share = min(1.0, LOG_EVERY / (self.config.averaging * self.progress.step))
            old = self.average or get_weights(self.model)
            self.average = self._blend({"old": old, "share": np.array(share, np.float32)})

    def _blended(self, given: backend.Tensors) -> backend.Tensors:
        weights = named_weights(self.model)
        return {name: old + given["share"] * (weights[name].value - old) for name, old in given["old"].items()}

    def _average_on_host(self) -> Arrays:
        return {name: np.array(value) for name, value in self.average.items()}

    def _validate(self) -> None:
        """The averaged weights are scored, saved if they are the best, and shown to the callbacks."""
        progress, current = self.progress, get_weights(self.model)
        set_weights(self.model, self._average_on_host() or current)
        figures = self.objective.validate(self.run, progress.step)
        self._refuse_non_finite(figures)
        if progress.best is None or figures["score"] < progress.best:
            progress.best = figures["score"]
            header = {"step": progress.step, "validation": figures}
            self.run.save(WEIGHTS, get_weights(self.model) | {TRAINED_ON: self.trained_on}, header)
        means = {name: float(np.mean([terms[name] for terms in progress.terms])) for name in progress.terms[0]}
        seconds = round(time.monotonic() - self._started, 1)
        progress.log.append({"step": progress.step, "train": means, "validation": figures, "seconds": seconds})
        progress.terms.clear()
        self._callbacks.after_validation(progress.log)
        set_weights(self.model, current)

    def _optimiser_state(self) -> Arrays:
        return {
            f"optimizer:{group.loss}.{index}": array
            for group in self.groups
            for index, array in enumerate(group.get_state())
        }

    def _checkpoint(self) -> None:
        arrays = get_weights(self.model) | {f"average:{name}": value for name, value in self._average_on_host().items()}
        arrays |= self._optimiser_state()
        if not all(np.isfinite(array).all() for array in arrays.values()):
            self._refuse_non_finite({"weights": math.nan})
        self.run.save_log(self.progress.log)
        self.run.save(CHECKPOINT, arrays, {"progress": vars(self.progress)})

    def _restore(self) -> None:
        arrays, header = self.run.load(CHECKPOINT)
        with hdf.reading(self.run.path / CHECKPOINT, (KeyError, ValueError)):
            set_weights(self.model, arrays)
            for group in self.groups:
                group.set_state([arrays[f"optimizer:{group.loss}.{index}"] for index in range(len(group.get_state()))])
            self.average = {
                name.removeprefix("average:"): value for name, value in arrays.items() if name.startswith("average:")
            }
            self.progress = hdf.checked(Progress, header["progress"])
