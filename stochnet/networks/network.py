"""What a scheme may ask of a network. A network knows no loss."""

from typing import Any

import keras
from keras import ops

from ..core.config import Shape, StochasticConfig
from ..core.errors import StochnetError
from ..layers.basic import HeNormal, Tensor, dense, head, softplus, through
from ..layers.gaussian import Gaussian, GaussianHead
from ..runs.configs import scheme_of
from .configured import ConfiguredModel, trace

Tensors = dict[str, Tensor]


class Codebook(keras.Layer):
    """K learned noise vectors, and the logits of each one's giving the closest future."""

    def __init__(self, count: int, dimensions: int, anchored: bool) -> None:
        super().__init__()
        self.anchored = anchored and count > 1
        self.codes = self.add_weight((count, dimensions), HeNormal((count / 2) ** 0.5), name="codes", autocast=False)
        self.temperature = self.add_weight((), "ones", trainable=False, name="temperature", autocast=False)
        self.classifier = [dense(128), head(count)]

    def call(self, summary: Tensor) -> Tensor:
        logits = through(self.classifier, summary)
        if not self.anchored:
            return logits
        first = ops.max(logits[:, 1:], axis=1, keepdims=True) + softplus(logits[:, :1])
        return ops.concatenate([first, logits[:, 1:]], axis=1)


class Network(ConfiguredModel):
    """A Keras model that encodes once and decodes K times. A subclass makes its layers, and has `encode` and `decode`.

    Args:
        config: The run's settings, kept as `self.settings`. `config.shapes()` lists the arrays of a batch.
        learned_prior: Whether the prior depends on the input. Otherwise it is N(0, I).

    Called on a batch that also has `noise` [B, K, d], it returns `futures` [B, K, ...], and a codebook's `logits`.
    examples/custom_network.py has a whole subclass.
    """

    settings: StochasticConfig
    any_size: tuple[str, ...] = ()  # the inputs [B, H, W, ...] whose height and width an export leaves open

    def __init__(self, config: StochasticConfig, learned_prior: bool = True) -> None:
        super().__init__(config)
        self.scheme = scheme_of(config)
        self.prior_head = GaussianHead(config.latent) if learned_prior else None
        self.codebook = Codebook(config.k, config.latent, config.anchored) if self.scheme.uses_codebook else None

    def encode(self, inputs: Any, training: bool = False) -> Tensors:
        """All that does not depend on z. This context must hold `summary` [B, F], the encoder's top layer."""
        raise NotImplementedError

    def prior(self, context: Tensors) -> Gaussian:
        if self.prior_head is not None:
            return self.prior_head(context["summary"])
        zeros = ops.zeros((ops.shape(context["summary"])[0], self.settings.latent), "float32")
        return Gaussian(zeros, zeros + 1)

    def posterior(self, context: Tensors, inputs: Any) -> Gaussian:
        """The recognition network, which also sees `inputs["target"]`. It serves in training only."""
        raise StochnetError(f"The scheme '{self.scheme.name}' needs a `posterior`, which '{self.name}' does not have.")

    def decode(self, context: Tensors, latents: Tensor) -> Tensor:
        """Latents [B, K, d] to float32 futures [B, K, ...].

        It has no batch statistics and no dropout, since a draw that is decoded twice must come out the same.
        """
        raise NotImplementedError

    def teacher_forced(self, context: Tensors, inputs: Any) -> Tensors:
        """The context for a decoder that is fed the true future step by step, where the scheme allows that."""
        return context

    def reconstruct_past(self, context: Tensors, inputs: Any) -> tuple[Tensor, Tensors] | None:
        """The past [B, 1, ...] as decoded from the context, and a batch to score it on; None if that is not trained."""
        return None

    def load_pretrained(self) -> None:
        """Set the weights that a new training starts from."""

    def input_shapes(self) -> dict[str, Shape]:
        """Those arrays of a training batch that `encode` reads."""
        shapes, read = self.settings.shapes(), set()

        class Watched(dict[str, Tensor]):
            def __getitem__(self, name: str) -> Tensor:
                read.add(name)
                return super().__getitem__(name)

            def get(self, name: str, default: Any = None) -> Tensor:
                return self[name] if name in self else default

        trace(lambda batch: self.encode(Watched(batch)), shapes)
        return {name: shape for name, shape in shapes.items() if name in read}

    def call(self, inputs: Tensors, training: bool = False) -> Tensors:
        return self._outputs(self.encode(inputs, training=training), inputs["noise"])

    def run_every_layer(self, batch: Tensors) -> Tensors:
        context = self.encode(batch)
        self.reconstruct_past(context, batch)
        if self.scheme.uses_posterior:
            self.posterior(context, batch)
        return self._outputs(context, ops.zeros((1, 1, self.settings.latent), "float32"))

    def _outputs(self, context: Tensors, noise: Tensor) -> Tensors:
        outputs = {"futures": self.decode(context, self.prior(context).draw(noise))}
        if self.codebook is not None:
            outputs["logits"] = self.codebook(context["summary"])
        return outputs
