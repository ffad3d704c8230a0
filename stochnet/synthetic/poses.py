"""Simulated figures who sway on the spot and then start one of three exercises, with known probabilities."""

import numpy as np

from ..core.clip import Clip, Dataset, Track
from ..core.noise import key_of
from ..skeletons import PENN_ACTION
from .figures import LOOKS, FigureVideo

EXERCISES = {"wave": 0.5, "squat": 0.3, "stride": 0.2}
SIZE = (160, 128)
FPS = 30.0
# Lengths as shares of the body's height.
ARM, LEG, TRUNK, NECK, SHOULDER, HIP = 0.17, 0.24, 0.32, 0.13, 0.11, 0.07


def synthetic_poses(clips: int = 120, rest: int = 13, exercise: int = 47, seed: int = 0) -> Dataset:
    """Each rests for `rest` frames and moves for `exercise` more. A clip's label is its exercise.

    Nothing during the rest gives the choice away, and limbs keep their lengths.
    """
    random = np.random.default_rng(seed)
    made = []
    for number in range(clips):
        label = str(random.choice(list(EXERCISES), p=list(EXERCISES.values())))
        seconds = (np.arange(rest + exercise) - (rest - 1)) / FPS
        phase = np.maximum(seconds, 0) * 2 * np.pi / random.uniform(1.4, 1.8)
        sway = 0.04 * np.sin(3 * seconds + random.uniform(0, 2 * np.pi))
        height = random.uniform(70, 90)
        places = complex(random.uniform(50, 80), random.uniform(112, 122)) + height * _poses(label, phase, sway)
        poses = np.stack([places.real, places.imag], -1)
        video = FigureVideo(poses, PENN_ACTION, int(random.integers(LOOKS)), height, SIZE, FPS)
        track = Track("0", np.arange(len(poses)), poses)
        made.append(Clip(f"gymnast{number}", [track], PENN_ACTION, video, size=SIZE, fps=FPS, label=label))
        made[-1].recording = f"{key_of(poses, video.look):016x}"  # so that no frame is painted to identify it
    return Dataset("simulated", made, "simulated poses")


def _poses(exercise: str, phase: np.ndarray, sway: np.ndarray) -> np.ndarray:
    """Joints [T, J] as complex numbers, with the floor at 0. Angles count outwards from straight down."""
    effort = (1 - np.cos(phase)) / 2
    arms, knees, step = (effort * (exercise == name) for name in EXERCISES)
    thigh, shin = 0.05 + 1.1 * knees + 0.4 * step, 0.05 - 0.6 * knees + 0.4 * step
    pelvis = (exercise == "stride") * 0.07 * (phase - np.sin(phase)) - 1j * LEG * (np.cos(thigh) + np.cos(shin))
    upright = np.exp(1j * sway)
    joints = {"head": pelvis - 1j * (TRUNK + NECK) * upright}
    for side, outwards in (("right", -1), ("left", 1)):
        shoulder = pelvis + (outwards * SHOULDER - 1j * TRUNK) * upright
        chains = [
            (("shoulder", "elbow", "wrist"), shoulder, ARM, (0.2 + 2.2 * arms + knees, 0.1 + 2.9 * arms + knees)),
            (("hip", "knee", "ankle"), pelvis + outwards * HIP, LEG, (thigh, shin)),
        ]
        for names, root, length, angles in chains:
            bones = [length * 1j * np.exp(-1j * outwards * angle) for angle in angles]
            joints |= zip((f"{side}_{name}" for name in names), np.cumsum([root, *bones], axis=0), strict=True)
    return np.stack([joints[name] for name in PENN_ACTION.joints], axis=1)
