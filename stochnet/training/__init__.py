"""Objectives, the loader and the trainer."""

from ..core.runtime import import_keras

import_keras()
