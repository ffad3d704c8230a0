"""Training on bodies: the schemes, with an optional first stage and a measure of a regression's errors."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from ..networks.joints import JointsNetwork
from ..networks.network import Tensors
from ..runs.run import Run
from ..tasks.points import both_ends
from ..tasks.task import Arrays, Batch
from .heat_maps import pretrain
from .scheme_objective import SchemeObjective


class BodiesObjective(SchemeObjective):
    def start(self, run: Run) -> None:
        super().start(run)
        if isinstance(self.model, JointsNetwork) and self.config.pretrain_steps:
            pretrain(self.model.inception, self.task, run)

    def validate(self, run: Run, step: int) -> dict[str, float]:
        """Under `regression`, it also measures the Gaussian noise that `--draw noisy` adds."""
        if hasattr(self.model, "error_spread"):
            misses = self.over_validation(self._misses, self._validation_batches)
            self.model.error_spread.assign(velocity_spread(**misses))
        return super().validate(run, step)

    @cached_property
    def _misses(self) -> Callable[[Batch], Arrays]:
        def misses(batch: Tensors) -> Tensors:
            futures = self.model(batch | {"noise": 0 * batch["noise"][:, :1]})["futures"]
            return {"miss": futures[:, 0] - batch["target"], "mask": batch["mask"]}

        return self.compile_for_validation(misses)


def velocity_spread(miss: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """The root mean square [T, J, 2] of the velocity errors, from errors of position [N, T, J, 2]."""
    known = both_ends(mask > 0)[..., None]
    return np.sqrt((np.diff(miss, axis=1, prepend=0) ** 2 * known).sum(0) / np.maximum(known.sum(0), 1))
