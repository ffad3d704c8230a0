"""Each mover's past path, by laying its pixels of the last frame onto the earlier ones. All movers go at once."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np

from ...core import pictures
from . import similarity
from .masks import Patch
from .past import Past

SMALLEST = 24  # pixels of area
MARGIN = 12  # pixels around a mover's mask, in which its surroundings are judged
POINTS = 160  # of each mover that are compared
ROUNDS = 3
LOST = 0.52  # a mismatch above this in two key frames running ends a path

_grid = (np.linspace(-1, 1, 7) + 1j * np.linspace(-1, 1, 7)[:, None]).ravel()
SEARCH = np.array(sorted(_grid * np.abs(_grid) ** 0.5, key=abs))  # shifts to try; denser near the middle


class Path(NamedTuple):
    moves: np.ndarray  # [J, 2]: from the last frame to each key frame, with the camera's move taken out
    mismatch: np.ndarray  # [J]: from 0 where the mover looked the same then, to 1
    known: np.ndarray  # [J]: false from where it was lost, and the moves go on at its last velocity
    in_view: np.ndarray  # [J]


@dataclass
class Mover:
    patch: Patch
    points: np.ndarray  # [POINTS], mostly on its edges
    path: Path
    freedom: float = 0.0  # from 0 to 1, how surely it travels on its own

    @cached_property
    def centre(self) -> complex:
        return complex(self.points.mean())

    @cached_property
    def radius(self) -> float:
        return max(2.0, float(np.abs(self.points - self.centre).mean()))


def spread_points(weights: np.ndarray, count: int) -> np.ndarray:
    """So many pixels, as densely as a map of weights says. The same map gives the same ones."""
    total = weights.cumsum(dtype=float)
    shares = (np.arange(count) + np.arange(count) * 0.618034 % 1 * 0.98 + 0.01) / count
    y, x = np.divmod(np.searchsorted(total, shares * total[-1]), weights.shape[1])
    return x + 1j * y


def points_of(patch: Patch, weights: np.ndarray) -> np.ndarray:
    return patch.corner + spread_points(weights[patch.box] * (patch.mask > 0), POINTS)


def match_cost(misses: np.ndarray, tolerance: np.ndarray | float) -> np.ndarray:
    """From 0 to 1, for differences of colour [..., 3]. A large one counts little, since it may be a limb."""
    squared = np.square(misses) @ np.full(3, 1 / 3, np.float32)
    return squared / (squared + np.square(tolerance))


def follow(past: Past, weights: np.ndarray, patches: list[Patch]) -> list[Mover]:
    """The patches as movers. Their points are drawn by a map of weights."""
    if not patches:
        return []
    points = np.array([points_of(patch, weights) for patch in patches])
    template = _Template(past.smooth[0], points)
    moves = [np.tile(similarity.STILL, (len(points), 1))]
    mismatch, good, in_view = [np.zeros(len(points))], [np.ones(len(points), bool)], [np.ones(len(points), bool)]
    held = good[0]
    for index, earlier in enumerate(past.smooth[1:], 1):
        expected = _extrapolated(moves, past.ticks, template.centre)
        stride = np.abs(similarity.moved(template.centre, expected) - similarity.moved(template.centre, moves[-1]))
        reach = np.minimum(2 + 0.6 * stride, 1.5 * template.radius) if index > 1 else template.radius
        guesses = np.stack(np.broadcast_arrays(expected[:, :1], expected[:, 1:] + reach * SEARCH), -1)
        if index <= len(past.travel):
            guesses = np.concatenate([move_by_flow(past.travel[index - 1], points)[:, None], guesses], 1)
        move = template.best(guesses, earlier, 0.6 if index <= len(past.travel) else 0.95)
        for _ in range(ROUNDS):
            move = template.refined(move, expected, earlier)
        cost, visible = template.mismatch(move, earlier)
        mismatch.append(cost)
        in_view.append(visible > 0.25)
        good.append(held & in_view[-1] & (cost < LOST + 0.15 * (index == 1)))
        held = held & (good[-1] | good[-2])
        moves.append(np.where(good[-1][:, None], move, expected))
    known = np.logical_or.accumulate(good[::-1])[::-1]
    paths = map(Path, *(np.stack(list(each), 1) for each in (moves, mismatch, known, in_view)), strict=True)
    return list(map(Mover, patches, points, paths, strict=True))


def covered(movers: list[Mover], index: int, size: tuple[int, int], offset: complex = 0) -> np.ndarray:
    """A mask of where the movers were in a key frame. It is wider for older ones, since limbs were elsewhere then."""
    mask = np.zeros(size[::-1], np.uint8)
    for mover in movers:
        outlines, _ = cv2.findContours(mover.patch.mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
        slack = 3 + round(min(index, 4) * mover.radius * 0.06)
        for outline in outlines:
            then = similarity.moved(mover.patch.corner + similarity.as_complex(outline[:, 0]), mover.path.moves[index])
            polygon = [similarity.as_pairs(then + offset).clip(-1e4, 1e4).round().astype(np.int32)]
            cv2.fillPoly(mask, polygon, (255,))
            cv2.polylines(mask, polygon, True, (255,), slack)
    return mask


def move_by_flow(travel: np.ndarray, points: np.ndarray) -> np.ndarray:
    """The rigid moves back in time that most of the points [M, P] share."""
    targets = points - similarity.as_complex(similarity.values_at(travel, points))
    weights = np.ones(points.shape)
    for _ in range(3):
        move = similarity.fitted(points, targets, weights, stiffness=100)
        weights = 1 / (0.3 + np.abs(similarity.moved(points, move) - targets)) ** 1.5
    return move


def _extrapolated(moves: list[np.ndarray], ticks: np.ndarray, centre: np.ndarray) -> np.ndarray:
    """The next move back in time, at a steady velocity in space: then 1 / zoom and shift / zoom change evenly."""
    index = len(moves)
    if index == 1:
        return moves[0]
    older = max(0, index - 4)
    onward = (ticks[index] - ticks[index - 1]) / (ticks[index - 1] - ticks[older])
    both = np.array([moves[-1], moves[older]])
    depths = 1 / np.abs(both[..., :1])
    shifts = (similarity.moved(centre, both) - centre) * depths
    depth = np.clip(depths[0] + onward * (depths[0] - depths[1]), 0.3, 5)
    a = np.exp(0.8j * np.angle(moves[-1][:, :1])) / depth
    return np.concatenate([a, centre + (shifts[0] + onward * (shifts[0] - shifts[1])) / depth - a * centre], 1)


def colours_at(picture: np.ndarray, points: np.ndarray) -> np.ndarray:
    return similarity.values_at(picture, points).astype(np.float32)


class _Template:
    """How movers with the points [M, P] look in the last frame."""

    def __init__(self, last: np.ndarray, points: np.ndarray) -> None:
        self.points, self.size = points.astype(np.complex64), pictures.size_of(last)
        self.centre = points.mean(1, keepdims=True)
        self.radius = np.maximum(np.abs(points - self.centre).mean(1, keepdims=True), 2)
        self.colours, right, left, below, above = (colours_at(last, points + step) for step in (0, 1, -1, 1j, -1j))
        slope = (right - left + 1j * (below - above)) / 2
        contrast = self.colours.std(1).mean(1, keepdims=True)
        self.tolerance = np.clip(8 + 0.6 * contrast, 0, 21) + 0.8 * np.abs(slope).mean(-1)
        lever = np.conj(slope) * ((points - self.centre) / self.radius)[..., None]
        by_shift_zoom_and_turn = np.stack([slope.real, slope.imag, lever.real, -lever.imag], -1)
        self.jacobian = by_shift_zoom_and_turn.reshape(len(points), -1, 4).astype(np.float32)

    def mismatch(self, move: np.ndarray, earlier: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """And the share of each mover that was in view."""
        places = similarity.moved(self.points, move)
        visible = similarity.inside(places, self.size)
        cost = match_cost(colours_at(earlier, places) - self.colours, self.tolerance)
        return (cost * visible).sum(1) / np.maximum(visible.sum(1), 1), visible.mean(1)

    def best(self, guesses: np.ndarray, earlier: np.ndarray, favour: float) -> np.ndarray:
        """Of the moves [M, G, 2], each mover's best. The first one's cost is multiplied by `favour`."""
        few = np.s_[:, None, ::2]
        places = similarity.moved(self.points[few], guesses.astype(np.complex64))
        costs = match_cost(colours_at(earlier, places) - self.colours[few], self.tolerance[few])
        costs[~similarity.inside(places, self.size)] = 0.3
        costs[:, 0] *= favour
        return guesses[np.arange(len(guesses)), costs.mean(-1).argmin(1)]

    def refined(self, move: np.ndarray, expected: np.ndarray, earlier: np.ndarray) -> np.ndarray:
        """One robust Gauss-Newton step. The worse the match, the more zoom and turn keep to the expected."""
        places = similarity.moved(self.points, move)
        misses = self.colours - colours_at(earlier, places)
        weights = (1 - match_cost(misses, self.tolerance)) ** 2 * similarity.inside(places, self.size)
        weights, misses = weights.repeat(3, 1) / 3, misses.reshape(len(move), -1)
        weighted = (self.jacobian * weights[..., None]).swapaxes(1, 2)
        prior = (20 + 60 * (weights * misses**2).mean(1, keepdims=True)) * np.array([0.05, 0.05, 1.5, 4])
        apart = (expected[:, :1] / move[:, :1] - 1) * self.radius
        pull = np.concatenate([np.zeros((len(move), 2)), apart.real, apart.imag], 1)
        system = weighted @ self.jacobian + prior[..., None] * np.eye(4)
        step = np.linalg.solve(system, weighted @ misses[..., None] + (prior * pull)[..., None])[..., 0].clip(-2, 2)
        a = 1 + (step[:, 2:3] + 1j * step[:, 3:]) / np.maximum(self.radius, 8)
        update = np.concatenate([a, self.centre * (1 - a) + step[:, :1] + 1j * step[:, 1:2]], 1)
        return similarity.composed(update, move)
