"""The schemes and errors that the peers train under."""

from collections.abc import Callable
from statistics import NormalDist
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from .layers import Batch, Weights, exact, linear, relu

Gaussian = tuple[Tensor, Tensor]
Errors = Callable[[Tensor], Tensor]  # from latents [B, K, d] to the errors [B, K] of their futures


def draw(gaussian: Gaussian, noise: Tensor) -> Tensor:
    return gaussian[0][:, None] + noise * gaussian[1][:, None]


def kl(own: Gaussian, other: Gaussian) -> Tensor:
    spread = (own[1].square() + (own[0] - other[0]).square()) / other[1].square()
    return ((other[1] / own[1]).log() + (spread - 1) / 2).sum(-1)


def best_of_k(errors: Errors, latents: Tensor, two_pass: bool) -> Tensor:
    if not two_pass:
        return errors(latents).min(1).values.mean()
    with torch.no_grad():
        winner = errors(latents).argmin(1)
    return errors(latents.take_along_dim(winner[:, None, None], 1)).mean()


class Codebook(nn.Module):
    def __init__(self, weights: Weights, config: Any) -> None:
        super().__init__()
        self.config, self.codes = config, nn.Parameter(weights.tensor("codes"))
        self.hidden, self.head = relu(linear(weights["classifier"][0])), linear(weights["classifier"][1])
        self.stray_below = NormalDist().inv_cdf(config.stray) if config.stray else None

    def forward(self, errors: Errors, summary: Tensor, batch: Batch, prior: Gaussian | None = None) -> Tensor:
        config, noise = self.config, batch["noise"]
        latents = draw(prior, self.codes) if prior else self.codes.expand(len(summary), -1, -1)
        with torch.set_grad_enabled(not config.two_pass):
            every = torch.atleast_3d(errors(latents))  # [B, K, parts], each of which has its own winner
        logits = exact(self.head, self.hidden(summary))
        if config.anchored:
            logits = torch.cat([logits[:, 1:].amax(1, keepdim=True) + F.softplus(logits[:, :1]), logits[:, 1:]], 1)
        softening = config.softening * (1 - 2 * batch["progress"]).relu()[:, None]
        winners = (every * (softening[..., None] * noise[..., :1]).exp()).argmin(1)
        if config.stray:
            winners = torch.where(noise[:, :1, 1] < self.stray_below, noise[..., :1].argmax(1), winners)
        trained = (torch.cat([winners, logits.argmax(1, keepdim=True)], 1) if config.central else winners)[..., None]
        if config.two_pass:
            error = torch.atleast_3d(errors(latents.take_along_dim(trained, 1)))
        else:
            error = every.take_along_dim(trained, 1)
        loss = (error.diagonal(0, 1, 2) + config.central * error[:, -1]).sum(1).mean()
        return loss + 0.05 * F.cross_entropy(logits, every.sum(2).argmin(1), label_smoothing=config.label_smoothing)


def masked_mean(values: Tensor, mask: Tensor) -> Tensor:
    return (values * mask[:, None]).sum((2, 3)) / mask.sum((1, 2)).clamp(min=1)[:, None]


def over_steps(distance: Tensor, mask: Tensor, final_weight: float) -> Tensor:
    return masked_mean(distance, mask) + final_weight * masked_mean(distance[:, :, -1:], mask[:, -1:])


def point_error(batch: Batch, offsets: Tensor, config: Any) -> Tensor:
    """Offsets [B, K, T, J, 2] to errors [B, K]."""
    miss, mask, unit = offsets - batch["target"][:, None], batch["mask"], batch["unit"][:, None]
    if config.error == "distance":
        return over_steps((miss.square().sum(-1) + 1e-6).sqrt(), mask, config.final_weight) * unit
    squared = miss.diff(dim=2, prepend=torch.zeros_like(miss[:, :, :1])).square().sum(-1)
    return masked_mean(squared, torch.cat([mask[:, :1], mask[:, 1:] * mask[:, :-1]], 1)) * unit.square()


def error_parts(batch: Batch, offsets: Tensor, config: Any) -> Tensor:
    """The ADE and the weighted FDE, [B, K, 2]."""
    distance, mask = ((offsets - batch["target"][:, None]).square().sum(-1) + 1e-6).sqrt(), batch["mask"]
    parts = masked_mean(distance, mask), config.final_weight * masked_mean(distance[:, :, -1:], mask[:, -1:])
    return torch.stack(parts, -1) * batch["unit"][:, None, None]


def velocities(paths: Tensor, axis: int = 1) -> Tensor:
    """The step into each of points (x, y, ..., present) along an axis; zero unless both its ends are present."""
    earlier = torch.cat(
        [torch.zeros_like(paths.narrow(axis, 0, 1)), paths.narrow(axis, 0, paths.shape[axis] - 1)], axis
    )
    return (paths[..., :-1] - earlier[..., :-1]) * paths[..., -1:] * earlier[..., -1:]


def squashed(vectors: Tensor) -> Tensor:
    length = (vectors.square().sum(-1, keepdim=True) + 1e-6).sqrt()
    return vectors * length.log1p() / length
