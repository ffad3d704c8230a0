"""Poses painted as textured figures: frames for motion that comes without any."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np

from ..core.skeleton import Skeleton
from .moving_layers import texture

LOOKS = 256
SUBPIXEL_BITS = 4  # OpenCV draws at whole coordinates unless told that they are fixed-point
STRIPES = np.array([[0.15, 0.3], [0.55, 0.7]])  # where along a limb each stripe starts and ends
LIMB_WIDTH = 0.06  # of the body's extent


@dataclass(frozen=True)
class Look:
    backdrop: np.ndarray  # a tile, mirrored without end
    colours: dict[str, list[list[float]]]  # by body part: the cloth and its stripes


@lru_cache(LOOKS)
def look_numbered(number: int) -> Look:
    """The left side is in shade, since a flat figure has no other way to tell it from the right."""
    random = np.random.default_rng(number)
    torso, arm, leg = random.uniform(0, 255, (3, 2, 3))
    parts = {"left_leg": 0.5 * leg, "left_arm": 0.5 * arm, "torso": torso, "right_leg": leg, "right_arm": arm}
    return Look(texture(random, (128, 128)), {part: colours.tolist() for part, colours in parts.items()})


@lru_cache(16)
def _limbs_by_part(skeleton: Skeleton) -> dict[str, np.ndarray]:
    """A limb between two parts belongs to the torso. A skeleton without limbs is painted as dots."""
    limbs: dict[str, list[tuple[int, int]]] = {}
    for limb in skeleton.limbs or [(joint, joint) for joint in range(len(skeleton.joints))]:
        part = next((part for part, joints in skeleton.parts.items() if set(limb) <= set(joints)), "torso")
        limbs.setdefault(part, []).append(limb)
    return {part: np.array(members) for part, members in limbs.items()}


def paint_figure(picture: np.ndarray, pose: np.ndarray, skeleton: Skeleton, look: Look, extent: float) -> None:
    """Paint a pose [J, 2], in pixels, in place. Limbs with a missing end are left out."""
    width, limbs = max(1, round(LIMB_WIDTH * extent)), _limbs_by_part(skeleton)
    fixed_point = np.clip(pose, -1e4, 1e4) * 2**SUBPIXEL_BITS
    for part, (cloth, trim) in look.colours.items():
        if part in limbs:
            ends = fixed_point[limbs[part]]
            ends = ends[np.isfinite(ends).all((1, 2))]  # [L, 2, 2]
            stripes = ends[:, None, :1] + STRIPES[..., None] * (ends[:, None, 1:] - ends[:, None, :1])
            for lines, colour, thickness in ((ends, cloth, width), (stripes.reshape(-1, 2, 2), trim, -(-width // 2))):
                cv2.polylines(
                    picture, list(lines.astype(np.int32)), False, colour, thickness, cv2.LINE_AA, SUBPIXEL_BITS
                )


@dataclass
class FigureVideo:
    poses: np.ndarray  # [T, J, 2]
    skeleton: Skeleton
    look: int
    extent: float  # the body's height in pixels
    size: tuple[int, int]
    fps: float | None

    def __len__(self) -> int:
        return len(self.poses)

    def read(self, start: int = 0, stop: int | None = None) -> Iterator[np.ndarray]:
        look = look_numbered(self.look)
        backdrop = cv2.warpAffine(look.backdrop, np.eye(2, 3), self.size, borderMode=cv2.BORDER_REFLECT)
        for pose in self.poses[start:stop]:
            paint_figure(frame := backdrop.copy(), pose, self.skeleton, look, self.extent)
            yield frame
