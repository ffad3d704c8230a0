"""The measured past motion that the flow network is given, so that it need only learn the correction."""

from typing import TypedDict

import cv2
import numpy as np

from ..core import pictures
from ..perception.optical_flow import measure_flow

CANDIDATES = 5
MEASURED = 4  # frames between which flow is measured
BEATS = 6  # frame changes that make up the rhythm: enough to see the cycle of 25 frames a second shown at 30


class Motion(TypedDict, total=False):
    # Guesses at the next flow, at half size: the last three flows as they would arrive at the next frame, the last
    # one left in place, and the camera's share of it.
    candidates: np.ndarray
    clues: np.ndarray  # where such guesses have just failed, which is where things are hidden or change speed
    reach: np.ndarray  # 0 where nothing nearby has moved; 1 everywhere if a single frame leaves that open
    rhythm: np.ndarray  # how much each of the last frames changed, and whether that is known; it shows repeated frames


def describe_motion(frames: np.ndarray, finest: int) -> Motion:
    """From the frames [L, H, W, 3] that are really known, L >= 1, oldest first."""
    greys = [pictures.grey(frame) for frame in frames[-BEATS - 1 :]]
    height, width = greys[0].shape
    half = (width + 1) // 2, (height + 1) // 2
    pairs = list(zip(greys[-2::-1], greys[:0:-1], strict=True))  # newest first
    flows = [measure_flow(*pair, finest=finest) for pair in pairs[: MEASURED - 1]]
    changes = np.log([0.1 + cv2.norm(*pair, cv2.NORM_L2SQR) / (height * width) for pair in pairs])
    rhythm = np.zeros((2, BEATS), np.float32)
    rhythm[0, : len(pairs)], rhythm[1, : len(pairs)] = (changes - changes.max(initial=-9)) / 2, 1
    flows = flows or [np.zeros((height, width, 2), np.float32)]
    flows += flows[-1:] * (3 - len(flows))
    last, before = greys[-1], greys[max(-2, -len(greys))]
    guesses = before, pictures.warp(before, flows[0]), pictures.warp(before, flows[1])

    newest, older, oldest = (pictures.resize(flow, half) / 2 for flow in flows)  # in pixels of the half grid
    older, oldest = pictures.warp(older, newest), pictures.warp(pictures.warp(oldest, older), newest)
    arriving = [_carried(flow) for flow in (newest, older, oldest)]
    speed = pictures.speed(cv2.max(cv2.max(np.abs(newest), np.abs(older)), np.abs(oldest)))
    reach = np.clip(2 * cv2.blur(speed, (7, 7)) - 0.05, 0, 2) if pairs else np.ones_like(speed)
    return {
        "candidates": 2 * cv2.merge([*arriving, newest, _camera(newest)]),
        "clues": cv2.merge([cv2.absdiff(last, guess) for guess in guesses]),
        "reach": reach[..., None],
        "rhythm": rhythm.ravel(),
    }


def deferred_motion(candidates: np.ndarray, flows: np.ndarray) -> np.ndarray:
    """The recent motion [B, h, w, 2] where the first future of `flows` expects a repeated frame; else zeros.

    Without it, such a future would stand still for good, when only the next frame does.
    """
    recent = candidates[..., :6].reshape(*candidates.shape[:3], 3, 2).mean(3)
    expected = np.abs(flows[:, 0]).mean((1, 2, 3))
    return recent * (expected < 0.15 * np.abs(recent).mean((1, 2, 3)))[:, None, None, None]


def _carried(flow: np.ndarray) -> np.ndarray:
    """The flow one frame later, if everything keeps its velocity.

    Warping a flow along itself empties the place a thing leaves, but cannot fill the still place it enters. So the
    pixels ahead first borrow the motion of their fast neighbours, and then look up what arrives along it.
    """
    fastest = pictures.speed(flow).max()
    return pictures.warp(flow, pictures.spread(flow, int(min(fastest, 24)) + 1, power=2))


def _camera(flow: np.ndarray) -> np.ndarray:
    """The affine motion that most of the picture shares, by least squares that trust outliers less each round."""
    y, x = np.indices(flow.shape[:2], np.float32) / max(flow.shape[:2])
    places = cv2.merge([x, y, np.ones_like(x)])
    sparse, moves = places[::4, ::4].reshape(-1, 3), flow[::4, ::4].reshape(-1, 2)
    trust = np.ones((len(moves), 1), np.float32)
    for _ in range(3):
        weighted = (sparse * trust).T
        motion = np.linalg.solve(weighted @ sparse + 1e-3 * np.eye(3, dtype=np.float32), weighted @ moves)
        trust = 1 / (0.01 + np.square(moves - sparse @ motion).sum(1, keepdims=True))
    return cv2.transform(places, motion.T)
