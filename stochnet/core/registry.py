"""Schemes, networks and tasks by name. A class enters itself when it is defined, so no run names code to import."""

import re
from typing import Any

from .errors import StochnetError, unknown


class Registry(dict[str, Any]):
    def __init__(self, kind: str) -> None:
        super().__init__()
        self.kind = kind

    def add(self, name: str, cls: type) -> None:
        if not re.fullmatch(r"\w[\w-]*", name):
            raise StochnetError(f"A {self.kind}'s name may hold letters, digits and hyphens, and '{name}' has more.")
        if name in self and name not in self.plugins():
            raise StochnetError(f"stochnet has a {self.kind} '{name}' of its own. Give yours another name.")
        self[name] = cls

    def named(self, name: str) -> Any:
        if name not in self:
            raise unknown(self.kind, name, self)
        return self[name]

    def plugins(self) -> list[str]:
        """The names that users have added."""
        return [name for name, cls in self.items() if not cls.__module__.startswith("stochnet.")]


SCHEMES, NETWORKS, TASKS = Registry("scheme"), Registry("network"), Registry("task")
