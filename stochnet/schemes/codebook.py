"""`mcbest` over K learned noise vectors, with a classifier that gives each of their futures a probability."""

from collections.abc import Mapping
from statistics import NormalDist

import numpy as np

from ..core.config import CodebookSettings, StochasticConfig
from ..core.noise import Draws
from ..core.runtime import ops
from .modes import representatives, share_out
from .scheme import (
    Decode,
    Futures,
    Network,
    Scheme,
    Tensors,
    TrainingBatch,
    Weights,
    errors_without_gradient,
    likeliest,
    pick,
    ranks,
    sampling_noise,
)

LOG_LOSS_WEIGHT = 0.05  # small, so that guessing the winner does not draw the encoder away from forecasting
VARIATION = 0.15  # the noise around a code that keeps two draws of it apart
TEMPERATURES = np.geomspace(0.5, 4, 31)


class Codebook(Scheme, name="codebook"):
    Settings = CodebookSettings
    uses_codebook = True
    ways_to_draw = ("modes", "random")

    def loss(self, network: Network, context: Tensors, batch: TrainingBatch, config: StochasticConfig) -> Tensors:
        """The winning code's error, some of the likeliest code's, and the log loss of guessing the winner."""
        latents = network.prior(context).draw(network.codebook.codes[None])  # [B, K, d]
        parts = batch.parts or (lambda futures: batch.error(futures)[..., None])
        errors = errors_without_gradient(network, context, latents, batch._replace(error=parts))  # [B, K, P]
        logits = network.codebook(context["summary"])
        closest = ops.one_hot(ops.argmin(ops.sum(errors, axis=2), axis=1), config.k, dtype="float32")
        # Smoothing keeps every code possible, since one that is rare here may be common in a new scene.
        wins = (1 - config.label_smoothing) * closest + config.label_smoothing / config.k
        log_loss = -ops.sum(wins * ops.log_softmax(logits), axis=1)

        # Early on, noise on the errors lets close seconds win too, so that every code gets some training.
        softening = config.softening * ops.relu(1 - 2 * batch.progress)[:, None]
        winners = ops.argmin(errors * ops.exp(softening * batch.noise[..., 0])[..., None], axis=1)  # [B, P]
        if config.stray:
            strays = batch.noise[:, :1, 1] < NormalDist().inv_cdf(config.stray)
            winners = ops.where(strays, ops.argmax(batch.noise[..., :1], axis=1), winners)
        trained = [pick(latents, winner) for winner in ops.unstack(winners, axis=1)]
        if config.central:
            trained.append(pick(latents, ops.argmax(logits, axis=1)))
        errors = parts(network.decode(context, ops.concatenate(trained, axis=1)))
        error = sum(errors[:, part, part] for part in range(errors.shape[2]))
        loss = error + config.central * ops.sum(errors[:, -1], axis=1) + LOG_LOSS_WEIGHT * log_loss
        return {"loss": loss, "error": error, "log_loss": log_loss}

    def noise_shape(self, config: StochasticConfig) -> tuple[int, int]:
        return config.k, max(2, config.latent) if config.stray else 1

    def validation_noise(self, noise: np.ndarray, weights: Weights) -> np.ndarray:
        return np.broadcast_to(np.array(weights["codebook.codes"]), noise.shape)

    def validate(
        self, results: Mapping[str, np.ndarray], weights: Weights, config: StochasticConfig
    ) -> dict[str, float]:
        """It also fits the temperature, since logits learned on the training data are too sure of themselves."""
        errors, logits, examples = results["errors"], results["logits"], np.arange(len(results["errors"]))
        surprises = -_log_softmax(logits / TEMPERATURES[:, None, None])  # [temperatures, N, K]
        log_losses = surprises[:, examples, errors.argmin(1)].mean(1)
        # These wins are smoothed too, or a low temperature would undo the smoothing.
        fitted = ((1 - config.label_smoothing) * log_losses + config.label_smoothing * surprises.mean((1, 2))).argmin()
        weights["codebook.temperature"].assign(TEMPERATURES[fitted])
        best, top = float(errors.min(1).mean()), float(errors[examples, logits.argmax(1)].mean())
        return {
            "score": best + config.central * top,
            "best": best,
            "likeliest": top,
            "log_loss": float(log_losses[fitted]),
        }

    def decoded(self, n: int, draw: str, config: StochasticConfig) -> int:
        return max(n, config.k) if draw == "modes" else n

    def draw(
        self, decode: Decode, weights: Weights, draws: Draws, n: int, draw: str, config: StochasticConfig
    ) -> Futures:
        """The K codes, merged if n is less and varied if it is more; or codes drawn by their probability."""
        codes = np.array(weights["codebook.codes"])
        decoded = decode(np.broadcast_to(codes, (len(draws.keys), *codes.shape)))
        output, probability = decoded["futures"], probabilities(decoded["logits"], weights)
        if draw == "random":
            from scipy.special import ndtr

            noise, choice = sampling_noise(draws, n, config.latent)
            uniform_sample = ndtr(choice)
            which = np.minimum((uniform_sample[..., None] > probability.cumsum(1)[:, None]).sum(-1), config.k - 1)
            output = decode(codes[which] + VARIATION * noise)["futures"]
            return Futures(output, ranks(-np.take_along_axis(probability, which, 1)))
        if n > config.k:
            noise, _ = sampling_noise(draws, n, config.latent)
            which, probability = share_out(probability, n, whole=int(config.anchored and config.k > 1))
            varied = decode((codes[which] + VARIATION * noise)[:, config.k :])["futures"]
            output = np.concatenate([output, varied], axis=1)
        elif n < config.k and not config.anchored:  # merged futures could outweigh an anchored first one
            kept, probability = representatives(output, probability, n)
            output = output[np.arange(len(kept))[:, None], kept]
        return likeliest(output, probability, n)


def probabilities(logits: np.ndarray, weights: Weights) -> np.ndarray:
    return np.exp(_log_softmax(logits.astype(float) / np.array(weights["codebook.temperature"])))


def _log_softmax(logits: np.ndarray) -> np.ndarray:
    return logits - np.logaddexp.reduce(logits, axis=-1, keepdims=True)
