"""Motion Prediction Under Multimodality, Figures 3 and 4: the schemes by history length, on drone data.

    python examples/papers/drone_schemes.py stanford_drone/

Run it again to continue: finished runs and scores are kept.
"""

from pathlib import Path

import numpy as np
from experiment import compared, options_for, print_table, trained

import stochnet

SCHEMES = ("regression", "mcml", "va", "mcbest")
COLUMNS = [*(f"{curve}@{k}" for curve in ("topk", "topk_ade") for k in (1, 4, 15)), "apd"]


def draw_densities(runs: dict[str, Path], data: Path, output: Path) -> None:
    """Figure 3, on the test track that gets furthest, from where it is half-way."""
    tracks = [(clip, track) for clip in stochnet.read(data) for track in clip.tracks]
    tests = [(clip, track) for clip, track in tracks if (track.split or clip.split) == "test"] or tracks
    clip, track = max(tests, key=lambda pair: np.linalg.norm(pair[1].points[-1] - pair[1].points[0]))
    half_way = np.linalg.norm(track.points - (track.points[0] + track.points[-1]) / 2, axis=(1, 2)).argmin()
    for scheme, run in runs.items():
        forecast = stochnet.load(run).sample([clip], n=500, at=track.frames[half_way])
        figure = output / f"figure3-{scheme}.png"
        stochnet.render(forecast.take(forecast.track == track.id), figure, view="density", example=0, overwrite=True)


def main() -> None:
    parser = options_for(__doc__, "drone-schemes", SCHEMES)
    parser.add_argument("--histories", type=int, nargs="+", default=[1, 8])
    options = parser.parse_args()

    for history in options.histories:
        systems = {
            scheme: trained("drone", f"{scheme}-history{history}", {"scheme": scheme, "history": history}, options)
            for scheme in options.only
        }
        rows = compared(systems, options, n=15)
        stochnet.render(rows, options.output / f"figure4-history{history}.png", overwrite=True)
        print_table(rows, COLUMNS)
        if history == options.histories[0]:
            draw_densities({scheme: runs[0] for scheme, runs in systems.items()}, options.data, options.output)


if __name__ == "__main__":
    main()
