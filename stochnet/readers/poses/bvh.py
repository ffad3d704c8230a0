"""BVH: a tree of joints with their offsets, and a line of angles and positions for each frame."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from ...core import limits
from ...core.clip import Clip, Dataset, Track
from ...core.errors import StochnetError
from ...core.options import InputOptions
from ...core.skeleton import Skeleton
from ...skeletons import VOCABULARY
from ..files.numbers import may_be_cut, number_rows, rate_of
from ..files.text import lines_of, opening, read_text
from ..table.positions import MOST_JOINTS
from .joint_names import usual_names

NAME = "bvh"
CHANNELS = {f"{axis}{kind}": (kind, at) for at, axis in enumerate("xyz") for kind in ("position", "rotation")}
MOTION = re.compile(
    r"^[ \t]*MOTION\s+Frames\s*:?\s*(\d{1,12})\s+Frame\s*Time\s*:?\s*(\S+)", re.IGNORECASE | re.MULTILINE
)
TOKEN = re.compile(r"(?:ROOT|JOINT)[ \t]+[^\n{]*[^\s{]|End\s*Site[^\n{]*|[{}]|[^\s{}]+", re.IGNORECASE)


@dataclass
class Joint:
    name: str
    parent: int  # -1 for the root
    offset: np.ndarray = field(default_factory=lambda: np.full(3, np.nan))
    channels: list[tuple[str, int]] = field(default_factory=list)  # "position" or "rotation", and the axis


def recognises(path: Path) -> bool:
    return path.is_file() and (path.suffix.lower() == ".bvh" or opening(path)[:9].upper() == b"HIERARCHY")


def read(path: Path, options: InputOptions) -> Dataset:
    text = "\n".join(lines_of(read_text(path)))
    if not (motion := MOTION.search(text)):
        raise StochnetError(f"{path} is cut off, or is not BVH: it has no MOTION with Frames and a Frame Time.")
    try:
        joints = _hierarchy(iter(TOKEN.findall(text[: motion.start()])))
        fps = rate_of(motion[2])
    except (ValueError, StopIteration) as error:
        raise StochnetError(f"{path} has a damaged header ({str(error) or 'it ends too soon'}).") from error
    lines = list(enumerate(text[motion.end() :].split("\n"), text.count("\n", 0, motion.end()) + 1))[1:]
    rows = [(number, line.split()) for number, line in lines if line.strip()]
    if len(rows) != int(motion[1]) or not rows:
        raise StochnetError(
            f"{path} is cut off or damaged: it declares {int(motion[1]):,} frames, and has {len(rows):,}."
        )
    limits.check_limit(f"The size in bytes of the poses in {path}", 96 * len(rows) * len(joints), limits.ARRAY_BYTES)
    values = number_rows(path, rows, sum(len(joint.channels) for joint in joints), may_be_cut(text))
    skeleton, points = _without_helpers(joints, _places(joints, values))
    clip = Clip(path.stem, [Track("0", np.arange(len(rows)), points)], skeleton, fps=fps, units="units")
    helpers = len(joints) - len(skeleton.joints)
    return Dataset(
        path.stem, [clip], notes=[f"{helpers} joints that lie on their parents are left out."] if helpers else []
    )


def _hierarchy(tokens: Iterator[str]) -> list[Joint]:
    """Parents come before their children. An end site is a joint too, named after its parent."""
    joints: list[Joint] = []
    inside: list[int] = []
    for token in tokens:
        word = token.split()[0].lower()
        is_end = re.match(r"end\s*site", token, re.IGNORECASE) is not None
        if word == "root" and joints:
            raise ValueError("it has several roots; save each body in a file of its own")
        if word == "root" or (inside and (word == "joint" or is_end)):
            name = f"{joints[inside[-1]].name}_end" if is_end else token[len(word) :].strip()
            if next(tokens) != "{" or not name:
                raise ValueError(f"'{token[:40]}' needs a name and a brace")
            joints.append(Joint(name, inside[-1] if inside else -1))
            inside.append(len(joints) - 1)
            limits.check_limit("The number of joints", len(joints), MOST_JOINTS)
        elif inside and word == "offset":
            joints[inside[-1]].offset = np.array([float(next(tokens).replace(",", ".")) for _ in range(3)])
        elif inside and word == "channels":
            names = [next(tokens).lower() for _ in range(int(next(tokens)))]
            if strangers := [name for name in names if name not in CHANNELS]:
                raise ValueError(f"'{strangers[0][:40]}' is no channel")
            joints[inside[-1]].channels = [CHANNELS[name] for name in names]
        elif inside and word == "}":
            inside.pop()
        elif joints:  # what stands before the root is a title
            raise ValueError(f"'{token[:40]}' is out of place")
    if inside or not joints:
        raise ValueError("its braces do not close" if joints else "it has no ROOT")
    if lacking := [joint.name for joint in joints if not np.isfinite(joint.offset).all()]:
        raise ValueError(f"{lacking[0]} has no OFFSET")
    return joints


def _places(joints: list[Joint], values: np.ndarray) -> np.ndarray:
    """[T, J, 3]. Rotations compose in the order of their channels, and a position takes the place of the offset."""
    columns, still = iter(values.T), np.broadcast_to(np.eye(3), (len(values), 3, 3))
    places: list[np.ndarray] = []
    turns: list[np.ndarray] = []
    for joint in joints:
        origin, outer = (places[joint.parent], turns[joint.parent]) if joint.parent >= 0 else (np.zeros(3), still)
        offset, turn = np.zeros((len(values), 3)) + joint.offset, outer
        for kind, axis in joint.channels:
            if kind == "position":
                offset[:, axis] = next(columns)
            else:
                turn = turn @ _rotation(axis, np.radians(next(columns)))
        places.append(origin + (outer @ offset[..., None])[..., 0])
        turns.append(turn)
    return np.stack(places, axis=1)


def _rotation(axis: int, angles: np.ndarray) -> np.ndarray:
    first, second = (axis + 1) % 3, (axis + 2) % 3
    matrices = np.tile(np.eye(3), (len(angles), 1, 1))
    matrices[:, first, first] = matrices[:, second, second] = np.cos(angles)
    matrices[:, second, first], matrices[:, first, second] = np.sin(angles), -np.sin(angles)
    return matrices


def _without_helpers(joints: list[Joint], points: np.ndarray) -> tuple[Skeleton, np.ndarray]:
    """A joint that lies on its parent only turns the next one. The two become one, with the better known name."""
    names, limbs = usual_names([joint.name for joint in joints]), []
    apart = np.fmax.reduce(np.abs(points - points[:, [joint.parent for joint in joints]]).max(-1), axis=0)
    owners = [0]
    for number, joint in enumerate(joints[1:], 1):
        parent = owners[joint.parent]
        owners.append(number if apart[number] > 1e-4 * apart[1:].max() else parent)
        if owners[number] == number:
            limbs.append((parent, number))
        elif names[number] in VOCABULARY and names[parent] not in VOCABULARY:
            names[parent] = names[number]
    kept = sorted(set(owners))
    for number in kept:
        if names[number] in (names[other] for other in kept if other < number):
            names[number] += f"_{number}"
    chains = [(names[parent], names[child]) for parent, child in limbs]
    return Skeleton.from_names(f"bvh-{len(kept)}", [names[number] for number in kept], chains), points[:, kept]
