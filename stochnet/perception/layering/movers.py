"""From moving regions to movers: things with a path of their own, which can be cut out and moved whole."""

from functools import partial

import cv2
import numpy as np

from . import masks, similarity, splitting
from .masks import Patch
from .past import Past
from .regions import Regions
from .separable import separable
from .tracking import MARGIN, SMALLEST, Mover, colours_at, covered, follow, match_cost, points_of
from .travelling import freedom, has_left, is_passing, is_unusual

FREE = 0.2  # a mover with more freedom than this is taken to travel


def find_movers(past: Past, found: Regions, most: int, fixed: bool, fps: float, proof: bool) -> list[Mover]:
    """The largest ones first. Whatever else moves is left in the background, where only flow moves it."""
    region, sure, change = found.moving, found.sure, found.change
    patches = [each for each in _with_crumbs(region) if _stands_out(each, sure, change, fixed)][:most]
    core = np.zeros_like(region)
    for mask, box in patches:
        core[box] |= masks.mask_of(change[box] > 0.25 * np.quantile(change[box][mask > 0], 0.85)) & mask
    # A path is found from the pixels that are surely the mover's, since the others would hold it back.
    weights = (past.edges + np.float32(4)) * np.where(masks.shrunk(core, 1) > 0, np.float32(1), np.float32(0.04))
    followed = partial(follow, past, weights)
    regions = [mover for mover in followed(patches) if fixed or _moves_alone(mover, past)]
    # The parts of a body that stays in its place move against each other as freely as different things do.
    movers = [mover for mover in regions if not _may_be_several(mover, past, found)]
    several = [mover for mover in regions if _may_be_several(mover, past, found)]
    whole, parts = splitting.split(several, partial(splitting.by_shape, core=core), followed, past.is_long)
    parts += whole
    for _ in range(2):
        whole, parts = splitting.split(parts, partial(splitting.by_flow, past=past), followed, past.is_long)
        movers += whole
    movers = [mover for mover in movers + parts if mover.path.known[1]]
    for mover in movers:
        mover.patch = masks.patch_of(mover.patch.placed(region.shape), MARGIN)
        mover.freedom = freedom(mover, past, found, fps)
    movers.sort(key=lambda mover: -mover.patch.area)
    return (separable(movers, past, found, fps) if proof else _to_cut(movers, past, found))[:most]


def _may_be_several(mover: Mover, past: Past, regions: Regions) -> bool:
    return cv2.boundingRect(mover.patch.mask)[3] < 0.45 * past.size[1] or is_unusual(mover, regions)


def _to_cut(movers: list[Mover], past: Past, regions: Regions) -> list[Mover]:
    """The rule of runs that ask for no `proof`: all but what only sways, and its limbs."""
    kept, swaying = [], np.zeros_like(regions.moving)
    taken = covered(movers, 1, past.size) | covered(movers, 0, past.size)
    loose = masks.closed(regions.clear, 3) & ~masks.grown(taken, 1)
    _, pieces, boxes, _ = cv2.connectedComponentsWithStats(loose)
    for mover in movers:
        mask, box = mover.patch
        solid = is_passing(mover, past, regions) and masks.shrunk(mask, 7).any()
        near = masks.grown(mask, MARGIN // 2) > 0
        beside = boxes[np.setdiff1d(pieces[box][near], 0), 4].sum() > 1.5 * mover.patch.area or swaying[box][near].any()
        attached = beside and not (has_left(mover) and mover.freedom > 0.8 and mover.path.mismatch[:7].max() < 0.3)
        if (mover.freedom > FREE or solid or (not past.is_long and mover.path.mismatch[1] < 0.3)) and not attached:
            kept.append(mover)
        else:
            swaying[box] |= mask
    return kept


def _with_crumbs(region: np.ndarray) -> list[Patch]:
    """The pieces of a mask. A small one right beside a large one is a part of it, such as a foot."""
    left, found = region.copy(), []
    for mask, box in masks.pieces(region, SMALLEST):
        if not (left[box] & mask).any():
            continue
        whole = Patch(mask, box).placed(region.shape)
        around, gap = Patch(mask, box).surroundings, int(np.clip(max(mask.shape) / 15, 2, 8))
        near = masks.touching(left[around] & ~whole[around], masks.grown(whole[around], gap))
        large = mask.shape[0] > 0.3 * len(region)
        for crumb in masks.pieces(near, 1):
            if large or crumb.area < 0.2 * cv2.countNonZero(mask):
                whole[around][crumb.box] |= crumb.mask
        left &= ~whole
        found.append(masks.patch_of(whole, MARGIN))
    return found


def _stands_out(patch: Patch, sure: np.ndarray, change: np.ndarray, fixed: bool) -> bool:
    """Whether a region is more than a flicker and less than the scene itself."""
    if cv2.countNonZero(sure[patch.box] & patch.mask) < max(8 if fixed else 24, 0.03 * patch.area):
        return False
    if np.quantile(change[patch.box][patch.mask > 0], 0.85) < 6:
        return False
    if fixed:
        return patch.area < 0.6 * sure.size
    return patch.area < 0.35 * sure.size and cv2.boundingRect(patch.mask)[2] < 0.8 * sure.shape[1]


def _moves_alone(mover: Mover, past: Past) -> bool:
    """Whether its surroundings stay behind. Under a moving camera, near scenery moves along with its surroundings."""
    index = len(past.travel)
    ring = masks.grown(mover.patch.mask, MARGIN - 2) & ~masks.grown(mover.patch.mask, 2)
    if not ring.any():
        return False
    points = points_of(Patch(ring, mover.patch.box), past.edges + np.float32(0.5))
    now = colours_at(past.smooth[0], points)
    still, carried = (
        match_cost(colours_at(past.smooth[index], places) - now, 10).mean()
        for places in (points, similarity.moved(points, mover.path.moves[index]))
    )
    return bool(still < 0.7 * carried + 0.02 and still < 0.2)
