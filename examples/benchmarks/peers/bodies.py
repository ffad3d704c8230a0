"""The first paper's conv-indexed joint model and the second paper's Pose-VAE, both under `va`."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from .layers import Batch, GaussianHead, Inception, SkipDecoder, Weights, conv, exact, flat, linear, pictures, relu
from .schemes import Gaussian, draw, kl, point_error, velocities

State = list[tuple[Tensor, Tensor] | None]


def squashed(vectors: Tensor) -> Tensor:
    length = (vectors.square().sum(-1, keepdim=True) + 1e-6).sqrt()
    return vectors * length.log1p() / length


class Body(nn.Module):
    def __init__(self, weights: Weights, config: Any) -> None:
        super().__init__()
        self.config = config
        self.future_encoder = relu(linear(weights["future_encoder"]))
        self.posterior_head = GaussianHead(weights["posterior_head"])

    def described(self, poses: Tensor, steps: Tensor) -> Tensor:
        return torch.cat([2 * poses[..., :2], 2 * squashed(steps / self.config.speed), poses[..., 2:]], -1)

    def future(self, batch: Batch) -> Tensor:
        last, mask = batch["past"][:, -1:], batch["mask"][..., None]
        return torch.cat([last, torch.cat([(last[..., :2] + batch["target"]) * mask, mask], -1)], 1)

    def posterior(self, future: Tensor, summary: Tensor, batch: Batch) -> Gaussian:
        steps = 2 * squashed(velocities(future)[:, 1:] / self.config.speed)
        seen = torch.cat([steps.flatten(1), batch["mask"].flatten(1) / 2, summary], -1)
        return self.posterior_head(self.future_encoder(seen))

    def error(self, batch: Batch, steps: Tensor) -> Tensor:
        """Of one draw's velocities [B, T, J, 2]."""
        return point_error(batch, steps.cumsum(1)[:, None] * self.config.speed, self.config.error)[:, 0]


class Joints(Body):
    def __init__(self, weights: Weights, config: Any) -> None:
        super().__init__(weights, config)
        self.inception, self.decoder = Inception(weights["inception"]), SkipDecoder(weights["decoder"])
        self.scene, self.motion, self.top = (relu(linear(weights[name])) for name in ("scene", "motion", "top"))
        self.from_skip, self.from_above = linear(weights["from_skip"]), linear(weights["from_above"])
        self.prior = GaussianHead(weights["prior_head"])
        self.kernel, self.bias = (nn.Parameter(weights["per_joint"].tensor(name)) for name in ("kernel", "bias"))

    def forward(self, batch: Batch) -> Batch:
        grid = (batch["pixels"][:, -1:, :, :2] + 0.5) * 2 / self.config.crop_pixels - 1

        def at_joints(maps: Tensor) -> Tensor:
            return F.grid_sample(maps, grid, padding_mode="border", align_corners=False)[:, :, 0].mT

        frames, pictured = pictures(batch["crops"]), batch["pictured"][:, None, None, None]
        if self.config.differences:
            earlier, last = frames.movedim(1, -1).unflatten(-1, (-1, 3)).split([self.config.crops - 1, 1], -2)
            frames = torch.cat([2 * (earlier - last), last], -2).flatten(-2).movedim(-1, 1)
        maps = [each * pictured.to(each.dtype) for each in self.inception(frames)]
        observed = self.described(batch["past"], velocities(batch["past"]))
        summary = self.top(torch.cat([self.scene(flat(maps[-1])), self.motion(observed.flatten(1))], -1))
        finest = self.from_skip(torch.cat([at_joints(maps[0]), observed.transpose(1, 2).flatten(2)], -1))
        posterior = self.posterior(self.future(batch), summary, batch)
        above = at_joints(self.decoder(self.decoder.share(maps[1:], summary), draw(posterior, batch["noise"])))
        features = (finest + self.from_above(above)).relu_()
        with torch.autocast(features.device.type, enabled=False):
            steps = torch.einsum("bjc,jco->bjo", features.float(), self.kernel) + self.bias
        error = self.error(batch, steps.unflatten(-1, (-1, 2)).transpose(1, 2))
        return {"loss": (error + 2 * self.config.nu * kl(posterior, self.prior(summary))).mean()}


