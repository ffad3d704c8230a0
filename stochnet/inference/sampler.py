"""Drawing futures from a trained network: the papers' random draws, or representative modes."""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtr, softmax

from .. import backend
from ..core.config import Config
from ..core.noise import Draws
from ..networks import build, make_network, set_weights
from ..tasks.task import Arrays
from .modes import representatives, share_out

VARIATION = 0.15  # the noise around a code that keeps two draws of it apart


class Futures(NamedTuple):
    output: np.ndarray  # [B, n, ...] as the network gives them
    rank: np.ndarray
    probability: np.ndarray | None


class Sampler:
    def __init__(self, config: Config, weights: Arrays) -> None:
        self.config, self.weights = config, weights
        self.network = make_network(config)
        self._forward = backend.compile_forward(self.network, self.network, xla=bool(backend.gpu()))

    def chunk_size(self, n: int, draw: str) -> int:
        """How many examples to pass at a time."""
        return max(1, self.config.decode_batch // self._decoded(n, draw))

    def _decoded(self, n: int, draw: str) -> int:
        if self.config.scheme == "regression" and draw != "noisy":
            return 1
        if draw != "modes":
            return n
        return max(n, self.config.k) if self.config.scheme == "codebook" else max(2 * n, self.config.pool)

    def futures(self, inputs: Arrays, draws: Draws, n: int, draw: str) -> Futures:
        if draw == "noisy":
            return self._noisy(inputs, draws, n)
        noise = draws.normal(self._decoded(n, draw), self.config.latent + 1)
        noise, luck = noise[..., 1:], ndtr(noise[..., 0])
        in_order = np.tile(np.arange(n), (len(noise), 1))
        if self.config.scheme == "regression":
            output = np.repeat(self.decode(inputs, noise * 0)["futures"], n, axis=1)
            return Futures(output, in_order, None if draw == "random" else np.full(in_order.shape, 1 / n))
        if self.config.scheme == "codebook":
            output, weights = self._from_codes(inputs, noise, luck if draw == "random" else None)
        elif draw == "random":
            # The latent's density falls as the norm of its noise rises.
            output, weights = self.decode(inputs, noise)["futures"], -np.square(noise).sum(-1)
        else:
            output, weights = self.decode(inputs, noise)["futures"], np.ones(noise.shape[:2])
        if draw == "random":
            return Futures(output, np.argsort(-weights, axis=1, kind="stable").argsort(1), None)

        kept = np.tile(np.arange(weights.shape[1]), (len(noise), 1))
        # Merged futures could outweigh an anchored first one, so there the least likely are dropped instead.
        if weights.shape[1] > n and not (self.config.anchored and self.config.scheme == "codebook"):
            kept, weights = representatives(output, weights, n)
        order, examples = np.argsort(-weights, axis=1, kind="stable")[:, :n], np.arange(len(noise))[:, None]
        weights = weights[examples, order]
        return Futures(output[examples, kept[examples, order]], in_order, weights / weights.sum(1, keepdims=True))

    def _noisy(self, inputs: Arrays, draws: Draws, n: int) -> Futures:
        """A regression's one future, with Gaussian noise on each velocity as large as its validation error."""
        spread = self.weights["error_spread"]
        noise = draws.normal(n, *spread.shape)  # [B, n, T, J, 2]
        mean = self.decode(inputs, np.zeros((len(noise), 1, self.config.latent), np.float32))["futures"]
        return Futures(mean + (spread * noise).cumsum(2), np.square(noise).sum((2, 3, 4)).argsort(1).argsort(1), None)

    def every_code(self, inputs: Arrays) -> tuple[np.ndarray, np.ndarray]:
        """A codebook's K futures in the order of its codes, with their probabilities."""
        codes = self.weights["codebook.codes"].astype(np.float32)
        result = self.decode(inputs, np.broadcast_to(codes, (len(next(iter(inputs.values()))), *codes.shape)))
        return result["futures"], softmax(result["logits"].astype(float) / self.weights["codebook.temperature"], -1)

    def _from_codes(self, inputs: Arrays, noise: np.ndarray, luck: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
        output, probability = self.every_code(inputs)
        count, codes = self.config.k, self.weights["codebook.codes"].astype(np.float32)
        if luck is not None:
            which = np.minimum((luck[..., None] > probability.cumsum(1)[:, None]).sum(-1), count - 1)
            varied = self.decode(inputs, codes[which] + VARIATION * noise)["futures"]
            return varied, np.take_along_axis(probability, which, 1)
        if noise.shape[1] == count:
            return output, probability
        which, probability = share_out(probability, noise.shape[1], int(self.config.anchored and count > 1))
        varied = self.decode(inputs, (codes[which] + VARIATION * noise)[:, count:])["futures"]
        return np.concatenate([output, varied], axis=1), probability

    def decode(self, inputs: Arrays, noise: np.ndarray) -> dict[str, Any]:
        """The network's outputs for noise [B, K, d].

        Examples are padded to one of three counts, so that a changing number of them compiles at most three times.
        """
        examples, count = noise.shape[:2]
        if not self.network.built:
            build(self.network, inputs | {"noise": noise[:, :1]})
            set_weights(self.network, self.weights)
        most = max(1, self.config.decode_batch // count)
        size = next(size for size in (most // 16, most // 2, most, examples) if size >= examples)
        padded = np.minimum(np.arange(size), examples - 1)
        inputs = {name: array[padded] for name, array in inputs.items()}
        with backend.memory_advice("Lower -n."):
            parts = [
                self._forward(inputs | {"noise": noise[padded, first : first + self.config.decode_batch]})
                for first in range(0, count, self.config.decode_batch)
            ]
        futures = parts[0]["futures"] if len(parts) == 1 else np.concatenate([part["futures"] for part in parts], 1)
        return {name: array[:examples] for name, array in (parts[0] | {"futures": futures}).items()}
