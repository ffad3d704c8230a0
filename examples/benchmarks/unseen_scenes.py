"""The bundled `tracks` model on cars and on mixed traffic that it never saw: its paths, and its chances of zones.

    python examples/benchmarks/unseen_scenes.py --roundabout roundabout/ --sdd sdd/ [--run RUN]

An example counts if it has the step before the last and its whole future. Constant velocity repeats that last step.
Each recording has 20 square zones, centred on rows of its tracks that are drawn at random. An object that is in a zone
already does not count for it.
"""

import argparse
import dataclasses
from pathlib import Path
from typing import NamedTuple

import numpy as np

import stochnet

ZONES = 20
SQUARE = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) / 2


class Protocol(NamedTuple):
    every: int  # frames between forecasts
    steps: int  # of 0.4 s
    side: float  # of a zone


PROTOCOLS = {"roundabout": Protocol(6, 3, 80), "sdd": Protocol(24, 12, 120)}


def whole_examples(model, clip, protocol):
    """Those whose last step and future are rows of the file, and not bridged."""
    forecast = model.sample([clip], n=20, at=f"every:{protocol.every}", horizon=protocol.steps)
    rows = {track.id: set(track.frames.tolist()) for track in clip.tracks}
    needed = np.column_stack([2 * forecast.frame - forecast.future_frame[:, 0], forecast.future_frame])
    whole = [rows[id].issuperset(frames) for id, frames in zip(forecast.track, needed.tolist(), strict=True)]
    return forecast.take(np.flatnonzero(whole))


def with_one_future(forecast, points):
    return dataclasses.replace(forecast, points=points[:, None], rank=forecast.rank[:, :1] * 0, probability=None)


def measure(model, clips, protocol, seed=0):
    random, errors, chances = np.random.default_rng(seed), [], []
    for clip in clips:
        if not len(forecast := whole_examples(model, clip, protocol)):
            continue
        last, ahead = forecast.past[:, -1:], np.arange(1, protocol.steps + 1)[:, None, None]
        straight = with_one_future(forecast, last + ahead * (last - forecast.past[:, -2:-1]))
        truth = with_one_future(forecast, forecast.truth)
        ours, theirs = (
            np.linalg.norm(each.points - truth.points, axis=-1).mean((2, 3)) for each in (forecast, straight)
        )
        errors.append(np.column_stack([theirs, ours[forecast.rank == 0], ours.min(1)]))
        for centre in random.choice(np.concatenate([track.points[:, 0] for track in clip.tracks]), ZONES):
            zone = centre + protocol.side * SQUARE
            claims = np.column_stack([each.chance_in(zone) for each in (truth, straight, forecast)])
            chances.append(claims[truth.chance_in(zone, within=0) == 0])

    errors, (happened, straight, ours) = np.concatenate(errors), np.concatenate(chances).T
    baseline, likeliest, best = errors.mean(0)
    paths = {"forecasts": len(errors), "constant velocity": baseline, "likeliest": likeliest, "best of 20": best}
    shares = {"likeliest share": likeliest / baseline, "best share": best / baseline}
    zones = {"entries": happened.sum(), "Brier share": np.square(ours - happened).sum() / (straight != happened).sum()}
    for low, high in ((0.5, 0.75), (0.75, 1)):
        claimed = (ours > low) & (ours <= high)
        zones |= {f"claimed over {low}": ours[claimed].mean(), f"happened over {low}": happened[claimed].mean()}
    return paths | shares | zones


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name in PROTOCOLS:
        parser.add_argument(f"--{name}", type=Path)
    parser.add_argument("--run", default="tracks")
    arguments = parser.parse_args()
    model = stochnet.load(arguments.run)
    for name, protocol in PROTOCOLS.items():
        if folder := getattr(arguments, name):
            scores = measure(model, stochnet.read(folder, fps=30), protocol)
            print(f"{name}: {', '.join(f'{name} {round(value, 3):g}' for name, value in scores.items())}")


if __name__ == "__main__":
    main()
