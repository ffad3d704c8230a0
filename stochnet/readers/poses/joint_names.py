"""The names that motion capture gives to joints, in stochnet's vocabulary where they are unmistakable."""

import re
from collections.abc import Sequence

from ...core.skeleton import Skeleton
from ...skeletons import skeleton_of

PREFIX = re.compile(r".*[:|]|^(mixamorig\d*|bip0*1?|character\d*)[ _]?", re.IGNORECASE)
SIDED = (r"(left|right)(.+)", r"(.+)(left|right)", r"([lr])(.+)", r"(.+)([lr])")
SIDES = {"l": "left", "r": "right"}
# A rig names a joint either for itself or for the bone that starts there. The middle of the limb tells which:
# beside a knee, "thigh" is a marker, and beside a forearm, "shoulder" may be the collar bone. The first name wins.
LIMBS = (
    {"elbow": "elbow elb", "shoulder": "shoulder shldr sho", "wrist": "wrist wri hand"},
    {"elbow": "forearm lowerarm lowarm", "shoulder": "upperarm uparm arm shldr shoulder", "wrist": "wrist hand"},
    {"knee": "knee kne", "hip": "hip", "ankle": "ankle ank foot"},
    {"knee": "shin calf lowerleg lowleg leg", "hip": "upleg upperleg thigh hip", "ankle": "ankle foot"},
)
MIDDLE = {"pelvis": "pelvis hips hip midhip hipcenter spinebase", "neck": "neck thorax", "head": "head"}


def usual_names(joints: Sequence[str]) -> list[str]:
    """Joints that have no counterpart keep their names."""
    places: dict[tuple[str, str], int] = {}  # by side and by the rest of the name
    for number, joint in enumerate(joints):
        word = re.sub(r"[\W_]", "", PREFIX.sub("", joint).lower())
        places.setdefault(("", word), number)
        for match in filter(None, (re.fullmatch(pattern, word) for pattern in SIDED)):
            side, rest = match.groups() if match[1] in (*SIDES, *SIDES.values()) else match.groups()[::-1]
            places.setdefault((SIDES[side[0]], rest), number)

    def find(side: str, words: str) -> int | None:
        return next((places[side, word] for word in words.split() if (side, word) in places), None)

    found = {name: find("", words) for name, words in MIDDLE.items()}
    for side in SIDES.values():
        for limb in LIMBS:
            middle, words = next(iter(limb.items()))
            if f"{side}_{middle}" not in found and find(side, words) is not None:
                found |= {f"{side}_{name}": find(side, words) for name, words in limb.items()}
        if found.get(f"{side}_shoulder") not in (None, find(side, "shoulder")):
            found[f"{side}_collar"] = find(side, "shoulder")
    by_number = {number: name for name, number in found.items()}
    names = [by_number.get(number, joint) for number, joint in enumerate(joints)]
    return names if len(set(names)) == len(names) else list(joints)


def respelled(skeleton: Skeleton) -> Skeleton:
    """With the usual names, and the known limbs between them."""
    names = usual_names(skeleton.joints)
    return skeleton if tuple(names) == skeleton.joints else skeleton_of(skeleton.name, names)
