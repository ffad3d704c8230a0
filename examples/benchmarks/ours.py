"""stochnet's side of training.py: `ours.py step|warp|training NAME SIZE PATH`."""

import json
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

import numpy as np
from cases import NETWORKS, WARP_SHAPE
from constants import constants_of
from contestant import hand_over, say, seconds_each, serve

from stochnet import backend
from stochnet.core.parallel import CORES
from stochnet.core.registry import TASKS
from stochnet.layers import dense_image_warp
from stochnet.networks.weights import get_weights
from stochnet.runs.data import simulated_data
from stochnet.runs.presets import configure
from stochnet.store.store import read_store
from stochnet.tasks.task import Task
from stochnet.training.loader import Loader, processes_needed
from stochnet.training.setup import trainer_for
from stochnet.training.trainer import LOG_EVERY, Trainer

UNTIL_EXIT = ExitStack()


def task_for(preset: str, size: str, settings: dict[str, Any], store: Path | None = None) -> tuple[Task, str]:
    """The task, and the name of its data."""
    config = configure(preset, size, {"steps": 10**6, "validations": 1} | settings)
    dataset = read_store(store) if store and store.exists() else simulated_data(config)
    return TASKS[config.task].fitted(config, dataset.clips), dataset.name


def bare_step(trainer: Trainer) -> tuple[Callable[[], Any], int]:
    """A call as training makes it, on batches that are on the device already, and the number of steps that it takes."""
    loader = Loader(trainer.objective, LOG_EVERY)
    stack = trainer.step.place(loader.stack(range(loader.depth)))
    return lambda count=loader.depth: trainer.step.run(stack, count), loader.depth  # type: ignore[misc]


def first_term(terms: backend.Tensors) -> float:
    return float(next(iter(terms.values())))


def peak_memory(call: Callable[[], Any]) -> int | None:
    """On the GPU, without the scratch space in which kernels were tried out."""
    if not backend.gpu():
        return None
    if backend.ON_JAX:
        import jax

        device = jax.devices()[0]
        programs = [program.get_compiled_memory_stats() for program in device.client.live_executables()]
        return device.memory_stats()["bytes_in_use"] + max(program.temp_size_in_bytes for program in programs)
    import tensorflow as tf

    tf.config.experimental.reset_memory_stats("GPU:0")
    first_term(call())
    return tf.config.experimental.get_memory_info("GPU:0")["peak"]


def step(network: str, size: str, handover: Path) -> None:
    case = NETWORKS[network]
    task, _ = task_for(case.preset, size, case.settings | ((backend.gpu() and case.on_gpu) or {}))
    trainer = UNTIL_EXIT.enter_context(trainer_for(task))
    settings = {name: value for name, value in trainer.config if np.isscalar(value)}
    batch = {name: stack[0] for name, stack in Loader(trainer.objective, LOG_EVERY).batches(np.arange(1)).items()}
    hand_over(handover, weights=get_weights(trainer.model) | constants_of(task.config), batch=batch, settings=settings)
    call, depth = bare_step(trainer)
    terms = call(1)  # type: ignore[call-arg]
    losses = {group.loss: float(terms[group.loss]) for group in trainer.groups}
    first_term(call())
    device = f"{backend.describe()}, {trainer.model.compute_dtype}"
    serve(call, first_term, depth, losses=losses, memory=peak_memory(call), device=device)


def warp(_network: str, _size: str, handover: Path) -> None:
    """A squared error of the warp, with its gradients in the image and in the flow."""
    from keras import ops

    random = np.random.default_rng(0)
    arrays = {name: random.random((*WARP_SHAPE, 3), np.float32) for name in ("image", "target")}
    arrays["flow"] = 4 * random.standard_normal((*WARP_SHAPE, 2), np.float32)
    hand_over(handover, batch=arrays)
    given = [ops.convert_to_tensor(arrays[name]) for name in ("image", "flow", "target")]

    @backend.fused  # as `mse_loss` is
    def mean_square(warped: Any, target: Any) -> Any:
        return ops.mean(ops.square(warped - target))

    def error(image: Any, flow: Any, target: Any) -> Any:
        return mean_square(dense_image_warp(image, flow), target)

    if backend.ON_JAX:
        import jax

        compiled = jax.jit(jax.value_and_grad(error, (0, 1)))
    else:
        import tensorflow as tf

        compiled = tf.function(lambda *given: (loss := error(*given), tf.gradients(loss, given[:2])), autograph=False)
    losses = {"loss": float(compiled(*given)[0])}
    device = f"{backend.describe()}, float32"
    serve(lambda: compiled(*given), lambda result: float(result[0]), losses=losses, memory=None, device=device)


def whole_training(preset: str, size: str, stores: Path) -> None:
    """All steps of a training that keeps the scenes that it measures, and so has no steady rate."""
    steps = configure(preset, size).steps
    task, data = task_for(preset, size, {"steps": steps}, stores / f"{preset}.h5")
    trainer = UNTIL_EXIT.enter_context(trainer_for(task))
    loader = Loader(trainer.objective, LOG_EVERY)
    first_term(trainer.step.run(trainer.step.place(loader.batches(np.zeros(loader.depth, int))), 1))  # compiles
    say(data=data, device=backend.describe(), turns=1)
    seconds, started = json.loads(sys.stdin.readline()), time.perf_counter()
    for _ in trainer.steps():
        pass
    trainer.model.trainable_variables[0].numpy()
    real = (time.perf_counter() - started) / steps
    call, depth = bare_step(trainer)
    say(seconds=real, bare=seconds_each(call, first_term, seconds) / depth)


def training(preset: str, size: str, stores: Path) -> None:
    """The loop of `stochnet train` between two validations, and its bare step before and after."""
    preset, settings = ("frames", {"network": "flow"}) if preset == "flow" else (preset, {})
    task, data = task_for(preset, size, settings, stores / f"{preset}.h5")
    trainer = UNTIL_EXIT.enter_context(trainer_for(task))
    call, depth = bare_step(trainer)
    first_term(call())
    for clip in np.unique(trainer.objective.training.clip).tolist():
        if video := task.clips[clip].video:
            task.frames.read(clip, range(len(video)))  # as after the first epoch
    with closing(trainer.steps()) as steps:

        def advance(count: int) -> float:
            started = time.perf_counter()
            for _ in range(count):
                next(steps)
            trainer.model.trainable_variables[0].numpy()
            return (time.perf_counter() - started) / count

        advance(LOG_EVERY * (1 + bool(backend.gpu())))
        say(data=data, device=backend.describe())
        for line in sys.stdin:
            seconds = json.loads(line)
            before = seconds_each(call, first_term, seconds / 4) / depth
            # The batches that were made ahead during the pause are used up before the clock starts.
            rough = advance(depth * (2 * max(CORES, processes_needed(task.slow_examples)) + 2))
            real = advance(LOG_EVERY * max(1, round(seconds / max(rough, before) / LOG_EVERY)))
            time.sleep(0.2)
            say(seconds=real, bare=(before + seconds_each(call, first_term, seconds / 4) / depth) / 2)


if __name__ == "__main__":
    kind, name, size, path = sys.argv[1:]
    kinds = {
        "step": step,
        "warp": warp,
        "training": whole_training if (name, size) == ("frames", "small") else training,
    }
    kinds[kind](name, size, Path(path))
