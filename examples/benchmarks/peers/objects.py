"""The first paper's object model, with past motion."""

from typing import Any

import torch
from torch import Tensor, nn

from .layers import Batch, GaussianHead, Inception, Weights, exact, flat, linear, pictures, relu
from .schemes import best_of_k, draw, point_error, velocities


class Objects(nn.Module):
    def __init__(self, weights: Weights, config: Any) -> None:
        super().__init__()
        self.config = config
        self.motion = nn.Sequential(*(relu(linear(layer)) for layer in weights["motion"]))
        self.inception, self.prior = Inception(weights["inception"]), GaussianHead(weights["prior_head"])
        self.scene, self.top = relu(linear(weights["scene"])), relu(linear(weights["top"]))
        self.from_summary, self.from_latent = linear(weights["from_summary"]), linear(weights["from_latent"])
        self.hidden, self.head = relu(linear(weights["decoder"][0])), linear(weights["decoder"][1])

    def forward(self, batch: Batch) -> Batch:
        past = batch["past"]
        steps = velocities(past)
        changes = (steps - steps[:, -1:]) * past[..., 2:]
        motion = self.motion(torch.cat([past[..., :2] / 4, steps, 2 * changes, past[..., 2:]], -1).flatten(1))
        scene = self.scene(flat(self.inception(pictures(batch["glimpses"]))[-1])) * batch["pictured"][:, None]
        summary = self.top(torch.cat([motion, scene], -1))
        shared = self.from_summary(summary)

        def errors(latents: Tensor) -> Tensor:
            output = exact(self.head, self.hidden((shared[:, None] + self.from_latent(latents)).relu_()))
            offsets = (output.unflatten(-1, (-1, 1, 2)) + steps[:, -1, None, None, None]).cumsum(2)
            return point_error(batch, offsets, self.config.error)

        return {"loss": best_of_k(errors, draw(self.prior(summary), batch["noise"]), self.config.two_pass)}
