"""Object paths from glimpses, past motion and neighbours, any of which may be missing."""

import keras
from keras import ops

from ..layers.basic import Tensor, dense, flat, head, joined, merge_draws, signed, through
from ..layers.gaussian import Gaussian, GaussianHead
from ..layers.imagenet import load_imagenet
from ..layers.inception import Inception
from ..layers.paths import squashed, velocities
from ..tasks.objects import ObjectsBatch, ObjectsConfig
from .network import Network, Tensors

HEADS = 4


class Crowd(keras.Layer):
    """The object attends to its neighbours' pasts."""

    def __init__(self, width: int) -> None:
        super().__init__(autocast=False)
        self.embed = [dense(width), dense(width)]
        self.query, self.key = dense(width, None, 0.5), dense(width, None, 0.5)

    def call(self, own: Tensor, own_steps: Tensor, neighbours: Tensor) -> Tensor:
        present, steps = neighbours[..., 2:], velocities(neighbours)
        relative = (steps - own_steps[:, None]) * present
        described = ops.concatenate(
            [squashed(neighbours[..., :2]) / 2, squashed(steps), squashed(relative), present], -1
        )
        values = through(self.embed, flat(described, 2))
        _, count, width = values.shape
        queries, keys, values = (
            ops.reshape(each, (-1, each.shape[1], HEADS, width // HEADS))
            for each in (self.query(own)[:, None], self.key(values), values)
        )
        affinity = ops.sum(queries * keys, axis=-1)
        logits = ops.cast(affinity, "float32") / (width // HEADS) ** 0.5 - 1e4 * (1 - present[:, :, -1])
        # One more slot, which holds nothing, takes the attention when nobody matters or nobody is there.
        attention = ops.softmax(ops.pad(logits, [(0, 0), (0, 1), (0, 0)]), axis=1)[:, :count, :, None]
        return flat(ops.sum(ops.cast(attention, values.dtype) * values, axis=1))


class ObjectsNetwork(Network, name="objects"):
    settings: ObjectsConfig

    def __init__(self, config: ObjectsConfig) -> None:
        super().__init__(config)
        width = config.width
        self.convolutional = config.glimpses > 0
        self.motion = [dense(width), dense(width)]
        if config.glimpses:
            self.inception = Inception(config.encoder_width, config.encoder_depth, config.encoder_stages)
            self.scene = dense(width // 4, gain=0.5)
        self.crowd = Crowd(HEADS * max(1, width // 16)) if config.neighbours else None
        self.top = dense(width)
        if self.scheme.uses_posterior:
            self.recognition, self.posterior_head = [dense(width), dense(width)], GaussianHead(config.latent)
        self.from_summary, self.from_latent = dense(width, None, 0.7), dense(width, None, 0.7, use_bias=False)
        self.decoder = [dense(width), head(2 * config.horizon)]

    def load_pretrained(self) -> None:
        if self.settings.imagenet and self.settings.glimpses:
            load_imagenet(self.inception)

    def encode(self, inputs: ObjectsBatch, training: bool = False) -> Tensors:
        past = inputs["past"]
        steps = velocities(past)
        changes = (steps - steps[:, -1:]) * past[..., 2:]
        parts = [
            through(self.motion, flat(ops.concatenate([past[..., :2] / 4, steps, 2 * changes, past[..., 2:]], -1)))
        ]
        if self.crowd is not None:
            parts.append(self.crowd(parts[0], steps, inputs["neighbours"]))
        if self.settings.glimpses:
            scene = self.scene(flat(self.inception(signed(inputs["glimpses"], self.compute_dtype))[-1]))
            parts.append(scene * ops.cast(inputs["pictured"][:, None], scene.dtype))
        summary = self.top(joined(parts, self.compute_dtype))
        return {"summary": summary, "shared": self.from_summary(summary), "velocity": steps[:, -1]}

    def posterior(self, context: Tensors, inputs: ObjectsBatch) -> Gaussian:
        mean_velocities = inputs["target"][:, :, 0] / ops.arange(1, self.settings.horizon + 1, dtype="float32")[:, None]
        surprise = flat(mean_velocities - context["velocity"][:, None])
        return self.posterior_head(
            through(self.recognition, joined([context["summary"], surprise], self.compute_dtype))
        )

    def decode(self, context: Tensors, latents: Tensor) -> Tensor:
        """Velocities, as changes to the last observed one, summed into offsets [B, K, T, 1, 2]."""
        hidden = ops.relu(context["shared"][:, None] + self.from_latent(latents))
        changes = through(self.decoder, merge_draws(hidden))
        changes = ops.reshape(changes, (-1, latents.shape[1], self.settings.horizon, 1, 2))
        return ops.cumsum(changes + context["velocity"][:, None, None, None], axis=2)
