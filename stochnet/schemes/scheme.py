"""What a scheme is. The defaults suit any scheme whose futures are independent draws from the prior."""

from collections.abc import Callable, Mapping
from typing import Any, ClassVar, NamedTuple

import numpy as np

from ..core.config import Settings as SettingsGroup
from ..core.config import StochasticConfig
from ..core.noise import Draws
from ..core.registry import SCHEMES
from ..core.runtime import ops
from .modes import representatives

Tensor = Any  # of whichever backend is in use
Tensors = dict[str, Tensor]
Network = Any  # a `stochnet.Network`, which cannot be imported without Keras
Weights = Mapping[str, Any]  # a network's variables by name
Decode = Callable[[np.ndarray], dict[str, np.ndarray]]  # from noise [B, K, d] to the network's outputs


class TrainingBatch(NamedTuple):
    inputs: Mapping[str, Tensor]  # the task's arrays
    noise: Tensor  # [B, K, d], standard normal
    progress: Tensor  # [B], from 0 at the first step of training to 1 at the last
    error: Callable[[Tensor], Tensor]  # from futures [B, K, ...] to their errors [B, K]
    parts: Callable[[Tensor], Tensor] | None = None  # the same as parts [B, K, P], if each may have its own winner


class Futures(NamedTuple):
    output: np.ndarray  # [B, n, ...] as the network gives them
    rank: np.ndarray  # [B, n], 0 for the top
    probability: np.ndarray | None = None


class Scheme:
    """A way to train a stochastic network and to draw its futures. A subclass needs only `loss`.

    Args:
        **settings: Values for the class's own `Settings`, which `train` records in the run.

    Example:
        class MeanError(stochnet.Scheme, name="mean-error"):
            def loss(self, network, context, batch, config):
                latents = network.prior(context).draw(batch.noise)
                return {"loss": keras.ops.mean(batch.error(network.decode(context, latents)), axis=1)}
    """

    name: ClassVar[str]
    Settings: ClassVar[type[SettingsGroup]] = SettingsGroup  # its own, which become part of the config
    ways_to_draw: ClassVar[tuple[str, ...]] = ("random", "modes")  # the default first
    deterministic: ClassVar[bool] = False
    uses_posterior: ClassVar[bool] = False  # whether the network needs its recognition network
    uses_codebook: ClassVar[bool] = False

    def __init_subclass__(cls, name: str | None = None) -> None:
        cls.name = name or cls.__name__
        SCHEMES.add(cls.name, cls)

    def __init__(self, **settings: Any) -> None:
        self.settings = settings

    def loss(self, network: Network, context: Tensors, batch: TrainingBatch, config: StochasticConfig) -> Tensors:
        """Terms [B] by name, for the `context` that the network has encoded. `loss` is minimised; all are logged."""
        raise NotImplementedError

    def noise_shape(self, config: StochasticConfig) -> tuple[int, int]:
        """Of one example's `batch.noise`."""
        return config.k, config.latent

    def validation_noise(self, noise: np.ndarray, weights: Weights) -> np.ndarray:
        """What is decoded to score the network, given standard normal noise [B, K, d]."""
        return noise

    def validate(
        self, results: Mapping[str, np.ndarray], weights: Weights, config: StochasticConfig
    ) -> dict[str, float]:
        """Figures from the validation data's `errors` [N, K]. The weights with the lowest `score` are kept."""
        return {"score": float(results["errors"].min(1).mean())}

    def decoded(self, n: int, draw: str, config: StochasticConfig) -> int:
        """How many futures are decoded to give n."""
        return max(2 * n, config.pool) if draw == "modes" else n

    def draw(
        self, decode: Decode, weights: Weights, draws: Draws, n: int, draw: str, config: StochasticConfig
    ) -> Futures:
        """The papers' independent draws, or representative modes of many of them."""
        noise, _ = sampling_noise(draws, self.decoded(n, draw, config), config.latent)
        output = decode(noise)["futures"]
        if draw == "random":
            return Futures(output, ranks(np.square(noise).sum(-1)))  # the density falls as the noise's norm rises
        kept, probability = representatives(output, np.ones(noise.shape[:2]), n)
        return likeliest(output[np.arange(len(kept))[:, None], kept], probability, n)


def sampling_noise(draws: Draws, count: int, latent: int) -> tuple[np.ndarray, np.ndarray]:
    """Standard normal noise [B, count, latent], and one more such number for each draw, which may choose its code."""
    noise = draws.normal(count, latent + 1)
    return noise[..., 1:], noise[..., 0]


def ranks(costs: np.ndarray) -> np.ndarray:
    return np.argsort(costs, axis=1, kind="stable").argsort(1)


def likeliest(output: np.ndarray, probability: np.ndarray, n: int) -> Futures:
    """The n likeliest futures in order, with probabilities that sum to 1."""
    order, examples = np.argsort(-probability, axis=1, kind="stable")[:, :n], np.arange(len(output))[:, None]
    kept = probability[examples, order]
    return Futures(output[examples, order], ranks(-kept), kept / kept.sum(1, keepdims=True))


def errors_without_gradient(network: Network, context: Tensors, latents: Tensor, batch: TrainingBatch) -> Tensor:
    frozen = {name: ops.stop_gradient(value) for name, value in context.items()}
    return ops.stop_gradient(batch.error(network.decode(frozen, ops.stop_gradient(latents))))


def pick(draws: Tensor, index: Tensor) -> Tensor:
    """[B, K, d] and [B] to [B, 1, d]."""
    return ops.sum(draws * ops.one_hot(index, draws.shape[1], dtype="float32")[..., None], axis=1, keepdims=True)
