"""The background as sharp as the source, and what lies beyond the edges of its last frame."""

from collections.abc import Sequence

import cv2
import numpy as np

from ...core import pictures
from ..background import difference, lit_like
from . import background, masks
from .layers import CAPTION, Layers
from .past import aligned, aligned_mask
from .tracking import covered

MARGIN = 0.2  # of the picture's width and height, that is kept beyond each edge
FRINGE = 12  # pixels
FADE = 0.02  # of its longer side, over which a mirrored edge turns into a continued one


def without_movers(layers: Layers, frames: Sequence[np.ndarray]) -> np.ndarray:
    """The last frame with what earlier ones show behind its movers and captions.

    `frames` are the key frames between the bars, at the source's size.
    """
    past, hidden = layers.past, ~layers.clear[0]
    if not hidden.any():
        return frames[0]
    # Soft shadows reach further than a mover's outline. They fade out where earlier frames show the ground.
    fringe = masks.grown(hidden, FRINGE) if layers.camera.fixed else hidden
    rim = masks.grown(fringe, 4) & ~fringe
    plate, known = background.plate(past, [layers.clear[0] & ~fringe & ~rim, *layers.clear[1:]])
    alike = known & masks.mask_of(difference(plate, past.frames[0]) < 30)
    replaced = hidden | (fringe & alike)
    light = _change_of_light(plate, past.frames[0], rim & alike, replaced)
    cv2.copyTo(past.frames[0], ~replaced, plate)
    known |= ~hidden
    plate = background.filled(plate, known)

    size = pictures.size_of(frames[0])
    if size != past.size:
        plate = _at_source_size(layers, frames, plate, masks.grown(fringe, 2) & known)
    plate = cv2.addWeighted(plate, 1, pictures.resize(light, size), 1, -128)
    soft = cv2.blur(masks.grown(hidden, 1), (3, 3))
    if layers.camera.fixed:
        soft = cv2.max(soft, cv2.blur(masks.grown(hidden, FRINGE // 2), (FRINGE + 1, FRINGE + 1)))
    return pictures.over(plate, frames[0], pictures.resize(soft, size))


def _change_of_light(plate: np.ndarray, last: np.ndarray, rim: np.ndarray, inside: np.ndarray) -> np.ndarray:
    """128 plus what makes the plate meet the last frame at a rim. Without it, a mover would leave its shape behind."""
    unchanged = np.full_like(plate, 128)
    if not rim.any():
        return unchanged
    change = cv2.blur(background.filled(cv2.addWeighted(last, 1, plate, -1, 128), rim), (9, 9))
    return cv2.copyTo(change, inside, unchanged)


def _at_source_size(layers: Layers, frames: Sequence[np.ndarray], plate: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """The plate is a median at the reduced size. Each wanted pixel comes from the newest frame that agrees with it."""
    past, size = layers.past, pictures.size_of(frames[0])
    sharp, enlarge = pictures.resize(plate, size), scaling(past.size, size)
    for index in background.evenly_spaced(past.ticks):
        agrees = masks.mask_of(cv2.blur(difference(past.frames[index], plate), (3, 3)) < 5)
        taken = wanted & agrees & layers.clear[index]
        if taken.any():
            homography = enlarge @ layers.camera.homographies[index] @ np.linalg.inv(enlarge)
            view = lit_like(aligned(frames[index], homography, size), frames[0])
            cv2.copyTo(view, resized_labels(taken, size), sharp)
            wanted = wanted & ~taken
    return sharp


def surroundings(layers: Layers, frames: Sequence[np.ndarray], plate: np.ndarray) -> np.ndarray:
    """The background with a MARGIN around it: from the key frames that saw it, or else continued from its edge."""
    width, height = size = layers.past.size
    across, down = round(MARGIN * width), round(MARGIN * height)
    margins, wide = (down, down, across, across), (width + 2 * across, height + 2 * down)
    plate = pictures.resize(plate, size)
    canvas = cv2.copyMakeBorder(plate, *margins, cv2.BORDER_REFLECT)
    if len(layers.past.frames) > 1 and not layers.camera.shifts.any():
        return canvas  # a fixed camera never shows it
    known: np.ndarray = cv2.copyMakeBorder(np.full((height, width), 255, np.uint8), *margins, cv2.BORDER_CONSTANT)
    inner = masks.mask_of(layers.owners != CAPTION)
    inner[:2] = inner[-2:] = inner[:, :2] = inner[:, -2:] = 0
    for index in np.flatnonzero(layers.camera.shifts > 1).tolist():
        homography = layers.camera.homographies[index] @ [[1, 0, -across], [0, 1, -down], [0, 0, 1]]
        view = aligned(pictures.resize(frames[index], size), homography, wide)
        seen = aligned_mask(inner, homography, wide) & ~covered(layers.movers, index, wide, complex(across, down))
        seam = seen & known & masks.grown(~known, 4)
        if seam.any() and cv2.mean(difference(view, canvas), seam)[0] < 16:
            cv2.copyTo(view, seen & ~known, canvas)
            known |= seen
    away = cv2.distanceTransform(~known, cv2.DIST_L2, 3)
    opacity = cv2.convertScaleAbs(away, alpha=255 / (FADE * max(size)))
    return pictures.over(background.continued(canvas, known), canvas, opacity)


def scaling(old: tuple[int, int], new: tuple[int, int]) -> np.ndarray:
    x, y = np.divide(new, old)
    return np.array([[x, 0, (x - 1) / 2], [0, y, (y - 1) / 2], [0, 0, 1]])


def with_margin(size: tuple[int, int]) -> tuple[int, int]:
    return size[0] + 2 * round(MARGIN * size[0]), size[1] + 2 * round(MARGIN * size[1])


def resized_labels(labels: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    return cv2.resize(labels, size, interpolation=cv2.INTER_NEAREST_EXACT)
