"""From bytes to text."""

import re
from pathlib import Path

from ...core import limits
from . import NotTracksError

# A table has too few words to tell the old code pages apart, so only the western one is offered.
ENCODINGS = ["ascii", "utf_8", "utf_16", "utf_32", "cp1252", "latin_1"]
LARGEST_FILE = limits.ARRAY_BYTES // 2
OPENING_BYTES = 2**16


def read_bytes(path: Path) -> bytes:
    limits.check_limit(f"The size of {path} in bytes", path.stat().st_size, LARGEST_FILE)
    return path.read_bytes()


def read_text(path: Path) -> str:
    from charset_normalizer import from_bytes

    # Numbers look like noise to the library. With next to nothing to judge, it takes the first encoding that fits.
    match = from_bytes(read_bytes(path), steps=1, chunk_size=4, threshold=100, cp_isolation=ENCODINGS).best()
    if match is None:
        raise NotTracksError(f"{path} is not text.")
    return str(match)


def lines_of(text: str) -> list[str]:
    """Unlike `str.splitlines`, this ends a line only where an editor would count one."""
    return re.split(r"\r\n|\r|\n", text)


def opening(path: Path) -> bytes:
    """The start of a file, to look for ASCII keywords in. UTF-16 differs from ASCII by its zero bytes."""
    if not path.is_file():
        return b""
    with path.open("rb") as file:
        return file.read(OPENING_BYTES).replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe \t\r\n")


def printable(name: str) -> str:
    """A file's name as text that can be stored and printed: a byte that is not UTF-8 becomes %E9."""
    name = name.encode("utf-8", "surrogateescape").decode("utf-8", "surrogateescape")
    return re.sub("[\udc80-\udcff]", lambda byte: f"%{ord(byte[0]) - 0xDC00:02X}", name)


def name_of(path: Path) -> str:
    return path.resolve().name if path.is_dir() else path.stem
