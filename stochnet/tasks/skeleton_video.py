"""The skeleton video that tells Pose-GAN what to show: one colour per limb, on black."""

import colorsys

import cv2
import numpy as np

from ..core.skeleton import Skeleton

SUBPIXEL_BITS = 4


def limbs_of(skeleton: Skeleton) -> list[tuple[int, int]]:
    """A skeleton that names no limbs has one of no length at each joint, so that it still shows."""
    return list(skeleton.limbs) or [(joint, joint) for joint in range(len(skeleton.joints))]


def skeleton_video(poses: np.ndarray, skeleton: Skeleton, size: tuple[int, int]) -> np.ndarray:
    """Poses [T, J, 2] in pixels of `size` to uint8 [T, H, W, 3]. A limb with an unknown end is left out.

    The frames lie one below the other on a single canvas, so that one call draws a limb in all of them. Margins
    keep a limb that leaves its frame out of the next.
    """
    (width, height), count = size, len(poses)
    margin = height // 2
    pitch = height + 2 * margin
    places = np.clip(poses, (-width, 2 - margin), (2 * width, height + margin - 3))
    places[..., 1] += margin + pitch * np.arange(count)[:, None]
    known, points = np.isfinite(places).all(-1), np.rint(np.nan_to_num(places) * 2**SUBPIXEL_BITS).astype(np.int32)
    canvas = np.zeros((count * pitch, width, 3), np.uint8)
    limbs = limbs_of(skeleton)
    for number, limb in enumerate(limbs):
        # Trained generators depend on these colours, so they do not follow the style of the drawings.
        colour = [round(value) for value in colorsys.hsv_to_rgb(number / len(limbs), 0.75, 255)]
        lines = np.ascontiguousarray(points[:, limb][known[:, limb].all(1)])
        cv2.polylines(canvas, list(lines), False, colour, 1 + height // 128, cv2.LINE_AA, SUBPIXEL_BITS)
    return canvas.reshape(count, pitch, width, 3)[:, margin : margin + height]
