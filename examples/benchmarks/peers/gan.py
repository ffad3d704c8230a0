"""The second paper's Pose-GAN."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from .layers import Batch, Weights, exact, flat, linear, pictures

LEAK = 0.2


def halving(weights: Weights) -> nn.Module:
    kernel = weights.tensor("kernel")
    inputs, outputs = kernel.shape[3:]
    layer = weights.fill(nn.Conv3d(inputs, outputs, 4, 2, 1, bias=False), kernel.permute(4, 3, 0, 1, 2))
    return nn.Sequential(layer, nn.BatchNorm3d(outputs), nn.LeakyReLU(LEAK, inplace=True))


def doubling(weights: Weights) -> nn.Module:
    """Ours keeps a transposed convolution's kernel of 4 as 2 taps for each of 2 parities."""
    kernel = weights["parities"].tensor("kernel").flip(0, 1, 2).unflatten(-1, (2, 2, 2, -1))
    inputs, outputs = kernel.shape[3], kernel.shape[-1]
    woven = kernel.permute(3, 7, 0, 4, 1, 5, 2, 6).reshape(inputs, outputs, 4, 4, 4)
    return weights.fill(nn.ConvTranspose3d(inputs, outputs, 4, 2, 1, bias="bias" in weights), woven)


def normed(layer: nn.Module, weights: Weights) -> nn.Module:
    return nn.Sequential(layer, nn.BatchNorm3d(len(weights["norm"].tensor("gamma"))), nn.ReLU(inplace=True))


class UNet(nn.Module):
    def __init__(self, weights: Weights) -> None:
        super().__init__()
        self.down = nn.ModuleList(halving(each["layer"]) for each in weights["down"])
        width = len(weights["narrow"]["norm"].tensor("gamma"))
        narrow, widen = linear(weights["narrow"]["layer"]), linear(weights["widen"])
        self.middle = nn.Sequential(narrow, nn.BatchNorm1d(width), nn.LeakyReLU(LEAK, inplace=True), widen)
        self.unfold = normed(nn.Identity(), weights["unfold"])
        ups = [normed(doubling(each["layer"]), each) for each in weights["up"]]
        self.up = nn.ModuleList([*ups, doubling(weights["output_layer"])])

    def forward(self, video: Tensor) -> Tensor:
        skips = []
        for layer in self.down:
            skips.append(video := layer(video))
        video = self.unfold(self.middle(flat(video)).view(len(video), *video.shape[2:], -1).movedim(-1, 1))
        for layer in self.up:
            video = layer(torch.cat([video, skips.pop()], 1))
        return video.float()


class Discriminator(nn.Module):
    def __init__(self, weights: Weights) -> None:
        super().__init__()
        self.down = nn.Sequential(*(halving(each["layer"]) for each in weights["down"]))
        self.verdict = linear(weights["verdict"])

    def forward(self, video: Tensor) -> Tensor:
        return exact(self.verdict, flat(self.down(video)))[:, 0]


class PoseGan(nn.Module):
    def __init__(self, weights: Weights, config: Any) -> None:
        super().__init__()
        self.l1_weight = config.l1_weight
        self.generator, self.discriminator = UNet(weights["generator"]["unet"]), Discriminator(weights["discriminator"])

    def forward(self, batch: Batch) -> Batch:
        """Each loss reaches only its own group's weights, so one backward pass serves both."""
        skeleton, real = batch["skeleton"][:, 1:], pictures(batch["target"])
        generated = self.generator(
            pictures(torch.cat([skeleton, batch["last"][:, None].expand_as(skeleton)], -1))
        ).tanh()
        frozen = {name: weight.detach() for name, weight in self.discriminator.named_parameters()}
        fooled = torch.func.functional_call(self.discriminator, frozen, generated)
        told = F.softplus(-self.discriminator(real)) + F.softplus(self.discriminator(generated.detach()))
        return {
            "generator": F.softplus(-fooled).mean() + self.l1_weight * F.l1_loss(generated, real),
            "discriminator": told.mean(),
        }
