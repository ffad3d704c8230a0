"""Where results are written, and how: whole or not at all, and under a name that is free."""

import itertools
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

MARK = "Made by stochnet"  # the comment in every picture and video, by which they are known again


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a temporary file name, with the same suffix, that becomes `path` only if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".partial-{uuid.uuid4().hex[:8]}{path.suffix}")
    try:
        yield partial
        with partial.open("rb+") as written:
            os.fsync(written.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def numbered(path: Path) -> Iterator[Path]:
    """`path`, then `path-2`, `path-3` and so on."""
    yield path
    for number in itertools.count(2):
        yield path.with_name(f"{path.name}-{number}")


def claim_folder(path: Path) -> Path:
    """Create the first free folder of `numbered(path)`. Creating it is the claim, so parallel jobs get one each."""
    path.parent.mkdir(parents=True, exist_ok=True)
    candidates = numbered(path)
    while True:
        try:
            (candidate := next(candidates)).mkdir()
        except FileExistsError:
            continue
        return candidate
