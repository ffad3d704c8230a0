"""Train the bundled `tracks` model, on openly licensed tracks and on simulated streets, squares and pitches.

python examples/bundled/tracks.py TRACKS_FOLDER RUN      # the folder that holds eth_ucy/ and open_licensed/
"""

import dataclasses
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy.interpolate import CubicSpline

import stochnet
from stochnet.core.clip import Clip, Dataset
from stochnet.runs.run import Run
from stochnet.store.store import write_store
from stochnet.synthetic import routes, traffic
from stochnet.synthetic.cameras import filmed
from stochnet.tasks.objects import ObjectsTask
from stochnet.training.setup import trainer_for

UCY = ("crowds_", "students", "uni_")
LAYOUTS = {"road": 0.12, "junction": 0.22, "roundabout": 0.18, "square": 0.44, "pitch": 0.04}
SCENES, VIEWS = 700, 2  # simulated scenes, and the cameras that film each
SETTINGS = {
    **{"scale_free": True, "step_seconds": 0.4, "cues": True, "memory": 8, "glimpses": 0, "compass": False, "basis": 0},
    **{"width": 256, "depth": 2, "decoder_width": 128, "anchored": True, "central": 0.25, "stray": 0.01},
    **{"reverse": 0.05, "slide": 0.3, "blind": 0.1, "steps": 50_000, "weight_decay": 0.005, "final_weight": 0},
    "final_apart": False,
}


def simulated(number: int) -> Iterator[Clip]:
    random = np.random.default_rng(number)
    layout, seconds = random.choice(list(LAYOUTS), p=list(LAYOUTS.values())), random.uniform(40, 110)
    if layout == "pitch":
        movers = traffic.pitch(random, seconds / 3)
    else:
        ways = routes.square(random) if layout == "square" else routes.streets(random, layout)
        arrivals = random.uniform(0.1, 0.5) if layout == "square" else random.uniform(0.3, 1.1)
        movers = traffic.traffic(ways, random, seconds, arrivals, random.uniform(0.6, 2.6 if layout == "road" else 1.3))
        movers += traffic.bystanders(random, seconds, random.poisson(1.2 if layout == "square" else 0.2), 10)
    radius = np.median(np.abs(np.concatenate([mover.points for mover in movers]))) * (
        1.5 if layout in ("square", "pitch") else 0.7
    )
    for view in range(VIEWS):
        clip = filmed(f"{layout}-{number}-{view}", movers, random, radius)
        yield dataclasses.replace(clip, split="val" if number % 20 == 0 else "train")


def refilmed(clip: Clip, views: int, seconds: float = 60) -> Iterator[Clip]:
    """Real people in metres, as other cameras would have seen some stretches of them."""
    random = np.random.default_rng(len(clip.tracks))
    middle = np.concatenate([track.points[:, 0] for track in clip.tracks]).mean(0)
    movers = []
    for track in (track for track in clip.tracks if len(track.frames) > 3):
        times = clip.seconds(track.frames)
        path = CubicSpline(times, (track.points[:, 0] - middle) @ [1, 1j])
        movers.append(traffic.Mover("person", times[0], path(np.arange(times[0], times[-1], 1 / traffic.RATE))))
    radius = 1.6 * np.median(np.abs(np.concatenate([mover.points for mover in movers])))
    for view in range(views):
        start = random.choice([mover.start for mover in movers])
        shown = [dataclasses.replace(each, start=each.start - start) for each in movers if each.start < start + seconds]
        yield dataclasses.replace(filmed(f"{clip.name}-{clip.split}-{view}", shown, random, radius), split=clip.split)


def real(folder: Path) -> Iterator[Clip]:
    # The `eth` fold has every UCY recording, each cut into a training and a validation part.
    for clip in stochnet.read(folder / "eth_ucy/eth"):
        if clip.name.startswith(UCY):
            yield Clip(f"{clip.name}-{clip.split}", clip.tracks, fps=clip.fps, units="m", split=clip.split)
    for name, fps in (("ultimate", None), ("basketball", 30), ("fish", 40)):
        for number, clip in enumerate(stochnet.read(folder / "open_licensed" / name, fps=fps)):
            tracks = [dataclasses.replace(track, split=None) for track in clip.tracks]
            split = "val" if number % 8 == 7 else "train"
            yield dataclasses.replace(clip, name=f"{name}-{number}", tracks=tracks, split=split)


def views_of(clip: Clip) -> int:
    """Only tracks in metres can be filmed again. The students' recordings have four times the others' people."""
    if clip.units != "m":
        return 0
    if clip.split == "val" or not clip.name.startswith(UCY):
        return 1
    return 12 if clip.name.startswith("students") else 48


def prepare(folder: Path, store: Path) -> None:
    clips = list(real(folder))
    write_store(Dataset("open", clips), store.with_stem("bundled-tracks-real"))
    clips += [view for clip in clips if views_of(clip) for view in refilmed(clip, views_of(clip))]
    clips += [clip for number in range(SCENES) for clip in simulated(number)]
    write_store(Dataset("open-and-simulated", [clip for clip in clips if clip.tracks]), store)


def learn_encounters(folder: Path, run: Run) -> None:
    """Simulated walkers pass through each other, so which futures go together is learned from real ones and traffic."""
    people = [clip for clip in real(folder) if clip.name.startswith(UCY)]
    roads = [
        clip for number in range(12) for clip in simulated(number) if not clip.name.startswith(("square", "pitch"))
    ]
    clips = [*people, *(view for clip in people for view in refilmed(clip, 1, seconds=30)), *roads[::2]]
    with trainer_for(ObjectsTask(run.config, [clip for clip in clips if clip.tracks])) as trainer:
        trainer.objective.learn_compatibility(run)


if __name__ == "__main__":
    if not (store := Path("data/bundled-tracks.h5")).exists():
        prepare(Path(sys.argv[1]), store)
    trained = stochnet.train("tracks", store, sys.argv[2], settings=SETTINGS, resume=True)
    learn_encounters(Path(sys.argv[1]), Run.open(trained))
