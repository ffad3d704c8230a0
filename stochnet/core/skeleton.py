"""A body as data: which joints it has, and how they belong together."""

import itertools
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

LIMB_JOINTS = {
    "arm": ("shoulder", "elbow", "wrist", "pinky", "index", "thumb"),
    "leg": ("hip", "knee", "ankle", "heel", "big_toe", "small_toe"),
}


@dataclass(frozen=True)
class Skeleton:
    name: str
    joints: tuple[str, ...]
    limbs: tuple[tuple[int, int], ...] = ()
    mirror_pairs: tuple[tuple[int, int], ...] = ()
    parts: dict[str, tuple[int, ...]] = field(default_factory=dict, hash=False)

    @property
    def is_numbered(self) -> bool:
        return self.joints == tuple(map(str, range(len(self.joints))))

    @property
    def mirrored(self) -> list[int]:
        """The joint order in which left and right are swapped."""
        order = list(range(len(self.joints)))
        for left, right in self.mirror_pairs:
            order[left], order[right] = right, left
        return order

    @classmethod
    def from_names(cls, name: str, joints: Sequence[str], chains: Iterable[Sequence[str]] = ()) -> Skeleton:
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


def _right_names(joint: str) -> list[str]:
    """What a left joint's twin may be called: left_ear, earLeft, ear_l_tip, LEar, rig:LEar and earl all have one."""
    right = {"left": "right", "Left": "Right", "LEFT": "RIGHT", "l": "r", "L": "R"}
    patterns = ("left|Left|LEFT", "(?<![a-zA-Z])[lL](?![a-zA-Z])", "[lL]$", "^[lL]", "(?<=[:|_ ])[lL](?=[A-Z])")
    names = [re.sub(pattern, lambda side: right[side[0]], joint) for pattern in patterns]
    return [name for name in names if name != joint]


def _part_of(joint: str) -> str:
    side, _, place = joint.partition("_")
    limbs = [limb for limb, places in LIMB_JOINTS.items() if place in places and side in ("left", "right")]
    return f"{side}_{limbs[0]}" if limbs else "torso"
