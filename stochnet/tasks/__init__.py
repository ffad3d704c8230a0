"""The tasks by name. Each is imported when it is asked for."""

import pkgutil
from typing import Any

from ..core.errors import unknown
from .task import Task

TASKS = {
    "objects": "objects:ObjectsTask",
    "joints": "joints:JointsTask",
    "pose": "pose:PoseTask",
    "frames": "frames:FramesTask",
    "video": "video:VideoTask",
}


def task_type(name: str) -> type[Task[Any]]:
    if name not in TASKS:
        raise unknown("task", name, TASKS)
    return pkgutil.resolve_name(f"{__name__}.{TASKS[name]}")
