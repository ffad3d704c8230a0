"""`--zones`: named polygons, from JSON."""

import json
import os
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ..core import limits
from ..core.chances import as_distance, as_polygon
from ..core.errors import StochnetError, printable
from ..core.events import Questions
from .files.text import read_text

EXAMPLE = '{"road": [[0, 400], [1280, 400], [1280, 720], [0, 720]]}'
MOST_CORNERS = 10_000  # of all zones together


def read_questions(zones: Any, near: Any) -> Questions:
    """`zones` is a file, or what such a file holds."""
    distance = None if near is None else as_distance(near)
    if zones is None:
        return Questions({}, distance)
    source = "`zones`"
    if isinstance(zones, str | os.PathLike):
        source, zones = os.fspath(zones), _parsed(Path(zones))
    if not isinstance(zones, Mapping) or not zones:
        raise StochnetError(f"{source} must give a name for each polygon, as in {EXAMPLE}.")
    polygons = {
        printable(str(name)): as_polygon(corners, f"The zone '{name}' in {source}") for name, corners in zones.items()
    }
    limits.check_limit(f"The number of corners in {source}", sum(map(len, polygons.values())), MOST_CORNERS)
    return Questions(polygons, distance)


def _parsed(path: Path) -> Any:
    def without_twins(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if twins := [name for name, count in Counter(name for name, _ in pairs).items() if count > 1]:
            raise StochnetError(f"{path} has two zones named '{twins[0]}'.")
        return dict(pairs)

    if not path.is_file():
        raise StochnetError(f"{path} does not exist, or is not a file.")
    try:
        return json.loads(read_text(path), object_pairs_hook=without_twins)
    except (ValueError, RecursionError) as error:
        raise StochnetError(f"{path} is not valid JSON ({error}). Zones are written as in {EXAMPLE}.") from error
