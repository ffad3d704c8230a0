"""JSON files, and lines of JSON."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ...core.errors import StochnetError
from .text import lines_of, opening, read_text

# What is raised when the content has another shape than the code that interprets it expects.
WRONG_SHAPE = (ValueError, TypeError, IndexError, AttributeError, OverflowError, RecursionError)


def json_opening(path: Path) -> bytes:
    """Enough of a JSON file to tell its format; nothing for any other path."""
    return opening(path) if path.suffix.lower() == ".json" else b""


@contextmanager
def parsed_json(path: Path, format_name: str, by_line: bool = False) -> Iterator[Any]:
    """The file's content, or with `by_line` the number and content of each line.

    Whatever goes wrong while the block interprets the content is reported as a fault of the file.
    """
    text = read_text(path)
    try:
        if by_line:
            lines = enumerate(lines_of(text), 1)
            yield ((number, _parse(path, line, number)) for number, line in lines if line.strip())
        else:
            yield _parse(path, text, 1)
    except KeyError as error:
        raise StochnetError(f"{path} is not in {format_name} format: the entry {error} is missing.") from error
    except WRONG_SHAPE as error:
        raise StochnetError(f"{path} cannot be read in {format_name} format: {error}.") from error


def _parse(path: Path, text: str, first_line: int) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        line = first_line + error.lineno - 1
        raise StochnetError(f"{path}, line {line}: cut off, or not JSON ({error.msg}).") from error
