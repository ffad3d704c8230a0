"""The default frame model: a path for the camera and for each mover, under `codebook`."""

from typing import Any

import torch
from torch import Tensor, nn

from .layers import Batch, Weights, constants, exact, linear, relu, stack
from .schemes import Codebook


class Layered(nn.Module):
    def __init__(self, weights: Weights, config: Any) -> None:
        super().__init__()
        self.fixed, self.codebook = constants(weights), Codebook(weights["codebook"], config)
        self.alone, self.beats, self.top = (
            stack(weights["alone"]),
            *(relu(linear(weights[x])) for x in ("beats", "top")),
        )
        self.in_scene, self.from_latent = linear(weights["in_scene"]), linear(weights["from_latent"])
        self.hidden, self.head = relu(linear(weights["decoder"][0])), linear(weights["decoder"][1])
        self.clock_latent = linear(weights["clock_latent"])
        self.clock, self.clock_head = relu(linear(weights["clock"][0])), linear(weights["clock"][1])
        self.nearest, self.tolerance = (float(weights["constants"].tensor(name)) for name in ("nearest", "tolerance"))
        self.along, self.centred = float(weights["constants"].tensor("along")), config.independent and config.anchored

    def forward(self, batch: Batch) -> Batch:
        velocities, shares = batch["velocities"], batch["shares"][:, 1:, None]
        alone = self.alone(torch.cat([velocities.clamp(-4, 4).flatten(2), batch["traits"]], -1))
        beats = self.beats(batch["rhythm"])
        movers = (shares / (shares.sum(1, keepdim=True) + 0.01) * alone[:, 1:]).sum(1)
        summary = self.top(torch.cat([alone[:, 0], movers, beats[:, 0]], -1))
        layers = self.in_scene(torch.cat([alone, summary[:, None].expand_as(alone)], -1))
        with torch.autocast(summary.device.type, enabled=False):
            guides = self.fixed.to_guides @ velocities

        def errors(latents: Tensor) -> Tensor:
            if self.centred:
                latents = latents - self.codebook.codes[0]
            own = (latents[..., self.fixed.dealt] * self.fixed.given).unflatten(-1, (layers.shape[1], -1))
            output = exact(self.head, self.hidden((layers[:, None] + self.from_latent(own)).relu_()))
            clock = self.clock((beats[:, None] + self.clock_latent(own[:, :, :1])).relu_())
            timed = (3 * exact(self.clock_head, clock)[..., 0] + 2).sigmoid()
            with torch.autocast(output.device.type, enabled=False):
                return self.landing_error(batch, self.paths(batch, output, timed, guides))

        return {"loss": self.codebook(errors, summary, batch)}

    def paths(self, batch: Batch, output: Tensor, timed: Tensor, guides: Tensor) -> Tensor:
        fixed, timing, limits = self.fixed, batch["timing"], batch["limits"][:, None, :, None]
        output = output.unflatten(-1, (fixed.to_knots.shape[1], -1))
        gates = (output[..., :-7] + fixed.mix.flatten()).split(7, -1)
        mixes = [
            torch.einsum("bklag,blgc->bklac", gate, guide)
            for gate, guide in zip(gates, guides.split([2, 1, 1], -1), strict=True)
        ]
        fresh = output[..., -7:] * fixed.fresh
        rates = torch.cat([torch.cat(mixes, -1) + fresh[..., :4], fresh[..., 4:] + fixed.bends], -1)
        ticks = timed @ fixed.timed_to_knots + timing[:, None, :, 0] * fixed.later
        steps = torch.einsum("ta,bklac->bkltc", fixed.to_knots, rates) * ticks[:, :, None, :, None]
        shift, zoom, turn, lean, bends = steps.cumsum(3).split([2, 1, 1, 1, 2], -1)
        parts = [
            softly_within(shift, limits[..., :1]),
            softly_within(zoom, torch.where(zoom > 0, limits[..., 1:2], limits[..., 2:3])),
            softly_within(turn, limits[..., 3:4]),
            softly_within(lean, limits[..., 4:]),
            softly_within(bends, timing[:, None, None, :, 1:]),
        ]
        return torch.cat(parts, -1)

    def landing_error(self, batch: Batch, futures: Tensor) -> Tensor:
        centre_x, centre_y, radius, pace, cos, sin = batch["frames_of_reference"][:, None, :, None].unbind(-1)
        along, across, growth, turn = (pace * each for each in futures[..., :4].unbind(-1))
        zoom = 1 / (1 - growth / radius).clamp(min=self.nearest)
        real, imaginary = zoom * (turn / radius).cos(), zoom * (turn / radius).sin()
        shift_x = centre_x + zoom * (cos * along - sin * across) - (real * centre_x - imaginary * centre_y)
        shift_y = centre_y + zoom * (sin * along + cos * across) - (imaginary * centre_x + real * centre_y)
        gains = torch.stack([real, imaginary, shift_x, shift_y, *futures[..., 4:].unbind(-1)])  # [7, B, K, L, T]

        owners = batch["owners"].long()
        chosen = (owners[..., None] == torch.arange(gains.shape[3], device=owners.device)).float()
        own = torch.einsum("cbklt,bpl->cbktp", gains, chosen).unbind()
        place, *flows = batch["points"][:, None, None].unbind(-2)
        x, y = (
            place[..., axis] + sum(gain * flow[..., axis] for gain, flow in zip(own[4:], flows, strict=True))
            for axis in (0, 1)
        )
        is_mover, (moved_x, moved_y) = (owners > 0)[:, None, None], applied(own[:4], x, y)
        x, y = torch.where(is_mover, moved_x, x), torch.where(is_mover, moved_y, y)
        x, y = applied(gains[:4, :, :, 0, :, None].unbind(), x, y)
        x, y = x - batch["target"][:, None, ..., 0], y - batch["target"][:, None, ..., 1]
        xx, xy, yy = ((1 - self.along) * batch["edges"][:, None, None]).unbind(-1)
        squared = (xx + self.along) * x * x + 2 * xy * x * y + (yy + self.along) * y * y
        return 2 * ((squared / self.tolerance**2).log1p() * batch["mask"][:, None]).sum((2, 3)).log1p()


def applied(move: tuple[Tensor, ...], x: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
    real, imaginary, shift_x, shift_y = move
    return real * x - imaginary * y + shift_x, imaginary * x + real * y + shift_y


def softly_within(vectors: Tensor, limit: Tensor) -> Tensor:
    squared = vectors.square().sum(-1, keepdim=True)
    return vectors * limit * (squared.square() + limit.square().square() + 1e-8).sqrt().rsqrt()
