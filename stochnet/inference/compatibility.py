"""How well one object's future goes with another's: people avoid each other, and companions stay together.

An object's future a has the probability p(a) exp(sum of c(a, b)), normalised, given the futures b of its neighbours
that were drawn before it. The compatibility c is linear in a few features of the two paths, with coefficients that
depend on the kind of pair: companions, vehicles, or boxes, which may overlap in a picture.
Points are complex numbers.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..core.encounters import closest_approach
from ..core.forecast import PointForecast
from ..tasks.cues import KIND_OF
from ..tasks.own_frame import as_complex, last_velocity

COMPATIBILITY = "compatibility"  # the name of its weights among a run's
OWN_FUTURES = 20  # the most of each object, since a pair has the square of that many combinations
STEPS = 12  # the most at which two paths are compared
NEAREST, REACH = 3, 10  # neighbours at each step, and how far away they may be

# Lengths are in the pair's own unit, which is about one step.
CLOSE = np.array([0.35, 0.7, 1.4, 2.8], np.float32)  # distances at which two may pass
APART, UNLIKE = np.array([3, 3, 8, 8]), np.array([0.3, 1, 0.3, 1])  # companions' distances, and differences of velocity
SHAPE = 3 + len(APART), len(CLOSE) + 2  # of the weights
PERSON = KIND_OF["person"]
PAIRS_AT_ONCE = 64  # so that their combinations stay in the processor's cache


@dataclass
class Crowd:
    """The N objects of one moment, each with K futures of its own."""

    paths: np.ndarray  # [N, K, 1 + T], from the present on
    probability: np.ndarray  # [N, K]
    velocity: np.ndarray  # [N]
    length: np.ndarray  # [N]: the network's unit for each
    traits: np.ndarray  # [N, 2]: whether it has wheels, and whether it has a box

    @classmethod
    def of(cls, forecast: PointForecast, length: np.ndarray) -> Crowd:
        outlook, past = forecast.outlook(), as_complex(forecast.past)
        steps = np.linspace(0, forecast.points.shape[2], 1 + min(STEPS, forecast.points.shape[2])).round().astype(int)
        paths = outlook.paths[:, :, 0, steps] - past[0, -1]  # map coordinates would lose digits in float32
        assert forecast.label is not None and forecast.box is not None
        has_wheels = [KIND_OF.get(label.lower(), PERSON) != PERSON for label in forecast.label.tolist()]
        traits = np.column_stack([has_wheels, np.isfinite(forecast.box[:, 0]) & (forecast.units == "px")])
        velocity = last_velocity(past - past[:, -1:])
        return cls(paths.astype(np.complex64), outlook.weights, velocity, length.clip(1e-9), traits)

    @cached_property
    def expected(self) -> np.ndarray:
        return (self.paths * self.probability[..., None].astype(np.float32)).sum(1)

    @cached_property
    def pairs(self) -> np.ndarray:
        """[P, 2]: each object with those before it that it may come near. P grows linearly with the crowd."""
        from scipy.spatial import KDTree

        found = []
        for places in self.expected.T:
            points = np.column_stack([places.real, places.imag])
            distance, other = KDTree(points).query(points, 1 + NEAREST)
            one, rank = np.nonzero(distance < REACH * self.length[:, None])
            found.append(np.sort(np.column_stack([one, other[one, rank]]))[:, ::-1])
        pairs = np.concatenate(found)
        return np.unique(pairs[pairs[:, 0] != pairs[:, 1]], axis=0)

    def tables(self, weights: np.ndarray) -> np.ndarray:
        """[P, K, K]: the compatibility of each pair's futures."""
        count = self.probability.shape[1]
        parts = [
            np.einsum("pf,pfab->pab", (kinds @ weights).astype(np.float32), features)
            for _, kinds, features in self.described()
        ]
        return np.concatenate([np.empty((0, count, count), np.float32), *parts])

    def described(self) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """A few pairs at a time, how much each is of each kind [P, C], and their features [P, F, K, K]."""
        for start in range(0, len(self.pairs), PAIRS_AT_ONCE):
            one, other = (pairs := self.pairs[start : start + PAIRS_AT_ONCE]).T
            unit = np.sqrt((self.length[one] ** 2 + self.length[other] ** 2) / 2).astype(np.float32)
            offsets = (self.paths[one, :, None] - self.paths[other, None]) / unit[:, None, None, None]
            expected = (self.expected[one] - self.expected[other]) / unit[:, None]
            unlike = np.abs(self.velocity[one] - self.velocity[other]) / unit
            companions = np.exp(-np.square(np.abs(expected[:, :1]) / APART) - np.square(unlike[:, None] / UNLIKE))

            passing = np.exp(-np.square(closest_approach(offsets)[:, None] / CLOSE[:, None, None]).clip(max=30))
            # How far the two part from their present offset, and from the one that is expected of them.
            parted = [np.abs(offsets - each).mean(-1) for each in (offsets[..., :1], expected[:, None, None])]
            parting = _centred(np.log1p(3 * np.stack(parted, 1)), self.probability[one], self.probability[other])
            kinds = np.column_stack([np.ones(len(pairs)), companions, self.traits[one] | self.traits[other]])
            yield pairs, kinds, np.concatenate([passing, parting], 1)


def _centred(features: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Without what either future tells alone, so that keeping together does not make middling futures likelier."""
    features = features - (features * second[:, None, None].astype(np.float32)).sum(3, keepdims=True)
    return features - (features * first[:, None, :, None].astype(np.float32)).sum(2, keepdims=True)


def fitted_weights(moments: Iterable[tuple[Crowd, np.ndarray]]) -> np.ndarray:
    """By maximum likelihood, from crowds and the future [N] of each object that came true."""
    from scipy.optimize import minimize
    from scipy.special import log_softmax

    parts = [(_given_winners(crowd, winners), crowd.probability, winners) for crowd, winners in moments]
    features, probability, winners = (np.concatenate(column) for column in zip(*parts, strict=True))
    prior, won = np.log(probability + 1e-9), np.eye(probability.shape[1])[winners]

    def loss_and_gradient(weights: np.ndarray) -> tuple[float, np.ndarray]:
        """With a standard normal prior, so that data without encounters leaves the objects independent."""
        log_chances = log_softmax(prior + features @ weights, axis=1)
        gradient = np.tensordot(np.exp(log_chances) - won, features) + weights
        return weights @ weights / 2 - (log_chances * won).sum(), gradient

    return minimize(loss_and_gradient, np.zeros(features.shape[-1]), jac=True, method="L-BFGS-B").x.reshape(SHAPE)


def _given_winners(crowd: Crowd, winners: np.ndarray) -> np.ndarray:
    """[N, K, C F]: the features of each object's futures, summed over its earlier neighbours' winners."""
    sums = np.zeros((*crowd.probability.shape, *SHAPE))
    for pairs, kinds, features in crowd.described():
        given = features[np.arange(len(pairs)), :, :, winners[pairs[:, 1]]]
        np.add.at(sums, pairs[:, 0], np.einsum("pc,pfa->pacf", kinds, given))
    return sums.reshape(*crowd.probability.shape, -1)
