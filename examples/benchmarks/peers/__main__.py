"""PyTorch's side of training.py: `python -m peers NETWORK PEER PATH`."""

import sys
from collections.abc import Callable
from pathlib import Path
from types import SimpleNamespace

import torch
from contestant import seconds_each, serve, take_over

from .bodies import Joints, PoseVae
from .feedforward import FeedForward
from .flow import Flow, Warp
from .gan import PoseGan
from .layered import Layered
from .layers import Batch, Weights
from .objects import Objects

MODULES = {"frames": Layered, "tracks": Objects, "tracks-alone": Objects, "objects": Objects, "joints": Joints}
MODULES |= {"pose": FeedForward, "mocap": FeedForward, "pose-vae": PoseVae, "video": PoseGan, "pose-gan": PoseGan}
MODULES |= {"flow": Flow, "warp": Warp}

network, peer, handover = sys.argv[1:]
on_gpu, compiled = torch.cuda.is_available(), "compile" in peer
device = "cuda" if on_gpu else "cpu"
torch.backends.cudnn.benchmark = True
torch.set_float32_matmul_precision("high" if on_gpu else "highest")
torch.set_flush_denormal(True)  # as TensorFlow does

given = take_over(Path(handover))
batch = {name: torch.from_numpy(array).to(device) for name, array in given["batch"].items()}
settings = {name: value.item() for name, value in given.get("settings", {}).items()}
config = SimpleNamespace(**settings, two_pass=peer.endswith("two-pass"))
model = MODULES[network](Weights(given.get("weights", given["batch"])), config).to(device)
# On a CPU, the compiled kernels are called from C++ too.
forward = torch.compile(model, options={"cpp_wrapper": not on_gpu}) if compiled else model
parameters = list(model.parameters())
options = {"weight_decay": settings.get("weight_decay", 0), "fused": True, "capturable": on_gpu}
optimizer = None if network == "warp" else torch.optim.AdamW(parameters, 1e-5, **options)


def step() -> Batch:
    model.zero_grad()
    with torch.autocast(device, torch.bfloat16, enabled=on_gpu, cache_enabled=not compiled):
        losses = forward(batch)
    torch.autograd.backward(list(losses.values()))
    if optimizer:
        if not isinstance(model, PoseGan):
            torch.nn.utils.clip_grad_norm_(parameters, 5.0, foreach=True)
        optimizer.step()
    return {name: loss.detach() for name, loss in losses.items()}


def wait(losses: Batch) -> dict[str, float]:
    return {name: loss.item() for name, loss in losses.items()}


def captured() -> Callable[[], Batch]:
    """The whole step as one CUDA graph, so that Python has no part in its time."""
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, stream=torch.cuda.current_stream()):
        losses = step()
    return lambda: graph.replay() or losses


def choose_threads() -> None:
    """Small operations may be faster on fewer threads. Compiled code makes that choice for each loop itself."""

    def seconds_on(threads: int) -> float:
        torch.set_num_threads(threads)
        return min(seconds_each(step, wait, 0.05) for _ in range(2))

    most = torch.get_num_threads()
    torch.set_num_threads(min({most, max(1, most // 2), max(1, most // 4)}, key=seconds_on))


if on_gpu:
    torch.cuda.synchronize()
    torch.cuda.set_stream(torch.cuda.Stream())  # the default stream cannot be captured
first = wait(step())
if on_gpu:
    torch.cuda.reset_peak_memory_stats()  # the first step tries out kernels, in scratch space
for _ in range(3):
    wait(step())
memory = torch.cuda.max_memory_allocated() if on_gpu else None
tune = None if on_gpu or compiled else choose_threads
call, note = step, None
if on_gpu and compiled:
    try:
        call = captured()
    except RuntimeError as error:
        note = f"the peer has no CUDA graph, which slows it: {error!s:.100}"
serve(call, wait, tune=tune, losses=first, memory=memory, note=note)
