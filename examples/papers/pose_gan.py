"""The Pose Knows, Table 1 and Figure 7: video from forecast poses, beside Video-GAN.

    python examples/papers/pose_gan.py weizmann64/ --pose-model pose_landmarker_full.task

The data is a folder of clips with class labels, or a store with poses. Run it again to continue: finished runs and
scores are kept.
"""

from pathlib import Path

from experiment import options_for, over_seeds, print_table, scored, trained

import stochnet

SCHEMES = ("pose-warp", "pose-gan", "video-gan")
POSE_STEP_SECONDS = 0.2
# A small data set has too few scenes to learn from crops.
POSE_SETTINGS = {"small": {"steps": 1500, "crops": 0}, "paper": {"steps": 80_000}}
SHEETS = 4  # test clips shown, each of another class


def draw_sheets(data: Path, pose_run: Path, video_runs: dict[str, Path], output: Path) -> None:
    """Figure 7. As in the paper, the futures shown are five clusters of the pose model's, the largest first."""
    model = stochnet.load(pose_run)
    by_class = {clip.label: clip for clip in stochnet.read(data) if clip.split == "test" and clip.tracks}
    for number, clip in enumerate(list(by_class.values())[:SHEETS], 1):
        middle = clip.tracks[0].frames[len(clip.tracks[0].frames) // 2]
        for scheme, run in video_runs.items():
            forecast = model.sample([clip], 5, at=middle, draw="modes", video_run=run)
            stochnet.render(forecast, output / f"figure7-{scheme}-{number}.png", overwrite=True)


def main() -> None:
    parser = options_for(__doc__, "pose-gan", SCHEMES)
    parser.add_argument("--pose-model", type=Path, help="labels clips that have no poses")
    parser.add_argument("--batch-size", type=int, help="of each GAN")
    parser.add_argument("--pose-steps", type=int, help="of the pose model, to which --steps does not apply")
    parser.add_argument("--classifier", choices=("imagenet", "untrained"), default="imagenet")
    parser.add_argument("-n", type=int, default=5, help="pose futures per example")
    options = parser.parse_args()

    if options.data.suffix != ".h5":
        if not (store := options.output / "data.h5").exists():
            stochnet.prep(options.data, store, pose_model=options.pose_model)
        options.data = store
    shared = {"batch_size": options.batch_size} if options.batch_size else {}
    runs = {scheme: trained("video", scheme, shared | {"scheme": scheme}, options) for scheme in options.only}

    video = stochnet.info(runs[options.only[0]][0])["settings"]
    horizon = round(video["horizon"] * video["step_seconds"] / POSE_STEP_SECONDS)
    settings = POSE_SETTINGS[options.size] | ({"steps": options.pose_steps} if options.pose_steps else {})
    pose_runs = trained("pose", "pose", settings | {"horizon": horizon}, options)

    # Each seed's generators are given that seed's pose model.
    by_seed = [
        scored(generators, options, n=options.n, pose_run=pose_run, classifier=options.classifier)
        for pose_run, *generators in zip(pose_runs, *runs.values(), strict=True)
    ]
    rows = [over_seeds(scheme, [rows[place] for rows in by_seed]) for place, scheme in enumerate(runs)]
    print_table([*rows, *by_seed[0][len(runs) :]], ["inception_score", "mmd", "l1"])
    print("The classifier {classifier} has a test accuracy of {classifier_accuracy}.".format(**rows[0]))

    from_poses = {scheme: seeds[0] for scheme, seeds in runs.items() if scheme != "video-gan"}
    draw_sheets(options.data, pose_runs[0], from_poses, options.output)


if __name__ == "__main__":
    main()
