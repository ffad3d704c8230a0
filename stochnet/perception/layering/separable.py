"""Which movers may be cut out. The others stay in the background, where flow bends them and nothing tears.

A cut is safe only if the past proves that the thing is separate from all around it. A body that acts on the spot gives
no such proof: its planted foot has never moved, and what the past shows behind it is its own earlier pose.
"""

from typing import NamedTuple

import cv2
import numpy as np

from . import background, masks, similarity
from .past import Past
from .regions import Regions, change_from
from .tracking import MARGIN, Mover, covered
from .travelling import LINGERING_SECONDS, has_entered, is_passing, ramp

TRAVELLED = 0.7  # of its own length along its path, or so much a second in a past that is shorter than one
LASTING = 1.5  # seconds
QUICK = 1.5  # lengths a second
CALM = 0.18  # the share of its surroundings that may be astir
TOUCHING = 6  # pixels


def separable(movers: list[Mover], past: Past, regions: Regions, fps: float) -> list[Mover]:
    """From movers in order of size, largest first. A limb goes with its body, or stays with it."""
    if not movers:
        return []
    changes, unexplained = _changes(movers, past, regions)
    loose, staying = _loose_areas(movers, past, regions), np.zeros_like(regions.moving)
    kept: list[Mover] = []
    for mover in movers:
        mask, box = mover.patch
        away = cv2.distanceTransform(~mask, cv2.DIST_L2, 3)
        near, around = away < TOUCHING, (away > 0) & (away < max(TOUCHING, 0.4 * mover.radius))
        passing = is_passing(mover, past, regions)
        touched = (body for body in kept if body.patch.placed(staying.shape)[box][near].any())
        if body := next((body for body in touched if _is_part(mover, body, past.is_long and not passing)), None):
            body.patch = masks.patch_of(body.patch.placed(staying.shape) | mover.patch.placed(staying.shape), MARGIN)
            continue
        situation = _Situation(
            passing=passing,
            disputed=float(np.mean(changes[box][mask > 0] >= 4)),
            astir=float(np.mean(unexplained[box][around] >= 2)) if around.any() else 0.0,
            attached=bool(staying[box][near].any() or loose[box][near].max() > mover.patch.area),
        )
        if _is_proven(mover, situation, past.ticks / fps):
            kept.append(mover)
        else:
            staying[box] |= masks.grown(mask, min(TOUCHING, round(0.2 * mover.radius)))
    return kept


class _Situation(NamedTuple):
    passing: bool  # a long past has shown the scene without the mover
    disputed: float  # the share of its place about whose usual look the past disagrees
    astir: float  # the share of its surroundings that have changed with no mover on them
    attached: bool  # it touches something larger that moves and is not cut out


def _is_proven(mover: Mover, situation: _Situation, seconds: np.ndarray) -> bool:
    """Whether the past, whose key frames were so many seconds ago, shows a mover to be a thing of its own."""
    passing, disputed, astir, attached = situation
    lengths, followed, is_long = _lengths_come(mover), seconds[mover.path.known][-1], seconds[-1] > LINGERING_SECONDS
    # A sliver slides far along the edge of whatever it belongs to, so its path proves little.
    thick = mover.radius > 8 and bool(masks.shrunk(mover.patch.mask, 7).any())
    quick = mover.freedom > 0.5 and lengths > max(0.3, QUICK * followed)
    # Others pass through the surroundings of a thing that has come far.
    leeway = 0.2 * ramp(lengths, 1, 2) if passing or not is_long else 0
    if not attached and astir < (CALM + leeway if thick else CALM / 2):
        travelled = mover.freedom > 0.5 and lengths > TRAVELLED * min(1, seconds[-1])
        # A car that was lost as it turned has no long path, but the past agrees on the road under it.
        moved = (mover.freedom > 0 or lengths > 1.3) if thick else (mover.freedom > 0.2 and lengths > 0.15)
        passing_by = passing and disputed < 0.3 and moved
        arrived = thick and quick and disputed < 0.15
        if travelled or passing_by or arrived:
            return True
    # A long, plain lorry covers its place for most of the past, so it is part of the usual scene.
    stiff = mover.freedom > 0.9 and mover.path.mismatch[:7].max() < 0.2
    if stiff and thick and followed > LINGERING_SECONDS and lengths > TRAVELLED:
        return True
    # In a crowd or in traffic nothing is alone. But nothing on the spot goes one way so far, so long or so fast.
    entered, calm = has_entered(mover), astir < CALM
    if not (is_long and (passing or (entered and calm)) and (thick or calm)) or (attached and lengths < 1.5):
        return False
    steady = mover.freedom > 0.9 and (followed > LASTING or (thick and entered))
    return steady or (thick and (quick or (mover.freedom > 0.5 and lengths > TRAVELLED)))


def _is_part(part: Mover, body: Mover, lingers: bool) -> bool:
    """Whether a mover belongs to a larger one that it touches, as a foot or a trailer does."""
    if part.freedom < 0.9 or part.path.mismatch[:7].max() > 0.3:
        return body.patch.area > 4 * part.patch.area
    # A stiff and steady one may be a car beside a lorry. But a long past shows the road without a car.
    own, carried = (similarity.moved(np.array([part.centre]), each.path.moves[:5][-1])[0] for each in (part, body))
    return lingers and bool(abs(own - carried) < 0.4 * abs(own - part.centre))


def _changes(movers: list[Mover], past: Past, regions: Regions) -> tuple[np.ndarray, np.ndarray]:
    """In how many key frames each pixel differs from the usual scene, and in how many of those no mover was on it."""
    changes, unexplained = np.zeros_like(regions.moving), np.zeros_like(regions.moving)
    for index in background.evenly_spaced(past.ticks):
        changed = masks.mask_of(change_from(past.frames[index], regions.usual) > 0) & past.seen[index]
        changes += changed // 255
        unexplained += (changed & ~covered(movers, index, past.size)) // 255
    return changes, unexplained


def _loose_areas(movers: list[Mover], past: Past, regions: Regions) -> np.ndarray:
    """For each pixel that flows and is no mover's, the area of the piece that it lies in."""
    taken = covered(movers, 1, past.size) | covered(movers, 0, past.size)
    loose = masks.closed(regions.clear, 3) & ~masks.grown(taken, 1)
    _, pieces, boxes, _ = cv2.connectedComponentsWithStats(loose)
    return np.append([0], boxes[1:, 4]).take(pieces)


def _lengths_come(mover: Mover) -> float:
    """How far back it was followed, in its own lengths along that way."""
    path = mover.path
    shifts = similarity.moved(np.array([mover.centre]), path.moves[path.known & (path.mismatch < 0.5)])[:, 0]
    shifts = shifts - mover.centre
    moments = cv2.moments(mover.patch.mask, binaryImage=True)
    cos, sin = np.cos(np.angle(shifts)), np.sin(np.angle(shifts))
    variance = (moments["mu20"] * cos**2 + 2 * moments["mu11"] * cos * sin + moments["mu02"] * sin**2) / moments["m00"]
    return float((np.abs(shifts) / (np.sqrt(12 * variance.clip(0)) + 1)).max())
