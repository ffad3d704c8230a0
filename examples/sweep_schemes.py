"""Train every scheme on the same data, score them together, and plot their top-k curves.

    python examples/sweep_schemes.py                       # simulated crossings
    python examples/sweep_schemes.py --data my_tracks.csv -o results/mine

Run it again to continue: finished runs and scores are kept.
"""

import argparse
from pathlib import Path

import stochnet

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
parser.add_argument("--preset", default="tracks")
parser.add_argument("--data", type=Path)
parser.add_argument("--steps", type=int, default=300)
parser.add_argument("--schemes", nargs="+", default=["regression", "mcml", "va", "mcbest", "codebook"])
parser.add_argument("-o", "--output", type=Path, default=Path("results/sweep"))
options = parser.parse_args()

runs = [
    stochnet.train(options.preset, options.data, options.output / name, scheme=name, steps=options.steps, resume=True)
    for name in options.schemes
]
for row in stochnet.evaluate(runs, output=options.output / "results.json", split="val"):
    print(f"{row['name']:32}", row.get("error") or f"top-4 error {row['metrics']['topk'][3]:.3f} {row['units']}")
print(*stochnet.render(options.output / "results.json", options.output / "curves.png", overwrite=True))
