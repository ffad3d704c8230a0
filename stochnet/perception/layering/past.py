"""The key frames as if the camera had not moved, and the flow that remains between the latest of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from ...core import pictures
from ..background import difference, lit_like
from ..optical_flow import measure_flow
from .camera import CameraPath
from .rhythm import FLOWS


def aligned(picture: np.ndarray, homography: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """An earlier frame in the view of the last one, with its border repeated."""
    if size == pictures.size_of(picture) and np.allclose(homography, np.eye(3)):
        return picture
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpPerspective(picture, homography, size, flags=flags, borderMode=cv2.BORDER_REPLICATE)


def aligned_mask(mask: np.ndarray, homography: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    return cv2.warpPerspective(mask, homography, size, flags=cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP)


def edge_strength(grey: np.ndarray) -> np.ndarray:
    """In grey levels a pixel."""
    across, down = (cv2.convertScaleAbs(cv2.Sobel(grey, cv2.CV_16S, *axis), alpha=1 / 8) for axis in ((1, 0), (0, 1)))
    return cv2.add(across, down)


@dataclass
class Past:
    frames: list[np.ndarray]  # newest first
    seen: list[np.ndarray]  # for each, a mask of the pixels that it has
    ticks: np.ndarray  # how long ago each was

    @classmethod
    def steadied(
        cls, frames: Sequence[np.ndarray], camera: CameraPath, ticks: np.ndarray, captions: np.ndarray
    ) -> Past:
        size = pictures.size_of(frames[0])
        views: list[np.ndarray] = []
        seen = [aligned_mask(~captions, homography, size) for homography in camera.homographies]
        for frame, homography, mask in zip(frames, camera.homographies, seen, strict=False):
            view = lit_like(aligned(frame, homography, size), frames[0])
            # What a frame lacks is taken from the one after it, so that nothing seems to move there.
            views.append(cv2.copyTo(view, mask & ~captions, views[-1].copy()) if views else view)
        return cls(views, seen, ticks[: len(views)])

    @property
    def size(self) -> tuple[int, int]:
        return pictures.size_of(self.frames[0])

    @property
    def is_long(self) -> bool:
        """Whether most things that move have had time to leave their place."""
        return bool(self.ticks[-1] >= 36)

    @cached_property
    def greys(self) -> list[np.ndarray]:
        return [pictures.grey(frame) for frame in self.frames]

    @cached_property
    def smooth(self) -> list[np.ndarray]:
        return [cv2.GaussianBlur(frame, (3, 3), 0) for frame in self.frames]

    @cached_property
    def edges(self) -> np.ndarray:
        return edge_strength(self.greys[0])

    @cached_property
    def travel(self) -> list[np.ndarray]:
        """How far each pixel of the last frame has come since each of the latest key frames: [H, W, (dx, dy)]."""
        totals: list[np.ndarray] = []
        for index in range(1, min(FLOWS + 1, len(self.frames))):
            flow = measure_flow(self.greys[index], self.greys[index - 1], finest=0)
            totals.append(totals[-1] + pictures.warp(flow, totals[-1]) if totals else flow)
        return totals

    @cached_property
    def evidence(self) -> np.ndarray:
        """From 0 to 1, how clearly the flow explains a pixel's change better than standing still does."""
        clearest: np.ndarray = np.zeros(self.greys[0].shape, np.float32)
        for index, travel in enumerate(self.travel, 1):
            still, moving = (
                cv2.blur(difference(self.frames[0], each) & self.seen[index], (5, 5)).astype(np.float32)
                for each in (self.frames[index], pictures.warp(self.frames[index], travel))
            )
            clearest = cv2.max(clearest, (still - 1.2 * moving - 1.5) / 4)
        return np.minimum(clearest, 1)
