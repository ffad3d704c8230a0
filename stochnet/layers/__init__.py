"""The building blocks of the networks."""

from ..core.runtime import import_keras

import_keras()

from .warp import dense_image_warp  # noqa: E402

__all__ = ["dense_image_warp"]
