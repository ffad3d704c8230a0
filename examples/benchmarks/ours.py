"""stochnet's side of training.py: `ours.py step|warp|training NAME SIZE PATH`."""

import dataclasses
import json
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
from cases import NETWORKS, WARP_SHAPE
from contestant import hand_over, say, seconds_each, serve

from stochnet import backend
from stochnet.core.parallel import CORES
from stochnet.layers import dense_image_warp
from stochnet.networks import get_weights
from stochnet.runs.data import simulated_data
from stochnet.runs.presets import configure
from stochnet.runs.run import Run
from stochnet.store.frame_cache import KeptVideo
from stochnet.store.store import read_store
from stochnet.tasks import task_type
from stochnet.training.loader import Feed, processes_needed
from stochnet.training.start import objective_for
from stochnet.training.trainer import LOOK_EVERY, Trainer


def trainer_for(preset: str, size: str, settings: dict[str, Any], store: Path | None = None) -> Trainer:
    config = configure(preset, size, settings | {"steps": 10**6, "validations": 1})
    kind = task_type(config.task)
    dataset = read_store(store) if store and store.exists() else simulated_data(config)
    config = kind.fit_config(config, dataset.clips)
    if config.light_convolutions:
        backend.prefer_whole_operations()
    unwritten = Run(Path(tempfile.gettempdir()), config, {"name": dataset.name})
    return Trainer(objective_for(kind(config, dataset.clips)), unwritten)


def bare_step(trainer: Trainer) -> tuple[Callable[[], Any], int]:
    """A call as training makes it, on batches that are on the device already, and the number of steps that it takes."""
    feed = Feed(trainer.objective, LOOK_EVERY)
    stack = trainer.step.place(feed.stack(range(feed.depth)))
    return lambda count=feed.depth: trainer.step.run(stack, count), feed.depth  # type: ignore[misc]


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
    trainer = trainer_for(case.preset, size, case.settings | ((backend.gpu() and case.on_gpu) or {}))
    settings = {name: value for name, value in dataclasses.asdict(trainer.config).items() if name != "skeleton"}
    batch = {name: stack[0] for name, stack in Feed(trainer.objective, LOOK_EVERY).stack(range(1)).items()}
    hand_over(handover, weights=get_weights(trainer.model), batch=batch, settings=settings)
    call, depth = bare_step(trainer)
    terms = call(1)  # type: ignore[call-arg]
    losses = {player.loss: float(terms[player.loss]) for player in trainer.players}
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

    def error(image: Any, flow: Any, target: Any) -> Any:
        return ops.mean(ops.square(dense_image_warp(image, flow) - target))

    if backend.ON_JAX:
        import jax

        compiled = jax.jit(jax.value_and_grad(error, (0, 1)))
    else:
        import tensorflow as tf

        compiled = tf.function(lambda *given: (loss := error(*given), tf.gradients(loss, given[:2])), autograph=False)
    losses = {"loss": float(compiled(*given)[0])}
    device = f"{backend.describe()}, float32"
    serve(lambda: compiled(*given), lambda result: float(result[0]), losses=losses, memory=None, device=device)


def training(preset: str, size: str, stores: Path) -> None:
    """The loop of `stochnet train` between two validations, and its bare step before and after."""
    trainer = trainer_for(preset, size, {}, stores / f"{preset}.h5")
    call, depth = bare_step(trainer)
    first_term(call())
    for clip in trainer.objective.task.clips:
        if isinstance(clip.video, KeptVideo):
            clip.video.read()  # as after the first epoch
    with closing(trainer.steps()) as steps:

        def advance(count: int) -> float:
            started = time.perf_counter()
            for _ in range(count):
                next(steps)
            trainer.model.trainable_variables[0].numpy()
            return (time.perf_counter() - started) / count

        advance(LOOK_EVERY * (1 + bool(backend.gpu())))
        say(data=trainer.run.data["name"], device=backend.describe())
        for line in sys.stdin:
            seconds = json.loads(line)
            before = seconds_each(call, first_term, seconds / 4) / depth
            # The batches that were made ahead during the pause are used up before the clock starts.
            rough = advance(depth * (2 * max(CORES, processes_needed()) + 2))
            real = advance(LOOK_EVERY * max(1, round(seconds / max(rough, before) / LOOK_EVERY)))
            time.sleep(0.2)
            say(seconds=real, bare=(before + seconds_each(call, first_term, seconds / 4) / depth) / 2)


if __name__ == "__main__":
    kind, name, size, path = sys.argv[1:]
    {"step": step, "warp": warp, "training": training}[kind](name, size, Path(path))
