"""The camera's past moves, from the points that move together over most of the picture.

The tracker's `Camera` adds up steps and ignores small ones. Here each key frame is fitted straight to the last, to a
fraction of a pixel, since pictures are laid over each other with the result.
"""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from ...core import pictures
from ..camera import best_corners
from ..optical_flow import measure_flow
from . import similarity
from .rhythm import FLOWS

SIDE = 384  # of the pictures on which points are followed
CELLS = 16  # a point is taken from each of so many cells along the longer side
VOTING_FRAMES = 7  # the points' paths over so many key frames decide which belong to the background
FEWEST_POINTS = 6
FIXED = 0.2  # pixels: a camera whose corners have moved less is taken to be fixed


class CameraPath(NamedTuple):
    """For each key frame since the last cut, where the last frame's background was in it."""

    moves: np.ndarray  # [J, 2]
    homographies: np.ndarray  # [J, 3, 3]: the same with perspective, to align the frames
    shifts: np.ndarray  # [J]: how far the frame's corners lie from their places, on average
    support: float  # the share of the picture's points that follow these moves

    @property
    def fixed(self) -> bool:
        """Whether it has lately moved too little for there to be any parallax."""
        return bool(self.shifts[:4].max() < 1.2)


def measure_camera(greys: Sequence[np.ndarray], ticks: np.ndarray) -> CameraPath:
    """From the key frames, newest first."""
    own_size = pictures.size_of(greys[0])
    size = pictures.fitted(own_size, SIDE)
    greys = [_detail(pictures.resize(grey, size)) for grey in greys]
    points, votes = _corners(greys[0])
    if len(points) < FEWEST_POINTS or _huddled(points, size):
        return _fixed(len(greys))
    paths = _paths(greys, ticks, points, votes)
    if len(paths) == 1:
        return _fixed(1)
    trust = votes * _agreeing(paths[:VOTING_FRAMES], votes)
    if _huddled(points[trust >= 0.3 * trust.max()], size):
        return _fixed(len(greys))

    moves = np.array([_robust_fit(points, found, trust)[0] for found in paths])
    corners = np.array([0, size[0], 1j * size[1], size[0] + 1j * size[1]])
    shifts = np.abs(similarity.moved(corners, moves) - corners).mean(1)
    if np.median(shifts[1:]) < FIXED:
        moves[shifts < 3 * FIXED], shifts[shifts < 3 * FIXED] = similarity.STILL, 0
    homographies = np.array([_homography(points, *each, trust) for each in zip(paths, moves, strict=True)])

    zoom = own_size[0] / size[0]
    enlarge = np.array([zoom, (zoom - 1) * (0.5 + 0.5j)])
    moves = similarity.composed(similarity.composed(similarity.inverse(enlarge), moves), enlarge)
    homographies = similarity.matrix(enlarge) @ homographies @ np.linalg.inv(similarity.matrix(enlarge))
    return CameraPath(moves, homographies, zoom * shifts, float(trust.sum() / votes.sum()))


def _fixed(count: int) -> CameraPath:
    return CameraPath(np.tile(similarity.STILL, (count, 1)), np.tile(np.eye(3), (count, 1, 1)), np.zeros(count), 0.0)


def _huddled(points: np.ndarray, size: tuple[int, int]) -> bool:
    """Whether points lie too close together to be a background. They are then a thing on a plain one."""
    return bool(np.ptp(points.real) < 0.45 * size[0] and np.ptp(points.imag) < 0.6 * size[1])


def _paths(greys: list[np.ndarray], ticks: np.ndarray, points: np.ndarray, votes: np.ndarray) -> np.ndarray:
    """Where the points were [J, P], back to a cut or to where the view has moved on. A lost one is NaN."""
    moves, paths, trust = [similarity.STILL], [points], votes
    for index in range(1, len(greys)):
        guess = moves[-1]
        if index > 2:
            onward = (ticks[index] - ticks[index - 1]) / (ticks[index - 1] - ticks[index - 3])
            guess = guess + min(onward, 1) * (moves[-1] - moves[-3])
        found = _followed(greys[0], greys[index], points, guess)
        if index in (1, 3, VOTING_FRAMES - 1):
            trust = votes * _agreeing(np.array([*paths, found]), votes)
        move, agree = _robust_fit(points, found, trust)
        if (agree & (trust > 0.3 * votes)).sum() < max(FEWEST_POINTS, len(points) / 15):
            # Water or a close-up has no rigid move, and its latest frames still have a flow.
            if index > FLOWS or not _alike(greys[index - 1], greys[index]):
                break
            move = guess
            found = similarity.moved(points, guess)
        moves.append(move)
        paths.append(found)
    return np.array(paths)


