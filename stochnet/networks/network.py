"""What a scheme may ask of a network. A network knows no loss."""

import keras
from keras import ops

from ..core.config import Config
from ..layers.basic import HeNormal, Tensor, dense, head, through
from ..layers.gaussian import Gaussian, GaussianHead

Tensors = dict[str, Tensor]


class Codebook(keras.Layer):
    """K learned noise vectors, and the odds that each gives the closest future."""

    def __init__(self, count: int, dimensions: int, anchored: bool) -> None:
        super().__init__()
        self.anchored = anchored and count > 1
        self.codes = self.add_weight((count, dimensions), HeNormal((count / 2) ** 0.5), name="codes", autocast=False)
        # Fitted on validation data, since odds learned on the training data are too sure of themselves.
        self.temperature = self.add_weight((), "ones", trainable=False, name="temperature", autocast=False)
        self.odds = [dense(128), head(count)]

    def call(self, summary: Tensor) -> Tensor:
        logits = through(self.odds, summary)
        if not self.anchored:
            return logits
        first = ops.max(logits[:, 1:], axis=1, keepdims=True) + ops.softplus(logits[:, :1])
        return ops.concatenate([first, logits[:, 1:]], axis=1)


class Network(keras.Model):
    """Encodes once and decodes K times. Whatever does not depend on z belongs to `encode`.

    The context that `encode` returns holds `summary` [B, F], the encoder's top layer. `decode` has no batch
    statistics and no dropout, so that a draw decoded twice comes out the same.
    """

    convolutional = False  # whether convolutions take most of a step

    def __init__(self, config: Config, learned_prior: bool = True) -> None:
        super().__init__(autocast=False)
        self.settings = config
        self.prior_head = GaussianHead(config.latent) if learned_prior else None
        self.codebook = Codebook(config.k, config.latent, config.anchored) if config.scheme == "codebook" else None

    def encode(self, inputs: Tensors) -> Tensors:
        raise NotImplementedError

    def prior(self, context: Tensors) -> Gaussian:
        if self.prior_head is not None:
            return self.prior_head(context["summary"])
        zeros = ops.zeros((context["summary"].shape[0], self.settings.latent), "float32")
        return Gaussian(zeros, zeros + 1)

    def posterior(self, context: Tensors, inputs: Tensors) -> Gaussian:
        """The recognition network, which also sees `inputs["target"]`. It serves in training under `va` only."""
        raise NotImplementedError

    def decode(self, context: Tensors, latents: Tensor) -> Tensor:
        """Latents [B, K, d] to float32 futures [B, K, ...]."""
        raise NotImplementedError

    def taught(self, context: Tensors, inputs: Tensors) -> Tensors:
        """The context for a decoder that is fed the true future step by step, where the scheme allows that."""
        return context

    def recall(self, context: Tensors, inputs: Tensors) -> tuple[Tensor, Tensors] | None:
        """A reconstruction of the past [B, 1, ...] with its own `target` and so on, if training asks for one."""
        return None

    def start(self) -> None:
        """Load what a new training starts from, once the weights exist."""

    def call(self, inputs: Tensors) -> Tensors:
        """Futures for `inputs["noise"]`. With a `target`, every layer that training uses is run, and so built."""
        context = self.encode(inputs)
        outputs = {"futures": self.decode(context, self.prior(context).draw(inputs["noise"]))}
        if self.codebook is not None:
            outputs["logits"] = self.codebook(context["summary"])
        if "target" in inputs:
            self.recall(context, inputs)
            if self.settings.scheme == "va":
                self.posterior(context, inputs)
        return outputs
