"""Trains every task in one process, on logical CPU devices that pass for GPUs, and prints what happened as JSON.

The devices must be made before TensorFlow starts, so test_gpu_branches.py runs this as a script.
"""

import gc
import json
import multiprocessing
import os
import sys
from pathlib import Path

import numpy as np

from stochnet import backend
from stochnet.core.registry import TASKS
from stochnet.networks.weights import get_weights
from stochnet.runs.presets import configure
from stochnet.runs.run import Run
from stochnet.store.splits import assign_splits
from stochnet.synthetic.crossings import crossings
from stochnet.synthetic.poses import synthetic_poses
from stochnet.training import loader
from stochnet.training.setup import trainer_for
from stochnet.training.trainer import LOG_EVERY

import tensorflow as tf  # isort: skip
from tensorflow.python.framework import kernels  # isort: skip

DUMPS = Path("compiled")
AMPERE, VOLTA = (8, 0), (7, 0)
QUICK = {"steps": 3, "validations": 1, "validation_examples": 1, "width": 4, "batch_size": 1}
THIN = QUICK | {"k": 2, "encoder_width": 0.01}
PATHS = THIN | {"glimpses": 0, "neighbours": 0, "history": 2, "horizon": 2, "scheme": "regression"}
BODY = THIN | {"crop_pixels": 8, "history": 2, "horizon": 2}
VIDEO = QUICK | {"frame_height": 16, "frame_width": 16, "width": 1, "adversary_width": 1}
# A batch is shared by as many of the three devices as divide it.
PATHS_TO_DEVICES = {
    "two devices": (AMPERE, "tracks", PATHS | {"batch_size": 2}),
    "two again": (
        VOLTA,
        "pose",
        BODY | {"batch_size": 2, "depth": 1, "crops": 0, "scheme": "regression", "xla": "off"},
    ),
    "three devices": (AMPERE, "tracks", PATHS | {"batch_size": 3, "xla": "off"}),
    "one device": (VOLTA, "tracks", PATHS),
}
# Compiling these takes minutes, so XLA is off for them unless the script is given --compile.
EVERY_TASK = {
    "tracks": (AMPERE, "tracks", THIN | {"glimpse_pixels": 8}),
    "pose": (AMPERE, "pose", BODY | {"depth": 1, "batch_size": 2}),
    "joints": (VOLTA, "joints", BODY | {"map_width": 2}),
    "frames": (VOLTA, "frames", THIN | {"augment": False, "memory": 0}),
    "video": (AMPERE, "video", VIDEO),
}


def pass_for_gpus(capability):
    tf.config.list_physical_devices = lambda kind: [cpu]
    tf.config.experimental.get_device_details = lambda _: {"device_name": "Pretend", "compute_capability": capability}
    backend.gpu.cache_clear()


def lacks_kernel(node):
    def fits(kernel):
        types = [(node.attr[each.name], each.allowed_values.list.type) for each in kernel.constraint]
        return all({*value.list.type, *filter(None, [value.type])} <= set(allowed) for value, allowed in types)

    known = kernels.get_registered_kernels_for_op(node.op).kernel
    return not any(kernel.device_type in ("GPU", "DEFAULT") and fits(kernel) for kernel in known)


def operations(trainer):
    """Those of the step's graph, by their kinds and types."""
    stack = trainer.step.place(loader.Loader(trainer.objective, LOG_EVERY).stack(range(1)))
    graph = trainer.step._compiled.get_concrete_function(stack, np.array(1, np.int32)).graph.as_graph_def()
    nodes = [*graph.node, *(node for inner in graph.library.function for node in inner.node_def)]
    return {
        " ".join([node.op, *(tf.as_dtype(each.type).name for _, each in sorted(node.attr.items()) if each.type)]): node
        for node in nodes
    }


def trained(trainer, folder):
    before, compiled, workers = get_weights(trainer.model), set(DUMPS.glob("*before_optimizations.txt")), []
    folder.mkdir()
    trainer.fit(Run(folder, trainer.config, {}), [lambda _: workers.append(len(multiprocessing.active_children()))])
    after = get_weights(trainer.model)
    return {
        "workers": max(workers),
        "moved": np.mean([(before[each] != after[each]).any() for each in after]),
        "compilations": len(set(DUMPS.glob("*before_optimizations.txt")) - compiled),
    }


def outcome(name, capability, preset, settings):
    pass_for_gpus(capability)
    uncompiled = name in EVERY_TASK and "--compile" not in sys.argv
    config = configure(preset, settings=settings | ({"xla": "off"} if uncompiled else {}))
    with trainer_for(TASKS[config.task].fitted(config, (walkers if preset == "tracks" else people).clips)) as trainer:
        facts, used = trained(trainer, Path(name)), operations(trainer)
        return facts | {
            "devices": backend.replicas(),
            "precision": trainer.model.compute_dtype,
            "operations": list(used),
            "lacking": [each for each, node in used.items() if lacks_kernel(node)],
        }


os.environ["XLA_FLAGS"] = (
    f"--xla_backend_optimization_level=0 --xla_dump_to={DUMPS} --xla_dump_hlo_as_text "
    "--xla_dump_hlo_module_re=_steps|_gradients"
)
gc.disable()
(cpu,) = tf.config.list_physical_devices("CPU")
tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * 3)
loader.CORES = 2
walkers, people = crossings(scenes=3, walkers=4), synthetic_poses(3)
assign_splits(walkers)
assign_splits(people)
for name, case in (PATHS_TO_DEVICES | EVERY_TASK).items():
    print(json.dumps({"name": name, **outcome(name, *case)}), flush=True)
