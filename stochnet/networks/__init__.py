"""The networks. Importing this registers them with Keras, so that `keras.saving.load_model` opens their files."""

from ..core.runtime import import_keras

import_keras()

from . import flow, gan, joints, layered, objects, pose  # noqa: E402, F401
