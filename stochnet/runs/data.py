"""Which data a run is trained on, and finding it again."""

from contextlib import suppress
from pathlib import Path

from ..core.clip import Dataset
from ..core.config import Config
from ..core.errors import StochnetError
from ..core.options import InputOptions
from ..core.progress import log
from ..core.registry import TASKS
from ..store.splits import assign_splits
from ..store.store import fingerprint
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


def resumed_data(run: Run, data: Source, options: InputOptions) -> Dataset:
    """The data that a run was started on, which is known by its content wherever it now lies."""
    if data is None and options == InputOptions():
        return own_data(run)
    dataset = training_data(run.config, data, options, run.data["name"])
    if dataset.fingerprint == run.data["fingerprint"]:
        return dataset
    with suppress(StochnetError):  # format version 1 knew pictures by the times of their files
        own = own_data(run)
        if not any(clip.recording for clip in own.clips) and fingerprint(own) == fingerprint(dataset):
            return own
    raise StochnetError(f"{run.path} was started on other data ({run.data['name']}), so it cannot resume.")


def simulated_data(config: Config) -> Dataset:
    dataset = TASKS[config.task].simulated(config)
    assign_splits(dataset)
    return dataset


def training_data(config: Config, data: Source, options: InputOptions, name: str | None = None) -> Dataset:
    prepared = STORES / f"{config.preset}.h5"
    if data is None and options.tracks:
        data, options = options.tracks, options.updated({"tracks": None})
    if data is not None or prepared.exists():
        return open_data(
            prepared if data is None else data, options, config, TASKS[config.task].needs_frames, name=name
        )
    if preset_named(config.preset).benchmark or options != InputOptions():
        raise StochnetError(f"`train {config.preset}` needs real data here. Give it with --data.")
    log.info(f"No --data and no {prepared}, so this trains on built-in simulated scenes.")
    return simulated_data(config)
