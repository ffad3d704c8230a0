"""Telling apart things that touch in the picture. A region is cut in several ways, and what moves alike is rejoined."""

from collections.abc import Callable

import cv2
import numpy as np

from ..background import difference
from . import masks, similarity
from .masks import Patch
from .past import Past
from .rhythm import RECENT
from .tracking import SMALLEST, Mover, move_by_flow

MOST_PARTS = 12


def by_shape(mover: Mover, core: np.ndarray) -> list[Patch]:
    """Its thick pieces that stand out from the background, each with what lies nearest to it."""
    mask, box = mover.patch
    solid = masks.without_holes(masks.closed(core[box] & mask, 1))
    depth = cv2.distanceTransform(solid, cv2.DIST_L2, 3)
    seeds = masks.pieces(masks.mask_of(depth > np.clip(0.45 * depth.max(), 1.5, 7)), SMALLEST // 2)[:MOST_PARTS]
    if len(seeds) < 2:
        return []
    distances = [cv2.distanceTransform(~seed.placed(mask.shape), cv2.DIST_L2, 3) for seed in seeds]
    nearest = np.argmin(distances, axis=0)
    return [Patch(masks.mask_of(nearest == number) & mask, box) for number in range(len(seeds))]


def by_flow(mover: Mover, past: Past) -> list[Patch]:
    """The two parts whose flows differ most; none if it moves as one."""
    patch, index = mover.patch, min(2, len(past.travel))
    travel = past.travel[index - 1]
    if patch.area < 6 * SMALLEST:
        return []
    flow = similarity.as_complex(similarity.values_at(travel, mover.points))
    misses = np.abs(mover.points - similarity.moved(mover.points, mover.path.moves[index]) - flow)
    if np.quantile(misses, 0.85) < 0.4 + 0.08 * np.abs(flow).mean():
        return []
    flow = flow - flow.mean()
    side = (flow * np.exp(-0.5j * np.angle((flow**2).sum()))).real > 0
    if side.all() or not side.any():
        return []
    places = similarity.as_complex(similarity.grid(past.size)[patch.box])
    costs = []
    for members in (side, ~side):
        move = move_by_flow(travel, mover.points[members][None])[0].astype(np.complex64)
        before = move[0] * places + move[1]
        unlike = difference(similarity.values_at(past.smooth[index], before), past.smooth[0][patch.box])
        apart = np.abs(places - before - similarity.as_complex(travel[patch.box]))
        cost = np.minimum(unlike, 30) / 10 + np.minimum(apart / (0.5 + np.abs(flow).mean()), 2)
        costs.append(cv2.blur(cost * (patch.mask > 0), (7, 7)))
    first = masks.largest(masks.mask_of(costs[0] < costs[1]) & patch.mask)
    second = masks.largest(patch.mask & ~first)
    first = patch.mask & ~second
    if min(cv2.countNonZero(first), cv2.countNonZero(second)) < max(2 * SMALLEST, 0.1 * patch.area):
        return []
    return [Patch(first, patch.box), Patch(second, patch.box)]


def split(
    movers: list[Mover], cut: Callable[[Mover], list[Patch]], follow: Callable[[list[Patch]], list[Mover]], solid: bool
) -> tuple[list[Mover], list[Mover]]:
    """The movers that are one thing each, and the things that the others are made of.

    They are `solid` if a long past has shown all of each, and not only its edges.
    """
    proposed = [cut(mover) for mover in movers]
    parts = iter(follow([patch for patches in proposed for patch in patches]))
    whole, alone, joined = [], [], []
    for mover, patches in zip(movers, proposed, strict=True):
        groups = _grouped([next(parts) for _ in patches], solid)
        if len(groups) < 2:
            whole.append(mover)
            continue
        alone += [group[0] for group in groups if len(group) == 1]
        for group in (group for group in groups if len(group) > 1):
            joined.append(Patch(np.bitwise_or.reduce([part.patch.mask for part in group]), mover.patch.box))
    return whole, alone + follow(joined)


def _grouped(parts: list[Mover], solid: bool) -> list[list[Mover]]:
    """A large part that has gone its own way leads a group. The others join the nearest that they may belong to."""
    parts = sorted(parts, key=lambda part: -part.patch.area)
    groups: list[list[Mover]] = []
    rest = []
    for part in parts:
        if part.patch.area > 0.12 * parts[0].patch.area and all(_separate(part, group[0], solid) for group in groups):
            groups.append([part])
        else:
            rest.append(part)
    for part in rest:
        min(groups, key=lambda group: _distance(part, group)).append(part)
    return groups


def _distance(part: Mover, group: list[Mover]) -> float:
    """From a group's nearest point, and from its motion."""
    index, centre = min(3, len(part.path.moves) - 1), np.array([part.centre])
    astray = similarity.moved(centre, part.path.moves[index]) - similarity.moved(centre, group[0].path.moves[index])
    return min(np.abs(each.points - part.centre).min() for each in group) + abs(astray[0])


def _separate(first: Mover, second: Mover, solid: bool) -> bool:
    """Whether two parts have moved against each other steadily, and further than a limb does against its body."""
    mismatch = np.maximum(first.path.mismatch, second.path.mismatch)
    known = np.logical_and.accumulate(first.path.known & second.path.known & (mismatch < 0.45))[: len(RECENT)]
    shifts = []
    for one, other in ((first, second), (second, first)):
        centre = np.array([one.centre])
        shifts.append((similarity.moved(centre, one.path.moves) - similarity.moved(centre, other.path.moves))[:, 0])
    gaps = np.minimum(*np.abs(shifts))[: known.sum()]
    steady = np.logical_and.accumulate(gaps > 0.75 * np.abs(np.diff(shifts[0], prepend=0)).cumsum()[: len(gaps)] - 1)
    offset, size = first.centre - second.centre, 2 * max(first.radius, second.radius)
    alike = min(first.patch.area, second.patch.area) > 0.25 * max(first.patch.area, second.patch.area)
    # A limb is smaller than its body, or above or below it, and not far from it.
    upright = all(part.points.imag.std() > 1.3 * part.points.real.std() for part in (first, second))
    if solid and alike and abs(offset.real) > (0.7 if upright else 2.2) * size and gaps.max() > 0.1 * size:
        return True
    if steady.sum() < 3:
        return False
    rigid = mismatch[: len(gaps)][steady].max() < 0.22 and steady.sum() > 6
    return bool(gaps[steady].max() > (2 if not alike else 0.5 if rigid or (solid and upright) else 1.2) * size)
