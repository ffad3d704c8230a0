"""The Pose Knows, Table 1 and Figure 7: video from forecast poses, beside Video-GAN.

    python examples/papers/pose_gan.py UCF-101/ --pose-model pose_landmarker_full.task --size paper
    python examples/papers/pose_gan.py Penn_Action/ --size small

The data is a folder of clips with class labels, or a store with poses. Run it again to continue: finished runs and
scores are kept.
"""

import argparse
from pathlib import Path
from typing import Any

import stochnet
from stochnet.data.store import read_store

SCHEMES = ("pose-gan", "pose-warp", "video-gan")
POSE_STEP_SECONDS = 0.2
SHEETS = 4  # test clips shown, each of another class


def figure(row: dict[str, Any], metric: str) -> str:
    if row["metrics"][metric] is None:
        return "-"
    bounds = row["intervals"][metric]
    return f"{row['metrics'][metric]:.3f}" + (" ({:.3f} to {:.3f})".format(*bounds) if bounds else "")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--size", choices=("small", "paper"), default="small")
    parser.add_argument("--pose-model", type=Path, help="labels clips that have no poses")
    parser.add_argument("--steps", type=int, help="of each GAN; by default the preset's")
    parser.add_argument("--batch-size", type=int, help="likewise")
    parser.add_argument("--pose-steps", type=int, help="of the pose model")
    parser.add_argument("--classifier", choices=("imagenet", "untrained"), default="imagenet")
    parser.add_argument("-n", type=int, default=5, help="pose futures per example")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("-o", "--output", type=Path, default=Path("results/pose-gan"))
    options = parser.parse_args()
    output, how = options.output, {"size": options.size, "seed": options.seed, "resume": True}

    store = options.data if options.data.suffix == ".h5" else output / "data.h5"
    if not store.exists():
        stochnet.prep(options.data, store, pose_model=options.pose_model)

    runs, settings = [], {"batch_size": options.batch_size} if options.batch_size else {}
    for scheme in SCHEMES:
        print(f"Training {scheme}", flush=True)
        runs.append(
            stochnet.train(
                "video", store, output / scheme, scheme=scheme, steps=options.steps, settings=settings, **how
            )
        )

    print("Training the pose model", flush=True)
    video = stochnet.info(runs[0])["settings"]
    horizon = round(video["horizon"] * video["step_seconds"] / POSE_STEP_SECONDS)
    settings = {"crops": 0} if options.size == "small" else {}  # small data sets have too few scenes to learn from
    poses = stochnet.train(
        "pose", store, output / "pose", horizon=horizon, steps=options.pose_steps, settings=settings, **how
    )

    rows = stochnet.evaluate(
        runs, output=output / "table1.json", n=options.n, pose_run=poses, classifier=options.classifier
    )
    if failures := [f"{row['name']}: {row['error']}" for row in rows if "error" in row]:
        raise SystemExit("\n".join(failures))
    print(
        "\n{data}, {examples} test examples; classifier {classifier}, accuracy {classifier_accuracy}".format(**rows[0])
    )
    print(f"{'':14}{'Inception score':28}MMD")
    for row in rows:
        print(f"{Path(row['name']).name:14}{figure(row, 'inception_score'):28}{figure(row, 'mmd')}")

    # As in the paper, the futures shown are five clusters of the pose model's, the largest first.
    model = stochnet.load(poses)
    by_class = {clip.label: clip for clip in read_store(store).clips if clip.split == "test" and clip.tracks}
    for number, clip in enumerate(list(by_class.values())[:SHEETS], 1):
        middle = clip.tracks[0].frames[len(clip.tracks[0].frames) // 2]
        for run in runs[:2]:
            forecast = model.sample([clip], 5, at=middle, draw="modes", video_run=run)
            print(*stochnet.render(forecast, output / f"figure7-{run.name}-{number}.png", overwrite=True))


if __name__ == "__main__":
    main()
