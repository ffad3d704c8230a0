"""Joints that are only numbered get the names of a known layout, if their distances are those of such a body."""

import numpy as np

from ... import skeletons
from ...core.skeleton import Skeleton
from ..poses.human36m import ALL_JOINTS, USUAL_JOINTS
from ..poses.rigidity import Sample, distances, looseness

LAYOUTS = (
    *(skeletons.CMU_15, skeletons.HUMANEVA_15, skeletons.HUMAN36M_17, skeletons.SMPL_22, skeletons.SMPL_24),
    *(*skeletons.SKELETON_BY_JOINTS.values(), skeletons.BODY_25),
)
LONG_BONES = (("shoulder", "elbow"), ("elbow", "wrist"), ("hip", "knee"), ("knee", "ankle"))
# Joints that were placed by markers or by a detector are a few centimetres off.
MOST_STRETCH, MOST_ASYMMETRY = 0.07, 0.2  # in lengths of the thigh
MOST_LOOSENESS = 0.1


def known_layout(sample: Sample, numbered: Skeleton) -> tuple[Skeleton, list[int] | slice]:
    """The layout that fits best, or else `numbered`; and the joints that it keeps."""
    kept = USUAL_JOINTS if len(numbered.joints) == ALL_JOINTS else slice(None)
    sample = [poses[:, kept] for poses in sample]
    fitting = [each for each in LAYOUTS if len(each.joints) == sample[0].shape[1] and _fits(sample, each)]
    if not fitting:
        return numbered, slice(None)
    return min(fitting, key=lambda each: looseness(sample, each.limbs)), kept


def _fits(sample: Sample, layout: Skeleton) -> bool:
    index = layout.joints.index
    bones = [(index(f"{side}_{a}"), index(f"{side}_{b}")) for side in ("left", "right") for a, b in LONG_BONES]
    lengths, stretches = distances(sample, bones)
    upper_arm, forearm, thigh, shin = lengths.reshape(2, -1).mean(0)
    across = [(index(f"left_{name}"), index(f"right_{name}")) for name in ("hip", "shoulder")]
    hips, shoulders, trunk = distances(sample, [*across, (index("left_hip"), index("left_shoulder"))])[0]
    limbs = distances(sample, layout.limbs)[0]
    twins = distances(sample, np.array(layout.mirrored)[np.array(layout.limbs)])[0]
    # A limb that is never seen fails only where it is one of the long bones.
    return bool(
        (stretches < MOST_STRETCH * thigh).all()
        and not (np.abs(limbs - twins) > MOST_ASYMMETRY * thigh).any()
        and looseness(sample, layout.limbs) < MOST_LOOSENESS
        and 0.6 * forearm < upper_arm < 2.6 * forearm
        and 0.6 * shin < thigh < 1.6 * shin
        and upper_arm + forearm < thigh + shin
        and hips < min(trunk, 1.3 * shoulders)
        and np.nanmax(limbs) < thigh + shin
    )
