"""The four schemes of Motion Prediction Under Multimodality. The Pose Knows uses `va` and `regression`."""

import math

import numpy as np

from ..core.config import LikelihoodSettings, StochasticConfig, VariationalSettings
from ..core.noise import Draws
from ..core.runtime import ops
from .scheme import (
    Decode,
    Futures,
    Network,
    Scheme,
    Tensors,
    TrainingBatch,
    Weights,
    errors_without_gradient,
    pick,
    ranks,
)


class MCBest(Scheme, name="mcbest"):
    def loss(self, network: Network, context: Tensors, batch: TrainingBatch, config: StochasticConfig) -> Tensors:
        """Penalise only the best of K draws.

        The other draws get no gradient, so they are decoded once to find the winner and then dropped.
        """
        latents = network.prior(context).draw(batch.noise)  # [B, K, d]
        winner = ops.argmin(errors_without_gradient(network, context, latents, batch), axis=1)
        return {"loss": batch.error(network.decode(context, pick(latents, winner)))[:, 0]}


class MCML(Scheme, name="mcml"):
    Settings = LikelihoodSettings

    def loss(self, network: Network, context: Tensors, batch: TrainingBatch, config: StochasticConfig) -> Tensors:
        """The likelihood averaged over K draws from the prior.

        Scaled by 2 nu, it tends to the least error as nu falls and to the mean error as nu grows.
        """
        errors = batch.error(network.decode(context, network.prior(context).draw(batch.noise)))  # [B, K]
        log_likelihood = ops.logsumexp(-errors / (2 * config.nu), axis=1) - math.log(errors.shape[1])
        return {"loss": -2 * config.nu * log_likelihood}


class Variational(Scheme, name="va"):
    Settings = VariationalSettings
    uses_posterior = True

    def loss(self, network: Network, context: Tensors, batch: TrainingBatch, config: StochasticConfig) -> Tensors:
        """The variational bound, e / 2 nu + KL, from one draw of the recognition network; also scaled by 2 nu."""
        posterior = network.posterior(context, batch.inputs)
        future = network.decode(network.teacher_forced(context, batch.inputs), posterior.draw(batch.noise))
        error, kl = batch.error(future)[:, 0], posterior.kl(network.prior(context))
        weight = ops.where(batch.progress >= 0.75, 2.0, 1.0) if config.kl_doubling else 1.0
        return {"loss": error + 2 * config.nu * weight * kl, "error": error, "kl": kl}

    def noise_shape(self, config: StochasticConfig) -> tuple[int, int]:
        return 1, config.latent


class Regression(Scheme, name="regression"):
    deterministic = True
    ways_to_draw = ("random", "modes", "noisy")

    def loss(self, network: Network, context: Tensors, batch: TrainingBatch, config: StochasticConfig) -> Tensors:
        """The same network without noise."""
        latent = network.prior(context).mean[:, None]
        return {"loss": batch.error(network.decode(network.teacher_forced(context, batch.inputs), latent))[:, 0]}

    def noise_shape(self, config: StochasticConfig) -> tuple[int, int]:
        return 1, config.latent

    def validation_noise(self, noise: np.ndarray, weights: Weights) -> np.ndarray:
        return np.zeros_like(noise[:, :1])

    def decoded(self, n: int, draw: str, config: StochasticConfig) -> int:
        return n if draw == "noisy" else 1

    def draw(
        self, decode: Decode, weights: Weights, draws: Draws, n: int, draw: str, config: StochasticConfig
    ) -> Futures:
        """Its one future n times; or with Gaussian noise on each velocity, as large as the validation error."""
        future = decode(np.zeros((len(draws.keys), 1, config.latent), np.float32))["futures"]
        if draw == "noisy":
            spread = np.array(weights["error_spread"])
            noise = draws.normal(n, *spread.shape)  # [B, n, T, J, 2]
            return Futures(future + (spread * noise).cumsum(2), ranks(np.square(noise).sum((2, 3, 4))))
        equal = np.full((len(future), n), 1 / n)
        return Futures(np.repeat(future, n, axis=1), ranks(equal), equal if draw == "modes" else None)
