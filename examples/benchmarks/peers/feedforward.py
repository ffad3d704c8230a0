"""The default network of `pose` and `mocap`, under `codebook`."""

from typing import Any

import torch
from torch import Tensor, nn

from .bodies import alexnet, described
from .layers import Batch, Residual, Weights, constants, exact, flat, layer_norm, linear, pictures, relu
from .schemes import Codebook, over_steps, point_error, squashed, velocities


class FeedForward(nn.Module):
    def __init__(self, weights: Weights, config: Any) -> None:
        super().__init__()
        self.config, self.fixed, self.codebook = config, constants(weights), Codebook(weights["codebook"], config)
        if config.crops:
            self.alexnet, self.scene = alexnet(weights["alexnet"]), relu(linear(weights["scene"]))
        blocks = map(Residual, weights["blocks"])
        self.encoder = nn.Sequential(linear(weights["embed"]), *blocks, layer_norm(weights["norm"]))
        self.from_summary, self.from_latent = linear(weights["from_summary"]), linear(weights["from_latent"])
        self.hidden, self.head = relu(linear(weights["decoder"][0])), linear(weights["decoder"][1])
        self.gains = linear(weights["gains"]) if config.momentum else None

    def forward(self, batch: Batch) -> Batch:
        config, past = self.config, batch["past"]
        steps = velocities(past) / config.speed
        seen = [(self.with_momentum(past, steps) if config.momentum else described(past, steps)).flatten(1)]
        if config.crops:
            seen.append(self.scene(flat(self.alexnet(pictures(batch["crops"])))) * batch["pictured"][:, None])
        summary = self.encoder(torch.cat(seen, -1))
        shared, last, mean = self.from_summary(summary), steps[:, -1], steps.sum(1) / (config.history - 1)

        def errors(latents: Tensor) -> Tensor:
            hidden = self.hidden((shared[:, None] + self.from_latent(latents)).relu_())
            terms = exact(self.head, hidden).unflatten(-1, (-1, *last.shape[1:]))
            if self.gains:
                gains = exact(self.gains, hidden).view(*terms.shape[:-1], 2)
                terms = terms + gains[..., :1] * last[:, None, None] + gains[..., 1:] * mean[:, None, None]
            with torch.autocast(terms.device.type, enabled=False):
                if config.basis:
                    offsets = (self.fixed.basis * config.speed @ terms.flatten(3)).unflatten(-1, last.shape[1:])
                else:
                    offsets = terms.cumsum(2) * config.speed
            return self.pose_error(batch, offsets) if config.about_root else point_error(batch, offsets, config)

        return {"loss": self.codebook(errors, summary, batch)}

    def with_momentum(self, past: Tensor, steps: Tensor) -> Tensor:
        with torch.autocast(past.device.type, enabled=False):
            means = torch.einsum("st,btjd->bjsd", self.fixed.spans, steps)
        last, lacking = past[:, -1], past[..., -1:].mean(1) - 1
        return torch.cat([2 * last[..., :-1], last[..., -1:] - 1, lacking, squashed(means).flatten(2)], -1)

    def pose_error(self, batch: Batch, offsets: Tensor) -> Tensor:
        miss, mask, roots = offsets - batch["target"][:, None], batch["mask"], self.fixed.roots
        root = miss[:, :, :, roots].mean(3, keepdim=True) * mask[:, :, roots].amin(2)[:, None, :, None, None]
        shares = mask / mask.sum(2, keepdim=True).clamp(min=1)
        about_root = ((miss - root).square() * shares[:, None, ..., None]).sum((3, 4))[..., None]
        distance = (about_root + 1e-6).sqrt() + self.config.root_weight * (root.square().sum(4) + 1e-6).sqrt()
        return over_steps(distance, mask.amax(2, keepdim=True), self.config.final_weight) * batch["unit"][:, None]
