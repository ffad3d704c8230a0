"""This process's place among the workers that `TF_CONFIG` names. Without it, a process is the only worker."""

import json
import os
from typing import NamedTuple

from .errors import StochnetError


class Worker(NamedTuple):
    number: int  # 0 for the chief
    total: int

    @property
    def is_chief(self) -> bool:
        return self.number == 0


def this_worker() -> Worker:
    try:
        described = json.loads(os.environ.get("TF_CONFIG") or "{}")
        if not described.get("cluster"):
            return Worker(0, 1)
        tasks = [(job, index) for job in ("chief", "worker") for index in range(len(described["cluster"].get(job, ())))]
        return Worker(tasks.index((described["task"]["type"], int(described["task"]["index"]))), len(tasks))
    except AttributeError, KeyError, TypeError, ValueError:
        raise StochnetError(
            "TF_CONFIG must name a cluster and this worker's place in it, like "
            '{"cluster": {"worker": ["first:2222", "second:2222"]}, "task": {"type": "worker", "index": 0}}.'
        ) from None
