"""A body as data: which joints it has, and how they belong together."""

import itertools
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .errors import StochnetError

LIMB_JOINTS = {
    "arm": ("shoulder", "elbow", "wrist", "pinky", "index", "thumb"),
    "leg": ("hip", "knee", "ankle", "heel", "big_toe", "small_toe"),
}
# A joint that a skeleton lacks is the mean of the first of these groups that is known.
DERIVED: dict[str, list[tuple[str, ...]]] = {
    "neck": [("left_shoulder", "right_shoulder")],
    "pelvis": [("left_hip", "right_hip")],
    "spine": [("left_shoulder", "right_shoulder", "left_hip", "right_hip")],
    "head": [
        ("left_ear", "right_ear"),
        ("head_top", "head_bottom"),
        ("nose", "left_ear"),
        ("nose", "right_ear"),
        ("nose",),
    ],
    "nose": [("head",)],
}


@dataclass(frozen=True)
class Skeleton:
    name: str
    joints: tuple[str, ...]
    limbs: tuple[tuple[int, int], ...] = ()
    mirror_pairs: tuple[tuple[int, int], ...] = ()
    parts: dict[str, tuple[int, ...]] = field(default_factory=dict, hash=False)

    @property
    def mirrored(self) -> list[int]:
        """The joint order in which left and right are swapped."""
        order = list(range(len(self.joints)))
        for left, right in self.mirror_pairs:
            order[left], order[right] = right, left
        return order

    @classmethod
    def from_names(cls, name: str, joints: Sequence[str], chains: Iterable[Sequence[str]] = ()) -> "Skeleton":
        """Limbs join the neighbours in each chain. Mirror pairs and body parts follow from the joints' names."""
        index = {joint: number for number, joint in enumerate(joints)}
        limbs = tuple((index[a], index[b]) for chain in chains for a, b in itertools.pairwise(chain))
        twins = {joint: [twin for twin in _right_names(joint) if twin in index] for joint in joints}
        pairs: tuple[tuple[int, int], ...] = ()
        for joint, found in twins.items():
            if found and {index[joint], index[found[0]]}.isdisjoint(itertools.chain(*pairs)):
                pairs += ((index[joint], index[found[0]]),)
        parts: dict[str, tuple[int, ...]] = {}
        for joint, number in index.items():
            parts[_part_of(joint)] = (*parts.get(_part_of(joint), ()), number)
        return cls(name, tuple(joints), limbs, pairs, parts)

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> "Skeleton":
        """The inverse of `dataclasses.asdict`."""
        return cls(
            fields["name"],
            tuple(fields["joints"]),
            tuple((a, b) for a, b in fields["limbs"]),
            tuple((a, b) for a, b in fields["mirror_pairs"]),
            {part: tuple(joints) for part, joints in fields["parts"].items()},
        )


def convert(points: np.ndarray, source: Skeleton, target: Skeleton) -> np.ndarray:
    """Points [..., J, 2] in another skeleton: joints are matched by name or derived, and the rest are NaN."""
    if source.joints == target.joints:
        return points
    recipes = [_recipes(joint, source) for joint in target.joints]
    lacking = [joint for joint, groups in zip(target.joints, recipes, strict=True) if not groups]
    if 2 * len(lacking) > len(target.joints):
        raise StochnetError(
            f"The skeleton '{source.name}' has too little in common with '{target.name}': it lacks {len(lacking)} of "
            f"{len(target.joints)} joints ({', '.join(lacking)}). Train a run on poses of this skeleton."
        )
    converted = np.full((*points.shape[:-2], len(recipes), 2), np.nan, np.result_type(points, np.float32))
    for number, groups in enumerate(recipes):
        for group in groups:
            so_far = converted[..., number, :]
            converted[..., number, :] = np.where(np.isnan(so_far), points[..., group, :].mean(axis=-2), so_far)
    return converted


def _recipes(joint: str, source: Skeleton) -> list[list[int]]:
    """The groups of source joints whose mean can stand for `joint`, best first."""
    groups = [(joint,)] if joint in source.joints else DERIVED.get(joint, [])
    return [[source.joints.index(name) for name in group] for group in groups if set(group) <= set(source.joints)]


def _right_names(joint: str) -> list[str]:
    """What the twin of a left joint may be called: left_ear, earLeft, ear_l_tip, LEar and earl all have one."""
    right = {"left": "right", "Left": "Right", "LEFT": "RIGHT", "l": "r", "L": "R"}
    patterns = ("left|Left|LEFT", "(?<![a-zA-Z])[lL](?![a-zA-Z])", "[lL]$", "^[lL]")
    names = [re.sub(pattern, lambda side: right[side[0]], joint) for pattern in patterns]
    return [name for name in names if name != joint]


def _part_of(joint: str) -> str:
    side, _, place = joint.partition("_")
    limbs = [limb for limb, places in LIMB_JOINTS.items() if place in places and side in ("left", "right")]
    return f"{side}_{limbs[0]}" if limbs else "torso"
