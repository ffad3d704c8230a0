"""A table beside a folder's files that says whose they are, such as `takes.csv`. It describes, and does not choose."""

from pathlib import Path

from ..core.clip import Clip
from ..core.errors import StochnetError
from .files.text import opening
from .table.listing import read_listing
from .table.names import plain
from .videos import LISTING, SPLITS

FILE_COLUMNS = ("file", "filename", "path")
SUBJECT_COLUMNS = ("group", "subject", "subjectid", "actor", "performer", "participant")
LARGEST = 2**22  # bytes

Row = dict[str, str]


def find_listings(folder: Path, sources: list[Path]) -> dict[Path, dict[Path, Row]]:
    """The folder's own CSV files that have a row for each of some sources, with those rows."""
    by_name = {name: source for source in sources for name in (source.with_suffix(""), source)}
    found = {}
    for file in [*sources, *folder.glob(LISTING)]:
        if file.parent == folder and file.suffix.lower() == ".csv" and file.stat().st_size <= LARGEST:
            for key in (key for key in FILE_COLUMNS if key in plain(opening(file)[:1024].decode("latin_1"))):
                if rows := _rows(file, key, by_name):
                    found[file] = rows
    return found


def _rows(file: Path, key: str, by_name: dict[Path, Path]) -> dict[Path, Row]:
    try:
        rows = [(by_name.get(file.parent / row[key].replace("\\", "/")), row) for _, row in read_listing(file, key)]
    except StochnetError:  # it is then tried as tracks, which tells what is wrong with it
        return {}
    named = [(source, row) for source, row in rows if source and source != file]
    return dict(named) if len(dict(named)) == len(named) else {}


def describe(clips: list[tuple[Clip, Row]]) -> None:
    """Give clips what their rows say. Subjects are held out only where there is no split, which may share them."""
    for clip, row in clips:
        clip.label, clip.split = (
            clip.label or row.get("label") or None,
            clip.split or SPLITS.get(row.get("split", "").lower()),
        )
    if not any(clip.split for clip, _ in clips):
        for clip, row in clips:
            clip.group = next((row[column] for column in SUBJECT_COLUMNS if row.get(column)), clip.group)
