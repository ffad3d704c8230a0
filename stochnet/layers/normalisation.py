"""Batch normalisation that is quick to train on a CPU."""

import keras

from .. import backend
from .basic import Tensor


class BatchNormalization(keras.layers.BatchNormalization):
    """Keras' layer over the last axis. It keeps Keras' name, under which `.keras` files hold its weights."""

    def call(self, inputs: Tensor, training: bool | None = None) -> Tensor:
        fast = training and self.trainable and backend.batch_norm(inputs, self.gamma, self.beta, self.epsilon)
        if not fast:
            return super().call(inputs, training=training)
        outputs, mean, variance = fast
        for moving, now in ((self.moving_mean, mean), (self.moving_variance, variance)):
            moving.assign(self.momentum * moving + (1 - self.momentum) * now)
        return outputs
