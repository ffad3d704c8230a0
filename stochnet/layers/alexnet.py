"""Pose-VAE's picture encoder: AlexNet's convolutions with a 7x7 first layer and batch normalisation."""

import keras
from keras import ops

from .basic import Tensor, conv, flat
from .normalisation import BatchNormalization

# Filters, kernel, stride, and whether pooling follows.
LAYERS = ((96, 7, 2, True), (256, 5, 2, True), (384, 3, 1, False), (384, 3, 1, False), (256, 3, 1, True))


class AlexNet(keras.Layer):
    def __init__(self, width: float = 1.0) -> None:
        super().__init__()
        self.convolutions = [
            conv(max(4, round(filters * width)), kernel, stride, None, use_bias=False)
            for filters, kernel, stride, _ in LAYERS
        ]
        self.norms = [BatchNormalization(momentum=0.9) for _ in LAYERS]

    def call(self, pictures: Tensor, training: bool = False) -> Tensor:
        features = pictures
        for convolution, norm, (*_, pooled) in zip(self.convolutions, self.norms, LAYERS, strict=True):
            features = norm(convolution(features), training=training)
            # The ReLU gives the same after the pooling as before it, on a quarter of the pixels.
            features = ops.relu(ops.max_pool(features, 3, 2, "same") if pooled else features)
        return flat(features)
