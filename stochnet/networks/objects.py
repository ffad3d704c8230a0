"""Object paths from glimpses, past motion and neighbours, any of which may be missing."""

from keras import ops

from ..layers.attention import HEADS, Attention, among_present
from ..layers.basic import Tensor, dense, flat, head, joined, merge_draws, residual_block, signed, split_draws, through
from ..layers.gaussian import Gaussian, GaussianHead
from ..layers.imagenet import load_imagenet
from ..layers.inception import Inception
from ..layers.paths import over_time, slowest_cosines, squashed, velocities
from ..tasks.cues import SPANS
from ..tasks.memory import BEFORE
from ..tasks.objects import ObjectsBatch, ObjectsConfig
from .network import Network, Tensors

POINTER = 16  # the size of the keys by which a future chooses among recalled paths
HALF_STEP = SPANS.tolist().index(0.5)


def describe_neighbours(neighbours: Tensor, own_steps: Tensor) -> Tensor:
    present, steps = neighbours[..., 2:], velocities(neighbours)
    relative = (steps - own_steps[:, None]) * present
    return flat(
        ops.concatenate([squashed(neighbours[..., :2]) / 2, squashed(steps), squashed(relative), present], -1), 2
    )


def describe_recalled(recalled: Tensor, traits: Tensor, velocity: Tensor) -> tuple[Tensor, Tensor]:
    """Each recalled path's features, and how its steps [B, M, 2 T] differ from the object's present one."""
    paths, lead = recalled[..., :2], len(BEFORE)
    present, velocity = traits[..., :1, None], velocity[:, None, None]
    turns = (paths[:, :, lead:] - paths[:, :, lead - 1 : -1] - velocity) * present
    beside = (paths[:, :, :lead] - BEFORE[:, None].astype("float32") * velocity) * present
    features = [flat(2 * squashed(turns), 2), flat(squashed(beside), 2), recalled[..., 2], traits]
    return ops.concatenate(features, -1), flat(turns, 2)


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
        self.crowd = Attention(HEADS * max(1, width // 16), config.crowd_depth) if config.neighbours else None
        self.top = dense(width)
        if self.scheme.uses_posterior:
            self.recognition, self.posterior_head = [dense(width), dense(width)], GaussianHead(config.latent)
        narrow = config.decoder_width or width
        self.from_summary, self.from_latent = dense(narrow, None, 0.7), dense(narrow, None, 0.7, use_bias=False)
        self._cosines = None
        if 0 < config.basis < config.horizon:
            self._cosines = slowest_cosines(config.horizon, config.basis).astype("float32")
        self.decoder = [dense(narrow), head(2 * (config.horizon if self._cosines is None else config.basis))]
        self.blocks = [residual_block(width) for _ in range(config.depth)]
        if config.memory:
            self.memory = Attention(HEADS * max(1, width // 12))
            self.memory_keys, self.memory_queries = head(POINTER, 0.5), head(POINTER + config.horizon, 0.5)

    def load_pretrained(self) -> None:
        if self.settings.imagenet and self.settings.glimpses:
            load_imagenet(self.inception)

    def convolve(self, inputs: ObjectsBatch, training: bool = False) -> Tensor:
        return self.inception(signed(inputs["glimpses"], self.compute_dtype))[-1]

    def encode(self, inputs: ObjectsBatch, training: bool = False) -> Tensors:
        past = inputs["past"]
        steps = velocities(past)
        changes = (steps - steps[:, -1:]) * past[..., 2:]
        own = [flat(ops.concatenate([past[..., :2] / 4, steps, 2 * changes, past[..., 2:]], -1))]
        velocity = steps[:, -1]
        if self.settings.compass:
            own.append(flat(inputs["compass"]))
        if self.settings.cues:
            recent = inputs["recent"]
            velocity = recent[:, HALF_STEP, :2]
            faster = 2 * squashed(2 * (recent[:, :-1, :2] - velocity[:, None]))
            own += [flat(squashed(recent[..., :2])), flat(faster), recent[..., 2], inputs["traits"]]
        parts, context = [through(self.motion, joined(own, self.compute_dtype))], {"velocity": velocity}
        if self.crowd is not None:
            neighbours = inputs["neighbours"]
            parts.append(self.crowd(parts[0], describe_neighbours(neighbours, steps), neighbours[:, :, -1, 2:])[0])
        if self.settings.memory:
            present = inputs["recalled_traits"][..., :1]
            things, turns = describe_recalled(inputs["recalled"], inputs["recalled_traits"], velocity)
            taken, features = self.memory(parts[0], things, present)
            parts += [taken, ops.mean(present, axis=1)]
            context |= {"turns": turns, "keys": self.memory_keys(features), "recalls": present[..., 0]}
        if self.settings.glimpses:
            scene = self.scene(flat(self.convolved(inputs)))
            parts.append(scene * ops.cast(inputs["pictured"][:, None], scene.dtype))
        summary = self.top(joined(parts, self.compute_dtype))
        for block in self.blocks:
            summary += through(block, summary)
        return context | {"summary": summary, "shared": self.from_summary(summary)}

    def posterior(self, context: Tensors, inputs: ObjectsBatch) -> Gaussian:
        mean_velocities = inputs["target"][:, :, 0] / ops.arange(1, self.settings.horizon + 1, dtype="float32")[:, None]
        surprise = flat(mean_velocities - context["velocity"][:, None])
        return self.posterior_head(
            through(self.recognition, joined([context["summary"], surprise], self.compute_dtype))
        )

    def decode(self, context: Tensors, latents: Tensor) -> Tensor:
        """Velocities, as changes to the last observed one, summed into offsets [B, K, T, 1, 2]."""
        hidden = ops.relu(context["shared"][:, None] + self.from_latent(latents))
        hidden, shape = self.decoder[0](merge_draws(hidden)), (-1, latents.shape[1], self.settings.horizon, 1, 2)
        changes = self.decoder[1](hidden)
        if self._cosines is not None:
            changes = over_time(ops.reshape(changes, (-1, self.settings.basis, 2)), self._cosines)
        changes = ops.reshape(changes, shape)
        if self.settings.memory:
            # Each future may follow some of the recalled paths, and trust them more at some steps than at others.
            asked = split_draws(self.memory_queries(hidden), latents.shape[1])
            affinity = ops.matmul(asked[..., :POINTER], ops.swapaxes(context["keys"], 1, 2)) / POINTER**0.5
            followed = ops.matmul(among_present(affinity, context["recalls"][:, None], axis=2), context["turns"])
            changes += ops.reshape(followed, shape) * ops.sigmoid(asked[..., POINTER:, None, None])
        return ops.cumsum(changes + context["velocity"][:, None, None, None], axis=2)
