"""Which column of a table is which: as `--columns` says, as its tool has it, or by its name and content."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...core.errors import StochnetError, unknown
from ..files import NotTracksError
from . import wide
from .advice import EXAMPLE, SAY_WHICH, UnsettledError, Way, guess_ways, spelled
from .dialects import Dialect
from .names import DOUBTFUL_CLIP_NAMES, ROLES, key_of, named_for, plain, split_unit
from .rows import by_track
from .table import Table
from .wide import Axes, Wide

NONE = "none"  # in --columns: no column has this role
HEADER = "header"  # in --columns, for id or joint: the header names them, as in x1,y1,x2,y2 or nose_x,nose_y
POSITION = ("x", "y", "left", "top", "right", "bottom", "width", "height")
DEGREES = {"lat", "latitude", "lon", "lng", "long", "longitude"}


@dataclass(frozen=True)
class Columns:
    places: dict[str, int]  # by role
    given: frozenset[str]  # the roles that --columns or the dialect set
    wide: Wide | None  # in place of x and y

    @property
    def axes(self) -> Axes:
        """The columns of the first point."""
        return self.wide.points[0] if self.wide else self.places

    @property
    def has_ids(self) -> bool:
        return "id" in self.places or (self.wide is not None and "" not in self.wide.individuals)


def parse_columns(option: str | None) -> dict[str, str]:
    mapping: dict[str, str] = {}
    for item in option.split(",") if option else []:
        role, _, name = (part.strip() for part in item.partition("="))
        if not name or role.lower() in mapping:
            raise StochnetError(f"--columns {option} must give each role one column, as in {EXAMPLE}.")
        if role.lower() not in ROLES:
            raise unknown("role in --columns", role, ROLES)
        mapping[role.lower()] = name
    return mapping


def place_of(name: str, names: Sequence[str], width: int) -> int | None:
    if name in names:
        return names.index(name)
    if plain(name) and plain(name) in (plains := list(map(plain, names))):
        return plains.index(plain(name))
    return int(name) - 1 if name.isdecimal() and 1 <= int(name) <= width else None


def unit_of(table: Table, column: int) -> str | None:
    in_name = split_unit(table.names[column])[1] if table.names else None
    return in_name or (table.units[column] if column < len(table.units) else None)


def find_columns(table: Table, mapping: dict[str, str], dialect: Dialect, wants_bodies: bool) -> Columns:
    """With `wants_bodies`, the joints in a wide table win over a box or a centre beside them."""
    given = _given_places(table, mapping)
    if not set(mapping) & set(POSITION) or not set(dialect.columns) & set(POSITION):
        own = {role: place_of(name, table.names, 0) if name else None for role, name in dialect.columns.items()}
        given = own | given
    chosen = {role: place for role, place in given.items() if place is not None}
    options = {role: [at for at in named_for(role, table.names) if at not in chosen.values()] for role in ROLES}
    places = {role: found[0] for role, found in options.items() if found and role not in given} | chosen
    if "id" not in given and len(options["id"]) > 1:
        # A column with another value in each row counts the rows.
        places["id"] = next((at for at in options["id"] if not table.cells[at].is_unique), places["id"])
    if "time" in chosen and "frame" not in chosen:
        places.pop("frame", None)
    if "time" in places and "frame" not in places and unit_of(table, places["time"]) == "frames":
        places["frame"] = places.pop("time")
    if "date" in places and not {"frame", "time"} & set(places):
        places["time"] = places.pop("date")
    if "joint" in places and "joint" not in chosen and not _repeats(table, places):
        del places["joint"]

    kind = next((role for role in ("id", "joint") if mapping.get(role) == HEADER and given[role] is None), None)
    layout = None if set(chosen) & set(POSITION) else _wide_layout(table, places, kind, wants_bodies)
    if layout:
        places = {role: place for role, place in places.items() if role not in (*POSITION, "z", "joint", "confidence")}
    else:
        places = _with_one_position(table, places, set(chosen))
    if not _has_z(table, places, layout, mapping) or (wants_bodies and "z" not in chosen):
        places.pop("z", None)
        layout = layout and layout.without_z()
    _refuse_missing(table, places, layout)
    _refuse_twins(table, places, mapping)
    if "joint" not in places:
        places.pop("confidence", None)
    if "clip" in places and "clip" not in chosen:
        del places["clip"]
        if clips := [at for at in options["clip"] if _tells_recordings(table, at, places)]:
            places["clip"] = clips[0]
    return Columns({role: places[role] for role in ROLES if role in places}, frozenset(given), layout)


def _given_places(table: Table, mapping: dict[str, str]) -> dict[str, int | None]:
    given = {role: place_of(name, table.names, table.width) for role, name in mapping.items()}
    for role, name in mapping.items():
        if given[role] is None and name != NONE and not (name == HEADER and role in ("id", "joint")):
            if table.names:
                raise NotTracksError(f"{table.path} has no column '{name}'. {_listed(table)}")
            raise NotTracksError(f"{table.path} has no header, so --columns takes numbers from 1 to {table.width}.")
    places = [place for place in given.values() if place is not None]
    if len(set(places)) < len(places):
        raise StochnetError("--columns gives one column two roles.")
    return given


def _listed(table: Table) -> str:
    if not table.names:
        return f"It has {table.width} unnamed columns."
    return f"Its columns are: {', '.join(table.names[:30])}."


def _wide_layout(table: Table, places: dict[str, int], kind: str | None, wants_bodies: bool) -> Wide | None:
    """None where the table has one position a row. If its pairs of x and y are that, they are added to `places`."""
    points = wide.find_points(table.names)
    if kind and not points:
        raise NotTracksError(f"{table.path} has no columns such as x1, y1 or nose_x, nose_y. {_listed(table)}")
    if kind:
        return wide.arrange(points, kind)
    in_points = {column for axes in points.values() for column in axes.values()}
    has_own_position = any(places.get(role, -1) not in {-1, *in_points} for role in ("x", "left"))
    has_own_position |= set(points) <= {"1", "2"} and {"width", "height"} <= set(places)
    if not points or (has_own_position and not wants_bodies):
        return None
    if len(points) == 1:
        ((name, axes),) = points.items()
        is_position = wide.PLACE_WORDS.fullmatch(plain(name)) or wide.kind_of(points, table.names, has_ids=False)
        if is_position and not has_own_position:
            places |= {"x": axes["x"], "y": axes["y"]}
        return None
    kind = wide.kind_of(points, table.names, "id" in places)
    first, second, *_ = points.values()
    corners = {"left": first["x"], "top": first["y"], "right": second["x"], "bottom": second["y"]}
    ways = [Way("each pair is an object", {"id": HEADER}), Way("the pairs are a body's joints", {"joint": HEADER})]
    if list(points) in (["1", "2"], ["0", "1"]) and kind != "joint":
        near, far = table.pairs(first["x"], first["y"]), table.pairs(second["x"], second["y"])
        if "id" in places or not (far < near).any():
            if "id" in places or "frame" in places:
                places |= corners
                return None
            kind, ways[1] = None, Way("they are the corners of a box", spelled(table, corners))
    if kind is None and not wants_bodies:
        ways.append(Way("only the first pair counts", spelled(table, {"x": first["x"], "y": first["y"]})))
        cause = f"has {len(points)} pairs of x and y ({', '.join(list(points)[:4])}), and does not say what they are"
        raise UnsettledError(f"{table.path} {cause}.", ways, "id" in places or "1" in points)
    return wide.arrange(points, "joint" if wants_bodies or kind is None else kind)


def _with_one_position(table: Table, places: dict[str, int], given: set[str]) -> dict[str, int]:
    """Settle between roles that say the same thing. What was given wins over what was found."""
    sizes, ends = {"width", "height"}, {"right", "bottom"}
    has_box = {"left", "top"} <= set(places) and (sizes <= set(places) or ends <= set(places))
    if given & {"left", "top"} or (has_box and not given & {"x", "y"} and "joint" not in places):
        by_ends = ends <= set(places) and not given & sizes
        unused = {"x", "y"} | (sizes if by_ends else ends)
    else:
        unused = {"left", "top"} | ends | (set() if sizes <= set(places) else sizes)
    if idle := sorted(given & unused):
        raise StochnetError(
            f"--columns cannot use {' and '.join(idle)} in {table.path}. A position is x and y, with or without width "
            "and height; or left and top with either width and height, or right and bottom."
        )
    return {role: place for role, place in places.items() if role not in unused}


def _has_z(table: Table, places: dict[str, int], layout: Wide | None, mapping: dict[str, str]) -> bool:
    """Only the joints of bodies have a third dimension, and pixels have none."""
    points = layout.points if layout else [places]
    are_joints = layout.joints != [""] if layout else "joint" in places and "x" in places
    if mapping.get("z", NONE) != NONE and not (are_joints and not layout):
        raise StochnetError(f"--columns cannot use z in {table.path}. It is for tables with a row for each joint.")
    if mapping.get("z") == NONE or not are_joints or not all("z" in axes for axes in points):
        return False
    return unit_of(table, points[0]["x"]) != "px" and any(table.cells[axes["z"]].notna().any() for axes in points)


def _refuse_missing(table: Table, places: dict[str, int], layout: Wide | None) -> None:
    needed = [] if layout else ["x", "y"]
    if "left" in places or "top" in places:
        needed = ["left", "top", *(["right", "bottom"] if "right" in places else ["width", "height"])]
    missing = [role for role in needed if role not in places]
    if missing and DEGREES & set(map(key_of, table.names)):
        cause = "has latitude and longitude, but no x and y. Project them to metres first"
        raise NotTracksError(f"{table.path} {cause}. {_listed(table)}")
    if "frame" not in places and "time" not in places:
        missing.insert(0, "frame (or time)")
    if missing:
        cause = f"{table.path} has no column for {' and '.join(missing)}. {_listed(table)}"
        ways = guess_ways(table, places, layout.columns if layout else ())
        raise UnsettledError(cause, ways, holds_tracks=False, otherwise=SAY_WHICH)


def _refuse_twins(table: Table, places: dict[str, int], mapping: dict[str, str]) -> None:
    """Two columns of one name are fine if they agree, as when pandas writes an index that is also a column."""
    for role, place in places.items():
        if not table.names or role in ("class", "confidence", "date") or mapping.get(role, "").isdecimal():
            continue
        name = table.names[place]
        alike = (lambda other: other) if role in mapping else (lambda other: (key_of(other), split_unit(other)[1]))
        twins = [at for at, other in enumerate(table.names) if at != place and alike(other) == alike(name)]
        if any(not table.cells[at].equals(table.cells[place]) for at in twins):
            ways = [Way(f"column {at + 1} is meant", {role: str(at + 1)}) for at in (place, *twins)]
            raise UnsettledError(f"{table.path} has {len(twins) + 1} columns named '{name}'.", ways)


def _repeats(table: Table, places: dict[str, int]) -> bool:
    """Whether a track has several rows at one moment, as it has with a row for each joint."""
    keys = [places[role] for role in ("frame" if "frame" in places else "time", "id") if role in places]
    return not keys or bool(table.cells.duplicated(keys).any())


def _tells_recordings(table: Table, column: int, places: dict[str, int]) -> bool:
    """A column that changes while tracks run on counts their points, or names a zone."""
    if key_of(table.names[column]) not in DOUBTFUL_CLIP_NAMES:
        return True
    clock = places.get("frame", places.get("time", 0))
    if table.cells[clock].dtype.kind in "iuf":
        moments = table.numbers(clock)
    else:
        moments = table.cells[clock].factorize(sort=True)[0]
    tracks, values = table.labels(places.get("id"))[0], table.labels(column)[0]
    order = by_track(tracks, moments)
    within = np.diff(tracks[order]) == 0
    steps, changes = np.diff(moments[order])[within], np.diff(values[order])[within] != 0
    if not changes.any() or not (steps > 0).any():
        return True
    runs_on = (steps > 0) & (steps <= 3 * np.median(steps[steps > 0]))
    at_the_same_time = (steps[changes] == 0).mean() > 0.25
    return bool(at_the_same_time or not runs_on[changes].any())
