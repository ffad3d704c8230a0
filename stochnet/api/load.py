"""`stochnet.load` and `stochnet.read`: a trained model, and the clips to give it."""

import os
from typing import Any

from ..core.arguments import PathLike, checked
from ..core.clip import Clip
from ..core.options import InputOptions
from ..inference.model import Model
from ..runs.run import Run
from ..runs.sources import Source, open_data


@checked
def load(run: PathLike) -> Model:
    """Open a trained model.

    Args:
        run: A run's folder, a LiteRT file from `export`, or a bundled model's name: "frames" or "tracks".
    """
    return Model(Run.open(os.fspath(run)))


def read(source: Source, **options: Any) -> list[Clip]:
    """Read clips, split as `prep` would split them. `train`, `evaluate` and `Model.sample` take a list of them.

    Args:
        source: A store, or anything that `prep` takes.
        **options: The input options, such as `tracks` and `fps`.
    """
    return open_data(source, InputOptions.given(**options), keep_frames=True, exact=True).clips
