"""The pose formats, in the order in which they are tried.

Each module has a `NAME`, a cheap `recognises(path)` and `read(path, options)`, which gives a list of clips.
"""

from . import penn_action

FORMATS = (penn_action,)
