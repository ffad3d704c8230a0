"""The chance that an object enters a zone or comes near another: the probability of the futures in which it does."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from .encounters import bounds_of, entry_steps, meeting_steps, overlap
from .errors import StochnetError

AT_ONCE = 2**16  # pairs of futures


class Chances(NamedTuple):
    probability: np.ndarray
    seconds: np.ndarray  # the expected time if it happens: 0 if it is so already, and NaN if it never does


@dataclass
class Outlook:
    """N examples with n futures each. Points are complex numbers, and each path begins at the present."""

    paths: np.ndarray  # [N, n, J, 1 + T]
    weights: np.ndarray  # [N, n]
    seconds: np.ndarray  # [N, 1 + T]; NaN at an unknown rate
    moments: list[np.ndarray]  # the examples of each source and frame
    joint: bool  # whether future k of a moment's examples is one future of their scene

    def entering(self, polygon: np.ndarray, within: float | None = None) -> Chances:
        """[N]. A body is in a zone if any of its joints is."""
        steps = entry_steps(self.paths.reshape(-1, self.paths.shape[-1]), polygon @ (1, 1j))
        steps = steps.reshape(self.paths.shape[:3]).min(2, initial=np.inf)
        example, future = np.nonzero(np.isfinite(steps))
        return self._summed(example, len(steps), example, steps[example, future], self.weights[example, future], within)

    def meeting(self, distance: float, within: float | None = None) -> tuple[np.ndarray, Chances]:
        """The pairs of examples [P, 2] that may meet, each once."""
        known = np.isfinite(self.paths)
        with np.errstate(invalid="ignore"):
            centres = np.where(known, self.paths, 0).sum(2) / known.sum(2)
        bounds, found = bounds_of(centres), []
        for pairs in self._pairs_in_reach(centres, distance):
            first, second = pairs.T
            if self.joint:
                pair, own = np.nonzero(overlap(bounds[first], bounds[second], distance))
                other = own
            else:
                pair, own, other = np.nonzero(overlap(bounds[first, :, None], bounds[second, None], distance))
            first, second = first[pair], second[pair]
            steps = meeting_steps(centres[first, own] - centres[second, other], distance)
            weights, meets = self.weights[first, own], np.isfinite(steps)
            if not self.joint:
                weights = weights * self.weights[second, other]
            chances = self._summed(pair[meets], len(pairs), first[meets], steps[meets], weights[meets], within)
            found.append([each[chances.probability > 0] for each in (pairs, *chances)])
        pairs, probability, seconds = (np.concatenate(column) for column in zip(*found, strict=True))
        return pairs, Chances(probability, seconds)

    def _pairs_in_reach(self, centres: np.ndarray, distance: float) -> Iterator[np.ndarray]:
        """A few at a time. All the futures of one of the two must not lie far from all those of the other."""
        bounds = bounds_of(centres.reshape(len(centres), centres.shape[1] * centres.shape[2]))
        size, pairs = max(1, AT_ONCE // centres.shape[1] ** (1 if self.joint else 2)), []
        for members in self.moments:
            in_reach = overlap(bounds[members, None], bounds[members], distance)
            pairs.append(members[np.argwhere(np.triu(in_reach, 1))])
        every = np.concatenate(pairs)
        yield from np.split(every, range(size, len(every), size))

    def _summed(
        self,
        group: np.ndarray,
        groups: int,
        example: np.ndarray,
        steps: np.ndarray,
        weights: np.ndarray,
        within: float | None,
    ) -> Chances:
        """From the futures in which it happens, each with its group, its example, its step and its weight."""
        whole = np.minimum(steps.astype(int), self.seconds.shape[1] - 2)
        before, after = self.seconds[example, whole], self.seconds[example, whole + 1]
        seconds = np.where(steps > 0, before + (steps - whole) * (after - before), 0)
        if within is not None:
            self._check(within)
            weights = weights * (seconds <= within + 1e-9)
        probability, total = (np.bincount(group, each, groups).astype(float) for each in (weights, weights * seconds))
        return Chances(probability.clip(0, 1), total / np.where(probability > 0, probability, np.nan))

    def _check(self, within: float) -> None:
        if np.isnan(self.seconds).any():
            raise StochnetError("`within` is in seconds, and this forecast has no frame rate. Leave it out.")
        horizon = self.seconds[:, -1].min(initial=np.inf)
        # Steps fall on whole frames, so the last may come a little earlier than the model's horizon.
        if not 0 <= within <= horizon * (1 + 0.5 / (self.seconds.shape[1] - 1)):
            raise StochnetError(f"`within` is {within:g} s, and must be from 0 to the horizon of {horizon:g} s.")


def as_polygon(corners: Any, name: str = "A zone") -> np.ndarray:
    """[corners, 2], checked."""
    try:
        polygon = np.array(corners, float)
    except TypeError, ValueError, OverflowError:
        polygon = np.empty(0)
    if polygon.ndim != 2 or polygon.shape[1] != 2 or not np.isfinite(polygon).all():
        raise StochnetError(f"{name} must be a list of corners, such as [[0, 0], [80, 0], [80, 50], [0, 50]].")
    if len(polygon) < 3 or np.linalg.matrix_rank(polygon - polygon[0]) < 2:
        raise StochnetError(f"{name} has no area. It needs three or more corners that are not on one line.")
    return polygon


def as_distance(distance: Any) -> float:
    if not (isinstance(distance, int | float | np.number) and 0 < distance < np.inf):
        raise StochnetError(f"The distance that counts as near is {distance!r:.40}, and must be a number above 0.")
    return float(distance)
