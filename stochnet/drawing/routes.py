"""The few ways that an object is likely to take: its futures with near copies merged, steadied from frame to frame.

A path is complex [T]: its offset from the object at each step.
"""

from dataclasses import dataclass, field

import numpy as np

MOST_ROUTES = 3
# Two futures are copies if they keep within this much of their length, plus this much of the object's size.
PER_LENGTH, PER_SIZE = 0.22, 0.25
ALONG = 0.35  # how much a difference of pace counts, beside one of direction
LOYALTY = 1.5  # by which a route that is on show is favoured over a new one
STEADY_SECONDS = 0.25  # over which shapes and chances are averaged
FORGOTTEN_BELOW = 0.02


@dataclass
class Route:
    path: np.ndarray
    chance: float
    key: object = field(default_factory=object)  # the same from frame to frame
    percent: int = 0  # as it is on show, which changes less often than the chance


@dataclass(frozen=True)
class Sight:
    """How an object is seen, which decides what counts as a copy."""

    size: float
    room: np.ndarray  # to the picture's left, top, right and bottom border. Paths beyond it cannot be told apart

    def copies(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """[N, M], judged at a few of the steps."""
        first, second = self._visible(first)[:, None], self._visible(second)
        middle = (first + second) / 2
        apart = (first - second) * np.exp(-1j * np.angle(middle))
        allowed = PER_LENGTH * np.abs(middle).sum(-1) + PER_SIZE * self.size * middle.shape[-1]
        return np.hypot(ALONG * apart.real, apart.imag).sum(-1) <= allowed

    def _visible(self, paths: np.ndarray) -> np.ndarray:
        points = paths[:, :: -max(1, paths.shape[1] // 3)]
        beyond = np.stack([-points.real, -points.imag, points.real, points.imag], -1) / self.room
        return points / beyond.max(-1, initial=1)


def updated(
    routes: list[Route], futures: np.ndarray, weights: np.ndarray, sight: Sight, elapsed: float, in_scenes: bool = False
) -> list[Route]:
    """The routes after another forecast, likeliest first. Their chances never add up to more than 1."""
    share = 1 - np.exp(-elapsed / STEADY_SECONDS) if routes else 1.0
    seeds = np.concatenate([np.reshape([route.path for route in routes], (-1, futures.shape[1])), futures])
    copies = sight.copies(seeds, seeds)
    favour = np.where(np.arange(len(seeds)) < len(routes), LOYALTY, 1.0)
    following = [Route(route.path, route.chance * (1 - share), route.key, route.percent) for route in routes]
    free, holds = weights.astype(float), copies[:, len(routes) :]
    for _ in range(MOST_ROUTES):
        seed = int((favour * (holds @ free)).argmax())
        members = holds[seed] * free
        if not (chance := members.sum()) > 0:
            break
        # The mean of passing someone on the left and on the right would go through them.
        path = futures[members.argmax()] if in_scenes else members @ futures / chance
        if seed < len(routes):
            route = following[seed]
            route.path, route.chance = route.path + share * (path - route.path), route.chance + share * chance
        else:
            following.append(Route(path, share * chance))
        free, favour[seed] = free - members, 0
    # Routes that have drifted together become the likelier one.
    for later in range(len(routes) - 1, 0, -1):
        if copies[later, :later].any():
            following[copies[later, :later].argmax()].chance += following[later].chance
            following[later].chance = 0
    kept = [route for route in following if route.chance >= FORGOTTEN_BELOW]
    return sorted(kept, key=lambda route: -route.chance)
