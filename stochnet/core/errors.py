"""The error that users meet."""

import difflib
import re
from collections.abc import Iterable

# A camera's URL may be typed in the wrong place, and its password may be anywhere in it. A path drops one slash.
URL_WITH_SECRETS = re.compile(r"\b(rtsps?|rtmps?|https?|tcp|udp|srt):[/\\]+(.*@|\S*(?=[?=&]))\S*", re.IGNORECASE)


class StochnetError(Exception):
    """Bad usage or input. The message names the cause and, where there is one, the way out."""

    def __init__(self, message: str) -> None:
        super().__init__(URL_WITH_SECRETS.sub(r"\1://...", message))


class UnknownName(StochnetError):
    kind: str
    name: str


def unknown(kind: str, name: str, known: Iterable[str]) -> UnknownName:
    """The error for a mistyped name: it suggests the nearest one, or lists them all."""
    known = list(known)
    nearest = difflib.get_close_matches(str(name), known, n=1)
    hint = f"Did you mean '{nearest[0]}'?" if nearest else f"Choose from: {', '.join(known)}."
    error = UnknownName(f"Unknown {kind} '{name}'. {hint}")
    error.kind, error.name = kind, name
    return error


def printable(text: str) -> str:
    """A file's name may hold bytes that are not UTF-8, which libraries for fonts and for JSON do not take."""
    return text.encode(errors="replace").decode()
