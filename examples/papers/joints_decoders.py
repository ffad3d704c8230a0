"""Motion Prediction Under Multimodality, Figure 5: the conv-indexed decoder beside the dense one.

    python examples/papers/joints_decoders.py data/jhmdb.h5 -o results/real
    python examples/papers/joints_decoders.py Penn_Action/ --rendered --seeds 0 --only indexed-va -o results/rendered

The data is poses with their frames, such as Human3.6M or a store made by `stochnet prep --pose-model`. With
--rendered, poses alone will do. Run it again to continue: finished runs and scores are kept.
"""

from experiment import compared, options_for, print_table, trained

import stochnet

STEPS = {"small": 1200, "paper": 50_000}
PRETRAIN_STEPS = {"small": 500, "paper": 10_000}
SYSTEMS = {
    f"{decoder}-{scheme}": {"decoder": decoder, "scheme": scheme}
    for scheme in ("regression", "mcml", "va", "mcbest")
    for decoder in ("indexed", "dense")
} | {
    "indexed-va-from-scratch": {"decoder": "indexed", "scheme": "va", "pretrain_steps": 0},
    # The preset's model, which unlike the paper's is also given the past poses.
    "indexed-va-with-poses": {"decoder": "indexed", "scheme": "va", "pretrain_steps": 0, "motion": True},
}


def main() -> None:
    parser = options_for(__doc__, "joints-decoders", SYSTEMS)
    parser.add_argument("--rendered", action="store_true", help="paint the poses as textured figures")
    parser.add_argument("--pretrain-steps", type=int, help="on joint heat maps")
    options = parser.parse_args()
    options.steps = options.steps or STEPS[options.size]

    pretrain_steps = PRETRAIN_STEPS[options.size] if options.pretrain_steps is None else options.pretrain_steps
    shared = {"motion": False, "rendered": options.rendered, "pretrain_steps": pretrain_steps}
    systems = {name: trained("joints", name, shared | SYSTEMS[name], options) for name in options.only}
    rows = compared(systems, options, n=15, draw="random")
    stochnet.render(rows, options.output / "figure5.png", overwrite=True)
    print_table(rows, [f"{curve}@{k}" for curve in ("topk", "topk_ade") for k in (1, 4, 15)])


if __name__ == "__main__":
    main()
