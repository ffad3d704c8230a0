"""The Pose Knows, Figure 6: Pose-VAE beside its baselines, as the least velocity error among the first n draws.

    python examples/papers/pose_baselines.py Penn_Action/ --size small

Run it again to continue: finished runs and scores are kept.
"""

import argparse
import json
from pathlib import Path
from typing import Any

import stochnet

# The paper's loss and teacher forcing, for every system alike. Each `nu` was chosen on validation data.
SHARED = {"error": "velocity", "teacher_forcing": True}
STEPS = {"small": 3000, "paper": 80_000}
SYSTEMS: dict[str, dict[str, Any]] = {
    "pose-vae": {"network": "recurrent", "scheme": "va", "nu": 0.008},
    "feed-forward-vae": {"network": "feedforward", "scheme": "va", "nu": 0.02, "width": 256, "depth": 2},
    "erd": {"network": "recurrent", "scheme": "regression"},
    "srnn": {"network": "structural", "scheme": "regression"},
}
# The figure's lines: a system, how its futures are drawn, and how many.
LINES = {
    "Pose-VAE": ("pose-vae", "random", 20),
    "Pose-VAE-Top": ("pose-vae", "modes", 5),
    "feed-forward VAE": ("feed-forward-vae", "random", 20),
    "ERD": ("erd", "random", 20),
    "ERD with noise": ("erd", "noisy", 20),
    "SRNN": ("srnn", "random", 20),
    "SRNN with noise": ("srnn", "noisy", 20),
}


def score(line: str, output: Path) -> dict[str, Any]:
    system, draw, n = LINES[line]
    row = stochnet.evaluate(output / system, output=output / f"{system}-{draw}.json", n=n, draw=draw)[0]
    if "error" in row:
        raise SystemExit(f"{line}: {row['error']}")
    metrics = row["metrics"]
    if draw == "modes":
        # Of 1,000 draws in five clusters only the largest counts, so this is one future.
        metrics = {"first_n": metrics["topk"][:1], "min_ade": metrics["ade"], "min_fde": metrics["fde"], "apd": 0.0}
    return row | {"name": line, "metrics": metrics | {"topk": None, "topk_ade": None}}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path, help="Penn Action, or any other poses that `stochnet prep` takes")
    parser.add_argument("--size", choices=("small", "paper"), default="small")
    parser.add_argument("--steps", type=int, help="by default 3,000 at the small size")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", nargs="+", choices=SYSTEMS, default=list(SYSTEMS), help="a part of the systems")
    parser.add_argument("-o", "--output", type=Path, default=Path("results/pose-baselines"))
    options = parser.parse_args()

    for system in options.only:
        how = {"size": options.size, "steps": options.steps or STEPS[options.size], "seed": options.seed}
        print(f"Training {system}", flush=True)
        stochnet.train(
            "pose", options.data, options.output / system, settings=SHARED | SYSTEMS[system], resume=True, **how
        )
    rows = [score(line, options.output) for line, (system, *_) in LINES.items() if system in options.only]
    stochnet.render(rows, options.output / "figure6.png", overwrite=True)

    print(f"\n{rows[0]['data']}: velocity error at n = 1 and at the last n, then the least ADE and FDE, and APD")
    for row in rows:
        metrics = row["metrics"]
        figures = metrics["first_n"][0], metrics["first_n"][-1], metrics["min_ade"], metrics["min_fde"], metrics["apd"]
        print(f"{row['name']:18}", *(f"{figure:7.2f}" for figure in figures))
    for system in options.only:
        last = json.loads((options.output / system / "log.jsonl").read_text().splitlines()[-1])
        if "kl" in last["train"]:
            print(f"{system} ends with a KL of {last['train']['kl']:.1f} nats")


if __name__ == "__main__":
    main()
