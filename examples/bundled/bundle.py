"""Copy a run's weights and settings into the package, without its checkpoint or the place of its data.

    python examples/bundled/bundle.py RUN frames|tracks|pose [REAL_DATA]

A run keeps marks of its training data, by which `evaluate` refuses to score it on that. Those of a large simulation
would outweigh the weights, so REAL_DATA may name a store of the part that somebody else could have.
"""

import sys

import stochnet
from stochnet.runs.run import BUNDLED, TRAINED_ON, WEIGHTS, Run
from stochnet.store.leaks import trained_on

if __name__ == "__main__":
    run = Run.open(sys.argv[1])
    bundled = Run(BUNDLED / sys.argv[2], run.config.updated({"init": ""}), run.data | {"store": None})
    bundled.save_config()
    weights, header = run.load(WEIGHTS)
    if len(sys.argv) > 3:
        weights[TRAINED_ON] = trained_on(stochnet.read(sys.argv[3]))
    bundled.save(WEIGHTS, weights, header)
