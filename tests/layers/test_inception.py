import cv2
import numpy as np
import pytest
import skimage.data

from stochnet import StochnetError
from stochnet.layers.imagenet import imagenet_weights, load_imagenet
from stochnet.layers.inception import Inception

CATS = range(281, 286)
ESPRESSO = 967


def test_maps_halve_at_any_size():
    maps = Inception(0.1, 1, 3)(np.zeros((1, 37, 64, 6), np.float32))
    assert [tuple(features.shape[1:3]) for features in maps] == [(19, 32), (10, 16), (5, 8), (3, 4), (2, 2)]


@pytest.mark.usefixtures("real_data")  # and it is skipped unless the weights have been fetched before
def test_imagenet_weights_name_real_photographs_from_stacked_frames():
    photographs = np.array([cv2.resize(photo, (299, 299)) for photo in (skimage.data.chelsea(), skimage.data.coffee())])
    two_frames = np.tile(photographs.astype(np.float32) / 127.5 - 1, 2)
    encoder = Inception()
    encoder(two_frames[:, :32, :32])
    try:
        load_imagenet(encoder)
    except StochnetError as error:
        pytest.skip(str(error)) if "fetched" in str(error) else pytest.fail(str(error))
    classifier = imagenet_weights()
    logits = np.mean(encoder(two_frames)[-1], axis=(1, 2)) @ classifier["fc.weight"].T + classifier["fc.bias"]
    assert logits[0].argmax() in CATS
    assert logits[1].argmax() == ESPRESSO
