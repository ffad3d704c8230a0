"""PyTorch's side of training.py: `python -m peers NETWORK PEER PATH`."""

import sys
from pathlib import Path
from types import SimpleNamespace

import torch
from contestant import serve, take_over

from .bodies import Joints, PoseVae
from .flow import Flow, Warp
from .gan import PoseGan
from .layers import Weights
from .objects import Objects

MODULES = {"flow": Flow, "objects": Objects, "joints": Joints, "pose-vae": PoseVae, "pose-gan": PoseGan, "warp": Warp}

network, peer, handover = sys.argv[1:]
on_gpu = torch.cuda.is_available()
device = "cuda" if on_gpu else "cpu"
torch.backends.cudnn.benchmark = True
torch.set_float32_matmul_precision("high" if on_gpu else "highest")

given = take_over(Path(handover))
batch = {name: torch.from_numpy(array).to(device) for name, array in given["batch"].items()}
settings = {name: value.item() for name, value in given.get("settings", {}).items()}
config = SimpleNamespace(**settings, two_pass=peer.endswith("two-pass"))
model = MODULES[network](Weights(given.get("weights", given["batch"])), config).to(device)
forward = torch.compile(model, mode="reduce-overhead" if on_gpu else None) if "compile" in peer else model
parameters = list(model.parameters())
decay = settings.get("weight_decay", 0)
optimizer = None if network == "warp" else torch.optim.AdamW(parameters, 1e-5, weight_decay=decay, fused=True)


def step() -> dict[str, torch.Tensor]:
    model.zero_grad()
    with torch.autocast(device, torch.bfloat16, enabled=on_gpu):
        losses = forward(batch)
    torch.autograd.backward(list(losses.values()))
    if optimizer:
        if network != "pose-gan":
            torch.nn.utils.clip_grad_norm_(parameters, 5.0, foreach=True)
        optimizer.step()
    return losses


def wait(losses: dict[str, torch.Tensor]) -> dict[str, float]:
    return {name: loss.item() for name, loss in losses.items()}


first = wait(step())
if on_gpu:
    torch.cuda.reset_peak_memory_stats()  # the first step tries out kernels, in scratch space
for _ in range(3):
    wait(step())
serve(step, wait, losses=first, memory=torch.cuda.max_memory_allocated() if on_gpu else None)
