"""Schemes, objectives and the loop."""

from ..core.runtime import import_keras

import_keras()
