"""The whole measurement: from the past frames to layers, each with its past path and its flow."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...core import pictures
from . import overlays
from .camera import CameraPath, measure_camera
from .movers import find_movers
from .outlines import cut_out
from .past import Past
from .regions import moving_regions
from .rhythm import Rhythm, measure_rhythm
from .tracking import Mover

CAPTION = 255  # in a map of owners


@dataclass
class Layers:
    """Places are pixels of the picture between any black bars, at the size at which it was measured."""

    box: tuple[int, int, int, int]  # that picture's left, top, right and bottom in the frame
    rhythm: Rhythm
    camera: CameraPath
    past: Past
    movers: list[Mover]
    owners: np.ndarray  # uint8 [h, w]: 0 for the background, 1 and up for the movers, or CAPTION
    clear: list[np.ndarray]  # for each key frame, a mask of the pixels that show the background


def measure_layers(frames: Sequence[np.ndarray], ago: np.ndarray, fps: float, most: int, proof: bool = True) -> Layers:
    """From the frames that `frames_to_read` names, newest first. There are at most so many movers."""
    left, top, right, bottom = box = overlays.picture_box(frames[::4])
    frames = [np.ascontiguousarray(frame[top:bottom, left:right]) for frame in frames]
    rhythm = measure_rhythm(frames, ago)
    frames = [frames[key] for key in rhythm.keys]
    greys = [pictures.grey(frame) for frame in frames]
    camera = measure_camera(greys, rhythm.ticks)
    captions = overlays.captions(greys, camera)
    past = Past.steadied(frames, camera, rhythm.ticks, captions)
    if not past.travel:
        return Layers(box, rhythm, camera, past, [], captions, past.seen)
    regions = moving_regions(past)
    found = find_movers(past, regions, most, camera.fixed, fps * rhythm.rate, proof)
    movers, owners, clear = cut_out(past, regions, found)
    return Layers(box, rhythm, camera, past, movers, owners | captions, clear)
