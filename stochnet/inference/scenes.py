"""Futures of a whole scene. Each gives every object one of its own futures.

Many scenes are drawn, object by object, and then clustered, as `--draw modes` does for one object.
"""

import dataclasses
from functools import reduce

import numpy as np

from ..core.forecast import PointForecast
from ..core.noise import Draws
from .compatibility import Crowd

POOL = 1000  # scenes that are drawn
CANDIDATES = 200  # of those, among which the clusters' first centres are chosen
ROUNDS = 5
STRICTNESS = 0.3  # in an object's unit, the distance from its cluster that one nat of compatibility is worth


def as_scenes(own: PointForecast, length: np.ndarray, keys: np.ndarray, weights: np.ndarray, n: int) -> PointForecast:
    """n futures of each moment, likeliest first, from its objects' `own` futures. It must hold whole moments."""
    choices, probability = np.empty((len(own), n), int), np.empty((len(own), n))
    for members in own.moments():
        members = members[keys[members].argsort()]  # so that the order of a file's rows does not matter
        crowd = Crowd.of(own.take(members), length[members])
        choices[members], probability[members] = scenes_of(crowd, weights, keys[members], n)
    points, rank = own.points[np.arange(len(own))[:, None], choices], np.tile(np.arange(n), (len(own), 1))
    return dataclasses.replace(own, points=points, rank=rank, probability=probability, draw="scenes")


def scenes_of(crowd: Crowd, weights: np.ndarray, keys: np.ndarray, n: int) -> tuple[np.ndarray, np.ndarray]:
    """Each object's future [N, n] in each scene, and the scenes' probabilities [n]."""
    objects, futures = crowd.probability.shape
    if objects == 1 and n == futures:
        order = np.argsort(-crowd.probability, kind="stable")
        return order, crowd.probability[0, order[0]]
    neighbours = _Neighbours(crowd, weights)
    return _clustered(_drawn(crowd, neighbours, Draws(keys), max(POOL, 2 * n)), crowd, neighbours, n)


def _clustered(pool: np.ndarray, crowd: Crowd, neighbours: _Neighbours, n: int) -> tuple[np.ndarray, np.ndarray]:
    """k-medians under the scenes' ADE. A centre takes for each object a central future that suits the others."""
    objects = np.arange(len(pool))[:, None]
    between = np.abs(crowd.paths[:, :, None, 1:] - crowd.paths[:, None, :, 1:]).mean(-1)  # [N, K, K]
    to_pool = np.ascontiguousarray(between[objects, pool].swapaxes(1, 2))  # [N, K, pool]

    def distances(scenes: np.ndarray) -> np.ndarray:
        return reduce(np.add, (own[futures] for own, futures in zip(to_pool, scenes, strict=True)))

    candidates = np.hstack([to_pool.sum(2).argmin(1)[:, None], pool[:, : max(n, CANDIDATES)]])
    scenes = candidates[:, _best_cover(distances(candidates), n)]
    for _ in range(ROUNDS):
        members = distances(scenes).argmin(0)[:, None] == np.arange(n)  # [pool, n]
        sizes = members.sum(0)
        means = to_pool @ (members / np.maximum(sizes, 1)).astype(np.float32)  # [N, K, n]
        for one, length in enumerate(crowd.length):
            fit = STRICTNESS * length * neighbours.compatibility(one, scenes) - means[one].T
            scenes[one] = np.where(sizes > 0, fit.argmax(1), scenes[one])
    sizes = np.bincount(distances(scenes).argmin(0), minlength=n)
    order = np.argsort(-sizes, kind="stable")
    return scenes[:, order], sizes[order] / sizes.sum()


def _best_cover(distances: np.ndarray, n: int) -> list[int]:
    """Of candidates with these distances [candidates, pool], the first, and each next that serves the pool best."""
    chosen, served = [0], distances[0]
    for _ in range(n - 1):
        chosen.append(int(np.minimum(distances, served).sum(1).argmin()))
        served = np.minimum(served, distances[chosen[-1]])
    return chosen


class _Neighbours:
    def __init__(self, crowd: Crowd, weights: np.ndarray) -> None:
        tables, (later, earlier) = crowd.tables(weights), crowd.pairs.T
        # Each pair as both of the two see it, with the neighbour's future first.
        own, other = np.append(later, earlier), np.append(earlier, later)
        order = np.lexsort((other, own))
        self._tables = np.concatenate([tables.swapaxes(1, 2), tables])[order]
        self._others, self._starts = other[order], np.searchsorted(own[order], np.arange(len(crowd.length) + 1))

    def compatibility(self, one: int, scenes: np.ndarray) -> np.ndarray:
        """[S, K] of an object's futures with scenes [objects, S], which may hold only the first objects."""
        pairs = np.arange(*self._starts[one : one + 2])
        pairs = pairs[self._others[pairs] < len(scenes)]
        return self._tables[pairs[:, None], scenes[self._others[pairs]]].sum(0)


def _drawn(crowd: Crowd, neighbours: _Neighbours, draws: Draws, count: int) -> np.ndarray:
    """Scenes [N, count]. Each object's uniform samples are evenly spaced, so its rare futures are not missed."""
    uniform_samples = (draws.uniform(count).argsort(1) + 0.5) / count
    scenes, prior = np.empty(uniform_samples.shape, int), np.log(crowd.probability + 1e-30).astype(np.float32)
    for one, uniform_sample in enumerate(uniform_samples):
        logits = prior[one] + neighbours.compatibility(one, scenes[:one])
        totals = np.exp(logits - logits.max(1, keepdims=True)).cumsum(1)
        scenes[one] = (totals < uniform_sample[:, None] * totals[:, -1:]).sum(1)
    return scenes
