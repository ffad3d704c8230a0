"""Simulated vehicles, cyclists, walkers and players. Points are complex numbers, in metres."""

from dataclasses import dataclass

import numpy as np

from .routes import SPACING, Route

RATE = 10  # points a second


@dataclass
class Mover:
    kind: str
    start: float  # in seconds
    points: np.ndarray  # [T], at `RATE`


@dataclass(frozen=True)
class Kind:
    size: tuple[float, float, float]  # length, width and height
    speed: float  # when nothing is in the way
    acceleration: float
    cornering: float  # the most sideways acceleration
    headway: float  # in seconds; 0 for those who step aside and do not queue


KINDS = {
    "person": Kind((0.5, 0.6, 1.7), 1.3, 1.2, 1.5, 0),
    "bicycle": Kind((1.7, 0.6, 1.7), 4.0, 1.0, 1.5, 0.5),
    "motorcycle": Kind((2.0, 0.8, 1.6), 12.0, 2.5, 3.0, 0.8),
    "car": Kind((4.4, 1.8, 1.5), 11.0, 1.8, 2.5, 1.2),
    "truck": Kind((9.0, 2.5, 3.2), 10.0, 1.0, 1.8, 1.6),
}


def traffic(
    routes: list[Route], random: np.random.Generator, seconds: float, arrivals: float, pace: float
) -> list[Mover]:
    """So many `arrivals` a second follow their routes by the intelligent driver model (Treiber et al. 2000).

    They slow for bends, queue, wait at lights or give way, drift sideways, walk in pairs and pause.
    """
    count, shares = max(2, round(arrivals * seconds)), np.array([route.share for route in routes])
    which, starts = random.choice(len(routes), count, p=shares / shares.sum()), random.uniform(-20, seconds, count)
    names = [str(random.choice(routes[number].kinds)) for number in which]
    hurry = np.exp(random.normal(0, 0.17, count))
    for follower in (number for number in range(1, count) if names[number - 1] == "person" and random.random() < 0.3):
        which[follower], starts[follower], names[follower], hurry[follower] = (
            each[follower - 1] for each in (which, starts, names, hurry)
        )
    kinds = [KINDS[name] for name in names]
    length, free, power, cornering, headway = np.array(
        [(k.size[0], k.speed, k.acceleration, k.cornering, k.headway) for k in kinds]
    ).T
    free, walks = free * hurry * np.where(free > 5, pace, 1), headway == 0
    power, cornering = (each * hurry * np.exp(random.normal(0, 0.25)) for each in (power, cornering))

    points = np.concatenate([route.points for route in routes])
    headings = np.concatenate([np.exp(1j * np.angle(np.gradient(route.points))) for route in routes])
    radii = np.concatenate([_radius_ahead(route.points) for route in routes])
    first = np.cumsum([0, *(len(route.points) for route in routes)])[which]
    end, width, stop_line, phase = np.array(
        [((len(r.points) - 2) * SPACING, r.width, r.stop_line, r.phase) for r in routes]
    )[which].T
    cycle, restless = random.choice([0, 0, random.uniform(12, 40)]), np.exp(random.uniform(-1.2, 0.8))

    along, speed = np.zeros(count), np.minimum(free, np.sqrt(cornering * radii[first]))
    aside, drift, mood, waiting = (
        width * random.normal(size=count),
        np.zeros(count),
        np.zeros(count),
        np.full(count, -np.inf),
    )
    wanted_aside, ticks = aside.copy(), np.arange(-20 * RATE, int(seconds * RATE))
    paths = np.full((len(ticks), count), np.nan, complex)
    for row, now in enumerate(ticks / RATE):
        here = np.flatnonzero((starts <= now) & (along < end))
        if not len(here):
            continue
        index, share = np.divmod(along[here] / SPACING, 1)
        index = first[here] + index.astype(int)
        heading = headings[index] + share * (headings[index + 1] - headings[index])
        place = paths[row, here] = (
            points[index] + share * (points[index + 1] - points[index]) + 1j * heading * aside[here]
        )
        others = (place - place[:, None]) * heading.conj()[:, None]  # as each sees them, with x ahead
        closing = speed[here, None] - speed[here] * (heading * heading.conj()[:, None]).real

        in_lane = (
            (others.real > 0.1) & (np.abs(others.imag) < 1.3) & (closing <= speed[here, None]) & ~walks[here, None]
        )
        gaps = np.where(in_lane, others.real - (length[here, None] + length[here]) / 2, 200)
        gap, approach = gaps.min(1), closing[np.arange(len(here)), gaps.argmin(1)]
        to_line = stop_line[here] - along[here]
        if cycle:
            held = (now // cycle) % 2 != phase[here]
        else:
            crossing = (
                (np.abs(others - 6) < 11) & (along[here] > stop_line[here]) & (np.abs(closing) > 1) & ~walks[here]
            )
            held = crossing.any(1)
        stops = held & (to_line > speed[here] ** 2 / 7) & (to_line < gap)
        gap, approach = np.where(stops, to_line + 1, gap), np.where(stops, speed[here], approach)

        pauses = random.random(len(here)) < np.where(walks[here], 0.008, 0.001) * restless / RATE
        waiting[here[pauses]] = now + random.exponential(12, pauses.sum())
        mood[here] += -0.02 * mood[here] + 0.016 * restless * random.normal(size=len(here))
        limit = np.minimum(free[here] * np.exp(mood[here]), np.sqrt(cornering[here] * radii[index]))
        room = np.where(walks[here], 0.3, 1.5) + speed[here] * np.maximum(
            0, headway[here] + approach / (3 * np.sqrt(power[here]))
        )
        push = power[here] * (1 - (speed[here] / limit) ** 3 - (room / np.maximum(gap, 0.2)) ** 2)
        push = np.where(waiting[here] > now, -1.2 * np.minimum(speed[here], 1.5), np.maximum(push, -4))
        speed[here] = np.maximum(0, speed[here] + push / RATE)
        along[here] += speed[here] / RATE

        meets = (
            (others.real > 0) & (others.real < 1 + 2.5 * closing) & (np.abs(others.imag) < 0.8) & (free[here, None] < 7)
        )
        changes = random.random(len(here)) < 0.1 / RATE
        wanted_aside[here] += (
            changes * random.normal(0, 0.7 * width[here]) - (meets * np.sign(others.imag)).sum(1).clip(-1, 1) * 0.04
        )
        turning = np.clip(0.4 * (wanted_aside[here] - aside[here]), -0.3, 0.3) * np.minimum(speed[here], 2)
        drift[here] += 0.15 * (turning - drift[here]) + 0.012 * restless * np.minimum(speed[here], 1) * random.normal(
            size=len(here)
        )
        aside[here] += drift[here] / RATE
    seen = np.isfinite(paths)
    return [
        Mover(name, ticks[rows.argmax()] / RATE, path[rows])
        for name, path, rows in zip(names, paths.T, seen.T, strict=True)
        if rows.sum() > 3
    ]


def _radius_ahead(points: np.ndarray) -> np.ndarray:
    """The radius of the bend at each point, or less where one must already brake for a tighter one."""
    turns = np.abs(np.gradient(np.unwrap(np.angle(np.gradient(points))))) / SPACING
    braking = 1.2 * SPACING * np.arange(len(points))
    return np.minimum.accumulate((1 / (turns + 1e-4) + braking)[::-1])[::-1] - braking


def bystanders(random: np.random.Generator, seconds: float, count: int, radius: float) -> list[Mover]:
    """People who stand about, shift their feet, and now and then take a few steps."""
    ticks, movers = int(seconds * RATE), []
    for _ in range(count):
        steps = random.normal(0, random.uniform(0, 0.01), (ticks, 2)) @ np.array([1, 1j])
        for start in random.integers(ticks, size=random.poisson(seconds / 120)):
            steps[start : start + random.integers(10, 80)] += random.uniform(0.04, 0.13) * 1j ** random.uniform(0, 4)
        steps = np.convolve(steps, np.hanning(12) / 5.5, "same")
        movers.append(Mover("person", 0, complex(*random.normal(0, radius, 2)) + steps.cumsum()))
    return movers


def pitch(random: np.random.Generator, seconds: float) -> list[Mover]:
    """Players keep a formation that shifts with the ball, and the nearest run for it."""
    size, count = random.uniform(12, 45), random.integers(6, 23)
    posts = size * (random.uniform(-0.6, 0.6, count) + 0.6j * random.uniform(-0.8, 0.8, count))
    places, velocity, runs, ball, aim = posts.copy(), np.zeros(count, complex), np.zeros(count, complex), 0j, 0j
    paths = np.empty((int(seconds * RATE), count), complex)
    for row in range(len(paths)):
        if random.random() < 0.3 / RATE:
            aim = 0.8 * aim + size * complex(*random.normal(0, (0.35, 0.25)))
        ball += 0.12 * (aim - ball)
        anew = random.random(count) < 0.25 / RATE
        runs[anew] = random.normal(0, size / 9, (anew.sum(), 2)) @ np.array([1, 1j])
        goals = np.where(np.abs(places - ball).argsort().argsort() < 2, ball, posts + 0.45 * ball + runs)
        wanted = 0.4 * (goals - places)
        velocity += 0.09 * (wanted / np.maximum(1, np.abs(wanted) / 6) - velocity)
        places = paths[row] = places + velocity / RATE
    return [Mover("person", 0, path) for path in paths.T]
