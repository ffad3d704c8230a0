"""The training loop, for any objective. A batch is a function of the step, so a resumed run equals an unbroken one.

With several workers, all of them take every step, and the chief alone validates, reads and writes.
"""

import dataclasses
import math
import time
from collections.abc import Callable, Generator, Iterator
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
from ..networks import get_weights, named_weights, set_weights
from ..runs.run import CHECKPOINT, TRAINED_ON, WEIGHTS, Run
from ..tasks.task import Arrays
from .loader import Feed
from .objective import Objective

LOOK_EVERY = 20  # steps between looks at the loss and weights
CHECKPOINT_SECONDS = 300


@dataclass
class Progress:
    """What a checkpoint holds beside the weights and the optimisers."""

    step: int = 0
    best: float | None = None
    log: list[dict[str, Any]] = field(default_factory=list)
    looks: list[dict[str, float]] = field(default_factory=list)  # the terms of the loss since the last validation


class Trainer:
    def __init__(self, objective: Objective, run: Run) -> None:
        self.objective, self.run, self.config, self.model = objective, run, objective.config, objective.model
        self.players = objective.players()
        self.step = backend.Step(self.model, objective.losses, self.players, objective.xla)
        self.progress = Progress()
        self.average: backend.Tensors = {}
        self.trained_on = objective.task.origins(objective.training)
        # A resumed run has all it needs of the one that it started from, which may be gone by now.
        resumed = (run.path / CHECKPOINT).exists() and (run.path / WEIGHTS).exists()
        self.initial = (run if resumed else Run.open(self.config.init)).load(WEIGHTS)[0] if self.config.init else {}
        self.trained_on = np.union1d(self.trained_on, self.initial.get(TRAINED_ON, self.trained_on))
        self._unread: tuple[int, backend.Tensors] | None = None
        self._is_chief = this_worker().is_chief
        self._validate_every = math.ceil(self.config.steps / self.config.validations)
        self._blend = backend.compile_on_device(self.model, self._blended, xla=False)

    def fit(self, on_validation: Callable[[dict[str, Any]], None] | None = None) -> None:
        self._begin()
        progress, saved = self.progress, time.monotonic()
        started = saved - (progress.log[-1]["seconds"] if progress.log else 0)
        with closing(self.steps()) as steps:
            for step in track(steps, "Training", self.config.steps - progress.step):
                if not (self._is_chief and self._is_look(step)):
                    continue
                if self._is_validation(step):
                    self._read_terms()
                    means = {
                        name: float(np.mean([look[name] for look in progress.looks])) for name in progress.looks[0]
                    }
                    entry = {"step": step, "train": means, "validation": self._validate()}
                    progress.log.append(entry | {"seconds": round(time.monotonic() - started, 1)})
                    progress.looks.clear()
                    if on_validation:
                        on_validation(progress.log[-1])
                if self._is_validation(step) or time.monotonic() - saved > CHECKPOINT_SECONDS:
                    self._read_terms()
                    self._checkpoint()
                    saved = time.monotonic()

    def steps(self) -> Generator[int, None, None]:
        """Train to the end, yielding each step's number. At a look, no later step has been taken."""
        feed = Feed(self.objective, LOOK_EVERY)
        with closing(feed.placed(self._spans(feed.depth), self.step.place)) as upcoming:
            for span, stack in upcoming:
                terms = self.step.run(stack, len(span))
                self.progress.step = span.stop
                if self._is_look(span.stop):
                    # Terms are read one look late, so that the device has work while the host waits for them.
                    self._read_terms()
                    self._unread = span.stop, terms
                    self._update_average()
                yield from range(span.start + 1, span.stop + 1)

    def _is_validation(self, step: int) -> bool:
        return step % self._validate_every == 0 or step == self.config.steps

    def _is_look(self, step: int) -> bool:
        return step % LOOK_EVERY == 0 or self._is_validation(step)

    def _spans(self, depth: int) -> Iterator[range]:
        """The remaining steps in runs of at most `depth`, none of which passes a look."""
        first = self.progress.step
        for stop in range(first + 1, self.config.steps + 1):
            if stop - first == depth or self._is_look(stop):
                yield range(first, stop)
                first = stop

    def _begin(self) -> None:
        if self._is_chief and (self.run.path / CHECKPOINT).exists():
            self._restore()
            log.info(f"Resuming at step {self.progress.step:,} of {self.config.steps:,}.")
        job = key_of(dataclasses.asdict(self.config), self.trained_on) >> 1
        chiefs_job, self.progress.step = backend.from_chief(np.array([job, self.progress.step])).tolist()
        if chiefs_job != job:
            raise StochnetError("This worker's settings or data differ from the chief's. Give all the same command.")
        if not self.progress.step and self.initial:
            set_weights(self.model, get_weights(self.model) | self.initial)
        elif not self.progress.step:
            self.objective.start(self.run)
        if this_worker().total > 1:
            for variable in (*self.model.weights, *self._optimizer_variables().values()):
                variable.assign(backend.from_chief(np.array(variable.numpy())))

    def _read_terms(self) -> None:
        if self._unread:
            (step, terms), self._unread = self._unread, None
            self.progress.looks.append({name: float(value) for name, value in terms.items()})
            self._refuse_non_finite(self.progress.looks[-1], step)

    def _refuse_non_finite(self, figures: dict[str, float], step: int | None = None) -> None:
        if not all(map(math.isfinite, figures.values())):
            kept = "keeps its last good weights" if self.progress.best is not None else "has no weights yet"
            raise StochnetError(
                f"The loss is not finite at step {step or self.progress.step:,}; {self.run.path} {kept}. "
                "Try a lower learning_rate with --set."
            )

    def _update_average(self) -> None:
        if self.config.averaging and self._is_chief:
            share = min(1.0, LOOK_EVERY / (self.config.averaging * self.progress.step))
            old = self.average or get_weights(self.model)
            self.average = self._blend({"old": old, "share": np.array(share, np.float32)})

    def _blended(self, given: backend.Tensors) -> backend.Tensors:
        weights = named_weights(self.model)
        return {name: old + given["share"] * (weights[name].value - old) for name, old in given["old"].items()}

    def _average_on_host(self) -> Arrays:
        return {name: np.array(value) for name, value in self.average.items()}

    def _validate(self) -> dict[str, float]:
        current = get_weights(self.model)
        set_weights(self.model, self._average_on_host() or current)
        figures = self.objective.validate(self.run, self.progress.step)
        self._refuse_non_finite(figures)
        if self.progress.best is None or figures["score"] < self.progress.best:
            self.progress.best = figures["score"]
            header = {"step": self.progress.step, "validation": figures}
            self.run.save(WEIGHTS, get_weights(self.model) | {TRAINED_ON: self.trained_on}, header)
        set_weights(self.model, current)
        return figures

    def _optimizer_variables(self) -> dict[str, Any]:
        return {
            f"optimizer:{player.loss}.{index}": variable
            for player in self.players
            for index, variable in enumerate(player.optimizer.variables)
        }

    def _checkpoint(self) -> None:
        arrays = get_weights(self.model) | {f"average:{name}": value for name, value in self._average_on_host().items()}
        arrays |= {name: np.array(variable.numpy()) for name, variable in self._optimizer_variables().items()}
        if not all(np.isfinite(array).all() for array in arrays.values()):
            self._refuse_non_finite({"weights": math.nan})
        self.run.save_log(self.progress.log)
        self.run.save(CHECKPOINT, arrays, {"progress": vars(self.progress)})

    def _restore(self) -> None:
        arrays, header = self.run.load(CHECKPOINT)
        with hdf.reading(self.run.path / CHECKPOINT):
            set_weights(self.model, arrays)
            for name, variable in self._optimizer_variables().items():
                variable.assign(arrays[name])
            self.average = {name[8:]: value for name, value in arrays.items() if name.startswith("average:")}
            self.progress = Progress(**header["progress"])
