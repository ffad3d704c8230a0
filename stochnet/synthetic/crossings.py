"""Simulated overhead scenes whose futures branch with known, unequal probabilities."""

from functools import partial

import cv2
import numpy as np

from ..core.clip import Clip, Dataset, Track

BRANCHES = {"straight": 0.5, "left": 0.3, "right": 0.2}
TURNS = {"straight": 0.0, "left": -np.pi / 2, "right": np.pi / 2}  # y points down, so left is negative
SIDE = 768
ROAD = 44
FPS = 30.0


def crossings(
    scenes: int = 12, walkers: int = 60, approach: int = 60, leave: int = 120, frame_step: int = 1, seed: int = 0
) -> Dataset:
    """Walkers reach a crossing after `approach` frames, take a branch, and go on for `leave` frames.

    A track's id ends in the name of its branch. Nothing before the crossing gives the choice away.
    """
    random = np.random.default_rng(seed)
    clips = []
    for scene in range(scenes):
        centre, angle = SIDE / 2 + random.uniform(-30, 30, 2), random.uniform(0, np.pi / 2)
        tracks = []
        for walker in range(walkers):
            branch = str(random.choice(list(BRANCHES), p=list(BRANCHES.values())))
            time = np.arange(-approach, leave + 1)
            heading = angle + random.integers(4) * np.pi / 2 + TURNS[branch] * np.clip(time / 16, 0, 1)
            path = np.cumsum(random.uniform(1.7, 2.3) * np.stack([np.cos(heading), np.sin(heading)], 1), 0)
            path += centre + random.normal(0, 3, 2) - path[min(approach + 8, len(path) - 1)]
            frames = (walker * 3 * frame_step * 4 + np.arange(len(time)))[::frame_step]
            tracks.append(Track(f"{walker}-{branch}", frames, path[::frame_step, None]))
        picture = partial(_paint, centre, angle, int(random.integers(2**31)))
        clips.append(Clip(f"crossing{scene}", tracks, background=picture, size=(SIDE, SIDE), fps=FPS))
    return Dataset("simulated", clips, "simulated crossings")


def _paint(centre: np.ndarray, angle: float, seed: int) -> np.ndarray:
    random = np.random.default_rng(seed)
    grain = cv2.resize(random.normal(0, 7, (48, 48)), (SIDE, SIDE), interpolation=cv2.INTER_CUBIC)
    picture = np.clip(np.add(random.normal((92, 132, 78), 8), grain[..., None]), 0, 255).astype(np.uint8)
    for x, y, radius in random.integers((0, 0, 8), (SIDE, SIDE, 24), (40, 3)).tolist():
        cv2.circle(picture, (x, y), radius, (52, 92, 50), -1, cv2.LINE_AA)
    for colour, width in (((205, 200, 188), ROAD + 8), ((150, 148, 146), ROAD)):
        for direction in (angle, angle + np.pi / 2):
            reach = SIDE * np.array([np.cos(direction), np.sin(direction)])
            ends = np.round([centre - reach, centre + reach]).astype(int).tolist()
            cv2.line(picture, ends[0], ends[1], colour, width, cv2.LINE_AA)
    return picture
