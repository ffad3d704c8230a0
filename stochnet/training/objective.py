"""What the loop optimises. It asks for batches, losses and a validation score, and knows nothing else."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

import keras
import numpy as np
from keras import ops
from scipy.special import log_softmax

from .. import backend
from ..core.errors import StochnetError
from ..core.noise import Draws, mix
from ..core.parallel import ordered_map
from ..networks import build, make_network
from ..networks.network import Network, Tensors
from ..runs.run import Run
from ..tasks.task import Arrays, Task, Windows
from .losses import error_for
from .schemes import SCHEMES, Batch


class Objective(ABC):
    def __init__(self, task: Task[Any], model: keras.Model) -> None:
        self.task, self.config, self.model = task, task.config, model
        self.training = task.windows("train", stride=1)
        self.validation = task.windows("val").spread(self.config.validation_examples)
        for name, windows in (("training", self.training), ("validation", self.validation)):
            if not len(windows):
                raise StochnetError(
                    f"The {name} data has no unbroken stretch of {self.config.history} observed and "
                    f"{self.config.horizon} future steps. {_way_out(task)}"
                )
        build(model, self.batch(self.training[:1], Draws(np.zeros(1, np.uint64)), 0.0))

    @property
    def xla(self) -> bool:
        """On a CPU, XLA speeds up small dense networks and slows down convolutions."""
        if self.config.xla == "auto":
            return bool(backend.gpu()) or not self.model.convolutional
        return self.config.xla == "on"

    def start(self, run: Run) -> None:
        """Set the weights that a new training begins with."""
        self.model.start()

    def batch(self, windows: Windows, draws: Draws, progress: np.ndarray | float) -> Arrays:
        """A training batch with all its noise. `progress`, of all examples or of each, runs from 0 to 1."""
        return self.task.examples(windows, draws if self.config.augment else None)

    @abstractmethod
    def losses(self, batch: Tensors) -> Tensors:
        """Named terms per example. Those that no player descends are only logged."""

    @abstractmethod
    def validate(self, run: Run, step: int) -> dict[str, float]:
        """Figures on the validation data. The weights with the lowest `score` are kept."""

    def players(self) -> list[backend.Player]:
        config = self.config
        warm_up = min(100, config.steps // 10)
        rate = keras.optimizers.schedules.CosineDecay(
            config.learning_rate / 100, config.steps - warm_up, 0.02, "rate", config.learning_rate, warm_up
        )
        adam = backend.Adam(rate, weight_decay=config.weight_decay or None, global_clipnorm=5.0)
        return [self.player("loss", self.model.trainable_variables, adam)]

    def player(self, loss: str, weights: list[keras.Variable], optimizer: Any) -> backend.Player:
        if self.model.compute_dtype == "float16":
            optimizer = keras.optimizers.LossScaleOptimizer(optimizer, initial_scale=2.0**10)
        optimizer.build(weights)
        return backend.Player(loss, weights, optimizer)

    def over_validation(self, function: Callable[[Arrays], Arrays], batches: list[Arrays]) -> Arrays:
        """A function's results per example, each example once."""
        results = [function(batch) for batch in batches]
        return {name: np.concatenate([part[name] for part in results])[: len(self.validation)] for name in results[0]}

    def validation_batches(self, make: Callable[[Windows], Arrays]) -> list[Arrays]:
        """The last one is filled up with repeats, so that all have one shape and compile once."""
        size = min(self.config.batch_size, len(self.validation))
        filled = self.validation[np.arange(-(-len(self.validation) // size) * size) % len(self.validation)]
        return list(ordered_map(make, filled.chunks(size)))


def _way_out(task: Task[Any]) -> str:
    """Short clips are common in pose data, where a somewhat shorter horizon is usually all that it takes."""
    for horizon in range(task.config.horizon - 1, 0, -1) if task.config.task in ("pose", "joints") else ():
        shorter = copy.copy(task)
        shorter.config = task.config.updated({"horizon": horizon, "latent": horizon})
        if len(shorter.windows("train", stride=1)) and len(shorter.windows("val")):
            return f"It is long enough for --horizon {horizon}."
    return "Lower --history or --horizon, or give more data."


class SchemeObjective(Objective):
    """A network under one of the schemes."""

    model: Network

    def __init__(self, task: Task[Any]) -> None:
        self.error = error_for(task.config)
        super().__init__(task, make_network(task.config))
        self._scores = backend.compile_forward(self.model, self._errors_and_logits, self.xla and bool(backend.gpu()))

    def batch(self, windows: Windows, draws: Draws, progress: np.ndarray | float) -> Arrays:
        config = self.config
        count = 1 if config.scheme in ("regression", "va") else config.k
        batch = super().batch(windows, draws, progress)
        batch["noise"] = draws.normal(count, 1 if config.scheme == "codebook" and not config.stray else config.latent)
        batch["progress"] = np.full(len(windows), progress, np.float32)
        return batch

    def losses(self, batch: Tensors) -> Tensors:
        context = self.model.encode(batch)
        scheme = SCHEMES[self.config.scheme]
        terms = scheme(self.model, context, Batch(batch, batch["noise"], partial(self.error, batch)), self.config)
        if recalled := self.model.recall(context, batch):
            terms["past"] = self.error(recalled[1], recalled[0])[:, 0]
            terms["loss"] += terms["past"]
        return terms

    @cached_property
    def _validation_batches(self) -> list[Arrays]:
        def make(windows: Windows) -> Arrays:
            noise = Draws(mix(self.task.keys(windows), 0)).normal(self.config.k, self.config.latent)
            return self.task.examples(windows) | {
                "noise": noise[:, :1] * 0 if self.config.scheme == "regression" else noise
            }

        return self.validation_batches(make)

    def _errors_and_logits(self, batch: Tensors) -> Tensors:
        inputs = {name: value for name, value in batch.items() if name != "target"}
        if self.model.codebook is not None:
            inputs["noise"] = ops.broadcast_to(self.model.codebook.codes, batch["noise"].shape)
        outputs = self.model(inputs)
        return {"errors": self.error(batch, outputs.pop("futures")), **outputs}

    def validate(self, run: Run, step: int) -> dict[str, float]:
        """The least error among K futures drawn as `sample` draws them. It also fits the codebook's temperature."""
        results = self.over_validation(self._scores, self._validation_batches)
        errors, examples = results["errors"], np.arange(len(self.validation))
        best = float(errors.min(1).mean())
        if self.model.codebook is None:
            return {"score": best}
        temperatures = np.geomspace(0.5, 4, 31)
        log_odds = log_softmax(results["logits"] / temperatures[:, None, None], axis=-1)
        log_losses = -log_odds[:, examples, errors.argmin(1)].mean(1)
        self.model.codebook.temperature.assign(temperatures[log_losses.argmin()])
        likeliest = float(errors[examples, results["logits"].argmax(1)].mean())
        return {
            "score": best + self.config.central * likeliest,
            "best": best,
            "likeliest": likeliest,
            "log_loss": float(log_losses.min()),
        }
