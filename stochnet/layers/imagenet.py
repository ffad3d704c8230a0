"""ImageNet weights for the Inception encoder. They are downloaded only when asked for."""

import numpy as np

from ..core.errors import StochnetError
from .inception import Inception

REPOSITORY = "timm/inception_v3.tv_in1k"
REVISION = "393d84cc85c467d8fbc0dc81a65c04e87a32572c"
NORM_EPSILON = 1e-3


def imagenet_weights() -> dict[str, np.ndarray]:
    try:
        from huggingface_hub import hf_hub_download
        from safetensors.numpy import load_file
    except ImportError as error:
        raise StochnetError("ImageNet weights need the `imagenet` extra: pip install '.[imagenet]'.") from error
    try:
        path = hf_hub_download(REPOSITORY, "model.safetensors", revision=REVISION, token=False)
    except Exception as error:  # a cut download raises an error of whichever HTTP library this version uses
        raise StochnetError(f"The ImageNet weights ({REPOSITORY}) could not be fetched: {error}") from error
    return load_file(path)


def load_imagenet(encoder: Inception) -> None:
    """Fill a built encoder of full width. A first layer over Nf stacked frames sees their mean."""
    weights = imagenet_weights()
    for index, (name, layer) in enumerate(encoder.convolutions()):
        gain = weights[f"{name}.bn.weight"] / np.sqrt(weights[f"{name}.bn.running_var"] + NORM_EPSILON)
        kernel = weights[f"{name}.conv.weight"].transpose(2, 3, 1, 0) * gain
        if index == 0:
            channels = layer.kernel.shape[2]
            kernel = kernel[:, :, np.arange(channels) % 3] * 3 / channels
        if kernel.shape != tuple(layer.kernel.shape):
            raise StochnetError("ImageNet weights fit only the whole encoder. Use --size paper.")
        layer.set_weights([kernel, weights[f"{name}.bn.bias"] - gain * weights[f"{name}.bn.running_mean"]])
