"""The GAN's objective: a discriminator tells real video from generated, and the generator fools it and stays close."""

from functools import cached_property

import keras
import numpy as np
from keras import ops

from .. import backend
from ..core import pictures
from ..drawing.video import training_sheet
from ..layers.basic import Tensor, signed
from ..networks.configured import make_network
from ..networks.gan import Gan
from ..networks.network import Tensors
from ..runs.run import SHEETS, Run
from ..tasks.task import Batch
from ..tasks.video import VideoTask
from .objective import Objective

SHEET_EXAMPLES = 4


class AdversarialObjective(Objective):
    model: Gan

    def __init__(self, task: VideoTask) -> None:
        super().__init__(task, make_network(task.config))
        self._generate = backend.compile_forward(self.model, self._video_and_error, self.xla)

    def optimiser_groups(self) -> list[backend.OptimiserGroup]:
        adversaries = {"generator": self.model.generator, "discriminator": self.model.discriminator}
        return [
            self.group(name, part.trainable_variables, keras.optimizers.Adam(self.config.learning_rate, beta_1=0.5))
            for name, part in adversaries.items()
        ]

    def losses(self, batch: Tensors) -> Tensors:
        """Equations 2 and 3 of The Pose Knows. The cross-entropy of a logit x is softplus(-x) for the label real."""
        real, generated = signed(batch["target"], "float32"), self.model.generator(batch, training=True)["video"]
        # In one batch together, the two would be told apart by its statistics alone.
        real_logit, generated_logit = (self.model.discriminator(video, training=True) for video in (real, generated))
        l1 = _l1(generated, real)
        return {
            "generator": ops.softplus(-generated_logit) + self.config.l1_weight * l1,
            "discriminator": ops.softplus(-real_logit) + ops.softplus(generated_logit),
            "l1": 127.5 * l1,
        }

    def _video_and_error(self, batch: Tensors) -> Tensors:
        video = self.model.generator(batch)["video"]
        return {"video": video, "l1": 127.5 * _l1(video, signed(batch["target"], "float32"))}

    @cached_property
    def _validation_batches(self) -> list[Batch]:
        return self.validation_batches(self.validation_task.examples)

    def validate(self, run: Run, step: int) -> dict[str, float]:
        """The L1 error in levels of 255, given the true poses. It also saves a sheet of samples."""
        results = self.over_validation(lambda batch: {**self._generate(batch), **batch}, self._validation_batches)
        shown = np.unique(np.linspace(0, len(self.validation) - 1, SHEET_EXAMPLES).astype(int))
        last = results["last"] if "last" in results else results["past"][..., -3:]
        skeletons = results["skeleton"][shown, 1:] if "skeleton" in results else None
        sheet = training_sheet(
            last[shown], skeletons, pictures.from_signed(results["video"][shown]), results["target"][shown]
        )
        sheet.save(run.path / SHEETS / f"step-{step:07}.png")
        frozen = np.abs(results["target"].astype(np.int16) - last[:, None]).mean()
        return {"score": float(results["l1"].mean()), "frozen_frame": float(frozen)}


@backend.fused
def _l1(generated: Tensor, real: Tensor) -> Tensor:
    return ops.mean(ops.abs(generated - real), axis=(1, 2, 3, 4))
