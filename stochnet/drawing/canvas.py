"""A picture to draw on, and the map from a forecast's units to its pixels."""

from dataclasses import dataclass

import cv2
import numpy as np

from ..core import camera, pictures
from ..core.forecast import Scene
from .style import BACKGROUND, GRID, MUTED, write_text

SUBPIXEL_BITS = 4  # OpenCV draws at fractions of a pixel only through fixed-point coordinates
SCENE_BRIGHTNESS = 0.72  # dimmed, so that lines stand out on any scene


@dataclass(frozen=True)
class Canvas:
    picture: np.ndarray
    to_pixels: np.ndarray  # [3, 3], with a positive third coordinate in front of the camera

    @property
    def size(self) -> tuple[int, int]:
        return pictures.size_of(self.picture)

    def project(self, points: np.ndarray) -> np.ndarray:
        """[..., 2] in the forecast's units to pixels; NaN for what lies behind the camera."""
        return projected(points, self.to_pixels)


def projected(points: np.ndarray, to_pixels: np.ndarray) -> np.ndarray:
    seen = points @ to_pixels[:, :-1].T + to_pixels[:, -1]
    return seen[..., :2] / np.where(seen[..., 2:] > 0, seen[..., 2:], np.nan)


def on_picture(picture: np.ndarray, homography: np.ndarray | None, size: tuple[int, int] | None = None) -> Canvas:
    """The whole picture, dimmed and resized. `homography` maps its pixels to the forecast's units."""
    source = pictures.size_of(picture)
    size = size or source
    to_pixels = np.eye(3) if homography is None else np.linalg.inv(camera.facing(homography, source))
    zoom = np.diag([size[0] / source[0], size[1] / source[1], 1])
    return Canvas(cv2.convertScaleAbs(pictures.resize(picture, size), alpha=SCENE_BRIGHTNESS), zoom @ to_pixels)


def shows_on_picture(homography: np.ndarray | None, units: str) -> bool:
    """Whether points in these units have a place on the scene's picture."""
    if homography is None:
        return units not in ("m", "um")
    return bool(np.isfinite(homography).all() and np.linalg.det(homography))


def whole_scene(scene: Scene, points: np.ndarray, units: str, longest: int = 1280) -> Canvas:
    """The scene's picture, or else a plain canvas fitted to the points."""
    if scene.picture is not None and shows_on_picture(scene.homography, units):
        return on_picture(scene.picture, scene.homography, scaled(pictures.size_of(scene.picture), longest))
    width, height = _bounds(points)[1]
    return plain(points, units, scaled((float(np.clip(width / height, 0.75, 2)), 1), longest))


def close_up(scene: Scene, points: np.ndarray, units: str, size: tuple[int, int]) -> Canvas:
    """The part of the scene around the points."""
    if scene.picture is None or not shows_on_picture(scene.homography, units):
        return plain(points, units, size)
    whole = on_picture(scene.picture, scene.homography)
    # Magnified further, a scene is only a blur.
    crop = fit(whole.project(points), size, largest_zoom=5)
    for axis in (0, 1):
        if (spare := whole.size[axis] * crop[axis, axis] - size[axis]) >= 0:
            inside = whole.project(points)[..., axis]
            if not ((inside < 0) | (inside > whole.size[axis])).any():
                crop[axis, 2] = np.clip(crop[axis, 2], -spare, 0)  # shows scene in place of an empty border
    picture = cv2.warpAffine(whole.picture, crop[:2], size, flags=cv2.INTER_CUBIC, borderValue=BACKGROUND)
    return Canvas(picture, crop @ whole.to_pixels)


def plain(points: np.ndarray, units: str, size: tuple[int, int]) -> Canvas:
    """A grid at a round spacing. Metres count upwards, as on a map; other units downwards, as in a picture."""
    to_pixels = fit(points, size)
    if units == "m":
        to_pixels = np.array([[1, 0, 0], [0, -1, size[1]], [0, 0, 1]]) @ to_pixels
    zoom = to_pixels[0, 0]
    spacing = round_spacing(max(size) / zoom / 14)
    picture = np.full((size[1], size[0], 3), BACKGROUND, np.uint8)
    gap = spacing * zoom
    picture[:, np.arange(to_pixels[0, 2] % gap, size[0] - 1, gap).astype(int)] = GRID
    picture[np.arange(to_pixels[1, 2] % gap, size[1] - 1, gap).astype(int)] = GRID
    write_text(picture, f"grid {spacing:g} {units}", (10, size[1] - 10), MUTED)
    return Canvas(picture, to_pixels)


def round_spacing(least: float) -> float:
    return min(step for step in 10 ** np.floor(np.log10(least)) * np.array([1, 2, 5, 10]) if step >= least)


def scaled(size: tuple[float, float], longest: int) -> tuple[int, int]:
    """The same shape with this longer side, in even numbers, which every video player takes."""
    zoom = longest / max(size)
    return max(2, 2 * round(size[0] * zoom / 2)), max(2, 2 * round(size[1] * zoom / 2))


def known(points: np.ndarray) -> np.ndarray:
    """The points of [..., 2] that are not missing, as [M, 2]."""
    return points[np.isfinite(points).all(-1)]


def fixed_point(pixels: np.ndarray) -> np.ndarray:
    # A wild forecast must not overflow, nor make OpenCV trace a line for miles.
    return np.rint(np.clip(pixels, -30000, 30000) * 2**SUBPIXEL_BITS).astype(np.int32)


def draw_line(picture: np.ndarray, pixels: np.ndarray, colour: tuple[float, ...], thickness: int) -> None:
    if len(line := fixed_point(known(pixels))):
        cv2.polylines(picture, [line], False, colour, thickness, cv2.LINE_AA, SUBPIXEL_BITS)


def draw_dots(picture: np.ndarray, pixels: np.ndarray, colour: tuple[float, ...], radius: float) -> None:
    for centre in fixed_point(known(pixels)).tolist():
        cv2.circle(picture, centre, round(radius * 2**SUBPIXEL_BITS), colour, -1, cv2.LINE_AA, SUBPIXEL_BITS)


def _bounds(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The centre and the sides of the box around the points. No side is zero."""
    points = known(points)
    if not len(points):
        return np.zeros(2), np.ones(2)
    low, high = points.min(0), points.max(0)
    return (low + high) / 2, np.maximum(high - low, (high - low).max() / 100 or 1)


def fit(points: np.ndarray, size: tuple[int, int], largest_zoom: float = np.inf) -> np.ndarray:
    centre, sides = _bounds(points)
    zoom = min(0.82 * (size / sides).min(), largest_zoom)
    shift = np.divide(size, 2) - zoom * centre
    return np.array([[zoom, 0, shift[0]], [0, zoom, shift[1]], [0, 0, 1]])
