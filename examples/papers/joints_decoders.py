"""Motion Prediction Under Multimodality, Figure 5: the conv-indexed decoder beside the dense one.

    python examples/papers/joints_decoders.py Human3.6M/ --size paper
    python examples/papers/joints_decoders.py Penn_Action/ --rendered

For plain video, give a store made by `stochnet prep --pose-model`. Run it again to continue.
"""

import argparse
from pathlib import Path

import stochnet

PRETRAIN_STEPS = {"small": 1000, "paper": 10_000}
# A decoder, a scheme, and whether the encoder is pretrained on heat maps.
SYSTEMS = {
    f"{decoder}-{scheme}{'-pretrained' * pretrained}": (decoder, scheme, pretrained)
    for scheme, stages in (("va", (False, True)), ("mcbest", (True,)), ("mcml", (True,)), ("regression", (True,)))
    for decoder in ("indexed", "dense")
    for pretrained in stages
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path, help="poses with their frames, or without them if --rendered")
    parser.add_argument("--size", choices=("small", "paper"), default="small")
    parser.add_argument("--rendered", action="store_true", help="paint the poses as textured figures")
    parser.add_argument("--motion", action="store_true", help="also give the past poses, which the paper does not")
    parser.add_argument("--steps", type=int, help="by default the preset's")
    parser.add_argument("--pretrain-steps", type=int)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument(
        "--only", nargs="+", choices=SYSTEMS, default=list(SYSTEMS), metavar="SYSTEM", help="of: %(choices)s"
    )
    parser.add_argument("-o", "--output", type=Path, default=Path("results/joints-decoders"))
    options = parser.parse_args()

    runs = []
    for system in options.only:
        decoder, scheme, pretrained = SYSTEMS[system]
        settings = {"decoder": decoder, "scheme": scheme, "motion": options.motion, "rendered": options.rendered}
        settings["pretrain_steps"] = pretrained * (options.pretrain_steps or PRETRAIN_STEPS[options.size])
        how = {"size": options.size, "steps": options.steps, "seed": options.seed}
        print(f"Training {system}", flush=True)
        runs.append(
            stochnet.train("joints", options.data, options.output / system, settings=settings, resume=True, **how)
        )
    rows = stochnet.evaluate(runs, output=options.output / "results.json", n=15, draw="random")
    if failures := [f"{row['name']}: {row['error']}" for row in rows if "error" in row]:
        raise SystemExit("\n".join(failures))
    rows = [row | {"name": Path(row["name"]).name} for row in rows]
    stochnet.render(rows, options.output / "figure5.png", overwrite=True)

    print(f"\n{rows[0]['data']}: velocity error, then ADE, at top-1, top-4 and top-15")
    for row in rows:
        figures = [row["metrics"][curve][k - 1] for curve in ("topk", "topk_ade") for k in (1, 4, 15)]
        print(f"{row['name']:30}", *(f"{figure:7.3f}" for figure in figures))


if __name__ == "__main__":
    main()
