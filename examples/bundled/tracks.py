"""Train the bundled `tracks` model, on the UCY recordings and simulated crowds.

python examples/bundled/tracks.py ETH_UCY_FOLDER RUN
"""

import sys
from pathlib import Path

import numpy as np

import stochnet
from stochnet.core.clip import Dataset
from stochnet.core.options import InputOptions
from stochnet.readers import read_source
from stochnet.store.store import write_store
from stochnet.synthetic.crowds import crowd

UCY = ("crowds_", "students", "uni_")
SETTINGS = {"scale_free": True, "step_seconds": 0.4, "steps": 8000, "stretch": 0.35, "jitter": 0.2, "blind": 0.15}


def prepare(folder: Path, store: Path) -> None:
    # The `eth` fold has every UCY recording, each cut into a training and a validation part.
    clips = [clip for clip in read_source(folder / "eth", InputOptions()).clips if clip.name.startswith(UCY)]
    random = np.random.default_rng(0)
    for number in range(66):
        clips.append(crowd(f"simulated{number}", random))
        clips[-1].split = "train" if number < 60 else "val"
    for clip in clips:
        clip.background = clip.homography = clip.size = None
    write_store(Dataset("ucy-and-simulated", clips), store)


if __name__ == "__main__":
    prepare(Path(sys.argv[1]), store := Path("data/bundled-tracks.h5"))
    stochnet.train("tracks", store, sys.argv[2], settings=SETTINGS, resume=True)
