"""Pretraining the joint models' encoder to find the joints: a heat map for each joint of each observed frame."""

import dataclasses
from functools import cached_property, partial
from typing import Any

import keras
from keras import ops

from ..core.cluster import this_worker
from ..core.progress import log
from ..layers.basic import conv
from ..layers.inception import Inception
from ..layers.upsampling import SkipDecoder
from ..networks.configured import precision_of, trace
from ..networks.joints import stacked
from ..networks.network import Tensors
from ..networks.weights import set_weights
from ..runs.run import CONFIG, PRETRAINING, WEIGHTS, Run
from ..tasks.joints import JointsConfig, JointsTask
from ..tasks.task import Task
from .objective import Objective
from .trainer import Trainer


class HeatMaps(keras.Model):
    """The encoder with a decoder of its own, which is thrown away, so that neither joint decoder gets a head start."""

    convolutional = True

    def __init__(self, inception: Inception, config: JointsConfig) -> None:
        super().__init__(autocast=False)
        self.settings, self.inception = config, inception
        self.decoder = SkipDecoder([config.map_width] * (config.encoder_stages + 2))
        self.logits = conv(config.crops * config.joints, 1, activation=None, gain=0.1, dtype="float32")

    def build(self, input_shape: Any = None) -> None:
        trace(self.call, self.settings.shapes())

    def call(self, inputs: Tensors) -> Tensors:
        """Per example: the cross-entropy against a Gaussian at each joint, and how far the peaks miss, in pixels."""
        maps = self.inception(stacked(inputs["crops"], self.settings))
        summary = ops.mean(maps[-1], axis=(1, 2))
        logits = self.logits(self.decoder.expand(self.decoder(maps, summary), 0 * summary[:, None, :1]))
        batch, cells, _, count = logits.shape
        side = inputs["crops"].shape[1]
        x, y, known = ops.unstack(ops.reshape(inputs["pixels"], (batch, 1, 1, count, 3)), axis=-1)
        centres = (ops.arange(cells, dtype="float32") + 0.5) * side / cells - 0.5
        squared = ops.square(centres[:, None] - x) + ops.square(centres[:, None, None] - y)
        squared, logits = (ops.reshape(each, (batch, cells * cells, count)) for each in (squared, logits))
        wanted = ops.softmax(-squared / (2 * (side / cells) ** 2), axis=1)
        terms = {
            "loss": -ops.sum(wanted * ops.log_softmax(logits, axis=1), axis=1),
            "miss": ops.sqrt(ops.take_along_axis(squared, ops.argmax(logits, axis=1)[:, None], axis=1)[:, 0]),
        }
        known = known[:, 0, 0] * inputs["pictured"][:, None]
        return {name: ops.sum(term * known, 1) / ops.maximum(ops.sum(known, 1), 1) for name, term in terms.items()}


class HeatMapObjective(Objective):
    def losses(self, batch: Tensors) -> Tensors:
        return self.model(batch)

    @cached_property
    def _validate(self) -> Any:
        forward = self.compile_for_validation(self.losses)
        return partial(self.over_validation, forward, self.validation_batches(self.validation_task.inputs))

    def validate(self, run: Run, step: int) -> dict[str, float]:
        terms = self._validate()
        return {"score": float(terms["loss"].mean()), "miss": float(terms["miss"].mean())}


def pretrain(inception: Inception, task: Task[Any], run: Run) -> None:
    """Leave `inception` with the weights that found the validation data's joints best. It resumes as a run does."""
    config = task.config.updated({"steps": task.config.pretrain_steps, "blind": 0, "averaging": 0, "init": ""})
    stage = dataclasses.replace(run, path=run.path / PRETRAINING, config=config)
    with precision_of(config):
        model = HeatMaps(inception, config)
    model.build()
    log.info(f"Pretraining the encoder on joint heat maps, for {config.steps:,} steps.")
    with stage.locked():
        if not (stage.path / CONFIG).exists() or Run.open(stage.path) != stage:
            stage.clear()
        stage.save_config()
        Trainer(HeatMapObjective(JointsTask(config, task.recorded), model)).fit(stage)
    if not this_worker().is_chief:
        return  # the chief passes its weights on
    weights, header = stage.load(WEIGHTS)
    set_weights(model, weights)
    log.info(f"Its peaks miss the validation joints by {header['validation']['miss']:.1f} of {config.crop_pixels} px.")
