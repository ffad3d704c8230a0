"""Motion Prediction Under Multimodality, Figures 3 and 4: the schemes by history length, on drone data.

    python examples/papers/drone_schemes.py stanford_drone/ --size small

Run it again to continue: finished runs and scores are kept.
"""

import numpy as np
from experiment import mean_over_seeds, options_for, print_curve

import stochnet
from stochnet.options import InputOptions
from stochnet.preparing import open_data

SCHEMES = ("regression", "mcml", "va", "mcbest")


def main() -> None:
    parser = options_for(__doc__, "drone-schemes")
    parser.add_argument("--histories", type=int, nargs="+", default=[1, 8])
    parser.add_argument("--schemes", nargs="+", choices=SCHEMES, default=SCHEMES)
    options = parser.parse_args()

    for history in options.histories:
        rows = []
        for scheme in options.schemes:
            settings = {"scheme": scheme, "history": history}
            row, *baselines = mean_over_seeds("drone", f"{scheme}-history{history}", settings, options)
            rows.append(row)
        stochnet.render(rows + baselines, options.output / f"figure4-history{history}.png", overwrite=True)
        for metric in ("topk", "topk_ade"):
            print_curve(rows + baselines, metric, (1, 4, 15))
        print("Mean distance between two futures:", *(f"{row['name']} {row['metrics']['apd']:.1f}" for row in rows))

    # Figure 3 shows the test track that gets furthest, from a third of the way along.
    clips = open_data(options.data, InputOptions()).clips
    tests = [(clip, track) for clip in clips for track in clip.tracks if (track.split or clip.split) == "test"]
    clip, track = max(tests, key=lambda pair: np.linalg.norm(pair[1].points[-1] - pair[1].points[0]))
    for scheme in options.schemes:
        model = stochnet.load(options.output / f"{scheme}-history{options.histories[0]}-seed{options.seeds[0]}")
        forecast = model.sample([clip], n=500, at=track.frames[len(track.frames) // 3])
        figure = options.output / f"figure3-{scheme}.png"
        stochnet.render(forecast.take(forecast.track == track.id), figure, view="density", overwrite=True)


if __name__ == "__main__":
    main()
