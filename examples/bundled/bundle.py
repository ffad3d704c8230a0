"""Copy a run's weights and settings into the package, without its checkpoint or the place of its data.

python examples/bundled/bundle.py RUN frames|tracks
"""

import sys

from stochnet.runs.run import BUNDLED, WEIGHTS, Run

if __name__ == "__main__":
    run = Run.open(sys.argv[1])
    bundled = Run(BUNDLED / sys.argv[2], run.config.updated({"init": ""}), run.data | {"store": None})
    bundled.save_config()
    bundled.save(WEIGHTS, *run.load(WEIGHTS))
