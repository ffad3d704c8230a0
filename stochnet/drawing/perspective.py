"""A camera that looks at bodies in three dimensions, and the floor that they stand on."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import cv2
import numpy as np

from ..core.axes import upright
from ..core.errors import StochnetError
from ..core.skeleton import Skeleton
from .canvas import draw_line, fit, known, projected, round_spacing
from .style import BACKGROUND, MUTED, PALETTE, Colour, text_width, write_text

LEFT, RIGHT, MIDDLE = PALETTE[4], PALETTE[1], (225, 229, 236)
FLOOR, FLOOR_LINE = (58, 64, 77), (92, 100, 117)
DISTANCE = 4.0  # of the camera, in radii of what it shows
SOLE = 0.03  # of the body's size: how far the floor is below the lowest joint


class Angle(NamedTuple):
    """Degrees. At an azimuth of 0 the body faces the camera, and at 90 it shows its left side."""

    azimuth: float = 40.0
    elevation: float = 18.0

    @classmethod
    def parse(cls, value: Any) -> Angle:
        try:
            angle = cls(*np.array(value.split(",") if isinstance(value, str) else value, float, ndmin=1).tolist())
            if np.isfinite(angle.azimuth) and 0 <= angle.elevation <= 90:
                return angle
        except TypeError, ValueError:
            pass
        raise StochnetError(
            f"--angle is {value!r:.40}, and must be AZIMUTH or AZIMUTH,ELEVATION in degrees, as in 90,10. The "
            "elevation is from 0 to 90."
        )


@dataclass(frozen=True)
class Stage:
    picture: np.ndarray  # of the empty floor
    to_pixels: np.ndarray  # [3, 4], from upright points. The third coordinate is the distance ahead of the camera
    rotation: np.ndarray  # from the source's axes to upright ones
    floor: float
    sole: float | None  # for poses that are centred on a joint: the height above the floor to put their lowest at

    def placed(self, poses: np.ndarray) -> np.ndarray:
        """[..., J, 3] with z up."""
        return _placed(poses @ self.rotation, self.floor, self.sole)

    def project(self, poses: np.ndarray) -> np.ndarray:
        return projected(self.placed(poses), self.to_pixels)

    def far_to_near(self, pose: np.ndarray, limbs: np.ndarray) -> np.ndarray:
        return np.argsort(-(self.placed(pose) @ self.to_pixels[2, :3])[limbs].sum(1), kind="stable")

    def draw_shadow(self, picture: np.ndarray, pose: np.ndarray, limbs: np.ndarray) -> None:
        """As from a broad light that is nearly overhead."""
        x, y, z = self.placed(pose).T
        pixels = projected(np.column_stack([x + 0.2 * (z - self.floor), y, 0 * z + self.floor]), self.to_pixels)
        shade, width = np.zeros(picture.shape[:2], np.uint8), max(3, len(picture) // 45)
        for ends in pixels[limbs]:
            draw_line(shade, ends, (150,), width)
        light = cv2.cvtColor(255 - cv2.GaussianBlur(shade, (0, 0), 0.5 * width), cv2.COLOR_GRAY2RGB)
        picture[:] = cv2.multiply(picture, light, scale=1 / 255)


def side_colours(skeleton: Skeleton) -> list[Colour]:
    """For each limb."""
    lefts, rights = ({pair[side] for pair in skeleton.mirror_pairs} for side in (0, 1))
    sides = [(bool(lefts & set(limb)), bool(rights & set(limb))) for limb in skeleton.limbs]
    return [MIDDLE if left == right else LEFT if left else RIGHT for left, right in sides]


def stage_for(
    seen: np.ndarray, poses: np.ndarray, skeleton: Skeleton, up: str, units: str, size: tuple[int, int], angle: Angle
) -> Stage:
    """It shows all `poses` [M, J, 3]. The last of those that were `seen` tells where the body's front is."""
    rotation = upright(up)
    seen, poses = (each[np.isfinite(each).any(axis=(1, 2))] @ rotation for each in (seen, poses))
    if not len(seen):
        raise StochnetError("This example has no known joint to draw.")
    body = float(np.linalg.norm(np.nanmax(seen, axis=1) - np.nanmin(seen, axis=1), axis=1).max()) or 1.0
    is_centred = bool((np.fmax.reduce(np.abs(seen).max(-1), axis=0) < 0.01 * body).any())
    # The futures have a say, since the body may be in the air or on its way down stairs. A few stray ones have none.
    lowest = min(np.nanmin(seen[..., 2]), np.quantile(np.nanmin(poses[..., 2], axis=1), 0.2))
    floor = float(lowest) - SOLE * body
    sole = SOLE * body if is_centred else None

    points = known(_placed(poses, floor, sole))
    points = np.concatenate([points, points * (1, 1, 0) + (0, 0, floor)])
    centre = (points.min(0) + points.max(0)) / 2
    radius = max(float(np.linalg.norm(points - centre, axis=1).max()), body / 2)
    view = _looking_at(centre, DISTANCE * radius, _heading(seen[-1], skeleton), angle)
    to_pixels = fit(projected(points, view), size) @ view
    picture = _floor(to_pixels, np.append(centre[:2], floor), 1.5 * radius, units, size)
    if skeleton.mirror_pairs:
        write_text(picture, "left", (size[0] - text_width("left right") - 12, size[1] - 10), LEFT)
        write_text(picture, "right", (size[0] - text_width("right") - 8, size[1] - 10), RIGHT)
    return Stage(picture, to_pixels, rotation, floor, sole)


