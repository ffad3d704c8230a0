"""`stochnet train`: from a preset and data to a run. Everything that can be refused is, before Keras is imported."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from ..core.arguments import PathLike, checked
from ..core.clip import Clip
from ..core.cluster import this_worker
from ..core.config import Config
from ..core.errors import StochnetError
from ..core.options import InputOptions
from ..core.outputs import claim_folder, numbered
from ..core.progress import log
from ..core.registry import TASKS
from ..drawing.records import read_log
from ..runs.configs import make_config, unused
from ..runs.data import resumed_data, training_data
from ..runs.presets import configure, preset_named, suited_to_split
from ..runs.run import CHECKPOINT, CONFIG, LOG, TENSORBOARD, WEIGHTS, ChiefsRun, Run, is_run
from ..runs.sources import Source
from . import plugins

RUNS = Path("runs")
# What a run that starts from another's weights still takes from its own preset and data.
NOT_INHERITED = ("preset", "steps", "batch_size", "validations", "validation_examples", "seed", "precision", "units")


@checked
def train(
    preset: str,
    data: Source = None,
    output: PathLike | None = None,
    *,
    scheme: Any = None,
    network: Any = None,
    k: int | None = None,
    history: int | None = None,
    horizon: int | None = None,
    size: str | None = None,
    steps: int | None = None,
    seed: int | None = None,
    init: PathLike | None = None,
    settings: Mapping[str, Any] | None = None,
    resume: bool = False,
    overwrite: bool = False,
    tensorboard: bool = False,
    callbacks: Sequence[Any] = (),
    on_validation: Callable[[dict[str, Any]], None] | None = None,
    **options: Any,
) -> Path:
    """Train a model, and return its run's folder.

    Args:
        preset: "drone", "sdd", "eth-ucy", "tracks", "joints", "pose", "frames" or "video".
        data: A store, anything that `prep` takes, or a list of clips. By default `data/PRESET.h5`, or simulated scenes.
        output: The run's folder; by default `runs/PRESET-SCHEME`, numbered if that is taken.
        scheme: A scheme's name, or a `stochnet.Scheme`.
        network: A network's name, or a subclass of `stochnet.Network`.
        k, history, horizon, steps, seed: The settings of these names.
        size: "small", the default, or "paper".
        init: A run or bundled model whose settings and weights to start from.
        settings: Any others, as `stochnet.info(preset)` lists them.
        resume: Continue from the last checkpoint.
        overwrite: Replace the run in `output`.
        tensorboard: Also log to `RUN/tensorboard`.
        callbacks: Keras callbacks, for which an epoch ends at each validation, or functions like `on_validation`.
        on_validation: Is called with each new line of the log.
        **options: The input options, such as `tracks` and `fps`.

    Example:
        stochnet.train("tracks", "tracks.csv", fps=25, scheme="mcbest", settings={"width": 128})
    """
    named = {"k": k, "history": history, "horizon": horizon, "steps": steps, "seed": seed, "init": init}
    given = {name: value for name, value in named.items() if value is not None}
    given |= {**plugins.settings_of(scheme, network), **(settings or {})}
    config = _inherit(configure(preset, size or "small", given), given)
    listeners = [plugins.callback(each) for each in (*callbacks, on_validation) if each is not None]
    input_options, is_chief = InputOptions.given(**options), this_worker().is_chief
    default = RUNS / f"{preset}-{config.scheme}"
    folder = Path(output) if output else _latest(default) if resume else None
    earlier = Run.open(folder) if folder and resume and (folder / CONFIG).exists() else None
    if folder and config.init and Path(config.init).resolve() == folder.resolve():
        raise StochnetError(f"{folder} cannot be replaced by a run that starts from it. Choose another with -o.")
    if folder and not earlier and is_chief:
        _refuse_occupied(folder, overwrite)

    if earlier:
        _refuse_other_size(earlier, preset, size, given)
    dataset = resumed_data(earlier, data, input_options) if earlier else training_data(config, data, input_options)
    log.info(f"Data: {dataset.name} ({dataset.store or dataset.format}).")
    kind = TASKS[config.task]
    if earlier:
        _refuse_changes(earlier, config, given, dataset.clips)
        if _finished_without_checkpoint(earlier):
            return earlier.path
        task = kind(earlier.config, dataset.clips)
    else:
        task = kind.fitted(suited_to_split(config, dataset, given), dataset.clips)
    if idle := sorted(unused(task.config) & set(given)):
        log.warning(f"With this scheme, network and data, these have no effect: {', '.join(idle)}.")

    from ..training.callbacks import tensorboard_log
    from ..training.setup import trainer_for

    with trainer_for(task) as trainer, ExitStack() as stack:
        store = dataset.store and str(dataset.store.resolve())
        origin = {"name": dataset.name, "store": store, "fingerprint": dataset.fingerprint}
        if not is_chief:
            log.info(f"Training beside the chief: {trainer.describe()}.")
            trainer.fit(ChiefsRun(folder or default, task.config, origin))
            return folder or default
        run = Run(folder or claim_folder(default), task.config, origin)
        stack.enter_context(run.locked())
        if not earlier:
            # Again under the lock: another training may have come and gone while the data was read.
            _refuse_occupied(run.path, overwrite)
            run.clear()
        run.save_config()
        if tensorboard:
            listeners.append(stack.enter_context(tensorboard_log(run.path / TENSORBOARD)))
        if left_out := task.left_out(trainer.objective.training, "train"):
            log.info(f"{left_out} to train on.")
        log.info(f"Training {run.path}: {trainer.describe()}.")
        trainer.fit(run, listeners)
    return run.path


def _inherit(config: Config, given: Mapping[str, Any]) -> Config:
    if not config.init:
        return config
    parent = Run.open(config.init).config
    if parent.task != config.task:
        raise StochnetError(f"{config.init} forecasts {parent.task}, and this preset trains {config.task}.")
    own = {name: value for name, value in config if name in NOT_INHERITED}
    values = dict(parent) | own | {"learning_rate": config.learning_rate / 4}
    if "softening" in values:
        values["softening"] = 0
    return make_config(config.task, values | dict(given))


def _latest(default: Path) -> Path:
    latest = default
    for folder in numbered(default):
        if not folder.exists():
            break
        latest = folder
    return latest


def _refuse_occupied(folder: Path, overwrite: bool) -> None:
    if folder.is_file():
        raise StochnetError(f"{folder} is a file, and a run is a folder.")
    for name in (CONFIG, WEIGHTS, CHECKPOINT, LOG):
        if (folder / name).exists() and not is_run(folder):
            raise StochnetError(
                f"{folder / name} is not of a stochnet run, so it is never replaced. Choose another with -o."
            )
    if is_run(folder) and not overwrite:
        raise StochnetError(f"{folder} already holds a run. Continue it with --resume, or replace it with --overwrite.")
    if not overwrite and folder.exists() and any(not file.name.startswith(".") for file in folder.iterdir()):
        raise StochnetError(f"{folder} already exists and is not a run. Choose another folder with -o.")


def _finished_without_checkpoint(run: Run) -> bool:
    """Checkpoints get deleted to save space. Starting again would then replace trained weights with worse ones."""
    if (run.path / CHECKPOINT).exists() or not (run.path / WEIGHTS).exists():
        return False
    steps = [line["step"] for line in read_log(run.path / LOG)] if (run.path / LOG).exists() else []
    if run.config.steps in steps:
        return True
    if len(steps) > 1:  # with fewer, it was stopped just before its first checkpoint
        raise StochnetError(f"{run.path} has no {CHECKPOINT}. To go on from its weights, use --init {run.path}.")
    return False


def _refuse_other_size(earlier: Run, preset: str, size: str | None, given: Mapping[str, Any]) -> None:
    """A run does not record its size, which shows in the settings that the other size has."""
    if size is None or not preset_named(preset).paper or earlier.config.init or earlier.config.preset != preset:
        return
    asked, other = (dict(configure(preset, each)) for each in (size, "small" if size == "paper" else "paper"))
    started = dict(earlier.config)
    differing = [name for name in asked if name not in given and asked[name] != other[name]]
    if sum(started[name] == other[name] for name in differing) > sum(
        started[name] == asked[name] for name in differing
    ):
        raise StochnetError(f"{earlier.path} was not started with --size {size}, so it cannot resume with it.")


def _refuse_changes(earlier: Run, config: Config, given: Mapping[str, Any], clips: list[Clip]) -> None:
    started, asked = dict(earlier.config), {name: getattr(config, name) for name in ("preset", *given)}
    if any(asked[name] != started.get(name) for name in asked) and asked.keys() <= started.keys():
        # The data may have changed what was given, as it turns `glimpses` off where there is no picture.
        with suppress(StochnetError):
            fitted = TASKS[earlier.config.task].fit_config(earlier.config.updated(asked), clips)
            asked = {name: getattr(fitted, name) for name in asked}
    for name, value in asked.items():
        if value != started.get(name):
            raise StochnetError(
                f"{earlier.path} was started with {name}={started.get(name)}, so it cannot resume with "
                f"{getattr(config, name)}. To go on from its weights in a new run, use --init {earlier.path}."
            )
