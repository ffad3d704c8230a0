"""Which lines above a text table's rows are its names, its units and its titles."""

from collections.abc import Collection
from dataclasses import dataclass

from .names import UNIT_OF, key_of, plain, role_of, split_point
from .text_layout import SPACES, Layout


@dataclass(frozen=True)
class Header:
    names: list[str]  # empty where no line names the columns
    units: list[str | None]
    titles: str


def find_header(layout: Layout, wanted: Collection[str] = ()) -> Header:
    """`wanted` are names that the user gave, which tell the header as the common names do."""
    titles = "\n".join(" ".join(row) for row in layout.header)
    row = _names_row(layout, {plain(name) for name in wanted})
    if row is None:
        return Header([], [], titles)
    names = _with_groups(_with_pairs(layout.header[row]), layout.header[:row])
    below = [[UNIT_OF.get(plain(cell)) for cell in cells] for cells in layout.header[row + 1 :]]
    return Header(names, next((units for units in reversed(below) if any(units)), []), titles)


def _names_row(layout: Layout, wanted: set[str]) -> int | None:
    """A title is told from the names by its length and its words."""
    scores = [
        sum(bool(plain(cell) in wanted or role_of(cell) or split_point(cell)) for cell in row) for row in layout.header
    ]
    fitting = [index for index, row in enumerate(layout.header) if len(_with_pairs(row)) == layout.width]
    candidates = [index for index, score in enumerate(scores) if score >= 3 or index in fitting]
    # Of lines that fit equally well the first has the names, since units and longer names follow them.
    best = max(candidates, key=lambda index: (index in fitting and scores[index] > 1, scores[index]), default=None)
    if best is not None and not scores[best]:
        # Among spaces, a title of four words is as long as a row of four numbers.
        return None if layout.separator == SPACES else fitting[-1]
    return best


def _with_pairs(names: list[str]) -> list[str]:
    """Each name over two columns, as in 'Player1,,Player2,,Ball,', stands for an x and a y."""
    first = next((index for index, name in enumerate(names[:-1]) if name and not names[index + 1]), len(names))
    owners = names[first::2]
    if not 0 < first < len(names) - 2 or not all(owners) or any(names[first + 1 :: 2]):
        return names
    return [*names[:first], *(f"{owner} {axis}" for owner in owners for axis in "xy")]


def _with_groups(names: list[str], above: list[list[str]]) -> list[str]:
    """Where x and y repeat, the lines above say whose they are: 'mouse', 'nose' and 'x' become 'mouse/nose/x'."""
    repeated = [place for place, name in enumerate(names) if key_of(name) == "x"]
    if len(repeated) < 2:
        return names
    grouped = list(names)
    for row in reversed(above):
        group = ""
        for place in range(repeated[0], len(names)):
            group = (row[place] if place < len(row) else "") or group
            grouped[place] = f"{group}/{grouped[place]}"
        if len({grouped[place] for place in repeated}) == len(repeated):
            return grouped
    return names
