"""Short texts on a picture, none of which covers another."""

from collections.abc import Hashable
from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np

from ..core.errors import printable
from .style import FONT, FONT_SCALE, Colour

ROOM = 5  # pixels that a new tag needs around it, so that one at the very limit does not blink
WAITING_SECONDS = 0.4  # before a tag that had to give way comes back


class Look(NamedTuple):
    ink: Colour
    plate: Colour
    scale: float


class Tag(NamedTuple):
    key: Hashable  # the same from frame to frame
    text: str
    look: Look
    place: complex
    align: complex  # the point of the tag that lies at `place`, in shares of its width and height
    priority: tuple[int, float]  # its kind, lowest first; and its importance within that kind
    opacity: float = 1.0


class Tags:
    def __init__(self) -> None:
        self._shown: set[Hashable] = set()
        self._waiting: dict[Hashable, float] = {}  # until when

    def draw(self, picture: np.ndarray, tags: list[Tag], seconds: float) -> None:
        """Within a kind, those that were on show go first."""
        self._waiting = {key: until for key, until in self._waiting.items() if until > seconds}
        taken, shown = np.zeros(picture.shape[:2], bool), set()
        for tag in sorted(tags, key=lambda tag: (tag.priority[0], tag.key not in self._shown, -tag.priority[1])):
            sprite = _sprite(tag.text, *tag.look)
            height, width = sprite.shape[:2]
            if tag.key in self._waiting or height > picture.shape[0] or width > picture.shape[1]:
                continue
            left = round(min(max(tag.place.real - tag.align.real * width, 0), picture.shape[1] - width))
            top = round(min(max(tag.place.imag - tag.align.imag * height, 0), picture.shape[0] - height))
            room = 0 if tag.key in self._shown else ROOM
            if taken[max(top - room, 0) : top + height + room, max(left - room, 0) : left + width + room].any():
                if tag.key in self._shown:
                    self._waiting[tag.key] = seconds + WAITING_SECONDS
                continue
            window = np.s_[top : top + height, left : left + width]
            picture[window] = cv2.addWeighted(sprite, tag.opacity, picture[window], 1 - tag.opacity, 0)
            taken[window] = True
            shown.add(tag.key)
        self._shown = shown


@lru_cache(2048)
def _sprite(text: str, ink: Colour, plate: Colour, scale: float) -> np.ndarray:
    text = printable(text)
    width = cv2.getTextSize(text, FONT, FONT_SCALE * scale, 1)[0][0]
    sprite = np.full((round(16 * scale), width + round(6 * scale), 3), plate, np.uint8)
    cv2.putText(sprite, text, (round(3 * scale), round(12.5 * scale)), FONT, FONT_SCALE * scale, ink, 1, cv2.LINE_AA)
    return sprite