def lstm_cell(weights: Weights) -> nn.LSTMCell:
    kernel, bias = weights.tensor("kernel"), weights.tensor("bias")
    cell = nn.LSTMCell(len(kernel), len(bias) // 4)
    recurrent = weights.tensor("recurrent_kernel")
    cell.load_state_dict({"weight_ih": kernel.T, "weight_hh": recurrent.T, "bias_ih": bias, "bias_hh": 0 * bias})
    return cell


class Recurrent(nn.Module):
    """Cells, since the sequences have 2 to 5 steps, and the decoder is fed its own output where a joint is unknown."""

    def __init__(self, weights: Weights) -> None:
        super().__init__()
        self.encoder = relu(linear(weights["encoder"]))
        self.cells = nn.ModuleList(map(lstm_cell, weights["cells"]["cells"]))
        self.decoder = linear(weights["decoder"]) if "decoder" in weights else None

    def forward(self, sequence: Tensor, state: State) -> tuple[Tensor, State]:
        """Features [B, T, F] to velocities [B, T, J, 2], or without a decoder to the last top layer."""
        state, tops = list(state), []
        for features in self.encoder(sequence).unbind(1):
            for level, cell in enumerate(self.cells):
                state[level] = after = cell(features, state[level])
                features = after[0]
            tops.append(features)
        if self.decoder is None:
            return tops[-1], state
        return exact(self.decoder, torch.stack(tops, 1)).unflatten(-1, (-1, 2)), state


def alexnet(weights: Weights) -> nn.Sequential:
    layers = nn.Sequential()
    for index, own in enumerate(weights["convolutions"]):
        layers.append(conv(own, 2 if index < 2 else 1))
        layers.append(relu(nn.BatchNorm2d(own.tensor("kernel").shape[-1], eps=1e-3)))
        if index in (0, 1, 4):
            layers.append(Pool())
    return layers


class Pool(nn.Module):
    def forward(self, features: Tensor) -> Tensor:
        odd = features.shape[-1] % 2
        return F.max_pool2d(features, 3, 2, odd, ceil_mode=not odd)


class PoseVae(Body):
    def __init__(self, weights: Weights, config: Any) -> None:
        super().__init__(weights, config)
        self.alexnet, self.scene = alexnet(weights["alexnet"]), relu(linear(weights["scene"]))
        self.past_encoder, self.past_decoder = Recurrent(weights["past_encoder"]), Recurrent(weights["past_decoder"])
        self.future_decoder = Recurrent(weights["future_decoder"])

    def forward(self, batch: Batch) -> Batch:
        config, past = self.config, batch["past"]
        scene = self.scene(flat(self.alexnet(pictures(batch["crops"])))) * batch["pictured"][:, None]
        steps = velocities(past)
        seen = torch.cat([self.described(past, steps).flatten(2), scene[:, None].expand(-1, config.history, -1)], -1)
        summary, state = self.past_encoder(seen, [None] * config.lstm_layers)

        backwards = past.flip(1)
        moved, known = backwards[:, 1:] - backwards[:, :1], backwards[:, 1:, :, 2] * backwards[:, :1, :, 2]
        recalled, _ = self.past_decoder(backwards[:, :-1].flatten(2), state)
        past_error = self.error({"target": moved[..., :2], "mask": known, "unit": batch["unit"]}, recalled)

        future = self.future(batch)
        posterior = self.posterior(future, summary, batch)
        latents = draw(posterior, batch["noise"]).view(len(past), config.horizon, -1)
        place, present, step, decoded = past[:, -1, :, :2], past[:, -1, :, 2:], steps[:, -1], []
        for latent, truth in zip(latents.unbind(1), future[:, 1:].unbind(1), strict=True):
            described = self.described(torch.cat([place, present], -1), step).flatten(1)
            velocity, state = self.future_decoder(torch.cat([described, latent], -1)[:, None], state)
            decoded.append(velocity)
            step = torch.where(truth[..., 2:] > 0, truth[..., :2] - place, velocity[:, 0] * config.speed * present)
            place = place + step
        standard = torch.zeros_like(posterior[0]), torch.ones_like(posterior[0])
        error = self.error(batch, torch.cat(decoded, 1))
        return {"loss": (error + 2 * config.nu * kl(posterior, standard) + past_error).mean()}
