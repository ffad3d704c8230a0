"""The training schemes. Each knows its loss, its noise and how to draw futures, and none knows a task."""

from . import codebook, papers  # noqa: F401 (a scheme registers itself when it is imported)
