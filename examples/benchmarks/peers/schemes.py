"""The schemes and errors that the peers train under."""

from collections.abc import Callable

import torch
from torch import Tensor

from .layers import Batch

Gaussian = tuple[Tensor, Tensor]


def draw(gaussian: Gaussian, noise: Tensor) -> Tensor:
    return gaussian[0][:, None] + noise * gaussian[1][:, None]


def kl(own: Gaussian, other: Gaussian) -> Tensor:
    spread = (own[1].square() + (own[0] - other[0]).square()) / other[1].square()
    return ((other[1] / own[1]).log() + (spread - 1) / 2).sum(-1)


def best_of_k(errors: Callable[[Tensor], Tensor], latents: Tensor, two_pass: bool) -> Tensor:
    if not two_pass:
        return errors(latents).min(1).values.mean()
    with torch.no_grad():
        winner = errors(latents).argmin(1)
    return errors(latents.take_along_dim(winner[:, None, None], 1)).mean()


def point_error(batch: Batch, offsets: Tensor, kind: str) -> Tensor:
    """Offsets [B, K, T, J, 2] to errors [B, K]."""
    miss, mask, unit = offsets - batch["target"][:, None], batch["mask"], batch["unit"][:, None]
    if kind == "velocity":
        mask = torch.cat([mask[:, :1], mask[:, 1:] * mask[:, :-1]], 1)
        errors, unit = miss.diff(dim=2, prepend=torch.zeros_like(miss[:, :, :1])).square().sum(-1), unit.square()
    else:
        errors = (miss.square().sum(-1) + 1e-6).sqrt()
    return (errors * mask[:, None]).sum((2, 3)) / mask.sum((1, 2)).clamp(min=1)[:, None] * unit


def velocities(paths: Tensor) -> Tensor:
    """The step into each of points [B, T, ..., (x, y, present)]; zero unless both its ends are present."""
    earlier = torch.cat([torch.zeros_like(paths[:, :1]), paths[:, :-1]], 1)
    return (paths[..., :2] - earlier[..., :2]) * paths[..., 2:] * earlier[..., 2:]
