"""Which data a run is trained on, and finding it again."""

import dataclasses
from pathlib import Path

from ..core.clip import Dataset
from ..core.config import Config
from ..core.errors import StochnetError
from ..core.options import InputOptions
from ..core.progress import log
from ..core.registry import TASKS
from ..store.splits import assign_splits
from .presets import preset_named
from .run import Run
from .sources import STORES, Source, open_data

SIMULATED = "simulated"


def own_data(run: Run) -> Dataset:
    """What a run was trained on, if it is still there unchanged."""
    if run.data["store"] is None and run.data["name"] == SIMULATED:
        return simulated_data(run.config)
    store = Path(run.data["store"] or "")
    # A project folder that was moved or copied still has the store in the same place within it.
    for path in (store, STORES / store.name, STORES / "cache" / store.name):
        if path.suffix == ".h5" and path.is_file():
            dataset = open_data(path, InputOptions())
            if dataset.fingerprint == run.data["fingerprint"]:
                return dataset
    raise StochnetError(f"The data of {run.path} ({run.data['name']}) is not here, or has changed. Give --data.")


def simulated_data(config: Config) -> Dataset:
    dataset = TASKS[config.task].simulated(config)
    assign_splits(dataset)
    return dataset


def training_data(config: Config, data: Source, options: InputOptions) -> Dataset:
    prepared = STORES / f"{config.preset}.h5"
    if data is None and options.tracks:
        data, options = options.tracks, dataclasses.replace(options, tracks=None)
    if data is not None or prepared.exists():
        return open_data(prepared if data is None else data, options, config, TASKS[config.task].needs_frames)
    if preset_named(config.preset).benchmark or options != InputOptions():
        raise StochnetError(f"`train {config.preset}` needs real data here. Give it with --data.")
    log.info(f"No --data and no {prepared}, so this trains on built-in simulated scenes.")
    return simulated_data(config)
