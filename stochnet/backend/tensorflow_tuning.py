"""How XLA is to compile for a CPU."""

import os
from functools import cache

import tensorflow as tf
from tensorflow.compiler.tf2xla.python import xla

from .common import Tensors

# By default XLA hands sums to a library too, which is up to ten times slower where the last axis is x and y.
CPU_FLAGS = (
    "--xla_cpu_experimental_ynn_fusion_type=individual_dot,individual_convolution --xla_cpu_prefer_vector_width=512"
)
VERSIONS = ("2.22.",)  # of TensorFlow that know these flags. XLA ends the process on one that it does not know


@cache
def tune_xla() -> None:
    """XLA reads its flags at its first compilation. They are then taken away, since a JAX may not know them."""
    if not tf.__version__.startswith(VERSIONS):
        return
    users = os.environ.get("XLA_FLAGS")
    os.environ["XLA_FLAGS"] = f"{CPU_FLAGS} {users or ''}"
    try:
        with tf.init_scope(), tf.device("CPU"):
            tf.function(tf.identity, jit_compile=True, autograph=False)(tf.constant(0.0))
    finally:
        del os.environ["XLA_FLAGS"]
        if users is not None:
            os.environ["XLA_FLAGS"] = users


def copied_out(batch: Tensors) -> Tensors:
    """Else XLA looks up the batch's place in its stack inside every loop, and then cannot vectorise those."""
    return dict(zip(batch, xla.optimization_barrier(*batch.values()), strict=True))
