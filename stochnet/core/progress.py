"""How the library tells what it is doing, without knowing who listens.

Notices go to the `stochnet` logger. Long loops pass through `track`, which the command line turns into bars.
"""

import logging
from collections.abc import Callable, Iterable
from contextvars import ContextVar
from typing import Any

Tracker = Callable[[Iterable[Any], str, int | None], Iterable[Any]]

log = logging.getLogger("stochnet")
tracker: ContextVar[Tracker | None] = ContextVar("tracker", default=None)


def track[Item](items: Iterable[Item], description: str, total: int | None = None) -> Iterable[Item]:
    show = tracker.get()
    return show(items, description, total) if show else items
