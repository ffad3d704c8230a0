"""Generated walkers, players, vehicles and balls. Each is a few flat shapes whose motion is known exactly."""

from typing import NamedTuple

import cv2
import numpy as np

from .filming import integrated, log_uniform, smooth_noise

OVAL = np.exp(2j * np.pi * np.arange(10) / 10)
SQUARE = np.array([-1 - 1j, 1 - 1j, 1 + 1j, -1 + 1j])


class Part(NamedTuple):
    """A convex shape. Points are x + iy, and at time t its point z is at `turn[t] * z + place[t]`."""

    outline: np.ndarray
    colour: list[float]
    turn: np.ndarray
    place: np.ndarray


def passers_by(random: np.random.Generator, seconds: np.ndarray, size: tuple[int, int]) -> list[Part]:
    """The parts of one scene's movers, from far to near."""
    kind = random.choice(["walkers", "traffic", "mixed", "players"], p=[0.35, 0.22, 0.15, 0.28])
    count = random.integers(1, 3) if kind == "players" else int(log_uniform(random, 1, 11))
    tall = size[1] * (
        log_uniform(random, 0.3, 0.85) if kind == "players" else log_uniform(random, 0.1, 0.5 / count**0.4)
    )
    movers = []
    for _ in range(count):
        margin = 0.3 if kind == "players" else 0.03
        start = complex(*random.uniform(margin, 1 - margin, 2) * size)
        own = tall * np.exp(random.normal(0, 0.25))
        if kind == "traffic" or (kind == "mixed" and random.random() < 0.6):
            movers.append((start.imag, _vehicle(random, seconds, start, own)))
        else:
            movers.append((start.imag, _person(random, seconds, start, own, playing=kind == "players")))
    return [part for _, parts in sorted(movers, key=lambda mover: mover[0]) for part in parts]


def draw(parts: list[Part], picture: np.ndarray, time: int, view: np.ndarray, numbered: bool = False) -> None:
    """Through the homography `view`. If `numbered`, each part is drawn as its number, from 1."""
    for number, part in enumerate(parts, 1):
        corners = part.turn[time] * part.outline + part.place[time]
        corners = cv2.perspectiveTransform(corners.view(float).reshape(1, -1, 2), view)
        if np.abs(corners).max() < 4 * max(picture.shape):
            colour, edges = ([number], cv2.LINE_8) if numbered else (part.colour, cv2.LINE_AA)
            cv2.fillConvexPoly(picture, np.rint(16 * corners).astype(np.int32), colour, edges, 4)


def _colour(random: np.random.Generator) -> list[float]:
    return (255 * random.random() ** 1.5 * random.uniform(random.random() ** 0.5, 1, 3)).tolist()


