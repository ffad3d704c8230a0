"""From a task to its trainer, on every device."""

import random
from collections.abc import Iterator
from contextlib import contextmanager
from functools import singledispatch
from typing import Any

from .. import backend
from ..core.progress import log
from ..tasks.bodies import BodiesTask
from ..tasks.objects import ObjectsTask
from ..tasks.task import Task
from ..tasks.video import VideoTask
from .adversarial import AdversarialObjective
from .bodies import BodiesObjective
from .objective import Objective
from .objects import ObjectsObjective
from .scheme_objective import SchemeObjective
from .trainer import Trainer


@singledispatch
def objective_for(task: Task[Any]) -> Objective:
    return SchemeObjective(task)


objective_for.register(ObjectsTask, ObjectsObjective)
objective_for.register(BodiesTask, BodiesObjective)
objective_for.register(VideoTask, AdversarialObjective)


@contextmanager
def trainer_for(task: Task[Any]) -> Iterator[Trainer]:
    with backend.all_devices(task.config.batch_size), backend.memory_advice("Lower batch_size, or k, with --set."):
        if advice := backend.card_advice():
            log.warning(advice)
        random.seed(task.config.seed)  # every initialiser takes its seed from here
        yield Trainer(objective_for(task))
