"""Wide tables, which have columns for each point: several objects side by side, or the joints of bodies."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

from ...core.skeleton import Skeleton
from .names import key_of, plain, role_of, split_point

USUAL_JOINT_COUNTS = (15, 17, 18, 21, 25, 26, 33)
# Pairs of columns that are no points of their own.
NOT_POINTS = re.compile(r"v|a|d|vel|velocity|speed|acc|accel|acceleration|min|max|std|err|error|sigma|size|b?box.*")
PLACE_WORDS = re.compile("world|global|ground|map|image|img|pixel|px|location|loc|coord|point")
BODY_WORDS = re.compile(
    r"nose|snout|head|neck|eye|ear(?![a-km-qs-z])|shoulder|elbow|wrist|hip|knee|ankle|foot|paw|tail|thorax|abdomen|spine|wing"
    r"|pelvis|forearm|upleg|(left|right)(arm|leg|hand|toe)|^[lr](sho|elb|wri|kne|ank|shldr|thigh|shin|hand)$"
    r"|^(kpt?|keypoint|joint|landmark|lm)s?\d"
)
OBJECT_WORDS = re.compile(r"^(player|home|away|ball|object|obj|animal|fish|mouse|fly|person|agent|car|id|track)\d*$")
# An individual's name before or after the joint's: mouse1_nose, or nose_1.
INDIVIDUAL_PATTERNS = (
    re.compile(r"(?P<individual>[^/]+)/(?P<joint>.+)"),
    re.compile(r"(?P<individual>[A-Za-z]+_?\d+)[._ -](?P<joint>.+)"),
    re.compile(r"(?P<joint>.*[A-Za-z].*)_(?P<individual>\d+)"),
)

Axes = dict[str, int]  # the column of "x" and "y", and perhaps of "z" and "confidence"


@dataclass(frozen=True)
class Wide:
    individuals: dict[str, dict[str, Axes]]  # by id and joint. An empty id is that of the row; an object's joint is ""
    joints: list[str]
    skeleton: Skeleton | None = None  # where the format settles it

    @property
    def columns(self) -> list[int]:
        return [column for axes in self.points for column in axes.values()]

    @property
    def points(self) -> list[Axes]:
        return [axes for joints in self.individuals.values() for axes in joints.values()]

    def without_z(self) -> Wide:
        individuals = {
            name: {joint: {axis: at for axis, at in axes.items() if axis != "z"} for joint, axes in joints.items()}
            for name, joints in self.individuals.items()
        }
        return replace(self, individuals=individuals)


def find_points(names: Sequence[str]) -> dict[str, Axes]:
    """Every named or numbered pair of an x and a y, in the order of the columns."""
    points: dict[str, Axes] = defaultdict(dict)
    for column, name in enumerate(names):
        if split := split_point(name):
            points[split[0]].setdefault(split[1], column)
    points = {point: axes for point, axes in points.items() if {"x", "y"} <= set(axes)}
    if "3" not in points and "0" not in points and any(not point.isdecimal() for point in points):
        points = {point: axes for point, axes in points.items() if point not in ("1", "2")}  # a box beside the points
    return {
        point: axes
        for point, axes in points.items()
        if not NOT_POINTS.fullmatch(plain(point))
        and (point.isdecimal() or "confidence" in axes or not role_of(names[axes["x"]]))
    }


def kind_of(points: dict[str, Axes], names: Sequence[str], has_ids: bool) -> str | None:
    """'joint' if the points are the joints of bodies, 'id' if each is an object, and None if the names do not say."""
    words = [plain(point) for point in points]
    scored = all("confidence" in axes for axes in points.values())
    if all(map(OBJECT_WORDS.search, words)):
        return None if has_ids else "id"
    if 2 * sum(bool(BODY_WORDS.search(word)) for word in words) >= len(words) or scored:
        return "joint"
    if not all(word.isdecimal() for word in words):
        return None
    is_idtracker = "seconds" in map(key_of, names)
    if len(points) in USUAL_JOINT_COUNTS and not is_idtracker:
        return "joint" if has_ids or "0" in points else None
    return None if has_ids else "id"


def arrange(points: dict[str, Axes], kind: str) -> Wide:
    if kind == "id":
        return Wide({point: {"": axes} for point, axes in points.items()}, [""])
    for pattern in INDIVIDUAL_PATTERNS:
        individuals: dict[str, dict[str, Axes]] = defaultdict(dict)
        for point, axes in points.items():
            if match := pattern.fullmatch(point):
                individuals[match["individual"]][match["joint"]] = axes
        joints = {joint for own in individuals.values() for joint in own}
        all_match = sum(map(len, individuals.values())) == len(points)
        # Joints may have numbers too, as in tail_1 and tail_2. Individuals all have the same joints.
        alike = len(individuals) > 1 and len(joints) > 1 and len(individuals) * len(joints) == len(points)
        if all_match and (alike or pattern is INDIVIDUAL_PATTERNS[0]):
            return individuals_with_joints(individuals)
    return Wide({"": points}, list(points))


def individuals_with_joints(individuals: dict[str, dict[str, Axes]]) -> Wide:
    """DeepLabCut's individual 'single' holds the landmarks that belong to no animal."""
    kept = {name: joints for name, joints in individuals.items() if name != "single"} or individuals
    return Wide(kept, list(dict.fromkeys(joint for joints in kept.values() for joint in joints)))
