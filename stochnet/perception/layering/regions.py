"""The regions of the last frame that move."""

from typing import NamedTuple

import cv2
import numpy as np

from ...core import pictures
from ..background import difference
from . import background, masks
from .past import Past, edge_strength

SLOWEST = 0.12  # pixels a frame


class Regions(NamedTuple):
    moving: np.ndarray  # a mask
    clear: np.ndarray  # a mask of the pixels that the flow clearly explains
    usual: np.ndarray  # the median of the past
    sure: np.ndarray  # a mask of the pixels that both move and differ from the usual scene
    change: np.ndarray  # by how many levels each pixel differs from it
    ghosts: np.ndarray  # a mask of where something that is usually there has left


def change_from(last: np.ndarray, plate: np.ndarray) -> np.ndarray:
    """By how many levels each pixel differs from another picture, beyond what noise and misalignment explain."""
    change = cv2.blur(difference(last, plate), (3, 3))
    noise = 9 + 2 * int(np.median(change[::4, ::4]))
    edges = cv2.blur(edge_strength(pictures.grey(plate)), (3, 3))
    return cv2.subtract(cv2.subtract(change, edges // 3), np.full_like(change, min(noise, 255)))


def relit(last: np.ndarray, plate: np.ndarray) -> np.ndarray:
    """A mask of where two pictures have the same texture, whatever its light: a soft shadow or a flare is no thing."""
    greys = [pictures.grey(picture).astype(np.float32) for picture in (last, plate)]
    now, then = (grey - cv2.blur(grey, (5, 5)) for grey in greys)
    shared, first, second = (cv2.blur(product, (7, 7)) for product in (now * then, now * now, then * then))
    return masks.mask_of((2 * shared > 0.78 * (first + second)) & (second > 4))


def moving_regions(past: Past) -> Regions:
    """The flow tells what moves, and the difference from the median of the past tells where that ends."""
    usual, _ = background.median(past, past.seen)
    change = change_from(past.frames[0], usual) & ~relit(past.frames[0], usual)
    changed = masks.mask_of(change > 0)
    speed = pictures.speed(past.travel[-1]) / len(past.travel)
    clear = masks.opened(masks.mask_of((past.evidence > 0.5) & (speed > SLOWEST)), 1)
    # The flow of a fast thing spills onto the plain ground around it, but not at its full speed.
    fastest = cv2.dilate(speed * (clear > 0), np.ones((15, 15), np.uint8))
    flowing = masks.mask_of(speed > np.maximum(SLOWEST, 0.3 * fastest))
    too_fast_for_flow = masks.opened(masks.mask_of(change_from(past.frames[0], past.frames[1]) > 0), 1) & changed
    sure = (clear & flowing) | too_fast_for_flow
    ghosts = _ghosts(changed & ~(flowing & masks.grown(sure, 3)), past.edges, edge_strength(pictures.grey(usual)))

    moving = masks.touching(masks.closed((changed & ~ghosts) | (sure & flowing), 2), sure)
    moving |= masks.closed(moving, 5) & flowing
    if past.is_long:
        moving &= masks.grown(masks.without_holes(masks.closed(changed, 10)), 2)
        # Leaves, ripples and ribbons would tie the things that pass them together.
        moving &= ~_restless(past, usual) | masks.grown(masks.opened(masks.closed(changed, 1), 4), 3)
    return Regions(
        masks.without_holes(masks.opened(moving, 1)), clear & flowing, usual, sure & changed, change & ~ghosts, ghosts
    )


def _restless(past: Past, usual: np.ndarray) -> np.ndarray:
    """A mask of the places that differ from the usual scene in many earlier frames."""
    earlier = background.evenly_spaced(past.ticks)[1:]
    counts = sum(masks.grown(masks.mask_of(difference(past.frames[each], usual) > 25), 1) // 255 for each in earlier)
    return masks.grown(masks.closed(masks.mask_of(np.asarray(counts) >= len(earlier) / 2), 4), 2)


def _ghosts(mask: np.ndarray, edges_now: np.ndarray, usual_edges: np.ndarray) -> np.ndarray:
    """The pieces of a mask whose outline is in the usual scene, and not in the last frame."""
    count, pieces = cv2.connectedComponents(mask)
    rim = (mask & ~masks.shrunk(mask, 2)) > 0
    now, usually = (np.bincount(pieces[rim], edges[rim], count) for edges in (edges_now, usual_edges))
    return masks.pieces_where(usually > now, pieces) & mask
