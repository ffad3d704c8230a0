"""Bodies in three dimensions: the frame in which one is seen, and the limbs that keep their lengths."""

import itertools

import numpy as np
from pydantic import NonNegativeFloat, NonNegativeInt

from ..core.config import Settings, setting
from ..core.skeleton import Skeleton
from .augmentation.bodies import turns

Pairs = tuple[tuple[NonNegativeInt, NonNegativeInt], ...]
HALF_BODY = 3  # in the mean length of a limb
RIGID = 0.02  # the most by which a rigid limb's length changes within an example, as a share of it
SPARE_PAIRS = 4  # that tell the heading, in case a joint is missing


class SpatialSettings(Settings):
    """Bodies in three dimensions"""

    about_root: bool = setting(False, "Measure a distance as DLow does, over the whole pose about its root")
    root_weight: NonNegativeFloat = setting(0.5, "Beside that, the weight of the root's own path")
    across: Pairs = setting((), "Pairs of joints that lie across the body, and so tell its heading; the best first")
    rigid: Pairs = setting((), "The limbs whose lengths a forecast keeps, from the root outwards")


def root_joints(skeleton: Skeleton | None) -> list[int]:
    """Those whose mean is the root: the pelvis, or the hips, or else the first."""
    joints = skeleton.joints if skeleton else ()
    named = (names for names in (["pelvis"], ["left_hip", "right_hip"]) if set(names) <= set(joints))
    return [joints.index(name) for name in next(named, [])] or [0]


def sizes(poses: np.ndarray, skeleton: Skeleton) -> np.ndarray:
    """About half the height [B] of bodies [B, J, 3], however they are bent; 0 where no limb is known."""
    limbs = skeleton.limbs or tuple(itertools.combinations(range(poses.shape[1]), 2))
    return HALF_BODY * np.ma.masked_invalid(np.linalg.norm(_spans(poses, limbs), axis=-1)).mean(-1).filled(0)


def headings(poses: np.ndarray, across: Pairs) -> np.ndarray:
    """For upright poses [B, J, 3], the rotations [B, 3, 3] about z whose x lies across each body."""
    spans = _spans(poses, across or ((0, 0),))
    span = np.nan_to_num(spans[np.arange(len(poses)), np.isfinite(spans[..., 0]).argmax(1)])
    return turns(np.arctan2(span[:, 1], span[:, 0]), 3)


def pairs_across(poses: np.ndarray, skeleton: Skeleton) -> Pairs:
    """Those that stay level and equally far apart in upright poses [N, T, J, 3], as the hips do."""
    pairs = skeleton.mirror_pairs or tuple(itertools.combinations(range(poses.shape[2]), 2))
    return tuple(pairs[index] for index in _unsteadiness(_spans(poses, pairs)[..., :2]).argsort()[:SPARE_PAIRS])


def rigid_limbs(poses: np.ndarray, skeleton: Skeleton) -> Pairs:
    """Each as its inner and its outer joint. A limb that would close a ring is left out."""
    reached, limbs = root_joints(skeleton)[:1], []
    for inner in reached:
        for limb in skeleton.limbs:
            if inner in limb and (outer := sum(limb) - inner) not in reached:
                reached.append(outer)
                limbs.append((inner, outer))
    return tuple(itertools.compress(limbs, _unsteadiness(_spans(poses, tuple(limbs))) < RIGID))


def with_lengths(futures: np.ndarray, last: np.ndarray, rigid: Pairs) -> np.ndarray:
    """Futures [B, n, T, J, 3] whose limbs are as long as in the last poses [B, J, 3].

    Each limb points at where its outer joint was forecast, so corrections do not add up towards a hand or a foot.
    """
    futures = futures.copy()
    for inner, outer in rigid:
        span = futures[..., outer, :] - futures[..., inner, :]
        length = np.linalg.norm(last[:, outer] - last[:, inner], axis=-1)[:, None, None, None]
        with np.errstate(invalid="ignore", divide="ignore"):
            change = span * (length / np.linalg.norm(span, axis=-1, keepdims=True) - 1)
        futures[..., outer, :] += np.where(np.isfinite(change), change, 0)
    return futures


def _spans(poses: np.ndarray, pairs: Pairs) -> np.ndarray:
    first, second = np.array(pairs, int).reshape(-1, 2).T
    return poses[..., first, :] - poses[..., second, :]


def _unsteadiness(spans: np.ndarray) -> np.ndarray:
    """How much the length of each span [N, T, pairs, D] changes over time, as a share of it, if it has any."""
    lengths = np.ma.masked_invalid(np.linalg.norm(spans, axis=-1))
    return (np.ma.ptp(lengths, axis=1).mean(0) / lengths.mean((0, 1))).filled(np.inf)
