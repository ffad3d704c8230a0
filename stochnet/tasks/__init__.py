"""The tasks. Each cuts examples from clips, and turns a network's output back into the source's terms."""

from ..core.forecast import Forecast  # its kinds come with the tasks, so here it can load any file
from . import frames, joints, objects, pose, video  # noqa: F401 (a task registers itself when it is imported)

__all__ = ["Forecast"]
