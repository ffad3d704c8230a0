"""Export a run into the package, as the LiteRT file of a bundled model.

    python examples/bundled/bundle.py RUN frames|tracks|pose [REAL_DATA]

The file also holds the Keras network's weights. So after a change to a network's code, RUN may be the bundled name.

A run keeps marks of its training data, by which `evaluate` refuses to score it on that. Those of a large simulation
would outweigh the weights, so REAL_DATA may name a store of the part that somebody else could have.
"""

import sys

import stochnet
from stochnet.api.export import export_run
from stochnet.runs.run import BUNDLED, BUNDLED_FILE, Run
from stochnet.store.leaks import trained_on

if __name__ == "__main__":
    marks = trained_on(stochnet.read(sys.argv[3])) if len(sys.argv) > 3 else None
    print(export_run(Run.open(sys.argv[1]), BUNDLED / sys.argv[2] / BUNDLED_FILE, overwrite=True, trained_on=marks))
