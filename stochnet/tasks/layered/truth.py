"""What the path network is trained against: where some points of the last frame went."""

from collections.abc import Callable

import cv2
import numpy as np

from ...core.config import Shape
from ...perception.layering import masks, similarity
from ...perception.layering.layers import CAPTION
from ...perception.layering.tracking import spread_points
from ..task import Arrays, in_float32
from .paths import KNOTS
from .scene import LAYERS, MeasuredScene

POINTS = 96
TOLERANCE = 1.5  # pixels: past this a picture's error grows only slowly with the distance

TRUTH = {
    "frames_of_reference": Shape((LAYERS, 6)),
    "owners": Shape((POINTS,), "int32"),
    "points": Shape((POINTS, 4, 2)),
    "edges": Shape((POINTS, 3)),
    "target": Shape((len(KNOTS), POINTS, 2)),
    "mask": Shape((len(KNOTS), POINTS)),
}

Follow = Callable[[np.ndarray], np.ndarray]  # from points [P] to their places at each knot, NaN where unknown


def truth_of(scene: MeasuredScene, follow: Follow) -> Arrays:
    layers, points = scene.layers, _telling_points(scene)
    owners = layers.owners[points.imag.astype(int), points.real.astype(int)].astype(np.int32) % CAPTION
    corner = complex(*layers.box[:2])
    future = follow(points + corner) - corner
    known = np.isfinite(future)

    frames = np.tile([0.0, 0, 1, 0, 0, 0], (LAYERS, 1))
    for number, track in enumerate(scene.tracks):
        heading = track.heading
        frames[number] = track.centre.real, track.centre.imag, track.radius, track.pace, heading.real, heading.imag
    lean = scene.bends.leans[owners] @ np.c_[points.real, points.imag, np.ones(POINTS)][..., None]
    flows = [similarity.values_at(flow, points) for flow in scene.bends.flows]

    # Errors count relative to that of standing still at the present speed, as they do in a mean of decibels.
    speed = np.hypot(frames[0, 3], frames[owners, 3] * (owners > 0)) + np.hypot(*flows[0].T)
    usual = np.log1p(np.square(KNOTS[:, None] * speed / TOLERANCE)).mean(1, keepdims=True) + 0.1
    truth = {
        "frames_of_reference": frames,
        "points": np.stack([similarity.as_pairs(points), lean[..., 0], *flows], 1),
        "edges": _edge_directions(layers.past.greys[0], points),
        "target": similarity.as_pairs(np.where(known, future, 0)),
        "mask": known / usual / np.maximum(known.sum(1, keepdims=True), POINTS / 2),
    }
    return in_float32(truth) | {"owners": owners}


def _telling_points(scene: MeasuredScene) -> np.ndarray:
    """Mostly on edges, where a wrong move shows, and on things that a future can move."""
    layers = scene.layers
    weights = cv2.blur(layers.past.edges, (3, 3)).astype(np.float32) ** 1.5 + 0.5
    weights[layers.owners == CAPTION] = 1e-6
    inner = masks.shrunk(masks.mask_of(layers.owners > 0), 1) > 0
    if not scene.tracks[0].pace:
        weights *= inner | (np.abs(scene.bends.flows[0]).sum(-1) > 0.05)
    weights += 1e-6
    if layers.movers:
        # A quarter of the points go to the movers alike, however small or faint some are.
        owners = np.where(inner, layers.owners % CAPTION, 0)
        totals = np.bincount(owners.ravel(), weights.ravel())
        boost = totals.sum() / (3 * len(layers.movers)) / np.maximum(totals, 1e-3)
        boost[0] = 0
        weights *= 1 + boost[owners]
    return spread_points(weights, POINTS)


def _edge_directions(grey: np.ndarray, points: np.ndarray) -> np.ndarray:
    """The structure tensor at each point, (xx, xy, yy), scaled so that a miss across its edge counts in full."""
    x, y = (cv2.Sobel(grey, cv2.CV_32F, *axis) for axis in ((1, 0), (0, 1)))
    xx, xy, yy = (similarity.values_at(cv2.blur(each, (5, 5)), points) for each in (x * x + 1, x * y, y * y + 1))
    return np.c_[xx, xy, yy] / ((xx + yy) / 2 + np.hypot((xx - yy) / 2, xy))[:, None]


def knot_weights(fps: float, random: np.random.Generator) -> np.ndarray:
    """How much each knot counts. Examples end at different steps, so that futures differ usefully at every horizon."""
    last = random.choice([1, 5, 10, max(10, 1.5 * fps)], p=[0.25, 0.12, 0.25, 0.38])
    weights = (last >= KNOTS) * np.diff(KNOTS, prepend=0) ** 0.5
    if last > 10:
        weights = np.maximum(weights, 0.3)  # knots that lie seconds ahead are trained a little too
    return (weights / weights.sum()).astype(np.float32)
