"""The object network: the first paper's under `mcbest`, and with neighbours under `codebook`."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from .layers import Batch, GaussianHead, Inception, Weights, constants, exact, flat, linear, pictures, relu, stack
from .schemes import Codebook, best_of_k, draw, error_parts, point_error, squashed, velocities

HEADS = 4


class Attention(nn.Module):
    def __init__(self, weights: Weights) -> None:
        super().__init__()
        self.embed, self.query, self.key = stack(weights["embed"]), linear(weights["query"]), linear(weights["key"])

    def forward(self, own: Tensor, things: Tensor, present: Tensor) -> Tensor:
        features = self.embed(things)
        queries, keys, values = (
            each.unflatten(-1, (HEADS, -1)) for each in (self.query(own)[:, None], self.key(features), features)
        )
        affinity = (queries * keys).sum(-1).float() / keys.shape[-1] ** 0.5
        attention = F.pad(affinity - 1e4 * (1 - present), (0, 0, 0, 1)).softmax(1)[:, :-1, :, None]
        return (attention.to(values.dtype) * values).sum(1).flatten(1)


class Objects(nn.Module):
    def __init__(self, weights: Weights, config: Any) -> None:
        super().__init__()
        self.config, self.motion, self.prior = config, stack(weights["motion"]), GaussianHead(weights["prior_head"])
        if config.glimpses:
            self.inception, self.scene = Inception(weights["inception"]), relu(linear(weights["scene"]))
        self.crowd = Attention(weights["crowd"]) if config.neighbours else None
        self.codebook = Codebook(weights["codebook"], config) if "codebook" in weights else None
        if config.basis:
            self.fixed = constants(weights)
        self.top = relu(linear(weights["top"]))
        self.from_summary, self.from_latent = linear(weights["from_summary"]), linear(weights["from_latent"])
        self.hidden, self.head = relu(linear(weights["decoder"][0])), linear(weights["decoder"][1])

    def forward(self, batch: Batch) -> Batch:
        past = batch["past"]
        steps = velocities(past)
        changes = (steps - steps[:, -1:]) * past[..., 2:]
        own = torch.cat([past[..., :2] / 4, steps, 2 * changes, past[..., 2:]], -1).flatten(1)
        parts = [self.motion(torch.cat([own, batch["compass"].flatten(1)], 1) if self.config.compass else own)]
        if self.crowd:
            others = batch["neighbours"]
            present, theirs = others[..., 2:], velocities(others, 2)
            relative = (theirs - steps[:, None]) * present
            things = torch.cat([squashed(others[..., :2]) / 2, squashed(theirs), squashed(relative), present], -1)
            parts.append(self.crowd(parts[0], things.flatten(2), present[:, :, -1]))
        if self.config.glimpses:
            parts.append(self.scene(flat(self.inception(pictures(batch["glimpses"]))[-1])) * batch["pictured"][:, None])
        summary = self.top(torch.cat(parts, -1))
        shared, prior = self.from_summary(summary), self.prior(summary)

        def errors(latents: Tensor) -> Tensor:
            output = exact(self.head, self.hidden((shared[:, None] + self.from_latent(latents)).relu_()))
            changes = output.unflatten(-1, (-1, 2))
            if self.config.basis:
                changes = exact(self.fixed.cosines.matmul, changes)
            offsets = (changes + steps[:, -1, None, None]).cumsum(2)[:, :, :, None]
            if self.config.final_apart:
                return error_parts(batch, offsets, self.config)
            return point_error(batch, offsets, self.config)

        if self.codebook:
            return {"loss": self.codebook(errors, summary, batch, prior)}
        return {"loss": best_of_k(errors, draw(prior, batch["noise"]), self.config.two_pass)}
