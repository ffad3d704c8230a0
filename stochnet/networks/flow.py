"""The first paper's frame model: a stochastic dense flow, at any frame size."""

from keras import ops

from ..layers.basic import Tensor, conv, dense, joined, signed, split_draws, through
from ..layers.gaussian import Gaussian, GaussianHead
from ..layers.imagenet import load_imagenet
from ..layers.inception import Inception
from ..layers.upsampling import SkipDecoder, double
from ..tasks.frames_config import FramesConfig
from ..tasks.motion import CANDIDATES
from ..tasks.one_step import FramesBatch
from .network import Network, Tensors

UNTRAINED_GATES = (0.6,) + (0.0,) * (CANDIDATES - 1)  # so that training starts from damped flow extrapolation


class FlowNetwork(Network, name="flow"):
    """With measured flow, each pixel's flow is a learned mix of the candidates plus a correction."""

    convolutional = True
    any_size = ("frames", "candidates", "clues", "reach")
    settings: FramesConfig

    def __init__(self, config: FramesConfig) -> None:
        super().__init__(config)
        self.inception = Inception(config.encoder_width, config.encoder_depth, config.encoder_stages)
        shares = (0.25, 0.5, 0.75, 1, 1)[: config.encoder_stages + 2]
        self.decoder = SkipDecoder([max(4, round(config.width * share)) for share in shares])
        self.rhythm = [dense(32), dense(3, None)] if config.measured_flow else []
        self.top = dense(2 * config.width)
        self.output_layer = conv(2 + CANDIDATES if config.measured_flow else 2, activation=None, gain=0.1)
        if self.scheme.uses_posterior:
            self.recognition = [conv(width, stride=2) for width in (16, 32, 64, 64)]
            self.posterior_head = GaussianHead(config.latent)

    def load_pretrained(self) -> None:
        if self.settings.imagenet:
            load_imagenet(self.inception)

    def encode(self, inputs: FramesBatch, training: bool = False) -> Tensors:
        seen, context = [signed(inputs["frames"], "float32")], {"last": inputs["frames"][..., -3:]}
        if self.settings.measured_flow:
            seen += self._motion_features(inputs)
            candidates = inputs["candidates"]
            context |= {"across": candidates[..., 0::2], "down": candidates[..., 1::2], "reach": inputs["reach"]}
        maps = self.inception(joined(seen, self.compute_dtype))
        overall = [ops.mean(maps[-1], axis=(1, 2)), *([inputs["rhythm"]] if self.settings.measured_flow else [])]
        summary = self.top(joined(overall, self.compute_dtype))
        return context | {"summary": summary} | self.decoder(maps, summary)

    def _motion_features(self, inputs: FramesBatch) -> list[Tensor]:
        """On logarithmic scales: the candidates, their speeds, how far the others lie from the first, and the clues."""
        dx, dy = inputs["candidates"][..., 0::2], inputs["candidates"][..., 1::2]
        speed = ops.sqrt(ops.square(dx) + ops.square(dy) + 1e-6)
        apart = ops.sqrt(ops.square(dx[..., 1:] - dx[..., :1]) + ops.square(dy[..., 1:] - dy[..., :1]) + 1e-6)
        level = ops.log1p(4 * speed) / 2
        beat = through(self.rhythm, inputs["rhythm"])
        beat = ops.broadcast_to(beat[:, None, None], (*ops.shape(dx)[:3], beat.shape[-1]))
        coarse = [dx * level / speed, dy * level / speed, level, ops.log1p(4 * apart) / 2, beat]
        clues = ops.log1p(ops.cast(inputs["clues"], "float32")) / 2
        return [double(joined(coarse, self.compute_dtype), ops.shape(clues)[1:3]), clues]

    def posterior(self, context: Tensors, inputs: FramesBatch) -> Gaussian:
        last, target = signed(context["last"], "float32"), signed(inputs["target"], "float32")
        seen = through(self.recognition, joined([last, 8 * (target - last)], self.compute_dtype))
        return self.posterior_head(joined([ops.mean(seen, axis=(1, 2)), context["summary"]], "float32"))

    def decode(self, context: Tensors, latents: Tensor) -> Tensor:
        """Flows [B, K, H/2, W/2, (dx, dy)] in the frame's pixels, to be interpolated to its size."""
        output = ops.cast(self.output_layer(self.decoder.expand(context, latents)), "float32")
        output = split_draws(output, latents.shape[1])
        if self.settings.measured_flow:
            gates = output[..., 2 : 2 + CANDIDATES] + ops.convert_to_tensor(UNTRAINED_GATES, "float32")
            mixed = [ops.sum(gates * context[axis][:, None], axis=-1) for axis in ("across", "down")]
            return ops.stack(mixed, axis=-1) + output[..., :2] * context["reach"][:, None]
        return output
