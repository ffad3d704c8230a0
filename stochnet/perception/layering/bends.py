"""What is not rigid: the flow that remains once each layer's own move is taken out."""

from typing import NamedTuple

import cv2
import numpy as np

from ...core import pictures
from . import masks, similarity
from .layers import Layers
from .regions import SLOWEST
from .tracking import covered, spread_points

NOISE = 0.04  # pixels a frame
FLICKER = 2e-4  # of a picture: if less than this moves, it is noise


class Bends(NamedTuple):
    """In pixels a frame."""

    leans: np.ndarray  # [1 + movers, 2, 3]: the affine part of each layer's, which keeps straight lines straight
    flows: np.ndarray  # [2, h, w, (dx, dy)]: the rest, in the last frame and on average in those before it


def measure_bends(layers: Layers) -> Bends:
    past, owners = layers.past, layers.owners
    leans = np.zeros((1 + len(layers.movers), 2, 3))
    if not past.travel:
        return Bends(leans, np.zeros((2, *owners.shape, 2), np.float32))
    count = len(past.travel)
    newest, whole = past.travel[0].copy(), past.travel[-1].copy()
    ground = ~masks.grown(~layers.clear[0], 3)
    if layers.camera.fixed:
        # Flow is made up where there is no texture, so it counts only near pixels that it explains.
        # A mover's own flow spills onto the ground around it and onto its trail, which must not bend.
        ground &= ~masks.grown(covered(layers.movers, count, past.size), 4)
        evidence = past.evidence * (ground > 0)
        trusted = np.minimum(3 * cv2.blur(masks.grown(evidence, 3), (9, 9)), 1) * (ground > 0)
        stirring = masks.opened(masks.mask_of((past.evidence > 0.5) & (pictures.speed(whole) > count * SLOWEST)), 1)
        if not layers.movers and cv2.countNonZero(stirring) < FLICKER * stirring.size:
            return Bends(leans, np.zeros((2, *owners.shape, 2), np.float32))
    else:
        trusted = (ground > 0).astype(np.float32)
        points = spread_points((past.edges + np.float32(0.5)) * (trusted + np.float32(1e-3)), 400)
        leans[0] = _affine(points, similarity.values_at(whole, points) / count)
        lean = cv2.transform(similarity.grid(past.size), leans[0])
        newest, whole = newest - lean, whole - count * lean
    trusted = cv2.merge([cv2.blur(trusted, (3, 3))] * 2)
    newest, whole = newest * trusted, whole * trusted

    for number, mover in enumerate(layers.movers, 1):
        points, moves, box = mover.points, mover.path.moves, mover.patch.box
        leans[number] = _affine(points, _beyond(past.travel[-1], points, moves[count]) / count)
        y, x = np.nonzero(owners[box] == number)
        places = mover.patch.corner + x + 1j * y
        lean = np.c_[places.real, places.imag, np.ones(len(places))] @ leans[number].T
        for total, index in ((newest, 1), (whole, count)):
            rigid = similarity.as_pairs(places - similarity.moved(places, moves[index]))
            total[box][y, x] = past.travel[index - 1][box][y, x] - rigid - index * lean
    return Bends(leans, np.stack([newest, (whole - newest) / (count - 1) if count > 1 else newest]))


def _beyond(travel: np.ndarray, points: np.ndarray, move: np.ndarray) -> np.ndarray:
    return similarity.values_at(travel, points) - similarity.as_pairs(points - similarity.moved(points, move))


def _affine(points: np.ndarray, flow: np.ndarray) -> np.ndarray:
    places = np.c_[points.real, points.imag, np.ones(len(points))]
    weighted = places.T / np.sqrt(1 + np.square(flow).sum(1))
    lean = np.linalg.solve(weighted @ places + np.diag([1000, 1000, 1e-3]), weighted @ flow)
    # A lean is kept up for many frames, so even the flow's noise would show.
    return lean.T * max(0, 1 - NOISE / (np.linalg.norm(places @ lean, axis=1).mean() + 1e-9))
