"""Whether a third coordinate is a length like x and y. Detectors write a relative depth or a confidence there."""

import numpy as np

from ...core.skeleton import Skeleton
from ...skeletons import numbered_skeleton
from ..poses.rigidity import Sample, looseness, median, spanning_limbs
from .up_axis import feet_to_head

FLAT = 0.02  # of the body's size in x and y
STEADIER = 0.75  # a true z leaves no more of the limbs' changes in length than this


def are_in_a_picture(sample: Sample, skeleton: Skeleton) -> bool:
    poses = np.concatenate(sample)
    low, high = np.fmin.reduce(poses, axis=1), np.fmax.reduce(poses, axis=1)
    width, height, depth = median(high - low)
    if not depth > FLAT * max(width, height):
        return True
    if not (np.nanquantile(poses[..., :2], 0.25, axis=(0, 1)) > 0).all():
        return False
    named = numbered_skeleton(poses[..., :2]) if skeleton.is_numbered else skeleton
    along = feet_to_head(sample, named)
    # A relative depth counts from a point of the body, such as the hips or the wrist, and the nearer side is negative.
    is_relative = np.mean((low[:, 2] < -0.05 * depth) & (high[:, 2] > -0.05 * depth)) > 0.7 * np.mean(
        low[:, 2] < np.inf
    )
    are_fractions = np.nanquantile(poses[..., 0], 0.9) < 1 and np.nanquantile(poses[..., 1], 0.5) < 1
    if is_relative and (along == "-y" or (are_fractions and along != "y")):
        return True
    if along == "y":  # in a picture y points down
        return False
    limbs = skeleton.limbs or spanning_limbs(sample)
    return looseness(sample, limbs) > STEADIER * looseness([each[..., :2] for each in sample], limbs) + 1e-3
