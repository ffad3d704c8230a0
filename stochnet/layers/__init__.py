"""The building blocks of the networks."""

from ..core.runtime import import_keras

import_keras()

from .gaussian import GaussianHead  # noqa: E402
from .warp import dense_image_warp  # noqa: E402

__all__ = ["GaussianHead", "dense_image_warp"]
