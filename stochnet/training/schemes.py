"""The training schemes: from a network and a batch to terms of the loss, one value per example."""

import math
from collections.abc import Callable
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
from keras import ops

from ..backend import independent_parts
from ..core.config import Config
from ..layers.basic import Tensor
from ..networks.network import Network, Tensors

ODDS_WEIGHT = 0.05  # small, so that guessing the winner does not bend the encoder away from forecasting


class Batch(NamedTuple):
    inputs: Tensors
    noise: Tensor  # [B, K, d], standard normal
    error: Callable[[Tensor], Tensor]  # futures [B, K, ...] to [B, K]


def regression(network: Network, context: Tensors, batch: Batch, config: Config) -> Tensors:
    """The same network without noise."""
    latent = network.prior(context).mean[:, None]
    return {"loss": batch.error(network.decode(network.taught(context, batch.inputs), latent))[:, 0]}


def mcml(network: Network, context: Tensors, batch: Batch, config: Config) -> Tensors:
    """The likelihood averaged over K draws from the prior.

    Scaled by 2 nu, it tends to the least error as nu falls and to the mean error as nu grows.
    """
    errors = batch.error(network.decode(context, network.prior(context).draw(batch.noise)))  # [B, K]
    log_likelihood = ops.logsumexp(-errors / (2 * config.nu), axis=1) - math.log(errors.shape[1])
    return {"loss": -2 * config.nu * log_likelihood}


def va(network: Network, context: Tensors, batch: Batch, config: Config) -> Tensors:
    """The variational bound, e / 2 nu + KL, from one draw of the recognition network; also scaled by 2 nu."""
    posterior = network.posterior(context, batch.inputs)
    error = batch.error(network.decode(network.taught(context, batch.inputs), posterior.draw(batch.noise[:, :1])))[:, 0]
    kl = posterior.kl(network.prior(context))
    doubled = ops.cast(batch.inputs["progress"] >= 0.75, "float32") * config.kl_doubling
    return {"loss": error + 2 * config.nu * (1 + doubled) * kl, "error": error, "kl": kl}


def mcbest(network: Network, context: Tensors, batch: Batch, config: Config) -> Tensors:
    """Penalise only the best of K draws.

    The other draws get no gradient, so they are decoded once to find the winner and then dropped.
    """
    latents = network.prior(context).draw(batch.noise)  # [B, K, d]
    winner = ops.argmin(_errors_without_gradient(network, context, latents, batch), axis=1)
    return {"loss": batch.error(network.decode(context, _pick(latents, winner)))[:, 0]}


def codebook(network: Network, context: Tensors, batch: Batch, config: Config) -> Tensors:
    """`mcbest` over K learned noise vectors, with a head that learns how often each wins."""
    assert network.codebook is not None
    latents = network.prior(context).draw(network.codebook.codes[None])
    errors = _errors_without_gradient(network, context, latents, batch)
    logits = network.codebook(context["summary"])
    odds = -_pick(ops.log_softmax(logits)[..., None], ops.argmin(errors, axis=1))[:, 0, 0]

    # Early on, the errors are blurred so that close seconds win too, and no code is starved before it finds a place.
    blur = config.softening * ops.relu(1 - 2 * batch.inputs["progress"])[:, None]
    winner = ops.argmin(errors * ops.exp(blur * batch.noise[..., 0]), axis=1)
    if config.stray:
        astray = batch.noise[:, 0, 1] < NormalDist().inv_cdf(config.stray)
        winner = ops.where(astray, ops.argmax(batch.noise[..., 0], axis=1), winner)
    chosen = [_pick(latents, winner)]
    if config.central:
        chosen.append(_pick(latents, ops.argmax(logits, axis=1)))
    error = batch.error(network.decode(context, ops.concatenate(chosen, axis=1)))
    loss = error[:, 0] + config.central * error[:, -1] + ODDS_WEIGHT * odds
    return {"loss": loss, "error": error[:, 0], "odds": odds}


def _errors_without_gradient(network: Network, context: Tensors, latents: Tensor, batch: Batch) -> Tensor:
    frozen = {name: ops.stop_gradient(value) for name, value in context.items()}
    draws = np.array_split(np.arange(latents.shape[1]), min(independent_parts(), latents.shape[1]))
    parts = [ops.stop_gradient(latents[:, part[0] : part[-1] + 1]) for part in draws]
    return ops.stop_gradient(ops.concatenate([batch.error(network.decode(frozen, part)) for part in parts], axis=1))


def _pick(draws: Tensor, index: Tensor) -> Tensor:
    """[B, K, d] and [B] to [B, 1, d]."""
    return ops.sum(draws * ops.one_hot(index, draws.shape[1], dtype="float32")[..., None], axis=1, keepdims=True)


SCHEMES = {scheme.__name__: scheme for scheme in (regression, mcml, va, mcbest, codebook)}
