"""Which column of a table is which: by its common names, or as `--columns` says."""

import re
from dataclasses import dataclass

from ...core.errors import StochnetError, unknown
from .text_layout import Layout

# Names without case, spaces and punctuation. Where a table has two for one role, the earlier wins.
COMMON_NAMES = {
    "frame": "frame frameid framenumber framenum frameno framenr frameindex frameidx frames timestep step f",
    "time": "time timestamp t seconds datetime globaltime positiont",
    "id": "trackid trackerid trackingid objectid objid agentid pedestrianid pedid personid vehicleid targetid "
    "trajectoryid playerid animalid id track trackno particle object agent pedestrian ped person vehicle player "
    "animal individual identity",
    "x": "xcenter xcentre centerx centrex cx xc centroidx x posx xpos positionx xposition xcoord xcoordinate localx",
    "y": "ycenter ycentre centery centrey cy yc centroidy y posy ypos positiony yposition ycoord ycoordinate localy",
    "left": "bbleft bboxleft left xmin x1 xtl bboxx",
    "top": "bbtop bboxtop top ymin y1 ytl bboxy",
    "right": "right xmax x2 xbr",
    "bottom": "bottom ymax y2 ybr",
    "width": "bbwidth bboxwidth bboxw width w",
    "height": "bbheight bboxheight bboxh height h",
    "lost": "lost",
    "clip": "recordingid caseid sceneid videoid clipid sequenceid recording scene video clip sequence",
}
UNITS = {
    "m": "m meter meters metre metres",
    "px": "px pixel pixels",
    "cm": "cm",
    "mm": "mm",
    "ft": "ft",
    "s": "s sec secs second seconds",
    "ms": "ms msec millis milliseconds",
    "us": "us \u00b5s \u03bcs micros microseconds",
    "ns": "ns nanos nanoseconds",
    "min": "min minutes",
    "days": "days",
}
UNIT_OF = {spelling: unit for unit, spellings in UNITS.items() for spelling in spellings.split()}
KNOWN = {name: (role, rank) for role, names in COMMON_NAMES.items() for rank, name in enumerate(names.split())}
EXAMPLE = "--columns frame=A,id=B,x=C,y=D"


@dataclass(frozen=True)
class Columns:
    names: list[str]  # empty without a header
    places: dict[str, int]  # by role
    given: frozenset[str]  # the roles that --columns set
    below: list[str]  # the line under the names, which may hold units

    def unit(self, role: str) -> str | None:
        place = self.places[role]
        in_name = _parts(self.names[place])[1] if self.names else None
        return in_name or (UNIT_OF.get(plain(self.below[place])) if place < len(self.below) else None)

    def describe(self) -> str:
        return ", ".join(
            f"{role}={self.names[place] if self.names else place + 1}" for role, place in self.places.items()
        )


def plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())


def header_row(layout: Layout, mapping: dict[str, str] | None = None) -> int | None:
    """Which line above the rows names the columns. A title is told from it by its length and its words."""
    wanted = {plain(name) for name in (mapping or {}).values()}
    scores = [sum(plain(cell) in wanted or _parts(cell)[0] in KNOWN for cell in row) for row in layout.header]
    fitting = [index for index, row in enumerate(layout.header) if len(row) == layout.width]
    candidates = [index for index, score in enumerate(scores) if score >= 3 or index in fitting]
    best = max(reversed(candidates), key=lambda index: (scores[index], index in fitting), default=None)
    # Among spaces, a title of four words is as long as a row of four numbers.
    return None if best is None or (layout.separator == " " and not scores[best]) else best


