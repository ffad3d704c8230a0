"""What the JSON pose formats share: (x, y, confidence) triples."""

from collections import Counter
from typing import Any

import numpy as np

from ...skeletons import BODY_25, COCO_17, HALPE_26, MPI_15, SKELETON_BY_JOINTS
from ..table.positions import MIN_CONFIDENCE

LARGEST_COORDINATE = 1e9
# By the number of points. The whole-body models list the body first; faces and hands are left out.
MODELS = SKELETON_BY_JOINTS | {15: MPI_15, 25: BODY_25, 68: HALPE_26, 133: COCO_17, 136: HALPE_26}


def points_of(keypoints: Any, dropped: Counter[str], reason: str = "joints of low confidence") -> np.ndarray:
    """[J, 2] from a flat list of (x, y, confidence), with NaN for the joints that are not known."""
    numbers = np.array(keypoints, np.float64)
    if numbers.ndim != 1 or not numbers.size or numbers.size % 3:
        raise ValueError(f"a pose has {numbers.size} numbers, where x, y and a confidence are needed for each joint")
    points, confidence = numbers.reshape(-1, 3)[:, :2], numbers[2::3]
    known = (confidence >= MIN_CONFIDENCE) & (np.abs(points) < LARGEST_COORDINATE).all(axis=1)
    if not known.all():
        dropped[reason] += int((~known).sum())
    return np.where(known[:, None], points, np.nan)
