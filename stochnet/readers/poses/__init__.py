"""The pose formats, in the order in which they are tried.

Each module has a `NAME`, a cheap `recognises(path)` and `read(path, options)`, which gives a list of clips.
"""

from . import alphapose, coco_keypoints, deeplabcut, human36m, openpose, penn_action

FORMATS = (penn_action, human36m, openpose, alphapose, coco_keypoints, deeplabcut)
