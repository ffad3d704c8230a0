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
SETTINGS = {"imitate": 0.85, "batch_size": 16, "steps": 10_000, "learning_rate": 1.5e-3, "validations": 20, "stray": 0}
# A short second stage brings the codes that never win back to plausible futures, and adds distant people.
SECOND_STAGE = {"stray": 0.15, "passers_by": 0.45, "fine_flow": True, "batch_size": 8, "steps": 3000, "validations": 1}
SECOND_STAGE |= {"learning_rate": 8e-4}


def prepare(folder: Path, store: Path) -> None:
    dataset = read_source(folder, InputOptions())
    dataset.clips = [clip for clip in dataset.clips if not clip.name.endswith(UNUSED)]
    for clip in dataset.clips:
        clip.split = "val" if clip.name.endswith(VALIDATION) else "train"
    write_store(dataset, store)


if __name__ == "__main__":
    prepare(Path(sys.argv[1]), store := Path("data/bundled-frames.h5"))
    first = stochnet.train("frames", store, f"{sys.argv[2]}-first", settings=SETTINGS, resume=True)
    stochnet.train("frames", store, sys.argv[2], init=first, settings=SECOND_STAGE, resume=True)
