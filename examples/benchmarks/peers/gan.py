"""The second paper's Pose-GAN, and its default variant, which moves pixels."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from .flow import warp
from .layers import Batch, Weights, constants, exact, flat, linear, pictures

LEAK, LIMB_RADIUS, FAR = 0.2, 3.0, 1000.0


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


class Convolved(torch.autograd.Function):
    """A halving convolution's known result, with a gradient that reaches only its input."""

    @staticmethod
    def forward(context: Any, video: Tensor, weight: Tensor, result: Tensor) -> Tensor:
        context.save_for_backward(video, weight)
        return result.clone()

    @staticmethod
    def backward(context: Any, upstream: Tensor) -> tuple[Tensor, None, None]:
        video, weight = (each.to(upstream.dtype) for each in context.saved_tensors)
        geometry = [2] * 3, [1] * 3, [1] * 3, False, [0] * 3, 1
        gradients = torch.ops.aten.convolution_backward(upstream, video, weight, None, *geometry, [True, False, False])
        return gradients[0], None, None


class Discriminator(nn.Module):
    def __init__(self, weights: Weights) -> None:
        super().__init__()
        self.down = nn.Sequential(*(halving(each["layer"]) for each in weights["down"]))
        self.verdict = linear(weights["verdict"])

    def forward(self, video: Tensor) -> Tensor:
        return exact(self.verdict, flat(self.down(video)))[:, 0]

    def for_both_losses(self, video: Tensor) -> tuple[Tensor, Tensor]:
        """The logit twice from one pass of convolutions: with a gradient to the weights, and with one to the video."""
        own = video.detach()
        for convolution, norm, activation in self.down:
            own = convolution(own)
            video = Convolved.apply(video, convolution.weight.detach(), own.detach())
            video = activation(F.batch_norm(video, None, None, norm.weight.detach(), norm.bias.detach(), True))
            own = activation(norm(own))
        fooled = (flat(video).float() * self.verdict.weight.detach()).sum(1) + self.verdict.bias.detach()
        return exact(self.verdict, flat(own))[:, 0], fooled


class PoseGan(nn.Module):
    def __init__(self, weights: Weights, config: Any) -> None:
        super().__init__()
        self.l1_weight, self.warps, self.fixed = config.l1_weight, config.scheme == "pose-warp", constants(weights)
        self.generator, self.discriminator = UNet(weights["generator"]["unet"]), Discriminator(weights["discriminator"])

    def forward(self, batch: Batch) -> Batch:
        """Each loss reaches only its own group's weights, so one backward pass serves both."""
        generated, real = self.moved(batch) if self.warps else self.painted(batch), pictures(batch["target"])
        told, fooled = self.discriminator.for_both_losses(generated)
        return {
            "generator": F.softplus(-fooled).mean() + self.l1_weight * F.l1_loss(generated, real),
            "discriminator": (F.softplus(-self.discriminator(real)) + F.softplus(told)).mean(),
        }

    def painted(self, batch: Batch) -> Tensor:
        skeleton = batch["skeleton"][:, 1:]
        return self.generator(pictures(torch.cat([skeleton, batch["last"][:, None].expand_as(skeleton)], -1))).tanh()

    def moved(self, batch: Batch) -> Tensor:
        """Arrays have their channels last here, as they lie in memory."""
        skeleton, last = batch["skeleton"] / 127.5, batch["last"] / 127.5 - 1
        implied, distance = limb_flow(batch["joints"], batch["known"], self.fixed.limbs, last.shape[1:3])

        def warped(flows: Tensor) -> Tensor:
            return warp(last.movedim(-1, 1), flows).movedim(1, -1)

        before = torch.cat([skeleton[:, 0], last], -1)[:, None].expand(*distance.shape, -1)
        output = self.generator(torch.cat([skeleton[:, 1:], warped(implied), before], -1).movedim(-1, 1)).movedim(1, -1)
        moved = (3 * output[..., 6:] + (LIMB_RADIUS - distance).clamp(min=-4)[..., None]).sigmoid()
        copied = torch.lerp(last[:, None], warped(implied + 2 * output[..., 3:5]), moved)
        return torch.lerp(copied, output[..., :3].tanh(), (3 * output[..., 5:6] - 2).sigmoid()).movedim(-1, 1)


def limb_flow(joints: Tensor, known: Tensor, limbs: Tensor, size: tuple[int, ...]) -> tuple[Tensor, Tensor]:
    """The limbs lie on the third axis, so that each operation runs along whole rows of pixels."""

    def ends(values: Tensor) -> tuple[Tensor, ...]:
        return values[:, :, limbs, None, None].unbind(3)

    y, x = (torch.arange(0, side, 2, device=joints.device) + 0.5 for side in size)
    (x0, x1), (y0, y1) = ends(joints[:, 1:, :, 0]), ends(joints[:, 1:, :, 1])
    across, down, wide, tall = x - x0, y[:, None] - y0, x1 - x0, y1 - y0
    along = ((across * wide + down * tall) / (wide * wide + tall * tall + 1e-3)).clamp(0, 1)
    squared = (across - along * wide).square() + (down - along * tall).square()
    closeness = torch.mul(*ends(known[:, 1:] * known[:, :1])) / (squared + 1)
    weights = closeness * closeness * closeness
    total = weights.sum(2) + FAR**-3
    moves = (ends(joints[:, 1:, :, axis] - joints[:, :1, :, axis]) for axis in (0, 1))
    flow = [(weights * (first + along * (second - first))).sum(2) / total for first, second in moves]
    distance = (1 / (closeness.amax(2) + 1 / FAR) - 1).relu().sqrt()
    field = F.interpolate(torch.stack([*flow, distance], 2).flatten(0, 1), scale_factor=2, mode="bilinear")
    field = field.unflatten(0, (len(joints), -1)).movedim(2, -1)
    return field[..., :2], field[..., 2]
