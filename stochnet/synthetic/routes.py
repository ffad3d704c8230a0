"""Simulated places, as the routes that lead through them. Points are complex numbers, in metres."""

from dataclasses import dataclass

import numpy as np

SPACING = 0.5  # between the points of a route
LANE = 3.3


@dataclass
class Route:
    points: np.ndarray
    kinds: tuple[str, ...]  # of those who take it
    share: float  # how often it is taken, beside the place's other routes
    width: float  # the spread of their distance from it
    stop_line: float = np.inf  # how far along it they may have to wait
    phase: int = 0  # of the traffic lights, in which they may pass that line


def smooth(corners: np.ndarray | list[complex], radius: float) -> np.ndarray:
    """Evenly spaced points along straight lines, whose corners are rounded over about `radius`."""
    points = _evenly(np.array(corners))
    reach = min(int(3 * radius / SPACING) + 1, len(points) - 1)
    weights = np.exp(-0.5 * (np.arange(-reach, reach + 1) * SPACING / radius) ** 2)
    padded = np.pad(points, reach, "reflect", reflect_type="odd")
    return _evenly(np.convolve(padded, weights / weights.sum(), "valid"))


def _evenly(points: np.ndarray) -> np.ndarray:
    along = np.append(0, np.abs(np.diff(points)).cumsum())
    return np.interp(np.arange(0, max(along[-1], 3 * SPACING), SPACING), along, points)


def streets(random: np.random.Generator, layout: str) -> list[Route]:
    """A `road`, a `junction` or a `roundabout`, with pavements along its arms."""
    count = 2 if layout == "road" else random.integers(3, 6 if layout == "roundabout" else 5)
    arms = np.exp(
        1j * (2 * np.pi * np.arange(count) / count + random.normal(0, 0.45 if layout == "road" else 0.15, count))
    )
    lanes, side = random.choice([1, 1, 2, 3] if layout == "road" else [1, 1, 2]), random.choice([-1, 1])
    centre = random.uniform(7, 26) if layout == "roundabout" else LANE * lanes + random.uniform(1, 5)
    length, bends = centre + random.uniform(45, 70), random.normal(0, 12, count) * (random.random(count) < 0.5)
    traffic = random.dirichlet(np.full(count, 2.0))

    def along(arm: int, offset: float) -> list[complex]:
        """From the arm's far end inwards."""
        near = centre + (6 if layout == "roundabout" else 0)
        return [
            arms[arm] * complex(far, offset + bend) for far, bend in ((length, bends[arm]), (near + 20, 0), (near, 0))
        ]

    routes = []
    for start, end in ((start, end) for start in range(count) for end in range(count) if start != end):
        wanted = traffic[start] * random.gamma(0.8) * (3 if (arms[start] / arms[end]).real < -0.7 else 1)
        for lane in range(lanes):
            offset = side * LANE * (lane + 0.5)
            inwards, outwards = along(start, offset), along(end, -offset)[::-1]
            middle = []
            if layout == "roundabout":
                sweep = (side * np.angle(arms[end] / arms[start])) % (2 * np.pi)
                angles = side * np.linspace(min(0.45, sweep / 2), max(sweep - 0.45, sweep / 2), 24)
                middle = list((centre + LANE * lane) * arms[start] * np.exp(1j * angles))
            points = smooth(
                [*inwards, *middle, *outwards], random.uniform(12, 25) if layout == "road" else random.uniform(3, 5)
            )
            stop_line = np.inf if layout == "road" else np.abs(points - inwards[-1]).argmin() * SPACING
            kinds = ("car",) * 12 + ("truck", "motorcycle", "bicycle")
            routes.append(Route(points, kinds, wanted / lanes, 0.3, stop_line, start % 2))
        kerb = side * (LANE * lanes + random.uniform(1.5, 3)) * random.choice([-1, 1])
        pavement = smooth([*along(start, kerb), *along(end, kerb * random.choice([-1, -1, 1]))[::-1]], 1.2)
        routes.append(
            Route(pavement, ("person",) * 5 + ("bicycle",), 0.1 * random.gamma(0.5), 0.6, length - centre, end % 2)
        )
    return routes


def square(random: np.random.Generator) -> list[Route]:
    """A campus or a square. Its paths join gates by way of a few hubs, and some people go their own way."""
    radius, cyclists = random.uniform(12, 45), random.choice([0, 0, 1, 3, 8])
    gates = radius * np.exp(1j * random.uniform(0, 2 * np.pi, random.integers(3, 8)))
    hubs = random.normal(0, radius / 3, (random.integers(1, 5), 2)) @ np.array([1, 1j])
    routes, width = [], random.uniform(0.4, 2.5)
    for start, end in ((start, end) for start in gates for end in gates if start != end):
        via = sorted({hubs[np.abs(hubs - gate).argmin()] for gate in (start, end)}, key=lambda hub: abs(hub - start))
        corners = [start, *(via if random.random() < 0.75 else []), end]
        share = random.gamma(0.6)
        routes.append(Route(smooth(corners, random.uniform(1, 4)), ("person",), 4 * share, width))
        routes.append(Route(smooth(corners, random.uniform(3, 7)), ("bicycle",), cyclists * share, width / 2))
    own_ways = sum(route.share for route in routes) * random.choice([0.1, 0.3, 1, 10])
    for _ in range(40):
        turns = random.normal(0, radius / 2.5, (random.integers(1, 6), 2)) @ np.array([1, 1j])
        points = smooth([random.choice(gates), *turns, random.choice(gates)], random.uniform(0.5, 3))
        routes.append(Route(points, ("person",), own_ways / 40, 0.2))
    return routes
