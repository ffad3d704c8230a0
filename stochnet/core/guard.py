"""The one guard on what commands write: never over an input or another tool's file, and nothing stale left."""

import mmap
import os
import re
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from . import hdf
from .errors import StochnetError
from .noise import key_of
from .outputs import MARK

IsOwn = Callable[[Path], bool]


def is_own_drawing(path: Path) -> bool:
    """Whether a picture, a chart or a video has the comment that stochnet writes into each."""
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        return content.find(MARK.encode()) >= 0


def is_own_hdf(kind: str) -> IsOwn:
    def is_own(path: Path) -> bool:
        try:
            return hdf.kind_of(path) == kind
        except StochnetError:
            return False

    return is_own


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Wait until no other process of this user is in such a block for the same path."""
    import filelock

    # Lock files cannot be deleted safely, so a few in the temporary folder serve all paths.
    name = f"stochnet-{key_of(Path.home()):016x}-{key_of(path.resolve()) % 16:x}.lock"
    with filelock.FileLock(Path(tempfile.gettempdir()) / name):
        yield


@dataclass
class Guard:
    inputs: Iterable[Any] = ()  # whatever the command was given; only paths count
    overwrite: bool = False

    def check(self, path: Path, is_own: IsOwn) -> None:
        """Refuse unless nothing is there, or an earlier output of this kind that may be replaced."""
        if not (path.exists() or path.is_symlink()):
            return
        if self.is_input(path):
            raise StochnetError(f"{path} is an input of this command, so it cannot be its output. Choose another.")
        if not (path.is_file() and (not path.stat().st_size or is_own(path))):
            raise StochnetError(
                f"{path} exists and is not an output of this kind from stochnet, so it is never replaced. "
                "Choose another name, or delete it yourself."
            )
        if not self.overwrite:
            raise StochnetError(f"{path} already exists. Choose another with -o, or replace it with --overwrite.")

    def is_input(self, path: Path) -> bool:
        """Also if it is a frame in a folder of frames that is one."""
        given = [Path(each) for each in self.inputs if isinstance(each, str | os.PathLike) and Path(each).exists()]
        if path.exists() and any(path.samefile(each) for each in given):
            return True
        return bool(re.fullmatch(r"\d+\.png", path.name)) and any(path.parent.samefile(each) for each in given)

    @contextmanager
    def staged(self, folder: Path, is_own: IsOwn, stale: Callable[[], Iterable[Path]] = list) -> Iterator[Path]:
        """Yield an empty folder, whose files move into `folder` if the block succeeds and all of them may.

        Of the files that `stale` lists, those that stochnet wrote are then deleted: they belong to the replaced output.
        """
        nearest = next(
            each for each in (folder, *folder.absolute().parents) if each.exists()
        )  # a failure leaves no folder
        with tempfile.TemporaryDirectory(prefix=".partial-", dir=nearest) as stage:
            yield Path(stage)
            moves = {file: folder / file.relative_to(stage) for file in Path(stage).rglob("*") if file.is_file()}
            with locked(folder):  # checked again, since another process may have written meanwhile
                for target in moves.values():
                    self.check(target, is_own)
                earlier = set(stale()) - set(moves.values()) if self.overwrite else set()
                deleted = [file for file in earlier if file.stat().st_size and is_own(file) and not self.is_input(file)]
                for file, target in moves.items():
                    target.parent.mkdir(parents=True, exist_ok=True)
                    file.replace(target)
                for file in deleted:
                    file.unlink()
                    if not any(file.parent.iterdir()):
                        file.parent.rmdir()
