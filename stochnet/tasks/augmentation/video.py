"""A clip and its poses, as if filmed elsewhere."""

import cv2
import numpy as np

from ...core.skeleton import Skeleton

SHIFT = 0.1  # how far the picture moves, as a share of its side


def augmented(
    frames: np.ndarray, joints: np.ndarray, skeleton: Skeleton, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Shifted, mirrored and recoloured, so that a few people and places teach copying rather than remembering."""
    height, width = frames.shape[1:3]
    dx, dy = np.round(SHIFT * random.uniform(-1, 1, 2) * (width, height)).astype(int).tolist()
    rows = frames[:, np.clip(np.arange(height) - dy, 0, height - 1)].reshape(-1, width, 3)
    rows = cv2.copyMakeBorder(rows, 0, 0, max(dx, 0), max(-dx, 0), cv2.BORDER_REPLICATE)
    rows, joints = rows[:, max(-dx, 0) :][:, :width], np.add(joints, (dx, dy))
    if random.random() < 0.5:
        rows, joints = cv2.flip(rows, 1), joints[:, skeleton.mirrored] * (-1, 1) + (width - 1, 0)
    if random.random() < 0.7:
        gains = np.exp(random.normal(0, 0.15) + random.normal(0, 0.1, 3))
        rows = cv2.transform(rows, np.diag(gains)[random.permutation(3)])
    return rows.reshape(frames.shape), joints
