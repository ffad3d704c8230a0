"""The first paper's frame model, and the warp alone."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from .layers import Batch, GaussianHead, Inception, SkipDecoder, Weights, conv, linear, pictures, relu
from .schemes import best_of_k, draw


def warp(image: Tensor, flows: Tensor) -> Tensor:
    """An image [B, C, H, W] and flows [B, K, H, W, (dx, dy)] to [B, C, K, H, W], without K copies of the image."""
    height, width = image.shape[2:]
    y, x = (torch.linspace(-1, 1, side, device=image.device) for side in (height, width))
    places = torch.stack(torch.meshgrid(x, y, indexing="xy"), -1)
    grid = places - flows * (places[1, 1] - places[0, 0])
    return F.grid_sample(image, grid.flatten(1, 2), padding_mode="border", align_corners=True).unflatten(
        2, (-1, height)
    )


class Flow(nn.Module):
    def __init__(self, weights: Weights, config: Any) -> None:
        super().__init__()
        self.two_pass = config.two_pass
        self.inception, self.decoder = Inception(weights["inception"]), SkipDecoder(weights["decoder"])
        self.top, self.prior = relu(linear(weights["top"])), GaussianHead(weights["prior_head"])
        self.output_layer = conv(weights["output_layer"])

    def forward(self, batch: Batch) -> Batch:
        maps = self.inception(pictures(batch["frames"]))
        summary = self.top(maps[-1].mean((2, 3)))
        shared = self.decoder.share(maps, summary)
        last, target = (
            each.movedim(-1, 1).contiguous().float() for each in (batch["frames"][..., -3:], batch["target"])
        )

        def errors(latents: Tensor) -> Tensor:
            coarse = self.output_layer(self.decoder(shared, latents)).float()
            flows = (
                F.interpolate(coarse, scale_factor=2, mode="bilinear").movedim(1, -1).unflatten(0, latents.shape[:2])
            )
            return (warp(last, flows) - target[:, :, None]).square().mean((1, 3, 4)) * batch["unit"][:, None].square()

        return {"loss": best_of_k(errors, draw(self.prior(summary), batch["noise"]), self.two_pass)}


class Warp(nn.Module):
    def __init__(self, arrays: Weights, config: Any) -> None:
        super().__init__()
        self.image, self.flow = nn.Parameter(arrays.tensor("image")), nn.Parameter(arrays.tensor("flow").flip(-1))

    def forward(self, batch: Batch) -> Batch:
        warped = warp(self.image.movedim(-1, 1), self.flow[:, None])[:, :, 0]
        return {"loss": F.mse_loss(warped, batch["target"].movedim(-1, 1))}
