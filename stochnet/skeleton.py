"""Converting poses from one skeleton to another."""

import numpy as np

from .core.errors import StochnetError
from .core.skeleton import Skeleton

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


def convert(points: np.ndarray, source: Skeleton, target: Skeleton) -> np.ndarray:
    """Points [..., J, D] in another skeleton: joints are matched by name or derived, and the rest are NaN."""
    if source.joints == target.joints:
        return points
    # A model that knows its joints only by number takes them in their order, also if a layout was found for them.
    if target.is_numbered and points.shape[-2:] == (len(target.joints), 3):
        return points
    recipes = [_recipes(joint, source) for joint in target.joints]
    lacking = [joint for joint, groups in zip(target.joints, recipes, strict=True) if not groups]
    if 2 * len(lacking) > len(target.joints):
        raise StochnetError(
            f"The skeleton '{source.name}' has too little in common with '{target.name}': it lacks {len(lacking)} of "
            f"{len(target.joints)} joints ({', '.join(lacking)}). Train a run on poses of this skeleton."
        )
    shape = (*points.shape[:-2], len(recipes), points.shape[-1])
    converted = np.full(shape, np.nan, np.result_type(points, np.float32))
    for number, groups in enumerate(recipes):
        for group in groups:
            so_far = converted[..., number, :]
            converted[..., number, :] = np.where(np.isnan(so_far), points[..., group, :].mean(axis=-2), so_far)
    return converted


def _recipes(joint: str, source: Skeleton) -> list[list[int]]:
    """The groups of source joints whose mean can stand for `joint`, best first."""
    groups = [(joint,)] if joint in source.joints else DERIVED.get(joint, [])
    return [[source.joints.index(name) for name in group] for group in groups if set(group) <= set(source.joints)]
