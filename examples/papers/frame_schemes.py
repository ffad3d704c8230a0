"""Motion Prediction Under Multimodality, Figures 6 to 8: stochastic warps beside a deterministic one, and K.

    python examples/papers/frame_schemes.py weizmann64/

The network is the paper's, which sees pixels only. Run it again to continue: finished runs and scores are kept.
"""

from experiment import compared, options_for, print_table, trained

import stochnet

PIXELS_ONLY = {"measured_flow": False, "latent": 4, "width": 32, "encoder_width": 0.125, "encoder_stages": 1}
SYSTEMS = {
    "regression": {"scheme": "regression"},
    "va": {"scheme": "va"},
    **{f"mcbest-k{k}": {"scheme": "mcbest", "k": k} for k in (2, 5, 15)},
}


def main() -> None:
    parser = options_for(__doc__, "frame-schemes", SYSTEMS)
    parser.add_argument("--history", type=int, default=1)
    options = parser.parse_args()

    shared = (PIXELS_ONLY if options.size == "small" else {}) | {"history": options.history}
    suffix = f"history{options.history}"
    systems = {name: trained("frames", f"{name}-{suffix}", shared | SYSTEMS[name], options) for name in options.only}
    rows = compared(systems, options, data=options.data, n=15)
    stochnet.render(rows, options.output / f"figure6-{suffix}.png", overwrite=True)
    print_table(rows, ["topk@1", "topk@4", "topk@14"])

    # Figures 7 and 8 show the last system on the last test clip.
    clips = stochnet.read(options.data)
    clip = ([clip for clip in clips if clip.split == "test"] or clips)[-1]
    forecast = stochnet.load(systems[options.only[-1]][0]).sample([clip], n=8, horizon=1)
    for figure, view in (("figure7", "sheet"), ("figure8", "flow")):
        stochnet.render(forecast, options.output / f"{figure}-{suffix}.png", view=view, overwrite=True)


if __name__ == "__main__":
    main()
