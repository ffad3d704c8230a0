"""Training on objects: the schemes, and then which of their futures go together."""

import math
from collections.abc import Iterator
from functools import partial
from typing import cast

import numpy as np

from ..core.forecast import PointForecast
from ..inference.compatibility import COMPATIBILITY, OWN_FUTURES, SHAPE, Crowd, fitted_weights
from ..networks.network import Tensors
from ..networks.weights import named_weights, set_weights
from ..runs.run import WEIGHTS, Run
from ..schemes.codebook import probabilities
from ..schemes.scheme import likeliest
from ..tasks.objects import lengths_in
from ..tasks.task import Windows
from .scheme_objective import SchemeObjective

MOST_OBJECTS, OBJECTS_PER_STEP = 8192, 2  # that compatibility is learned from. A short trial is not kept waiting


class ObjectsObjective(SchemeObjective):
    def finish(self, run: Run) -> None:
        if not self.scheme.deterministic and COMPATIBILITY not in run.load(WEIGHTS)[0]:
            self.learn_compatibility(run)

    def learn_compatibility(self, run: Run) -> None:
        """Of the kept weights' futures, from evenly spaced moments of the training data."""
        arrays, header = run.load(WEIGHTS)
        set_weights(self.model, arrays)
        moments = [members for members in self.training.moments() if len(members) > 1]
        weights = np.zeros(SHAPE)
        if moments:
            every = math.ceil(sum(map(len, moments)) / min(MOST_OBJECTS, OBJECTS_PER_STEP * self.config.steps))
            weights = fitted_weights(self._crowds(self.training[np.concatenate(moments[::every])]))
        run.save(WEIGHTS, arrays | {COMPATIBILITY: weights}, header)

    def _crowds(self, windows: Windows) -> Iterator[tuple[Crowd, np.ndarray]]:
        """Each moment's, with each object's winner: its closest future, which is replaced by the true one."""
        batches = self.validation_batches(partial(self._with_noise, self.task), windows)
        results = self._scored(batches, windows)
        inputs = {"to_source": np.concatenate([batch["to_source"] for batch in batches])[: len(windows)]}
        probability = np.ones(results["errors"].shape)
        if "logits" in results:
            probability = probabilities(results["logits"], named_weights(self.model))
        futures, errors = (likeliest(results[name], probability, OWN_FUTURES) for name in ("futures", "errors"))
        fields = {"rank": futures.rank, "probability": futures.probability}
        forecast = cast(
            PointForecast, self.task.forecast(windows, inputs, futures.output, self.config.horizon, **fields)
        )
        length, winners = lengths_in(inputs), errors.output.argmin(1)
        # Winners are near misses, which collide far more often than people do.
        won = np.arange(len(windows)), winners
        forecast.points[won] = np.where(np.isfinite(forecast.truth), forecast.truth, forecast.points[won])
        for members in forecast.moments():
            moment = forecast.take(members)
            moment.units = self.task.clips[windows.clip[members[0]]].units  # a scale-free model's data may mix them
            yield Crowd.of(moment, length[members]), winners[members]

    def _errors_and_logits(self, batch: Tensors) -> Tensors:
        outputs = self.model(batch)
        return {"errors": self.error(batch, outputs["futures"]), **outputs}
