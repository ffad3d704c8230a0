"""The Pose Knows, Figure 6: Pose-VAE beside its baselines, as the least velocity error among the first n draws.

    python examples/papers/pose_baselines.py Penn_Action/

Run it again to continue: finished runs and scores are kept.
"""

import json
from typing import Any

import numpy as np
from experiment import options_for, over_seeds, print_table, scored, trained

import stochnet

STEPS = {"small": 3000, "paper": 80_000}
# The paper's loss and teacher forcing, for all its systems alike. Each `nu` was chosen on validation data.
SHARED = {"error": "velocity", "teacher_forcing": True}
SYSTEMS: dict[str, dict[str, Any]] = {
    "pose-vae": {"network": "recurrent", "scheme": "va", "nu": 0.008},
    "feed-forward-vae": {"network": "feedforward", "scheme": "va", "nu": 0.02, "width": 256, "depth": 2},
    "erd": {"network": "recurrent", "scheme": "regression"},
    "srnn": {"network": "structural", "scheme": "regression"},
}
# The figure's lines: a system, and how it is scored.
LINES: dict[str, tuple[str, dict[str, Any]]] = {
    "Pose-VAE": ("pose-vae", {}),
    "feed-forward VAE": ("feed-forward-vae", {}),
    "ERD": ("erd", {}),
    "SRNN": ("srnn", {}),
    "ERD with noise": ("erd", {"draw": "noisy"}),
    "SRNN with noise": ("srnn", {"draw": "noisy"}),
}
TOP_EXAMPLES = 300  # Pose-VAE-Top decodes 1,000 draws for each
COLUMNS = ["first_n@1", "first_n@2", "first_n@20", "min_ade", "min_fde", "apd", "limb_error"]


def main() -> None:
    options = options_for(__doc__, "pose-baselines", SYSTEMS).parse_args()
    options.steps = options.steps or STEPS[options.size]

    runs = {name: trained("pose", name, SHARED | SYSTEMS[name], options) for name in options.only}
    count, lines = len(options.seeds), []
    for line, (system, how) in LINES.items():
        if system in runs:
            rows = scored(runs[system], options, **how)
            lines.append(over_seeds(line, rows[:count]))
    stochnet.render(lines, options.output / "figure6.png", view="first-n", overwrite=True)
    print_table([*lines, *rows[count:]], COLUMNS)

    if "pose-vae" in runs:
        # The top future of `modes` stands for the largest of five clusters.
        top = scored(runs["pose-vae"], options, n=5, draw="modes", most=TOP_EXAMPLES)[:count]
        drawn = scored(runs["pose-vae"], options, n=1, most=TOP_EXAMPLES)[:count]
        single = {"Pose-VAE-Top": top, "one random draw": drawn}
        print_table([over_seeds(name, rows) for name, rows in single.items()], ["topk@1", "ade"])
    for name in runs:
        last = [json.loads((run / "log.jsonl").read_text().splitlines()[-1])["train"] for run in runs[name]]
        if "kl" in last[0]:
            print(f"{name} ends with a KL of {np.mean([terms['kl'] for terms in last]):.1f} nats")


if __name__ == "__main__":
    main()