def _path(
    seconds: np.ndarray, start: complex, velocity: np.ndarray, nearing: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The zoom and the place of something that nears by a share of its distance a second."""
    zoom = 1 / np.maximum(1 - integrated(nearing, seconds), 0.15)
    return zoom, start + zoom * integrated(velocity, seconds)


def _patterned(random: np.random.Generator, part: Part, count: int) -> list[Part]:
    """A part with so many patches of other colours."""
    middle, width, height = part.outline.mean(), np.ptp(part.outline.real) / 2, np.ptp(part.outline.imag) / 2
    patches = [complex(*random.uniform(-0.5, 0.5, 2)) + SQUARE * random.uniform(0.1, 0.35) for _ in range(count)]
    outlines = [middle + width * patch.real + 1j * height * patch.imag for patch in patches]
    return [part, *(part._replace(outline=outline, colour=_colour(random)) for outline in outlines)]


def _vehicle(random: np.random.Generator, seconds: np.ndarray, start: complex, tall: float) -> list[Part]:
    speed, heading = tall * log_uniform(random, 0.3, 6), random.uniform(0, 2 * np.pi)
    unsteadiness = random.choice([0, log_uniform(random, 0.05, 0.6)], p=[0.35, 0.65])
    pace, steering = (unsteadiness * smooth_noise(random, seconds, log_uniform(random, 0.05, 0.25), 2)).T
    velocity = speed * np.maximum(1 + pace, 0) * np.exp(1j * (heading + steering))
    nearing = np.sin(heading) * speed / tall * random.choice([0, random.uniform(0.05, 0.4)], p=[0.35, 0.65])
    zoom, place = _path(seconds, start, velocity, np.clip(nearing, -1.2, 1.2) * np.maximum(1 + pace, 0))
    shape = SQUARE if random.random() < 0.5 else 1.1 * OVAL
    outline = tall / 2 * (shape.real * random.uniform(0.7, 1.8) + 0.8j * shape.imag)
    if random.random() < 0.1:  # thrown
        outline, place = 0.2 * tall * OVAL, place + 2j * tall * random.random() * seconds**2
    turn = zoom * np.exp(1j * random.choice([0, 1], p=[0.7, 0.3]) * steering)
    return _patterned(random, Part(outline, _colour(random), turn, place), int(random.integers(2, 8)))


def _person(random: np.random.Generator, seconds: np.ndarray, start: complex, tall: float, playing: bool) -> list[Part]:
    walks = not playing or random.random() < 0.45
    speed = walks * random.choice([random.uniform(0.4, 1), random.uniform(1, 2.2)], p=[0.8, 0.2])  # heights a second
    unsteadiness = log_uniform(random, 0.2, 1.0) if playing else log_uniform(random, 0.04, 0.4)
    pace, steering = (unsteadiness * smooth_noise(random, seconds, log_uniform(random, 0.08, 0.4), 2)).T
    ground = speed * np.maximum(1 + pace, 0) * np.exp(1j * (random.uniform(0, 2 * np.pi) + steering))
    velocity = tall * (ground.real + 1j * random.uniform(0.05, 0.6) * ground.imag)
    zoom, hips = _path(seconds, start, velocity, ground.imag * random.uniform(0.02, 0.25))

    phase = random.uniform(0, 7) + 2 * np.pi * random.uniform(0.8, 1.1) * max(float(speed), 1) ** 0.6 * seconds
    stride = np.tanh(ground.real) * 0.65 + 0.1 * np.tanh(np.abs(ground))
    lively = log_uniform(random, 0.15, 1.2) if playing else 0.06
    gestures = lively * smooth_noise(random, seconds, log_uniform(random, 0.25, 1.2), 11).T
    bob = 0.012 * np.abs(ground) * np.cos(2 * phase) + 0.05 * gestures[0]
    hips = hips + tall * zoom * (1j * bob + 0.08 * gestures[1])
    coat, trousers, skin = (_colour(random) for _ in range(3))

    def limb(joint: np.ndarray, angle: np.ndarray, length: float, width: float, colour: list[float]) -> Part:
        """Hanging from a joint at an angle of 0."""
        outline = width * np.tanh(2 * OVAL.real) / 2 + 1j * length * (0.5 + 0.6 * OVAL.imag)
        return Part(outline, colour, tall * zoom * np.exp(1j * angle), joint)

    def end(part: Part, length: float) -> np.ndarray:
        return part.place + 1j * length * part.turn

    trunk = limb(hips, np.pi + 0.25 * gestures[2], 0.32, random.uniform(0.16, 0.26), coat)
    neck = end(trunk, 0.32)
    parts = [
        *_patterned(random, trunk, int(random.integers(3))),
        limb(neck, np.pi + 0.3 * gestures[2], 0.14, 0.11, skin),
    ]
    for side, (hip, knee, shoulder, elbow) in zip((1, -1), gestures[3:].reshape(2, 4, -1), strict=True):
        swing = side * stride * np.sin(phase)
        thigh = limb(hips + 0.04 * side * tall * zoom, swing + 0.3 * hip, 0.25, 0.11, trousers)
        bent = swing + 0.3 * knee + stride * np.maximum(-side * np.cos(phase), 0)
        arm = limb(neck + 0.07 * side * tall * zoom, 1.2 * shoulder - 0.7 * swing, 0.18, 0.07, coat)
        parts += [thigh, limb(end(thigh, 0.25), bent, 0.25, 0.08, trousers), arm]
        parts.append(limb(end(arm, 0.18), 1.2 * shoulder + elbow - swing, 0.18, 0.055, skin))
    return parts
