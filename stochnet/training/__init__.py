"""Schemes, objectives and the loop."""

from ..runtime import import_keras

import_keras()
