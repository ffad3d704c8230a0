"""A stochastic network under one of the schemes."""

from functools import cached_property, partial
from typing import Any

import numpy as np

from ..core.noise import Draws, mix
from ..networks.configured import make_network
from ..networks.network import Network, Tensors
from ..networks.weights import named_weights
from ..runs.run import Run
from ..schemes.scheme import TrainingBatch
from ..tasks.task import Arrays, Batch, Task, Windows
from .losses import error_for, parts_for
from .objective import Objective


class SchemeObjective(Objective):
    model: Network

    def __init__(self, task: Task[Any]) -> None:
        super().__init__(task, make_network(task.config))
        self.scheme, self.error = self.model.scheme, error_for(task.config)
        self.parts = parts_for(task.config)
        self._scores = self.compile_for_validation(self._errors_and_logits)

    def start(self, run: Run) -> None:
        self.model.load_pretrained()

    def batch(self, windows: Windows, draws: Draws, progress: np.ndarray | float) -> Arrays:
        batch = super().batch(windows, draws, progress)
        batch["noise"] = draws.normal(*self.scheme.noise_shape(self.config))
        batch["progress"] = np.full(len(windows), progress, np.float32)
        return batch

    def losses(self, batch: Tensors) -> Tensors:
        context = self.model.encode(batch, training=True)
        parts = partial(self.parts, batch) if self.parts else None
        given = TrainingBatch(batch, batch["noise"], batch["progress"], partial(self.error, batch), parts)
        terms = self.scheme.loss(self.model, context, given, self.config)
        if reconstruction := self.model.reconstruct_past(context, batch):
            past, truth = reconstruction
            terms["past"] = self.error(truth, past)[:, 0]
            terms["loss"] += terms["past"]
        return terms

    def validate(self, run: Run, step: int) -> dict[str, float]:
        """The scheme's figures, from K futures that are drawn as `sample` draws them."""
        return self.scheme.validate(self._scored(self._validation_batches), named_weights(self.model), self.config)

    def _scored(self, batches: list[Batch], windows: Windows | None = None) -> Arrays:
        weights = named_weights(self.model)
        batches = [{**batch, "noise": self.scheme.validation_noise(batch["noise"], weights)} for batch in batches]
        return self.over_validation(self._scores, batches, windows)

    @cached_property
    def _validation_batches(self) -> list[Batch]:
        return self.validation_batches(partial(self._with_noise, self.validation_task))

    def _with_noise(self, task: Task[Any], windows: Windows) -> Batch:
        noise = Draws(mix(task.keys(windows), 0)).normal(self.config.k, self.config.latent)
        return {**task.examples(windows), "noise": noise}

    def _errors_and_logits(self, batch: Tensors) -> Tensors:
        outputs = self.model(batch)
        return {"errors": self.error(batch, outputs.pop("futures")), **outputs}
