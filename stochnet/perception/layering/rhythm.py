"""Which past frames to look at, and which of them only repeat the one before, as when a frame rate was converted."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import cv2
import numpy as np

from ...core import pictures

BEATS = 18  # the latest changes from frame to frame that are measured: three cycles of 25 frames a second shown at 30
RECENT = (0, 1, 2, 3, 4, 5, 6, 9, 13, 18)  # the key frames among those, counted back without the repeats
OLDER = 6  # key frames before those, evenly spaced
FLOWS = 3  # dense flow is measured between so many pairs of the latest key frames
REPEAT = 0.3  # a frame is a repeat if it has changed by less than this share of what is usual near it


class Rhythm(NamedTuple):
    changes: np.ndarray  # [up to BEATS], newest first: each frame's change as a share of what is usual near it
    keys: np.ndarray  # the key frames, as places in the frames that were given
    ticks: np.ndarray  # how long ago each key frame was, in frames that are no repeats
    rate: float  # the share of frames that are no repeats


def frames_to_read(known: int) -> np.ndarray:
    """How long ago the frames were that are used, of so many known ones."""
    older = np.linspace(BEATS, known - 1, min(OLDER, max(0, known - BEATS + 1) // 4) + 1)[1:]
    return np.append(np.arange(min(known, BEATS + 1)), older.round().astype(int))


def measure_rhythm(frames: Sequence[np.ndarray], ago: np.ndarray) -> Rhythm:
    """From frames, newest first, that were so long ago."""
    size = pictures.fitted(pictures.size_of(frames[0]), 160)
    small = [pictures.resize(pictures.grey(frame), size) for frame in frames[: BEATS + 1]]
    changes = np.array([cv2.norm(*pair) / np.sqrt(small[0].size) for pair in pairwise(small)])
    # The second largest change nearby is not that of a cut or a flash.
    usual = [np.sort(changes[max(0, beat - 3) : beat + 4])[-2:][0] for beat in range(len(changes))]
    if len(changes) <= 3:
        usual = [changes.max(initial=0)] * len(changes)
    changes = (changes + 0.03) / (np.array(usual) + 0.03)

    distinct = np.append(0, 1 + np.flatnonzero(changes >= REPEAT))
    recent = np.unique(np.minimum(RECENT, len(distinct) - 1))
    older = np.arange(len(small), len(frames))
    rate = max(0.2, (len(distinct) - 1) / len(changes)) if len(changes) else 1.0
    return Rhythm(
        changes,
        np.append(distinct[recent], older),
        np.append(recent, np.maximum(rate * ago[older], len(distinct) + np.arange(len(older)))),
        rate,
    )
