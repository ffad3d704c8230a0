"""How well `--detect objects` tracks the people of MOT sequences, and what its errors cost a forecast.

    python examples/benchmarks/tracking.py pets09_s2l1/ mot15/KITTI-17 mot15/TUD-Campus [--run RUN]

MOTA (Bernardin and Stiefelhagen 2008) and IDF1 (Ristani et al. 2016) count a box as found at an IoU of 0.5. Rows that
the ground truth flags 0 are left out, so a box on one of them counts as false.

Forecasts are made at every frame, once from the found tracks and once from the true ones. Both are scored against the
true centres, on the same examples: a true box that a found one matches, and whose whole future is known.
"""

import argparse
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
from scipy.optimize import linear_sum_assignment

import stochnet
from stochnet.core.options import InputOptions
from stochnet.perception.boxes import from_centres, iou
from stochnet.perception.finding import find_objects
from stochnet.readers import read_source

LEAST_IOU = 0.5


def boxes_by_frame(tracks):
    frames = defaultdict(dict)
    for track in tracks:
        for frame, box in zip(track.frames.tolist(), from_centres(track.points[:, 0], track.boxes), strict=True):
            frames[frame][track.id] = box
    return frames


def match(true_tracks, found_tracks):
    """The found id of each true (id, frame) that has one, and the scores."""
    truth, found = boxes_by_frame(true_tracks), boxes_by_frame(found_tracks)
    matches, latest, together, switches = {}, {}, Counter(), 0
    for frame in sorted(truth.keys() & found.keys()):
        true_ids, found_ids = list(truth[frame]), list(found[frame])
        overlap = iou(np.array(list(truth[frame].values())), np.array(list(found[frame].values())))
        close = overlap >= LEAST_IOU
        together.update((true_ids[row], found_ids[column]) for row, column in np.argwhere(close))
        # A pair that still overlaps is kept, even if another now fits better.
        kept = np.array([[latest.get(true_id) == found_id for found_id in found_ids] for true_id in true_ids])
        for row, column in zip(*linear_sum_assignment(close * (overlap + 1000 * kept), maximize=True), strict=True):
            if close[row, column]:
                switches += latest.get(true_ids[row], found_ids[column]) != found_ids[column]
                matches[true_ids[row], frame] = latest[true_ids[row]] = found_ids[column]

    true_rows, found_rows = (sum(map(len, each.values())) for each in (truth, found))
    shared = np.array([[together[true.id, other.id] for other in found_tracks] for true in true_tracks])
    return matches, {
        "MOTA": 100 * (1 - (true_rows + found_rows - 2 * len(matches) + switches) / true_rows),
        "IDF1": 200 * shared[linear_sum_assignment(shared, maximize=True)].sum() / (true_rows + found_rows),
        "recall": 100 * len(matches) / true_rows,
        "precision": 100 * len(matches) / max(found_rows, 1),
        "switches": switches,
    }


def forecast_errors(model, true_clip, found_clip, matches):
    """The best-of-20 ADE from the true tracks and from the found ones."""
    true, found = (model.sample([clip], n=20, at="every:1") for clip in (true_clip, found_clip))
    places = {key: row for row, key in enumerate(zip(found.track.tolist(), found.frame.tolist(), strict=True))}
    keys = list(zip(true.track.tolist(), true.frame.tolist(), strict=True))
    whole = np.flatnonzero(np.isfinite(true.truth).all((1, 2, 3)))
    rows = [row for row in whole if keys[row] in matches]
    if not rows:
        return {"examples": 0}
    partners = [places[matches[keys[row]], keys[row][1]] for row in rows]

    def best_ade(points):
        return np.linalg.norm(points - true.truth[rows, None], axis=-1).mean((2, 3)).min(1).mean()

    from_true, from_found = best_ade(true.points[rows]), best_ade(found.points[partners])
    errors = {"ADE from true tracks": from_true, "from found tracks": from_found, "ratio": from_found / from_true}
    return {"examples": len(rows), "of": len(whole), **errors}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sequences", type=Path, nargs="+", help="folders with gt/gt.txt and the video")
    parser.add_argument("--run", default="tracks")
    arguments = parser.parse_args()
    model = stochnet.load(arguments.run)
    for sequence in arguments.sequences:
        (true_clip,) = read_source(sequence, InputOptions()).clips
        found_clip = find_objects(true_clip, InputOptions(detect="objects", classes="person"))
        matches, scores = match(true_clip.tracks, found_clip.tracks)
        scores |= forecast_errors(model, true_clip, found_clip, matches)
        print(f"{sequence.name}: {', '.join(f'{name} {round(value, 2):g}' for name, value in scores.items())}")


if __name__ == "__main__":
    main()
