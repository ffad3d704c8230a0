"""The second paper's networks: Pose-VAE, which is ERD under `regression`, the structural RNN and a feed-forward one."""

import math
from functools import partial
from typing import Any

import keras
import numpy as np
from keras import ops

from ..layers.alexnet import AlexNet
from ..layers.basic import Tensor, dense, flat, head, joined, merge_draws, residual_block, signed, through
from ..layers.paths import over_time, smooth_basis, squashed
from ..layers.recurrent import State, Structure, WholeBody
from ..tasks.bodies import BodiesBatch
from ..tasks.pose import PoseConfig
from .bodies import BodyNetwork, future_poses, joint_velocities
from .network import Tensors


class PoseNetwork(BodyNetwork):
    settings: PoseConfig

    def __init__(self, config: PoseConfig) -> None:
        super().__init__(config, learned_prior=False, recognition_width=config.recognition_width)
        if config.crops:
            self.alexnet, self.scene = AlexNet(config.encoder_width), dense(max(1, config.width // 4), gain=0.5)

    def convolve(self, inputs: BodiesBatch, training: bool = False) -> Tensor:
        return self.alexnet(signed(inputs["crops"], self.compute_dtype), training=training)

    def picture(self, inputs: BodiesBatch, training: bool) -> list[Tensor]:
        """The last frame's features, if the model takes frames; zeros for an example that has none."""
        if not self.settings.crops:
            return []
        scene = self.scene(self.convolved(inputs, training))
        return [scene * ops.cast(inputs["pictured"][:, None], scene.dtype)]


class RecurrentNetwork(PoseNetwork, name="recurrent"):
    """The Past Encoder's state starts both the Past Decoder and the Future Decoder."""

    body: Any = WholeBody
    share_of_width = 1.0
    reconstructs_past = True

    def __init__(self, config: PoseConfig) -> None:
        super().__init__(config)
        cells = partial(
            self.body, config.skeleton, math.ceil(self.share_of_width * config.lstm_width), config.lstm_layers
        )
        self.past_encoder = cells(axes=0)
        self.future_decoder = cells(axes=config.dimensions)
        reconstructs = self.reconstructs_past and config.past_decoder and config.history > 1
        self.past_decoder = cells(axes=config.dimensions) if reconstructs else None

    def encode(self, inputs: BodiesBatch, training: bool = False) -> Tensors:
        observed, picture = self.observed(inputs), self.picture(inputs, training)
        state: State = []
        for step in range(self.settings.history):
            summary, state = self.past_encoder(observed[:, step], picture, state)
        context = {"summary": summary, "pose": inputs["past"][:, -1], "step": joint_velocities(inputs["past"])[:, -1]}
        return context | {f"state{index:02}": tensor for index, tensor in enumerate(state)}

    def reconstruct_past(self, context: Tensors, inputs: BodiesBatch) -> tuple[Tensor, Tensors] | None:
        """The Past Decoder replays the observed velocities backwards, so that the state has to remember them."""
        if self.past_decoder is None:
            return None
        backwards, state, steps = ops.flip(inputs["past"], axis=1), _state(context), []
        for step in range(self.settings.history - 1):
            velocity, state = self.past_decoder(backwards[:, step], [], state)
            steps.append(velocity)
        offsets = ops.cumsum(ops.stack(steps, axis=1), axis=1)[:, None] * self.settings.speed
        moved, known = backwards[:, 1:] - backwards[:, :1], backwards[:, 1:] * backwards[:, :1]
        return offsets, {"target": moved[..., :-1], "mask": known[..., -1], "unit": inputs["unit"]}

    def teacher_forced(self, context: Tensors, inputs: BodiesBatch) -> Tensors:
        return context | {"truth": future_poses(inputs)[:, 1:]} if self.settings.teacher_forcing else context

    def decode(self, context: Tensors, latents: Tensor) -> Tensor:
        """Each step takes its own part of the latent and the pose so far, which teacher forcing replaces."""
        _, draws, size = latents.shape
        context = {name: ops.repeat(tensor, draws, axis=0) for name, tensor in context.items()}
        latents = ops.reshape(latents, (-1, self.settings.horizon, size // self.settings.horizon))
        place, present, step = context["pose"][..., :-1], context["pose"][..., -1:], context["step"]
        state, steps = _state(context), []
        for time in range(self.settings.horizon):
            described = self.described(ops.concatenate([place, present], -1), step)
            velocity, state = self.future_decoder(described, [latents[:, time]], state)
            steps.append(velocity)
            step = velocity * self.settings.speed * present
            if "truth" in context:
                truth = context["truth"][:, time]
                step = ops.where(truth[..., -1:] > 0, truth[..., :-1] - place, step)
            place += step
        return self.offsets(ops.stack(steps, axis=1), draws)


class StructuralNetwork(RecurrentNetwork, name="structural"):
    body = Structure
    share_of_width = 0.6  # three kinds of part then have about as many weights as the whole body's cells
    reconstructs_past = False


def _state(context: Tensors) -> State:
    return [context[name] for name in sorted(context) if name.startswith("state")]


class FeedForwardNetwork(PoseNetwork, name="feedforward"):
    """All steps at once, from one latent. Its depth lies in the encoder, which runs once for all K draws."""

    def __init__(self, config: PoseConfig) -> None:
        super().__init__(config)
        width = config.width
        self.embed = dense(width, None, 0.7)
        self.blocks = [residual_block(width) for _ in range(config.depth)]
        self.norm = keras.layers.LayerNormalization()
        self.from_summary, self.from_latent = dense(width, None, 0.7), dense(width, None, 0.7, use_bias=False)
        self._basis = smooth_basis(config.horizon, config.basis) if 0 < config.basis < config.horizon else None
        terms = config.horizon if self._basis is None else config.basis
        self.decoder = [dense(config.decoder_width or max(1, width // 2)), head(terms * self.joints * self.dimensions)]
        self.gains = head(terms * self.joints * 2) if config.momentum else None

    def encode(self, inputs: BodiesBatch, training: bool = False) -> Tensors:
        observed, context = self._with_momentum(inputs) if self.settings.momentum else (self.observed(inputs), {})
        features = self.embed(joined([flat(observed), *self.picture(inputs, training)], self.compute_dtype))
        for block in self.blocks:
            features += through(block, features)
        summary = self.norm(features)
        return context | {"summary": summary, "shared": self.from_summary(summary)}

    def _with_momentum(self, inputs: BodiesBatch) -> tuple[Tensor, Tensors]:
        """The last pose and its velocities over a few spans. Many poses that are nearly alike would drown those."""
        past, config = inputs["past"], self.settings
        steps = joint_velocities(past) / config.speed
        means = ops.swapaxes(over_time(steps, doubling_spans(config.history)), 1, 2)
        lacking = ops.mean(past[..., -1:], axis=1) - 1
        features = [2 * past[:, -1, :, :-1], past[:, -1, :, -1:] - 1, lacking, flat(squashed(means), 2)]
        velocities = {"last": steps[:, -1], "mean": ops.sum(steps, axis=1) / max(1, config.history - 1)}
        return ops.concatenate(features, -1), velocities

    def decode(self, context: Tensors, latents: Tensor) -> Tensor:
        hidden = ops.relu(context["shared"][:, None] + self.from_latent(latents))
        hidden, config, draws = self.decoder[0](merge_draws(hidden)), self.settings, latents.shape[1]
        shape = -1, draws, config.horizon if self._basis is None else config.basis, self.joints
        steps = ops.reshape(self.decoder[1](hidden), (*shape, self.dimensions))
        if self.gains is not None:
            # Going on, stopping and going back are then the same few numbers at any speed and in any direction.
            gains = ops.reshape(self.gains(hidden), (*shape, 2))
            steps += gains[..., :1] * context["last"][:, None, None] + gains[..., 1:] * context["mean"][:, None, None]
        if self._basis is None:
            return self.offsets(steps, draws)
        offsets = over_time(merge_draws(steps), self._basis * config.speed)
        return ops.reshape(offsets, (-1, draws, config.horizon, self.joints, self.dimensions))


def doubling_spans(history: int) -> np.ndarray:
    """[spans, history]: the weights that average the last step, and then the 1, 2, 4, ... steps before it."""
    span = np.array([steps_ago.bit_length() for steps_ago in range(history - 2, -1, -1)] or [0])
    members = np.pad(span == np.unique(span)[:, None], ((0, 0), (history - len(span), 0)))
    return (members / members.sum(1, keepdims=True)).astype(np.float32)
