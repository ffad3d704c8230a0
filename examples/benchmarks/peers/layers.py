"""PyTorch layers filled with our weights, and the encoder and decoder that several networks share."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

Batch = dict[str, Tensor]


class Weights:
    """Our weights below a path, such as `weights["decoder"]["from_skip"][0]`."""

    def __init__(self, arrays: dict[str, np.ndarray], path: str = "") -> None:
        self.arrays, self.path = arrays, path

    def __getitem__(self, name: str | int) -> Weights:
        return Weights(self.arrays, f"{self.path}{name}.")

    def __contains__(self, name: str | int) -> bool:
        return any(f"{key}.".startswith(self[name].path) for key in self.arrays)

    def __iter__(self) -> Iterator[Weights]:
        return (self[index] for index in range(len(self.arrays)) if index in self)

    def tensor(self, name: str) -> Tensor:
        return torch.from_numpy(self.arrays[self.path + name])

    def fill(self, layer: nn.Module, weight: Tensor) -> nn.Module:
        layer.load_state_dict({"weight": weight} | ({"bias": self.tensor("bias")} if "bias" in self else {}))
        return layer.to(memory_format=torch.channels_last_3d if weight.ndim == 5 else torch.channels_last)  # type: ignore[call-overload]


def linear(weights: Weights) -> nn.Module:
    kernel = weights.tensor("kernel")
    return weights.fill(nn.Linear(len(kernel), kernel.shape[1], "bias" in weights), kernel.T)


def conv(weights: Weights, stride: int = 1) -> nn.Module:
    kernel = weights.tensor("kernel")
    height, width, inputs, outputs = kernel.shape
    padding = (height - stride) // 2, (width - stride) // 2
    layer = nn.Conv2d(inputs, outputs, (height, width), stride, padding, bias="bias" in weights)
    weights.fill(layer, kernel.permute(3, 2, 0, 1))
    # At stride 2, Keras pads an even size by one more after than before.
    return layer if stride == 1 else nn.Sequential(nn.ZeroPad2d((0, 1, 0, 1)), layer)


def relu(layer: nn.Module) -> nn.Module:
    return nn.Sequential(layer, nn.ReLU(inplace=True))


def stack(weights: Weights) -> nn.Module:
    return nn.Sequential(*(relu(linear(layer)) for layer in weights))


def layer_norm(weights: Weights) -> nn.Module:
    layer = nn.LayerNorm(len(weights.tensor("gamma")), eps=1e-3)
    layer.load_state_dict({"weight": weights.tensor("gamma"), "bias": weights.tensor("beta")})
    return layer


class Residual(nn.Module):
    def __init__(self, weights: Weights) -> None:
        super().__init__()
        self.layers = nn.Sequential(layer_norm(weights[0]), linear(weights[1]), nn.GELU(), linear(weights[2]))

    def forward(self, features: Tensor) -> Tensor:
        return features + self.layers(features)


def constants(weights: Weights) -> Any:
    """Those of constants.py, as a module's buffers."""
    holder = nn.Module()
    for path in weights.arrays:
        if path.startswith("constants."):
            holder.register_buffer(path.removeprefix("constants."), weights.tensor(path))
    return holder


def halve(features: Tensor) -> Tensor:
    return F.max_pool2d(features, 3, 2, ceil_mode=True)


def pictures(pixels: Tensor) -> Tensor:
    """uint8 [B, ..., C] to [B, C, ...] in [-1, 1], still channels last in memory."""
    return pixels.movedim(-1, 1) / 127.5 - 1


def flat(features: Tensor) -> Tensor:
    return features.movedim(1, -1).flatten(1)


def exact(layer: Callable[[Tensor], Tensor], features: Tensor) -> Tensor:
    """Coordinates and Gaussians are computed in float32, as ours are."""
    with torch.autocast(features.device.type, enabled=False):
        return layer(features.float())


class GaussianHead(nn.Module):
    def __init__(self, weights: Weights) -> None:
        super().__init__()
        self.linear = linear(weights["linear"])

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        mean, raw = exact(self.linear, features).chunk(2, -1)
        return mean, F.softplus(raw) + 1e-4


def _chain(weights: Weights, strided: int | None = None) -> nn.Sequential:
    layers = list(weights)
    strided = None if strided is None else strided % len(layers)
    return nn.Sequential(*(relu(conv(layer, 2 if index == strided else 1)) for index, layer in enumerate(layers)))


class Mixed(nn.Module):
    def __init__(self, weights: Weights, reduces: bool, forks: bool) -> None:
        super().__init__()
        self.reduces, self.forks = reduces, forks and not reduces
        self.branches = nn.ModuleList(_chain(branch, -1 if reduces else None) for branch in weights["branches"])

    def forward(self, features: Tensor) -> Tensor:
        if self.reduces:
            return torch.cat([*(branch(features) for branch in self.branches), halve(features)], 1)
        outputs = [self.branches[0](features)]
        for branch in self.branches[1:3]:
            *trunk, last_but_one, last = branch.children()
            shared = features
            for layer in trunk:
                shared = layer(shared)
            outputs += [last_but_one(shared), last(shared)] if self.forks else [last(last_but_one(shared))]
        return torch.cat([*outputs, self.branches[3](F.avg_pool2d(features, 3, 1, 1, count_include_pad=False))], 1)


class Inception(nn.Module):
    def __init__(self, weights: Weights) -> None:
        super().__init__()
        self.stem = nn.ModuleList([_chain(weights["stem"][0], strided=0), _chain(weights["stem"][1])])
        self.stages = nn.ModuleList(
            nn.Sequential(*(Mixed(block, stage > 0 and not index, stage == 2) for index, block in enumerate(blocks)))
            for stage, blocks in enumerate(weights["stages"])
        )

    def forward(self, frames: Tensor) -> list[Tensor]:
        maps = [self.stem[0](frames)]
        maps.append(self.stem[1](halve(maps[-1])))
        for index, stage in enumerate(self.stages):
            maps.append(stage(maps[-1] if index else halve(maps[-1])))
        return maps


class SkipDecoder(nn.Module):
    def __init__(self, weights: Weights) -> None:
        super().__init__()
        self.from_skip = nn.ModuleList(map(conv, weights["from_skip"]))
        self.from_above = nn.ModuleList(map(conv, weights["from_above"]))
        self.from_summary, self.from_latent = linear(weights["from_summary"]), linear(weights["from_latent"])

    def share(self, maps: list[Tensor], summary: Tensor) -> list[Tensor]:
        shared = [layer(features) for layer, features in zip(self.from_skip, maps, strict=True)]
        return [*shared[:-1], shared[-1] + self.from_summary(summary)[..., None, None]]

    def forward(self, shared: list[Tensor], latents: Tensor) -> Tensor:
        own = self.from_latent(latents)[:, :, None, None]
        for level in reversed(range(len(shared))):
            # The draws' axis is added in the order of memory, so that the sum stays channels last.
            features = (shared[level].movedim(1, -1)[:, None] + own).flatten(0, 1).movedim(-1, 1).relu_()
            if level:
                doubled = F.interpolate(self.from_above[level - 1](features), scale_factor=2)
                own = doubled.movedim(1, -1).unflatten(0, latents.shape[:2])
        return features
