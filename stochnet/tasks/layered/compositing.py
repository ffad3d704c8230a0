"""One layer as it is drawn: moved whole, and bent a little."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np

from ...core import pictures
from ...perception.layering.similarity import grid

FAINT = 0.15  # pixels: a smaller bend is left out
BACKWARDS = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP


@dataclass
class Sheet:
    """A layer's pixels at the size at which they are drawn."""

    picture: np.ndarray  # RGBA
    corner: tuple[int, int]  # where its first pixel lies in the last frame
    flows: np.ndarray  # [2, h, w, 2]: its residual flows over the same area, at any resolution

    @cached_property
    def fastest(self) -> np.ndarray:
        return np.array([pictures.speed(flow).max() for flow in self.flows])

    @cached_property
    def _reaching(self) -> list[np.ndarray]:
        """The flows, also known in the places that they are about to enter; in the flows' own pixels."""
        own = [pictures.scale_flow(flow, pictures.size_of(self.picture), pictures.size_of(flow)) for flow in self.flows]
        reach = int(min(0.4 * pictures.speed(own[0] + own[1]).max(), 24)) + 1
        return [pictures.spread(flow, reach, power=1) for flow in own]

    def bend(self, gains: np.ndarray) -> np.ndarray:
        """For each place, how far what arrives there has come along so much of each flow."""
        newest, older = gains.tolist()
        guess = cv2.addWeighted(self._reaching[0], newest, self._reaching[1], older, 0)
        forward = cv2.addWeighted(self.flows[0], newest, self.flows[1], older, 0)
        return pictures.remap(forward, cv2.subtract(grid(pictures.size_of(guess)), guess))

    def placed(self, moves: np.ndarray, gains: np.ndarray, size: tuple[int, int], whole: bool) -> list[Placed]:
        """In each step of a future with these moves [T, 3, 3], on a picture of this size that it may fill `whole`."""
        (left, top), (width, height) = self.corner, pictures.size_of(self.picture)
        corners = moves @ [[left, left + width] * 2, [top, top, top + height, top + height], [1] * 4]
        low, high = np.floor(corners[:, :2].min(2)).clip(0, size), np.ceil(corners[:, :2].max(2)).clip(0, size)
        if whole:
            low[:], high[:] = 0, size
        back = np.linalg.inv(moves)[:, :2]
        back[..., 2] += (back[..., :2] @ low[..., None])[..., 0] - self.corner
        bent, feet = (np.abs(gains) @ self.fastest > FAINT).tolist(), corners[:, 1].max(1).tolist()
        boxes = np.c_[low, high].astype(int).tolist()
        return [Placed(self, *each) for each in zip(boxes, back, gains, bent, feet, strict=True)]


class Placed(NamedTuple):
    """A sheet in one picture."""

    sheet: Sheet
    box: list[int]  # the left, top, right and bottom of what it covers
    back: np.ndarray  # [2, 3]: from that box's pixels to the sheet's
    gains: np.ndarray
    bent: bool
    foot: float  # its lowest row

    @property
    def size(self) -> tuple[int, int]:
        return self.box[2] - self.box[0], self.box[3] - self.box[1]

    def part_of(self, picture: np.ndarray) -> np.ndarray:
        return picture[self.box[1] : self.box[3], self.box[0] : self.box[2]]

    def sources(self) -> np.ndarray:
        """Which of the sheet's pixels each one of the box shows, [h, w, (x, y)]."""
        (height, width), (rows, columns) = self.sheet.picture.shape[:2], self.sheet.flows.shape[1:3]
        x, y = columns / width, rows / height
        to_flows = self.back * [[x], [y]] + [[0, 0, (x - 1) / 2], [0, 0, (y - 1) / 2]]
        return cv2.subtract(
            cv2.transform(grid(self.size), self.back), warped(self.sheet.bend(self.gains), to_flows, self.size)
        )

    def drawn(self) -> np.ndarray:
        if self.bent:
            return pictures.remap(self.sheet.picture, self.sources())
        return warped(self.sheet.picture, self.back, self.size)

    def draw_on(self, picture: np.ndarray) -> None:
        front, behind = self.drawn(), self.part_of(picture)
        opacity = front[..., 3].astype(np.float32)
        behind[:] = cv2.blendLinear(front, behind, opacity, 255 - opacity)


def warped(picture: np.ndarray, back: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """`back` leads from the result's pixels to the picture's."""
    if picture.shape[2:] == (2,):  # OpenCV takes ten times as long over two channels as over one
        return cv2.merge([warped(channel, back, size) for channel in cv2.split(picture)])
    return cv2.warpAffine(picture, back[:2], size, flags=BACKWARDS, borderMode=cv2.BORDER_REPLICATE)
