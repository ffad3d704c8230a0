"""Simulated people in three dimensions, who walk, turn, stop and wave. Limbs are rigid, and standing feet stay put."""

import numpy as np

from ..core.clip import Clip, Dataset, Track
from ..skeletons import CMU_15

FPS = 30.0
ACTIONS = {"walk": 0.45, "turn": 0.3, "stop": 0.1, "wave": 0.15}
STANCE = 0.6  # the share of a stride for which a foot is on the floor
# Metres, for a person of middling size.
THIGH, UPPER_ARM, FOREARM, TRUNK, HEAD, SHOULDER, HIP, ANKLE = 0.43, 0.29, 0.25, 0.5, 0.2, 0.18, 0.1, 0.07
UP = np.array([0.0, 0, 1])


def walkers_3d(clips: int = 60, seconds: float = 10, seed: int = 0) -> Dataset:
    """One person a clip, in metres with z up. Each takes up another action every second or two."""
    random, frames = np.random.default_rng(seed), round(seconds * FPS)
    made = []
    for number in range(clips):
        track = Track("0", np.arange(frames), _poses(random, frames) * random.uniform(0.9, 1.1))
        made.append(Clip(f"walker{number}", [track], CMU_15, fps=FPS, units="m", up="z"))
    return Dataset("simulated", made, "simulated walkers")


def _poses(random: np.random.Generator, frames: int) -> np.ndarray:
    """[T, 15, 3]. Places on the floor are complex numbers."""
    stride = FPS * random.uniform(1.0, 1.15)  # frames
    margin = round(2 * stride)  # a foot aims at where the body will be, also past the last frame
    speed, turning, waving = _intentions(random, frames + 2 * margin)
    facing = np.exp(1j * (random.uniform(0, 2 * np.pi) + np.cumsum(turning) / FPS))
    path = np.cumsum(speed * facing) / FPS + complex(*random.uniform(-3, 3, 2))
    forward, leftward = _in_space(facing), _in_space(1j * facing)
    sides, phase = {"left": 1, "right": -1}, np.arange(len(path)) / stride + random.uniform()
    ankles = {side: _ankle(path + sign * 1j * HIP * facing, phase + sign / 4) for side, sign in sides.items()}

    # The pelvis is as high as both legs allow, with the knees a little bent.
    apart = {side: _in_space(path) + sign * HIP * leftward - ankles[side] for side, sign in sides.items()}
    heights = [np.sqrt((1.97 * THIGH) ** 2 - (gap[:, :2] ** 2).sum(1)) - gap[:, 2] for gap in apart.values()]
    joints = {"pelvis": _in_space(path, np.minimum(*heights))}
    upright = _tilted(UP, forward, 0.06 * speed)
    joints["neck"] = joints["pelvis"] + TRUNK * upright
    joints["head"] = joints["neck"] + HEAD * upright
    waving_side, sway = random.choice(list(sides)), np.sin(np.arange(len(path)) / FPS * random.uniform(9, 12))
    for side, sign in sides.items():
        hip, shoulder = joints["pelvis"] + sign * HIP * leftward, joints["neck"] + sign * SHOULDER * leftward
        swing = 1.2 * (apart[side] * forward).sum(1)  # an arm goes forward as its leg goes back
        raised = waving * (side == waving_side)
        upper = _tilted(_tilted(-UP, forward, swing), sign * leftward, 0.1 + 1.5 * raised)
        lower = _tilted(_tilted(-UP, forward, swing + 0.3), sign * leftward, 0.1 + (2.7 + 0.4 * sway) * raised)
        elbow, knee = shoulder + UPPER_ARM * upper, _knee(hip, ankles[side], forward)
        own = {"shoulder": shoulder, "elbow": elbow, "wrist": elbow + FOREARM * lower}
        own |= {"hip": hip, "knee": knee, "ankle": ankles[side]}
        joints |= {f"{side}_{name}": place for name, place in own.items()}
    return np.stack([joints[name] for name in CMU_15.joints], axis=1)[margin:-margin]


def _intentions(random: np.random.Generator, frames: int) -> np.ndarray:
    """[3, T]: metres a second, radians a second, and how far the waving arm is raised."""
    pace, rows = random.uniform(0.8, 1.25), list[tuple[float, float, float]]()
    ease = np.hanning(round(0.8 * FPS))
    while len(rows) < frames + len(ease):
        action = str(random.choice(list(ACTIONS), p=list(ACTIONS.values())))
        turning = random.choice([-1, 1]) * random.uniform(0.6, 1.3)
        row = {"walk": (pace, 0, 0), "turn": (0.8 * pace, turning, 0), "stop": (0, 0, 0), "wave": (0, 0, 1)}[action]
        rows += [row] * round(FPS * random.uniform(1.2, 2.5))
    return np.array([np.convolve(column, ease / ease.sum(), "valid")[:frames] for column in np.array(rows).T])


def _ankle(under_hip: np.ndarray, phase: np.ndarray) -> np.ndarray:
    """The foot stands where the hip will pass in the middle of the stance, and then swings to the next such place."""
    stride = np.floor(phase)
    here, there = (np.interp(stride + ahead + STANCE / 2, phase, under_hip) for ahead in (0, 1))
    swung = np.clip((phase - stride - STANCE) / (1 - STANCE), 0, 1)
    lift = 0.08 * np.abs(there - here) * np.sin(np.pi * swung) ** 2
    return _in_space(here + (there - here) * (1 - np.cos(np.pi * swung)) / 2, ANKLE + lift)


def _knee(hip: np.ndarray, ankle: np.ndarray, forward: np.ndarray) -> np.ndarray:
    """Thigh and shin are equally long, so the knee lies in front of the middle."""
    half = (ankle - hip) / 2
    squared = (half**2).sum(1, keepdims=True)
    outward = forward - half * (forward * half).sum(1, keepdims=True) / squared
    return hip + half + np.sqrt(THIGH**2 - squared) * outward / np.linalg.norm(outward, axis=1, keepdims=True)


def _tilted(direction: np.ndarray, towards: np.ndarray, angle: np.ndarray) -> np.ndarray:
    """The two directions must be at a right angle."""
    return np.cos(angle)[:, None] * direction + np.sin(angle)[:, None] * towards


def _in_space(place: np.ndarray, height: np.ndarray | float = 0) -> np.ndarray:
    return np.stack(np.broadcast_arrays(place.real, place.imag, height), axis=-1)
