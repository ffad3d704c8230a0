"""The colours and lettering that all drawings share."""

import cv2
import numpy as np

from ..core.errors import printable

Colour = tuple[int, int, int]

BACKGROUND: Colour = (22, 25, 31)
GRID: Colour = (42, 47, 57)
MUTED: Colour = (160, 168, 180)
WHITE: Colour = (255, 255, 255)
PALETTE: tuple[Colour, ...] = (
    (255, 196, 40),
    (64, 208, 255),
    (255, 105, 180),
    (130, 240, 90),
    (255, 130, 60),
    (190, 150, 255),
    (60, 240, 200),
    (255, 95, 95),
)
FONT, FONT_SCALE = cv2.FONT_HERSHEY_SIMPLEX, 0.48


def text_width(text: str) -> int:
    return cv2.getTextSize(printable(text), FONT, FONT_SCALE, 1)[0][0]


def write_text(picture: np.ndarray, text: str, baseline: tuple[int, int], colour: Colour = WHITE) -> None:
    cv2.putText(picture, printable(text), baseline, FONT, FONT_SCALE, colour, 1, cv2.LINE_AA)


def labelled(picture: np.ndarray, text: str, colour: Colour = WHITE) -> np.ndarray:
    """A copy with the text on a dark plate in the top left corner."""
    picture = picture.copy()
    picture[:22, : text_width(text) + 12] //= 3
    write_text(picture, text, (6, 16), colour)
    return picture


def footer(width: int, text: str = "") -> np.ndarray:
    """A strip to stack under a picture."""
    strip = np.full((30, width, 3), BACKGROUND, np.uint8)
    write_text(strip, text, (10, 20), MUTED)
    return strip


def heat_over(picture: np.ndarray, heat: np.ndarray) -> np.ndarray:
    """Tint the picture by a map of values from 0, which leaves it as it is, to 1."""
    heat = np.clip(heat, 0, 1).astype(np.float32)
    # The colour map's darkest part would read as shadow.
    colours = cv2.applyColorMap((60 + 195 * heat).astype(np.uint8), cv2.COLORMAP_INFERNO)
    opacity = np.minimum(2.5 * heat, 0.88)
    return cv2.blendLinear(picture, cv2.cvtColor(colours, cv2.COLOR_BGR2RGB), 1 - opacity, opacity)
