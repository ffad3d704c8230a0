"""What the trainer optimises. It asks for batches, losses and a validation score, and knows nothing else."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any

import keras
import numpy as np

from .. import backend
from ..core.errors import StochnetError
from ..core.noise import Draws
from ..core.parallel import ordered_map
from ..networks.network import Tensors
from ..runs.run import Run
from ..tasks.task import Arrays, Batch, Task, Windows

WORTH_COMPILING = 300  # steps


class Objective(ABC):
    def __init__(self, task: Task[Any], model: keras.Model) -> None:
        self.config, self.model = task.config, model
        self.task, self.validation_task = task.seeing("train"), task.seeing("train", "val")
        self.training = self.task.training_windows("train", stride=1)
        self.validation = self.validation_task.training_windows("val").spread(self.config.validation_examples)
        # Steps that no example reaches would stay untrained.
        for name, windows in (("training", self.task.windows("train", stride=1)), ("validation", self.validation)):
            if not len(windows):
                raise StochnetError(
                    f"The {name} data has no stretch of {self.config.horizon} future steps with their history. "
                    f"{task.advice_for_short_data()}"
                )

    @property
    def xla(self) -> bool:
        """Whether the step is compiled. On a CPU that takes some seconds, which a short training does not win back."""
        return backend.uses_xla(self.config.xla, self.config.xla == "on" or self.config.steps >= WORTH_COMPILING)

    def start(self, run: Run) -> None:  # noqa: B027 (most start from random weights)
        """Set the weights that a new training begins with."""

    def finish(self, run: Run) -> None:  # noqa: B027
        """Add to the run what can be learned only once its weights are chosen."""

    def batch(self, windows: Windows, draws: Draws, progress: np.ndarray | float) -> Arrays:
        """A training batch with all its noise. `progress`, of all examples or of each, runs from 0 to 1."""
        return dict(self.task.examples(windows, draws if self.config.augment else None))

    @abstractmethod
    def losses(self, batch: Tensors) -> Tensors:
        """Named terms per example. Those that no optimiser group is trained on are only logged."""

    @abstractmethod
    def validate(self, run: Run, step: int) -> dict[str, float]:
        """Figures on the validation data. The weights with the lowest `score` are kept."""

    def optimiser_groups(self) -> list[backend.OptimiserGroup]:
        config = self.config
        warm_up = min(100, config.steps // 10)
        rate = keras.optimizers.schedules.CosineDecay(
            config.learning_rate / 100, config.steps - warm_up, 0.02, "rate", config.learning_rate, warm_up
        )
        adam = keras.optimizers.Adam(rate, weight_decay=config.weight_decay or None, global_clipnorm=5.0)
        return [self.group("loss", self.model.trainable_variables, adam)]

    def group(self, loss: str, weights: list[keras.Variable], optimizer: Any) -> backend.OptimiserGroup:
        if self.model.compute_dtype == "float16":
            optimizer = keras.optimizers.LossScaleOptimizer(optimizer, initial_scale=2.0**10)
        return backend.OptimiserGroup(loss, weights, optimizer)

    def compile_for_validation(self, function: backend.Function) -> Callable[[Batch], Arrays]:
        """On a CPU, XLA would take longer to compile it than it would save."""
        return backend.compile_forward(self.model, function, backend.uses_xla(self.config.xla))

    def over_validation(
        self, function: Callable[[Batch], Arrays], batches: Sequence[Batch], windows: Windows | None = None
    ) -> Arrays:
        """A function's results per example, each example once."""
        results, count = [function(batch) for batch in batches], len(windows or self.validation)
        return {name: np.concatenate([part[name] for part in results])[:count] for name in results[0]}

    def validation_batches(self, make: Callable[[Windows], Batch], windows: Windows | None = None) -> list[Batch]:
        """Of the validation data or of other windows. The last one is filled up, so that all compile as one."""
        size, windows = min(self.config.batch_size, len(self.validation)), windows or self.validation
        filled = windows[np.arange(-(-len(windows) // size) * size) % len(windows)]
        return list(ordered_map(make, filled.chunks(size)))
