"""Choosing a task's objective, and running the loop on it."""

import pkgutil
import random
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

from .. import backend
from ..core.errors import StochnetError
from ..core.progress import log
from ..runs.run import Run
from ..tasks.task import Task
from .objective import Objective
from .trainer import Trainer

Listener = Callable[[dict[str, Any]], None]
# For tasks that are not trained by a scheme alone.
OBJECTIVES = {
    "joints": "bodies:BodiesObjective",
    "pose": "bodies:BodiesObjective",
    "video": "adversarial:AdversarialObjective",
}


def objective_for(task: Task[Any]) -> Objective:
    random.seed(task.config.seed)  # every initialiser takes its seed from here
    return pkgutil.resolve_name(f"{__package__}.{OBJECTIVES.get(task.config.task, 'objective:SchemeObjective')}")(task)


def run_training(objective: Objective, run: Run, tensorboard: bool, on_validation: Listener | None) -> None:
    model = objective.model
    log.info(
        f"Training {run.path}: {len(objective.training):,} examples, {model.count_params():,} weights, "
        f"{backend.describe()}, {model.dtype_policy.name}."
    )
    with ExitStack() as stack:
        listeners = [on_validation, _tensorboard(run, stack) if tensorboard else None]

        def tell(entry: dict[str, Any]) -> None:
            for listener in filter(None, listeners):
                listener(entry)

        stack.enter_context(backend.memory_advice("Lower batch_size, or k, with --set."))
        Trainer(objective, run).fit(tell)


def _tensorboard(run: Run, stack: ExitStack) -> Listener:
    try:
        from tensorboard.summary import Writer
    except ImportError as error:
        raise StochnetError("--tensorboard needs the `tensorboard` extra: pip install '.[tensorboard]'.") from error
    writer = Writer(str(run.path / "tensorboard"))
    stack.callback(writer.close)

    def write(entry: dict[str, Any]) -> None:
        for part in ("train", "validation"):
            for name, value in entry[part].items():
                writer.add_scalar(f"{part}/{name}", value, entry["step"])
        writer.flush()

    return write
