"""The layered frame model's network: a path for the camera and for each mover, and how far each bends."""

import numpy as np
from keras import ops

from ..layers.basic import Tensor, dense, head, joined, through
from ..layers.gaussian import Gaussian, GaussianHead
from ..tasks.frames_config import FramesConfig
from ..tasks.layered.paths import KNOTS, PAST
from ..tasks.layered.scene import LAYERS, TIMED
from .network import Network, Tensors

OWN = 4  # of z's numbers serve the whole scene, and as many each layer
GUIDES = np.array([0, 1, 2, 3, 6, 13, 32, 60])  # frames ago: a future velocity is a mix of the mean ones between these
ANCHORS = np.array([1, 2, 3, 5, 10, 20, 60])  # frames ahead at which the mixes are given; they blend in between
UNTRAINED_MIX = np.array([0.45, 0.15, 0.1, 0.15, 0, 0, 0]) * np.array([[1], [0.5], [0.3]])  # for shift, zoom and turn
UNTRAINED_BENDS = np.array([0.5, 0.5, 0.1])
FRESH = np.array([1, 1, 0.3, 0.3, 1, 1, 1])  # the scale of the rates that the decoder adds to those mixes

_spans = np.diff(PAST) * ((PAST[:-1] >= GUIDES[:-1, None]) & (PAST[1:] <= GUIDES[1:, None]))
TO_GUIDES = _spans / _spans.sum(1, keepdims=True)
TO_KNOTS = np.stack([np.interp(np.log(KNOTS), np.log(ANCHORS), row) for row in np.eye(len(ANCHORS))], 1)
TIMED_TO_KNOTS = np.searchsorted(KNOTS, np.arange(1, TIMED + 1))[:, None] == np.arange(len(KNOTS))
RUNNING_SUM = np.tri(len(KNOTS))


class PathNetwork(Network, name="layers"):
    """Every layer goes through the same weights, knows of the others, and has a latent of its own."""

    settings: FramesConfig

    def __init__(self, config: FramesConfig) -> None:
        super().__init__(config, learned_prior=False)
        width = 2 * config.width
        self.alone = [dense(width), dense(width)]
        self.beats = dense(32)
        self.top = dense(width)
        self.in_scene = dense(width, None, 0.7)
        self.from_latent = dense(width, None, 0.5, use_bias=False)
        self.decoder = [dense(width), head(len(ANCHORS) * (UNTRAINED_MIX.size + 7), 0.03)]
        self.clock_latent = dense(32, None, 0.5, use_bias=False)
        self.clock = [dense(32), head(1)]
        if self.scheme.uses_posterior:
            self.recognition = [dense(width), dense(width)]
            self.posterior_head = GaussianHead(config.latent)

    def encode(self, inputs: Tensors, training: bool = False) -> Tensors:
        velocities, shares = inputs["velocities"], inputs["shares"][..., None]
        seen = ops.reshape(ops.clip(velocities, -4, 4), (-1, LAYERS, velocities.shape[2] * 4))
        alone = through(self.alone, joined([seen, inputs["traits"]], self.compute_dtype))
        beats = self.beats(inputs["rhythm"])
        weights = ops.cast(shares[:, 1:] / (ops.sum(shares[:, 1:], axis=1, keepdims=True) + 0.01), alone.dtype)
        summary = self.top(joined([alone[:, 0], ops.sum(weights * alone[:, 1:], axis=1), beats[:, 0]], alone.dtype))
        layers = self.in_scene(joined([alone, ops.repeat(summary[:, None], LAYERS, axis=1)], alone.dtype))
        guides = ops.matmul(_constant(TO_GUIDES), velocities)
        kept = {name: inputs[name] for name in ("limits", "timing")}
        return {"summary": summary, "layers": layers, "beats": beats, "guides": guides, **kept}

    def posterior(self, context: Tensors, inputs: Tensors) -> Gaussian:
        """It sees where each point went, and which layer that belongs to."""
        went = (inputs["target"] - inputs["points"][:, None, :, 0]) / _constant(KNOTS[:, None, None])
        went = ops.transpose(ops.arcsinh(went) * ops.sign(inputs["mask"])[..., None], (0, 2, 1, 3))
        owners = ops.one_hot(inputs["owners"], LAYERS, dtype="float32")
        own = ops.matmul(owners, inputs["frames_of_reference"][..., 3:])
        went = ops.reshape(went, (-1, went.shape[1], 2 * len(KNOTS)))
        seen = through(self.recognition, joined([went, owners, ops.arcsinh(own)], self.compute_dtype))
        return self.posterior_head(joined([ops.mean(seen, axis=1), context["summary"]], "float32"))

    def decode(self, context: Tensors, latents: Tensor) -> Tensor:
        """[B, K, LAYERS, KNOTS, CHANNELS], as `tasks/layered/paths.py` describes them."""
        draws = latents.shape[1]
        if self.settings.independent and self.codebook is not None and self.codebook.anchored:
            # The first future is then the central one for every mover, however seldom its part of z was trained.
            latents = latents - self.codebook.codes[0]
        shares = dealt(self.settings.latent, self.settings.independent)
        own = ops.reshape(ops.matmul(latents, _constant(shares)), (-1, draws, LAYERS, 2 * OWN))
        hidden = ops.relu(context["layers"][:, None] + self.from_latent(own))
        output = ops.reshape(through(self.decoder, hidden), (-1, draws, LAYERS, len(ANCHORS), UNTRAINED_MIX.size + 7))

        mixes = [
            ops.matmul(
                output[..., 7 * kind : 7 * kind + 7] + _constant(UNTRAINED_MIX[kind]),
                context["guides"][:, None, ..., axes],
            )
            for kind, axes in enumerate((slice(0, 2), slice(2, 3), slice(3, 4)))
        ]
        fresh = output[..., -7:] * _constant(FRESH)
        rates = ops.concatenate(
            [ops.concatenate(mixes, -1) + fresh[..., :4], fresh[..., 4:] + _constant(UNTRAINED_BENDS)], -1
        )
        steps = ops.matmul(_constant(TO_KNOTS), rates) * self._ticks(context, own[:, :, 0])[:, :, None, :, None]
        return _limited(
            ops.matmul(_constant(RUNNING_SUM), steps), context["limits"][:, None, :, None], context["timing"]
        )

    def _ticks(self, context: Tensors, latents: Tensor) -> Tensor:
        """[B, K, KNOTS]: how many frames that are no repeats lead up to each knot. All layers share them."""
        hidden = ops.relu(context["beats"][:, None] + self.clock_latent(latents)[:, :, None])
        timed = ops.sigmoid(3 * through(self.clock, hidden)[..., 0] + 2)
        later = context["timing"][:, None, :, 0] * _constant(KNOTS > TIMED)
        return ops.matmul(timed, _constant(TIMED_TO_KNOTS)) + later


