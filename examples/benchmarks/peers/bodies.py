"""The first paper's conv-indexed joint model and the second paper's Pose-VAE, both under `va`."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from .layers import Batch, GaussianHead, Inception, SkipDecoder, Weights, conv, exact, flat, linear, pictures, relu
from .schemes import Gaussian, draw, kl, point_error, squashed, velocities

State = tuple[Tensor, Tensor] | None  # h and c, [layers, B, F]


def described(poses: Tensor, steps: Tensor) -> Tensor:
    """`steps` are counted in the data's typical step."""
    return torch.cat([2 * poses[..., :-1], 2 * squashed(steps), poses[..., -1:]], -1)


class Body(nn.Module):
    def __init__(self, weights: Weights, config: Any) -> None:
        super().__init__()
        self.config = config
        self.future_encoder = relu(linear(weights["future_encoder"]))
        self.posterior_head = GaussianHead(weights["posterior_head"])

    def described(self, poses: Tensor, steps: Tensor) -> Tensor:
        return described(poses, steps / self.config.speed)

    def future(self, batch: Batch) -> Tensor:
        last, mask = batch["past"][:, -1:], batch["mask"][..., None]
        return torch.cat([last, torch.cat([(last[..., :2] + batch["target"]) * mask, mask], -1)], 1)

    def posterior(self, future: Tensor, summary: Tensor, batch: Batch) -> Gaussian:
        steps = 2 * squashed(velocities(future)[:, 1:] / self.config.speed)
        seen = torch.cat([steps.flatten(1), batch["mask"].flatten(1) / 2, summary], -1)
        return self.posterior_head(self.future_encoder(seen))

    def error(self, batch: Batch, steps: Tensor) -> Tensor:
        """Of one draw's velocities [B, T, J, 2]."""
        return point_error(batch, steps.cumsum(1)[:, None] * self.config.speed, self.config)[:, 0]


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


def lstm(cells: list[Weights]) -> nn.LSTM:
    inputs, gates = cells[0].tensor("kernel").shape
    layers, state = nn.LSTM(inputs, gates // 4, len(cells), batch_first=True), {}
    for level, cell in enumerate(cells):
        kernel, recurrent, bias = map(cell.tensor, ("kernel", "recurrent_kernel", "bias"))
        own = {"weight_ih": kernel.T, "weight_hh": recurrent.T, "bias_ih": bias, "bias_hh": 0 * bias}
        state |= {f"{name}_l{level}": value for name, value in own.items()}
    layers.load_state_dict(state)
    return layers


class Recurrent(nn.Module):
    def __init__(self, weights: Weights) -> None:
        super().__init__()
        self.encoder, self.lstm = relu(linear(weights["encoder"])), lstm(list(weights["cells"]["cells"]))
        self.decoder = linear(weights["decoder"]) if "decoder" in weights else None

    def forward(self, sequence: Tensor, state: State) -> tuple[Tensor, State]:
        """Features [B, T, F] to velocities [B, T, J, 2], or without a decoder to the last top layer."""
        tops, state = self.lstm(self.encoder(sequence), state)
        return tops[:, -1] if self.decoder is None else exact(self.decoder, tops).unflatten(-1, (-1, 2)), state


class Stepwise(nn.Module):
    """The same for a decoder that is fed its own output. Cells can be compiled, which `nn.LSTM` cannot."""

    def __init__(self, weights: Weights) -> None:
        super().__init__()
        self.encoder, self.decoder = relu(linear(weights["encoder"])), linear(weights["decoder"])
        self.cells = nn.ModuleList()
        for own in weights["cells"]["cells"]:
            whole = lstm([own])
            self.cells.append(cell := nn.LSTMCell(whole.input_size, whole.hidden_size))
            cell.load_state_dict({name.removesuffix("_l0"): value for name, value in whole.state_dict().items()})

    def forward(self, features: Tensor, states: list[State]) -> Tensor:
        """It moves `states`, one for each cell, a step on."""
        features = self.encoder(features)
        for level, cell in enumerate(self.cells):
            states[level] = after = cell(features, states[level])
            features = after[0]
        return exact(self.decoder, features).unflatten(-1, (-1, 2))


def alexnet(weights: Weights) -> nn.Sequential:
    layers = nn.Sequential()
    for index, own in enumerate(weights["convolutions"]):
        layers.append(conv(own, 2 if index < 2 else 1))
        layers.append(nn.BatchNorm2d(own.tensor("kernel").shape[-1], eps=1e-3))
        if index in (0, 1, 4):
            layers.append(Pool())
        layers.append(nn.ReLU())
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
        self.future_decoder = Stepwise(weights["future_decoder"])

    def forward(self, batch: Batch) -> Batch:
        config, past = self.config, batch["past"]
        scene = self.scene(flat(self.alexnet(pictures(batch["crops"])))) * batch["pictured"][:, None]
        steps = velocities(past)
        seen = torch.cat([self.described(past, steps).flatten(2), scene[:, None].expand(-1, config.history, -1)], -1)
        summary, state = self.past_encoder(seen, None)

        backwards = past.flip(1)
        moved, known = backwards[:, 1:] - backwards[:, :1], backwards[:, 1:, :, 2] * backwards[:, :1, :, 2]
        recalled, _ = self.past_decoder(backwards[:, :-1].flatten(2), state)
        past_error = self.error({"target": moved[..., :2], "mask": known, "unit": batch["unit"]}, recalled)

        future = self.future(batch)
        posterior = self.posterior(future, summary, batch)
        latents = draw(posterior, batch["noise"]).view(len(past), config.horizon, -1)
        place, present, step, decoded = past[:, -1, :, :2], past[:, -1, :, 2:], steps[:, -1], []
        states = list(zip(*state, strict=True))
        for latent, truth in zip(latents.unbind(1), future[:, 1:].unbind(1), strict=True):
            seen = self.described(torch.cat([place, present], -1), step).flatten(1)
            velocity = self.future_decoder(torch.cat([seen, latent], -1), states)
            decoded.append(velocity)
            step = torch.where(truth[..., 2:] > 0, truth[..., :2] - place, velocity * config.speed * present)
            place = place + step
        standard = torch.zeros_like(posterior[0]), torch.ones_like(posterior[0])
        error = self.error(batch, torch.stack(decoded, 1))
        return {"loss": (error + 2 * config.nu * kl(posterior, standard) + past_error).mean()}