def _alike(first: np.ndarray, second: np.ndarray) -> bool:
    """Whether the flow between two pictures explains much of them, as it does not across a cut."""
    left = cv2.norm(second, pictures.warp(first, measure_flow(first, second, finest=1)), cv2.NORM_L1)
    return left < 0.7 * np.abs(second - second.mean()).sum()


def _detail(grey: np.ndarray) -> np.ndarray:
    """A picture less its local brightness, which changes with the exposure."""
    return cv2.addWeighted(grey, 1, cv2.blur(grey, (31, 31)), -1, 128)


def _corners(grey: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The best corner of each cell, and its vote. Those in the middle count less, since a subject is often there."""
    strength = cv2.cornerMinEigenVal(grey, 5)
    strength[:3] = strength[-3:] = strength[:, :3] = strength[:, -3:] = 0
    x, y = best_corners(strength, max(4, max(grey.shape) // CELLS)).astype(float).T
    outward = np.maximum(np.abs(x / grey.shape[1] - 0.5), 0.7 * np.abs(y / grey.shape[0] - 0.5))
    return x + 1j * y, 0.1 + outward


def _followed(last: np.ndarray, earlier: np.ndarray, points: np.ndarray, guess: np.ndarray) -> np.ndarray:
    """Where the points were in the earlier frame; NaN for those that are lost."""
    size, flags = pictures.size_of(last), cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    aligned = cv2.warpAffine(earlier, similarity.matrix(guess)[:2], size, flags=flags, borderMode=cv2.BORDER_REPLICATE)
    stop = cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 10, 0.02
    start = similarity.as_pairs(points)
    found, status, error = cv2.calcOpticalFlowPyrLK(
        last, aligned, start, start.copy(), winSize=(16, 16), maxLevel=3, criteria=stop, minEigThreshold=1e-5
    )
    places = similarity.moved(similarity.as_complex(found.reshape(-1, 2)), guess)
    return np.where((status.ravel() == 1) & (error.ravel() < 25) & similarity.inside(places, size), places, np.nan)


def _agreeing(paths: np.ndarray, votes: np.ndarray) -> np.ndarray:
    """From 0 to 1, how well each of the paths [J, P] fits the rigid motion that has the most votes (RANSAC)."""
    points, later = paths[0], paths[1:]
    first = np.arange(64) * 37 % len(points)
    second = (first + 1 + np.arange(64) * 61 % (len(points) - 1)) % len(points)
    a = (later[:, first] - later[:, second]) / (points[first] - points[second])
    moves = np.stack([a, later[:, first] - a * points[first]], -1).swapaxes(0, 1)
    moves = np.concatenate([np.broadcast_to(similarity.STILL, moves[:1].shape), moves])  # [H, J - 1, 2]
    expected = similarity.moved(points, moves)
    # Parallax and lens distortion grow with the move.
    misses = np.abs(expected - later) / (0.4 + 0.06 * np.abs(expected - points))
    seen = np.isfinite(later)
    agreement = np.nansum(np.exp(-(misses**2) / 2), 1) / np.maximum(seen.sum(0), 1)
    scores = agreement**2 @ votes
    scores[0] *= 1.3  # a fixed camera is the likelier reason for points that stand still
    return agreement[scores.argmax()] ** 2


def _robust_fit(points: np.ndarray, found: np.ndarray, trust: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The move that the trusted points share, and which points agree with it."""
    seen = np.isfinite(found)
    found, trust = np.where(seen, found, points), (trust + 1e-4) * seen
    if not seen.any():
        return similarity.STILL, seen
    weights = trust
    for tolerance in (8, 4, 2, 1, 0.5, 0.3):
        move = similarity.fitted(points, found, weights, stiffness=10)
        expected = similarity.moved(points, move)
        misses, slack = np.abs(expected - found), 0.02 * np.abs(expected - points).mean()
        weights = trust / (1 + (misses / (tolerance + slack)) ** 2) ** 2
    return move, seen & (misses < 1.5 + 3 * slack)


def _homography(points: np.ndarray, found: np.ndarray, move: np.ndarray, trust: np.ndarray) -> np.ndarray:
    """The rigid move, with as much perspective as the points near it ask for."""
    rigid = similarity.matrix(move)
    expected = similarity.moved(points, move)
    near = (np.abs(expected - found) < 1 + 0.15 * np.abs(expected - points)) & (trust > 0.02)
    if (move == similarity.STILL).all() or near.sum() < max(20, len(points) / 3):
        return rigid
    pairs = similarity.as_pairs(points[near]), similarity.as_pairs(found[near])
    homography, _ = cv2.findHomography(*pairs, cv2.LMEDS, maxIters=40)
    return rigid if homography is None else homography
