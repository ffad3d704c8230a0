"""Motion Prediction Under Multimodality, Figures 6 to 8: stochastic warps beside a deterministic one, and K.

    python examples/papers/frame_schemes.py videos/ --size small --history 1

The network is the paper's, which sees pixels only. Run it again to continue: finished runs and scores are kept.
"""

from experiment import mean_over_seeds, options_for, print_curve

import stochnet
from stochnet.options import InputOptions
from stochnet.preparing import open_data

PIXELS_ONLY = {"measured_flow": False, "latent": 4, "width": 32, "encoder_width": 0.125, "encoder_stages": 1}
SYSTEMS = {
    "regression": {"scheme": "regression"},
    "va": {"scheme": "va"},
    **{f"mcbest-k{k}": {"scheme": "mcbest", "k": k} for k in (2, 5, 15)},
}


def main() -> None:
    parser = options_for(__doc__, "frame-schemes")
    parser.add_argument("--history", type=int, default=1)
    parser.add_argument("--only", nargs="+", choices=SYSTEMS, default=list(SYSTEMS), help="a part of the systems")
    options = parser.parse_args()

    rows = []
    for system in options.only:
        settings = (PIXELS_ONLY if options.size == "small" else {}) | SYSTEMS[system] | {"history": options.history}
        row, *baselines = mean_over_seeds("frames", f"{system}-history{options.history}", settings, options)
        rows.append(row)
    stochnet.render(rows + baselines, options.output / f"figure6-history{options.history}.png", overwrite=True)
    print_curve(rows + baselines, "topk", (1, 4, 14))

    clips = open_data(options.data, InputOptions(), keep_frames=True, exact=True).clips
    clip = [clip for clip in clips if clip.split in ("test", "time")][-1]
    model = stochnet.load(options.output / f"{rows[-1]['name']}-seed{options.seeds[0]}")
    forecast = model.sample([clip], n=8, horizon=1)
    stochnet.render(forecast, options.output / f"figure8-history{options.history}.png", view="flow", overwrite=True)


if __name__ == "__main__":
    main()