def _placed(poses: np.ndarray, floor: float, sole: float | None) -> np.ndarray:
    """Centred poses do not tell their height. Without this, the feet of someone who squats would rise."""
    if sole is None:
        return poses
    return poses + (floor + sole - np.fmin.reduce(poses[..., 2:], axis=-2, keepdims=True)) * (0, 0, 1)


def _heading(pose: np.ndarray, skeleton: Skeleton) -> float:
    """In radians from the first upright axis, which is the answer for a body without a left and a right."""
    trunk = [pair for pair in skeleton.mirror_pairs if skeleton.joints[pair[0]] in ("left_hip", "left_shoulder")]
    left, right = np.array(trunk or skeleton.mirror_pairs, int).reshape(-1, 2).T
    x, y, _ = np.nansum(pose[left] - pose[right], axis=0)
    return float(np.arctan2(-x, y))


def _looking_at(centre: np.ndarray, distance: float, heading: float, angle: Angle) -> np.ndarray:
    """[3, 4]: to rightward, downward and ahead."""
    turn, tilt = heading + np.radians(angle.azimuth), np.radians(angle.elevation)
    back = np.array([np.cos(turn) * np.cos(tilt), np.sin(turn) * np.cos(tilt), np.sin(tilt)])
    right = np.array([-np.sin(turn), np.cos(turn), 0])
    axes = np.array([right, np.cross(right, back), -back])
    return np.column_stack([axes, -axes @ (centre + distance * back)])


def _floor(to_pixels: np.ndarray, centre: np.ndarray, reach: float, units: str, size: tuple[int, int]) -> np.ndarray:
    """A grid that fades out with the distance from `centre`."""
    spacing = round_spacing(reach / 5)
    picture = np.full((size[1], size[0], 3), FLOOR, np.uint8)
    for axis in (0, 1):
        for place in spacing * np.arange((centre[axis] - reach) // spacing, (centre[axis] + reach) // spacing + 1):
            ends = centre + np.outer([-reach, reach], np.eye(3)[1 - axis])
            ends[:, axis] = place
            draw_line(picture, projected(ends, to_pixels), FLOOR_LINE, 1)
    from_floor = to_pixels @ np.vstack([np.column_stack([reach * np.eye(3)[:, :2], centre]), (0, 0, 1)])
    pixels = np.stack(np.meshgrid(np.arange(size[0]), np.arange(size[1])), axis=-1)
    away = np.linalg.norm(projected(pixels, np.linalg.inv(from_floor)), axis=-1)
    light = np.nan_to_num(np.clip(1.6 * (1 - away**2), 0, 1))[..., None]
    picture = np.rint(light * picture + (1 - light) * BACKGROUND).astype(np.uint8)
    write_text(picture, f"grid {spacing:g} {units}", (10, size[1] - 10), MUTED)
    return picture
