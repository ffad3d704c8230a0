"""Cutting movers out: the outline of each, and the background behind it."""

from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from . import background, masks
from .past import Past
from .regions import Regions, change_from, relit
from .surfaces import own_surfaces
from .tracking import MARGIN, SMALLEST, Mover, covered
from .travelling import has_left, is_passing

BINS, RANGES = [16] * 3, [0, 256] * 3


class CutOut(NamedTuple):
    movers: list[Mover]
    owners: np.ndarray  # uint8 [h, w]: 0 for the background, and 1 and up for the movers
    clear: list[np.ndarray]  # for each key frame, a mask of the pixels that show the background


def cut_out(past: Past, regions: Regions, movers: list[Mover]) -> CutOut:
    owners = np.zeros(past.size[::-1], np.uint8)
    if not movers:
        return CutOut([], owners, past.seen)
    # The past does not show all of what has hardly left its place, nor what is behind it. Its colours tell more.
    taken = covered(movers, 0, past.size)
    passing = [is_passing(mover, past, regions) for mover in movers]
    colours = [
        None if passes or has_left(mover) else _colours(mover, past.frames[0], taken)
        for mover, passes in zip(movers, passing, strict=True)
    ]
    if not past.is_long:
        stirred = _stirred(past, movers)
        movers = [
            mover if own is None else _completed(mover, own > 5, past.frames[0], taken, stirred)
            for mover, own in zip(movers, colours, strict=True)
        ]
    plain = [np.zeros_like(mover.patch.mask) for mover in movers]
    for number, mover in enumerate(movers):
        if not (passing[number] and has_left(mover)):
            plain[number] = own_surfaces(mover, past.smooth[0], regions.change, taken)
            mover.patch = mover.patch._replace(mask=mover.patch.mask | plain[number])
    lingering = [mover for mover, passes in zip(movers, passing, strict=True) if not passes]
    clear = [
        seen & ~covered(lingering if index > 9 else movers, index, past.size) for index, seen in enumerate(past.seen)
    ]
    for mover, own, parts in zip(movers, colours, plain, strict=True):
        box = mover.patch.box
        never_uncovered = parts & masks.mask_of(regions.change[box] == 0)
        for index in background.evenly_spaced(past.ticks):
            alike = never_uncovered if own is None else never_uncovered | _having(own > 1.5, past.frames[index][box])
            clear[index][box] &= ~masks.grown(masks.closed(alike, 3), 2)

    plate, known = background.plate(past, clear)
    change = change_from(past.frames[0], background.filled(plate, known)) & ~(known & relit(past.frames[0], plate))
    kept = []
    for mover, parts in zip(movers, plain, strict=True):
        mask, box = mover.patch
        # A faint change where the background is known is a soft shadow, which would carry the ground with it.
        faint = 0.12 * np.quantile(change[box][mask > 0], 0.85) * (known[box] > 0)
        outline = masks.without_holes(masks.closed(masks.mask_of(change[box] > faint) & mask | parts, 3))
        outline = masks.grown(outline, 1) & masks.grown(mask, 1)
        outline[owners[box] > 0] = 0
        if cv2.countNonZero(outline) >= max(SMALLEST, 0.1 * mover.patch.area):
            kept.append(mover)
            owners[box][outline > 0] = len(kept)
    cut = masks.mask_of(owners > 0)
    clear[0] = past.seen[0] & ~masks.grown(cut, 1) & ~(covered(kept, 0, past.size) & masks.grown(cut, 6))
    return CutOut(kept, owners, clear)


def _colours(mover: Mover, last: np.ndarray, regions: np.ndarray) -> np.ndarray:
    """For each colour, how many times as common it is in a mover as around it."""
    box = mover.patch.surroundings
    inside = cv2.calcHist([last[mover.patch.box]], [0, 1, 2], masks.shrunk(mover.patch.mask, 2), BINS, RANGES)
    around = cv2.calcHist([last[box]], [0, 1, 2], ~regions[box], BINS, RANGES)
    inside, around = inside.ravel() / (inside.sum() + 1), around.ravel() / (around.sum() + 1)
    return np.where(around < 0.03, inside / (around + 1e-4), 0)


def _having(colours: np.ndarray, picture: np.ndarray) -> np.ndarray:
    red, green, blue = cv2.split(picture >> 4)
    found = masks.mask_of(colours).take((red.astype(np.uint16) << 8) + (green << 4) + blue)
    return masks.mask_of(cv2.blur(found, (3, 3)) > 127)


def _stirred(past: Past, movers: list[Mover]) -> np.ndarray:
    """A mask of what has changed at some time, other than by a mover's passing."""
    stirred = np.zeros_like(past.seen[0])
    for index in background.evenly_spaced(past.ticks)[2::2]:
        changed = masks.mask_of(change_from(past.frames[0], past.frames[index]) > 0)
        stirred |= changed & ~covered(movers, index, past.size)
    return masks.grown(masks.opened(stirred, 1), 6)


def _completed(mover: Mover, colours: np.ndarray, last: np.ndarray, regions: np.ndarray, stirred: np.ndarray) -> Mover:
    """With its parts that stand still, such as a planted foot: pieces of its own colours that join it and soon end."""
    box = mover.patch.surroundings
    mask = mover.patch.placed(regions.shape)[box]
    alike = masks.opened(masks.closed(_having(colours, last[box]), 1), 1)
    parts = alike & ~(regions[box] & ~masks.grown(mask, 3)) & ~mask
    beyond = np.full(regions.shape, 255, np.uint8)
    beyond[box] = 0
    endless = masks.touching(parts, masks.grown(beyond, 1)[box])
    parts = masks.touching(parts & ~endless & stirred[box], masks.grown(alike & mask, 1))
    if cv2.countNonZero(parts) > mover.patch.area:
        return mover
    whole = np.zeros_like(regions)
    whole[box] = masks.without_holes(masks.closed(mask | masks.grown(parts, 2), 2))
    return replace(mover, patch=masks.patch_of(whole, MARGIN))
