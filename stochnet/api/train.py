"""`stochnet train`: from a preset and data to a run. Everything that can be refused is, before Keras is imported."""

import json
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from ..core import hdf
from ..core.clip import Dataset
from ..core.cluster import this_worker
from ..core.config import Config
from ..core.errors import StochnetError
from ..core.options import InputOptions
from ..core.outputs import claim_folder, numbered
from ..core.progress import log
from ..runs.data import own_data, training_data
from ..runs.preparing import PathLike
from ..runs.presets import configure
from ..runs.run import CHECKPOINT, CONFIG, LOG, WEIGHTS, ChiefsRun, Run
from ..tasks import task_type

RUNS = Path("runs")
# What a run that starts from another's weights still takes from its own preset and data.
NOT_INHERITED = ("preset", "steps", "batch_size", "validations", "validation_examples", "seed", "precision", "units")


def train(
    preset: str,
    data: PathLike | None = None,
    output: PathLike | None = None,
    *,
    scheme: str | None = None,
    k: int | None = None,
    history: int | None = None,
    horizon: int | None = None,
    size: str = "small",
    steps: int | None = None,
    seed: int | None = None,
    init: PathLike | None = None,
    settings: Mapping[str, Any] | None = None,
    resume: bool = False,
    overwrite: bool = False,
    tensorboard: bool = False,
    on_validation: Callable[[dict[str, Any]], None] | None = None,
    **options: Any,
) -> Path:
    """Train, and return the run's folder. `settings` are those of `--set`; `on_validation` hears each log entry."""
    named = {"scheme": scheme, "k": k, "history": history, "horizon": horizon, "steps": steps, "seed": seed}
    given = {name: value for name, value in (named | {"init": init}).items() if value is not None}
    given |= settings or {}
    config = _inherit(configure(preset, size, given), given)
    kind, input_options = task_type(config.task), InputOptions.of(**options)
    default = RUNS / f"{preset}-{config.scheme}"
    folder = Path(output) if output else _latest(default) if resume else None
    earlier = Run.open(folder) if folder and resume and (folder / CONFIG).exists() else None
    is_chief = this_worker().is_chief
    if folder and config.init and Path(config.init).resolve() == folder.resolve():
        raise StochnetError(f"{folder} cannot be replaced by a run that starts from it. Choose another with -o.")
    if folder and not earlier and is_chief:
        _refuse_occupied(folder, overwrite, resume)

    dataset = own_data(earlier) if earlier and data is None else training_data(config, data, input_options)
    log.info(f"Data: {dataset.name} ({dataset.store or dataset.format}).")
    if earlier:
        _refuse_changes(earlier, config, given, dataset)
        if _finished_without_checkpoint(earlier):
            return earlier.path
    config = earlier.config if earlier else kind.fit_config(config, dataset.clips)
    task = kind(config, dataset.clips)

    from .. import backend
    from ..training.start import objective_for, run_training

    if config.light_convolutions:
        backend.prefer_whole_operations()
    with backend.all_devices(config.batch_size):
        objective = objective_for(task)
        store = dataset.store and str(dataset.store.resolve())
        origin = {"name": dataset.name, "store": store, "fingerprint": dataset.fingerprint}
        if not is_chief:
            run_training(objective, ChiefsRun(folder or default, config, origin), False, None)
            return folder or default
        run = Run(folder or claim_folder(default), config, origin)
        with run.locked():
            if not earlier:
                # Again under the lock: another training may have come and gone while the data was read.
                _refuse_occupied(run.path, overwrite, resume)
                run.clear()
            run.save_config()
            run_training(objective, run, tensorboard, on_validation)
    return run.path


def _inherit(config: Config, given: Mapping[str, Any]) -> Config:
    if not config.init:
        return config
    parent = Run.open(config.init).config
    if parent.task != config.task:
        raise StochnetError(f"{config.init} forecasts {parent.task}, and this preset trains {config.task}.")
    own = {name: getattr(config, name) for name in NOT_INHERITED if hasattr(config, name)}
    return parent.updated(own | {"learning_rate": config.learning_rate / 4, "softening": 0} | {**given})


def _latest(default: Path) -> Path:
    latest = default
    for folder in numbered(default):
        if not folder.exists():
            break
        latest = folder
    return latest


def _refuse_occupied(folder: Path, overwrite: bool, resume: bool) -> None:
    if folder.is_file():
        raise StochnetError(f"{folder} is a file, and a run is a folder.")
    if (folder / CONFIG).exists() and not overwrite:
        raise StochnetError(f"{folder} already holds a run. Continue it with --resume, or replace it with --overwrite.")
    if not overwrite and folder.exists() and any(not file.name.startswith(".") for file in folder.iterdir()):
        raise StochnetError(f"{folder} already exists{' and is not a run' * resume}. Choose another folder with -o.")


def _finished_without_checkpoint(run: Run) -> bool:
    """Checkpoints get deleted to save space. Starting again would then replace trained weights with worse ones."""
    if (run.path / CHECKPOINT).exists() or not (run.path / WEIGHTS).exists():
        return False
    with hdf.reading(run.path / LOG):
        lines = (run.path / LOG).read_bytes().splitlines() if (run.path / LOG).exists() else []
        steps = [json.loads(line)["step"] for line in lines]
    if run.config.steps in steps:
        return True
    if len(steps) > 1:  # with fewer, it was stopped just before its first checkpoint
        raise StochnetError(f"{run.path} has no {CHECKPOINT}. To go on from its weights, use --init {run.path}.")
    return False


def _refuse_changes(earlier: Run, config: Config, given: Mapping[str, Any], dataset: Dataset) -> None:
    for name in ("preset", *given):
        if getattr(config, name) != getattr(earlier.config, name, None):
            raise StochnetError(
                f"{earlier.path} was started with {name}={getattr(earlier.config, name, None)}, so it cannot resume "
                f"with {getattr(config, name)}. To go on from its weights in a new run, use --init {earlier.path}."
            )
    if dataset.fingerprint != earlier.data["fingerprint"]:
        raise StochnetError(f"{earlier.path} was started on other data ({earlier.data['name']}), so it cannot resume.")
