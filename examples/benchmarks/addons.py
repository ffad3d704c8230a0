"""TensorFlow Addons' side of training.py: `addons.py PEER PATH`, in an environment that has it."""

import sys
from pathlib import Path

import tensorflow as tf
import tensorflow_addons as tfa
from contestant import serve, take_over

peer, handover = sys.argv[1:]
arrays = take_over(Path(handover))["batch"]
given = [tf.constant(arrays[name]) for name in ("image", "flow", "target")]


@tf.function(jit_compile=peer.endswith("xla"))
def error_and_gradients(image: tf.Tensor, flow: tf.Tensor, target: tf.Tensor) -> tuple[tf.Tensor, list[tf.Tensor]]:
    error = tf.reduce_mean(tf.square(tfa.image.dense_image_warp(image, flow) - target))
    return error, tf.gradients(error, [image, flow])


losses = {"loss": float(error_and_gradients(*given)[0])}
serve(lambda: error_and_gradients(*given), lambda result: float(result[0]), losses=losses, memory=None)