def _limited(places: Tensor, limits: Tensor, timing: Tensor) -> Tensor:
    shift, zoom, turn, lean, bends = ops.split(places, [2, 3, 4, 5], axis=-1)
    parts = [
        _softly_within(shift, limits[..., :1]),
        _softly_within(zoom, ops.where(zoom > 0, limits[..., 1:2], limits[..., 2:3])),
        _softly_within(turn, limits[..., 3:4]),
        _softly_within(lean, limits[..., 4:]),
        _softly_within(bends, timing[:, None, None, :, 1:]),
    ]
    return ops.concatenate(parts, -1)


def _softly_within(vectors: Tensor, limit: Tensor) -> Tensor:
    """Short vectors are left as they are, and long ones approach the limit's length."""
    squared, allowed = ops.sum(ops.square(vectors), axis=-1, keepdims=True), ops.square(limit)
    return vectors * limit / ops.sqrt(ops.sqrt(ops.square(squared) + ops.square(allowed) + 1e-8))


def dealt(latent: int, independent: bool) -> np.ndarray:
    """The matrix that gives each layer the scene's numbers of z, and then its own. Those of a short z repeat.

    Movers that are `independent` get zeros for the scene's numbers. Given those, they learn to vary all alike.
    """
    own = OWN + np.arange(LAYERS * OWN).reshape(LAYERS, OWN)
    if latent > 2 * OWN:
        spare = own[1:] - 2 * OWN
        own[1:] = 2 * OWN + (spare + spare // (latent - 2 * OWN)) % (latent - 2 * OWN)
    chosen = np.c_[np.tile(np.arange(OWN), (LAYERS, 1)), own] % latent
    if independent:
        chosen[1:, :OWN] = -1
    return np.arange(latent)[:, None] == chosen.ravel()


def _constant(values: object) -> Tensor:
    return ops.convert_to_tensor(np.asarray(values, np.float32))
