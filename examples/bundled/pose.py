"""Train the bundled `pose` model, on motion capture seen through random cameras and on model-labelled open clips.

python examples/bundled/pose.py CMU_FOLDER VIDEO_FOLDER RUN      # the folders cmu/ and open_licensed/
"""

import dataclasses
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import stochnet
from stochnet.core.clip import Clip, Dataset, Track
from stochnet.skeleton import convert
from stochnet.skeletons import PENN_ACTION
from stochnet.store.store import write_store
from stochnet.synthetic.restaging import FPS, restaged

CLIPS, SECONDS, EVERY = 16_000, 3.2, 2  # how many are filmed, their length, and the frames between the rows kept
VIDEOS = ("pose2sim", "sports2d", "intel/asl_gestures")
SETTINGS = {"width": 272, "depth": 4, "decoder_width": 256, "turn": 0.02, "stretch": 0.05, "pace": 0.0}
SETTINGS |= {"momentum": True, "softening": 0.05, "central": 0.05, "stray": 0.005}
SETTINGS |= {"steps": 32_000, "batch_size": 128, "weight_decay": 0.02, "validations": 4}


def filmed(folder: Path) -> Iterator[Clip]:
    takes = [clip.tracks[0].points for clip in stochnet.read(folder, fps=FPS)]
    by_split = {"train": [take for number, take in enumerate(takes) if number % 15], "val": takes[::15]}
    for number in range(CLIPS):
        split = "train" if number % 30 else "val"
        poses = restaged(by_split[split], np.random.default_rng(number), SECONDS)[::EVERY]
        rows = np.flatnonzero(np.isfinite(poses).any((1, 2)))
        yield Clip(f"cmu-{number}", [Track("0", EVERY * rows, poses[rows])], PENN_ACTION, fps=FPS, split=split)


def labelled(folder: Path) -> Iterator[Clip]:
    for clip in (clip for name in VIDEOS for clip in stochnet.read(folder / name, detect="poses")):
        tracks = [
            dataclasses.replace(track, points=convert(track.points, clip.skeleton, PENN_ACTION), split=None)
            for track in clip.tracks
        ]
        yield Clip(clip.name, tracks, PENN_ACTION, fps=clip.fps, split="train")


if __name__ == "__main__":
    if not (store := Path("data/bundled-pose.h5")).exists():
        real = [clip for clip in labelled(Path(sys.argv[2])) if clip.tracks]
        write_store(Dataset("open", real), store.with_stem("bundled-pose-real"))
        write_store(Dataset("cmu-and-open", [*real, *filmed(Path(sys.argv[1]))]), store)
    stochnet.train("pose", store, sys.argv[3], settings=SETTINGS, resume=True)
