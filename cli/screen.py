"""Notices, bars and errors on stderr. Users' text is never read as markup."""

import logging
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, NoReturn

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress
from rich.text import Text

from stochnet.core import progress

notices = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        notices.print(record.getMessage())


@contextmanager
def listening() -> Iterator[None]:
    bars = Progress(
        *Progress.get_default_columns(), MofNCompleteColumn(), console=notices, transient=True, redirect_stdout=False
    )

    def show(items: Iterable[Any], description: str, total: int | None) -> Iterator[Any]:
        bar = bars.add_task(description, total=total)
        bars.start()
        try:
            for item in items:
                yield item
                bars.advance(bar)
        finally:
            bars.remove_task(bar)
            if not bars.tasks:
                bars.stop()

    handler = _Notices()
    progress.log.addHandler(handler)
    progress.log.setLevel(logging.INFO)
    progress.log.propagate = False
    token = progress.tracker.set(show if notices.is_terminal else None)
    try:
        yield
    finally:
        if bars.live.is_started:
            bars.stop()
        progress.tracker.reset(token)
        progress.log.removeHandler(handler)
        progress.log.propagate = True


def complain(message: str) -> None:
    notices.print(Text.assemble(("Error: ", "bold red"), message))


def fail(message: str) -> NoReturn:
    complain(message)
    sys.exit(2)
