"""What the networks on bodies share: how they read poses, and the recognition network."""

from keras import ops

from ..layers.basic import Tensor, dense, flat, joined
from ..layers.gaussian import Gaussian, GaussianHead
from ..layers.paths import squashed, velocities
from ..tasks.bodies import BodiesBatch, BodiesConfig
from .network import Network, Tensors


def joint_velocities(poses: Tensor) -> Tensor:
    """The step [B, T, J, D] into each of poses [B, T, J, D + 1]; zero unless both its ends are present."""
    return ops.swapaxes(velocities(ops.swapaxes(poses, 1, 2)), 1, 2)


def future_poses(inputs: BodiesBatch) -> Tensor:
    """The last observed pose and the true ones after it, [B, 1 + T, J, D + 1]."""
    last, mask = inputs["past"][:, -1:], inputs["mask"][..., None]
    return ops.concatenate([last, ops.concatenate([(last[..., :-1] + inputs["target"]) * mask, mask], -1)], axis=1)


class BodyNetwork(Network):
    """Inside, velocities are counted in the training data's typical step, so that they are near 1 at any frame rate."""

    settings: BodiesConfig

    def __init__(self, config: BodiesConfig, learned_prior: bool, recognition_width: int) -> None:
        super().__init__(config, learned_prior)
        self.joints, self.dimensions = config.joints, config.dimensions
        self.convolutional = config.crops > 0
        if self.scheme.uses_posterior:
            self.future_encoder, self.posterior_head = dense(recognition_width), GaussianHead(config.latent)
        if self.scheme.deterministic:
            # The spread of each velocity's error on validation data, which `--draw noisy` adds as Gaussian noise.
            shape = (config.horizon, self.joints, self.dimensions)
            self.error_spread = self.add_weight(shape, "zeros", trainable=False, name="error_spread", autocast=False)

    def described(self, poses: Tensor, steps: Tensor) -> Tensor:
        """Poses [..., J, D + 1] and the steps into them, as features [..., J, 2 D + 1]."""
        return ops.concatenate([2 * poses[..., :-1], 2 * squashed(steps / self.settings.speed), poses[..., -1:]], -1)

    def observed(self, inputs: BodiesBatch) -> Tensor:
        return self.described(inputs["past"], joint_velocities(inputs["past"]))

    def offsets(self, steps: Tensor, draws: int) -> Tensor:
        """A decoder's velocities [B K, ...], summed into offsets [B, K, T, J, D]."""
        steps = ops.reshape(steps, (-1, draws, self.settings.horizon, self.joints, self.dimensions))
        return ops.cumsum(ops.cast(steps, "float32"), axis=2) * self.settings.speed

    def posterior(self, context: Tensors, inputs: BodiesBatch) -> Gaussian:
        """The Future Encoder: one hidden layer on the true velocities and the summary of the past."""
        steps = joint_velocities(future_poses(inputs))[:, 1:] / self.settings.speed
        seen = joined([flat(2 * squashed(steps)), flat(inputs["mask"]) / 2, context["summary"]], self.compute_dtype)
        return self.posterior_head(self.future_encoder(seen))
