"""Train the bundled `frames` model, on openly licensed clips and on imitations made from them.

python examples/bundled/frames.py OPEN_LICENSED_FOLDER RUN
"""

import sys
from pathlib import Path

import stochnet
from stochnet.core.options import InputOptions
from stochnet.readers import read_source
from stochnet.store.store import write_store

VALIDATION = ("brother", "learn", "SinglePerson_cam03", "people-detection")
UNUSED = ("bottle-detection",)  # a fifth of all frames, and nearly still
SETTINGS = {"imitate": 0.85, "passers_by": 0.55, "blind": 0.3, "latent": 32, "stray": 0.03, "softening": 0.1}
SETTINGS |= {"steps": 2000, "batch_size": 32, "reuse": 20, "learning_rate": 2e-3, "weight_decay": 0.05}
SETTINGS |= {"validations": 3, "validation_examples": 128}


def prepare(folder: Path, store: Path) -> None:
    dataset = read_source(folder, InputOptions())
    dataset.clips = [clip for clip in dataset.clips if not clip.name.endswith(UNUSED)]
    for clip in dataset.clips:
        clip.split = "val" if clip.name.endswith(VALIDATION) else "train"
    write_store(dataset, store)


if __name__ == "__main__":
    prepare(Path(sys.argv[1]), store := Path("data/bundled-frames.h5"))
    stochnet.train("frames", store, sys.argv[2], settings=SETTINGS, resume=True)
