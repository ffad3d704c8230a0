"""The training loop, for any objective. A batch is a function of the step, so a resumed run equals an unbroken one."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import numpy as np

from .. import backend, hdf
from ..errors import StochnetError
from ..networks import get_weights, set_weights
from ..noise import Draws, key_of, mix
from ..parallel import ordered_map
from ..progress import log, track
from ..run import CHECKPOINT, TRAINED_ON, WEIGHTS, Run
from ..tasks.task import Arrays
from .objective import Objective

LOOK_EVERY = 20  # steps between looks at the loss and weights, each of which makes the host wait for the device
CHECKPOINT_SECONDS = 300


def batches(objective: Objective, first: int) -> Iterator[Arrays]:
    """Every training window once per epoch, in a seeded order, prepared ahead on threads."""
    config, windows = objective.config, objective.training

    @lru_cache(4)
    def order(epoch: int) -> np.ndarray:
        return np.random.default_rng([config.seed, epoch]).permutation(len(windows))

    def batch(step: int) -> Arrays:
        places = step * config.batch_size + np.arange(config.batch_size)
        epochs, within = np.divmod(places, len(windows))
        chosen = np.concatenate([order(int(epoch))[within[epochs == epoch]] for epoch in np.unique(epochs)])
        draws = Draws(mix(np.full(1, key_of(config.seed), np.uint64), places))
        return objective.batch(windows[chosen], draws, step / config.steps)

    return ordered_map(batch, range(first, config.steps))


@dataclass
class Progress:
    """What a checkpoint holds beside the weights and the optimisers."""

    step: int = 0
    best: float | None = None
    log: list[dict[str, Any]] = field(default_factory=list)


class Trainer:
    def __init__(self, objective: Objective, run: Run) -> None:
        self.objective, self.run, self.config, self.model = objective, run, objective.config, objective.model
        self.players = objective.players()
        self.step = backend.Step(self.model, objective.losses, self.players, objective.xla)
        self.progress = Progress()
        self.average: Arrays = {}
        self.trained_on = objective.task.origins(objective.training)
        self.initial = Run.open(self.config.init).load(WEIGHTS)[0] if self.config.init else {}
        self.trained_on = np.union1d(self.trained_on, self.initial.get(TRAINED_ON, self.trained_on))

    def fit(self, on_validation: Callable[[dict[str, Any]], None] | None = None) -> None:
        if (self.run.path / CHECKPOINT).exists():
            self._restore()
            log.info(f"Resuming at step {self.progress.step:,} of {self.config.steps:,}.")
        elif self.initial:
            set_weights(self.model, get_weights(self.model) | self.initial)
        else:
            self.objective.start(self.run)
        config, progress = self.config, self.progress
        validate_every = math.ceil(config.steps / config.validations)
        saved = time.monotonic()
        started = saved - (progress.log[-1]["seconds"] if progress.log else 0)
        looks: list[dict[str, float]] = []
        with closing(batches(self.objective, progress.step)) as upcoming:  # type: ignore[type-var]
            for batch in track(upcoming, "Training", config.steps - progress.step):
                terms = self.step(batch)
                progress.step += 1
                validating = progress.step % validate_every == 0 or progress.step == config.steps
                if progress.step % LOOK_EVERY and not validating:
                    continue
                looks.append({name: float(value) for name, value in terms.items()})
                self._refuse_non_finite(looks[-1])
                self._update_average()
                if validating:
                    means = {name: float(np.mean([look[name] for look in looks])) for name in looks[0]}
                    entry = {"step": progress.step, "train": means, "validation": self._validate()}
                    progress.log.append(entry | {"seconds": round(time.monotonic() - started, 1)})
                    looks.clear()
                    if on_validation:
                        on_validation(progress.log[-1])
                if validating or time.monotonic() - saved > CHECKPOINT_SECONDS:
                    self._checkpoint()
                    saved = time.monotonic()

    def _refuse_non_finite(self, figures: dict[str, float]) -> None:
        if not all(map(math.isfinite, figures.values())):
            kept = "keeps its last good weights" if self.progress.best is not None else "has no weights yet"
            raise StochnetError(
                f"The loss is not finite at step {self.progress.step:,}; {self.run.path} {kept}. "
                "Try a lower learning_rate with --set."
            )

    def _update_average(self) -> None:
        if self.config.averaging:
            share = min(1.0, LOOK_EVERY / (self.config.averaging * self.progress.step))
            current = get_weights(self.model)
            self.average = {
                name: old + share * (current[name] - old) for name, old in (self.average or current).items()
            }

    def _validate(self) -> dict[str, float]:
        current = get_weights(self.model)
        set_weights(self.model, self.average or current)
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
        arrays = get_weights(self.model) | {f"average:{name}": value for name, value in self.average.items()}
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
