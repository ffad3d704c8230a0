"""Which distances between joints stay the same. In three dimensions those are the limbs."""

import warnings
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...core.skeleton import Skeleton

Sample = list[np.ndarray]  # some poses [T, J, D] of each of some tracks
MOST_TRACKS, MOST_POSES = 40, 50
MOST_DISTANCES = 2_000_000
STRETCH_COST = 50  # a limb may be this much longer than another for each unit by which it varies less


def sample_of(tracks: Sequence[np.ndarray]) -> Sample:
    return [
        poses[_spaced(len(poses), MOST_POSES)] for poses in (tracks[at] for at in _spaced(len(tracks), MOST_TRACKS))
    ]


def _spaced(count: int, most: int) -> np.ndarray:
    return np.linspace(0, count - 1, min(count, most)).round().astype(int)


def median(values: np.ndarray | Sequence[np.ndarray | float]) -> np.ndarray:
    """Along the first axis, of the known values; NaN where none is known."""
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        return np.nanmedian(np.asarray(values), axis=0)


def distances(sample: Sample, pairs: np.ndarray | Sequence[tuple[int, int]]) -> tuple[np.ndarray, np.ndarray]:
    """The usual distance between each pair of joints, and by how much it varies within a track."""
    first, second = np.transpose(pairs)
    lengths, stretches = [], []
    for poses in sample:
        apart = np.linalg.norm(poses[:, first] - poses[:, second], axis=-1)
        lengths.append(median(apart))
        stretches.append(median(np.abs(apart - lengths[-1])))
    return median(lengths), median(stretches)


def looseness(sample: Sample, limbs: Sequence[tuple[int, int]]) -> float:
    """By what share of their length the limbs vary; infinite if they have none."""
    if not limbs:
        return np.inf
    lengths, stretches = distances(sample, limbs)
    return float(np.nansum(stretches) / np.nansum(lengths)) if np.nansum(lengths) else np.inf


def spanning_limbs(sample: Sample, given: Sequence[tuple[int, int]] = ()) -> tuple[tuple[int, int], ...]:
    """The shortest and most rigid limbs that, with the given ones, join all joints that are ever seen."""
    from scipy.sparse.csgraph import minimum_spanning_tree

    joints = sample[0].shape[1]
    if joints < 2:
        return ()
    pairs = np.column_stack(np.triu_indices(joints, 1))
    tracks = _spaced(len(sample), max(1, MOST_DISTANCES // (MOST_POSES * len(pairs))))
    lengths, stretches = distances([sample[at] for at in tracks], pairs)
    ranked = np.argsort(lengths + STRETCH_COST * stretches)[: np.isfinite(lengths).sum()]
    # SciPy reads a cost of 0 as no edge, so the costs are ranks from 2, and 1 for the given limbs.
    costs, known = np.zeros((joints, joints)), {(min(limb), max(limb)) for limb in given}
    costs[tuple(pairs[ranked].T)] = 2 + np.arange(len(ranked))
    for limb in known:
        costs[limb] = 1
    tree = np.sort(np.column_stack(minimum_spanning_tree(costs).nonzero()), axis=1)
    return tuple(sorted({(first, second) for first, second in tree.tolist()} - known))


def with_limbs(skeleton: Skeleton, sample: Sample) -> Skeleton:
    """With as many further limbs as it takes to hold together."""
    from scipy.sparse import coo_array, csgraph

    ends = np.array(skeleton.limbs, int).reshape(-1, 2).T
    links = coo_array((np.ones(ends.shape[1]), tuple(ends)), (len(skeleton.joints),) * 2)
    if csgraph.connected_components(links, directed=False)[0] == 1:
        return skeleton
    return replace(skeleton, limbs=skeleton.limbs + spanning_limbs(sample, skeleton.limbs))