def find_columns(layout: Layout, option: str | None) -> Columns:
    mapping = _parse(option) if option else {}
    row = header_row(layout, mapping)
    names = [] if row is None else layout.header[row]
    if names and len(names) < layout.width:
        raise StochnetError(
            f"{layout.path}, line {layout.first_line}: the rows have {layout.width} cells, but the header names "
            f"{len(names)} columns. Is a name missing, or is there a separator inside a value?"
        )
    given = {role: _place(layout, names, name) for role, name in mapping.items()}
    if len(set(given.values())) < len(given):
        raise StochnetError(f"--columns {option} gives one column two roles.")
    places = _needed(_by_common_names(names, set(given.values())) | given, set(given))
    if missing := _missing(places):
        found = f"Its columns are: {', '.join(names[:30])}" if names else f"It has {layout.width} unnamed columns"
        how = "by name" if names else "by number, from 1"
        raise StochnetError(f"{layout.path} has no column for {missing}. {found}. Give them {how}: {EXAMPLE}.")
    for role, place in places.items():
        twins = [name for name in names if _parts(name) == _parts(names[place])]
        if len(twins) > 1 and not mapping.get(role, "").isdecimal() and (role not in given or twins[0] == twins[1]):
            raise StochnetError(
                f"{layout.path} has {len(twins)} columns named '{names[place]}'. Choose one by its number, as in "
                f"--columns {role}={place + 1}."
            )
    below = layout.header[row + 1] if row is not None and row + 1 < len(layout.header) else []
    return Columns(names, places, frozenset(given), below)


def _parts(name: str) -> tuple[str, str | None]:
    """'X (m)' and 'x_m' are the name x and the unit m."""
    split = re.fullmatch(r"(.+?)[\s_(\[/]+([^\W_]+)[)\]]?", name.strip().lower())
    if plain(name) not in KNOWN and split and split[2] in UNIT_OF:
        return plain(split[1]), UNIT_OF[split[2]]
    return plain(name), "s" if plain(name) == "seconds" else None


def _parse(option: str) -> dict[str, str]:
    mapping: dict[str, str] = {}
    for item in option.split(","):
        role, _, name = (part.strip() for part in item.partition("="))
        if not name or role.lower() in mapping:
            raise StochnetError(f"--columns {option} must give each role one column, as in {EXAMPLE}.")
        if role.lower() not in COMMON_NAMES:
            raise unknown("role in --columns", role, COMMON_NAMES)
        mapping[role.lower()] = name
    return mapping


def _place(layout: Layout, names: list[str], name: str) -> int:
    if name in names:
        return names.index(name)
    if plain(name) and plain(name) in (plains := list(map(plain, names))):
        return plains.index(plain(name))
    if name.isdecimal() and 1 <= int(name) <= (len(names) or layout.width):
        return int(name) - 1
    if names:
        raise StochnetError(f"{layout.path} has no column '{name}'. Its columns are: {', '.join(names[:30])}.")
    raise StochnetError(f"{layout.path} has no header, so --columns takes numbers from 1 to {layout.width}: '{name}'.")


def _by_common_names(names: list[str], taken: set[int]) -> dict[str, int]:
    found = [(KNOWN[key], place) for place, name in enumerate(names) if (key := _parts(name)[0]) in KNOWN]
    return {role: place for (role, _), place in sorted(found, reverse=True) if place not in taken}


def _needed(places: dict[str, int], given: set[str]) -> dict[str, int]:
    """Settle between roles that say the same thing. What --columns gave wins over what was found."""
    sizes = {"width", "height"}
    ends = {"right", "bottom"}
    has_box = {"left", "top"} <= set(places) and (sizes <= set(places) or ends <= set(places))
    if given & {"left", "top"} or (has_box and not given & {"x", "y"}):
        by_ends = ends <= set(places) and not given & sizes
        unused = {"x", "y"} | (sizes if by_ends else ends)
    else:
        unused = {"left", "top"} | ends | (set() if sizes <= set(places) else sizes)
    if "time" in given and "frame" not in given:
        unused.add("frame")
    if idle := sorted(given & unused):
        raise StochnetError(
            f"--columns cannot use {' and '.join(idle)}. A position is x and y, with or without width and height; "
            "or left and top with either width and height, or right and bottom."
        )
    return {role: places[role] for role in COMMON_NAMES if role in places and role not in unused}


def _missing(places: dict[str, int]) -> str:
    if "left" in places or "top" in places:
        needed = ["left", "top", *(["right", "bottom"] if "right" in places else ["width", "height"])]
    else:
        needed = ["x", "y"]
    missing = [] if "frame" in places or "time" in places else ["frame (or time)"]
    return " and ".join(missing + [role for role in needed if role not in places])
