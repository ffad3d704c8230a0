"""Put tracks into their scene: a video, a still picture, a homography. Each is checked against the tracks."""

import re
from functools import partial
from pathlib import Path

import numpy as np

from ..core import pictures
from ..core.clip import Clip, Video
from ..core.errors import StochnetError
from ..core.progress import log
from ..media.picture_files import PICTURE_FORMATS, check_size, read_picture
from .table.text_layout import open_text

MARGIN = 0.05  # of the picture's side: things may be followed a little beyond the border
STRAYS = 0.02  # the share of positions that may lie further out
MANY_STRAYS = 0.25  # the same for limbs and for ground positions, which often leave the picture
EXIF_ORIENTATION = 0x0112


def set_video(clip: Clip, video: Video, path: Path) -> None:
    clip.video, clip.size, clip.background = video, video.size, None
    first = min((int(track.frames[0]) for track in clip.tracks), default=clip.first_frame)
    last = max((int(track.frames[-1]) for track in clip.tracks), default=clip.first_frame)
    if clip.first_frame == 0 and first >= 1 and last == len(video):
        log.warning(f"The tracks end at frame {last:,} of {last:,}, so frame 1 is taken for the first of {path}.")
        clip.first_frame = 1
    if first < clip.first_frame or last >= clip.first_frame + len(video):
        raise StochnetError(
            f"The tracks of '{clip.name}' run from frame {first:,} to {last:,}, but {path} has {len(video):,} frames, "
            f"numbered from {clip.first_frame}. Are they from another video?"
        )


def set_background(clip: Clip, path: Path) -> None:
    clip.background, clip.size = partial(read_picture, path.absolute()), picture_size(path)


def picture_size(path: Path) -> tuple[int, int]:
    """The upright size, from the header alone."""
    from PIL import Image

    try:
        with Image.open(path, formats=PICTURE_FORMATS) as header:
            # Asked for a tag that its header lacks, a PNG would decode all its pixels to look behind them.
            sideways = "exif" in header.info and header.getexif().get(EXIF_ORIENTATION) in (5, 6, 7, 8)
            size = header.size[::-1] if sideways else header.size
    except (OSError, ValueError, Image.DecompressionBombError) as error:
        raise StochnetError(f"{path} is damaged, or is not a picture ({error}).") from error
    check_size(path, size)
    return size


def read_homography(path: Path) -> np.ndarray:
    with open_text(path) as file:
        text = re.sub(r"#.*", "", file.read(10_000))
    try:
        matrix = np.array([float(cell) for cell in re.findall(r"[^\s,;\[\]]+", text)]).reshape(3, 3)
    except ValueError as error:
        raise StochnetError(
            f"{path} is not a homography, which is three rows of three numbers with decimal points ({error})."
        ) from error
    if not np.isfinite(matrix).all() or np.linalg.slogdet(matrix)[0] == 0 or np.linalg.cond(matrix) > 1e22:
        raise StochnetError(f"{path} is not a homography: the matrix has no inverse.")
    return matrix


def check_fit(clip: Clip) -> None:
    """Refuse tracks that cannot have come from the clip's picture. Tracks on a picture are pixels, unless mapped."""
    if clip.size is None or not clip.tracks or (clip.video is None and clip.background is None):
        return
    picture = f"the {'picture' if clip.video is None else 'video'} is {clip.size[0]}x{clip.size[1]}"
    points = np.concatenate([track.points.reshape(-1, 2) for track in clip.tracks])
    points = points[np.isfinite(points[:, 0] + points[:, 1])]
    if not len(points):
        return
    if clip.homography is not None:
        _check_mapped(clip.name, points, clip.homography, clip.size, picture)
        return
    if clip.units == "m":
        raise StochnetError(f"The tracks of '{clip.name}' are in metres. To put them on a picture, give --homography.")
    clip.units = "px"
    reach = np.array([points[:, 0].max(), points[:, 1].max()])
    span = f"x from {points[:, 0].min():.6g} to {reach[0]:.6g} and y from {points[:, 1].min():.6g} to {reach[1]:.6g}"
    both = f"The tracks of '{clip.name}' span {span}, but {picture}."
    way_out = "Are they from a video of another size? If they are not in pixels, give --homography."
    slack = np.zeros(2)
    if clip.skeleton is None and (boxes := [track.boxes for track in clip.tracks if track.boxes is not None]):
        slack = np.nan_to_num(np.concatenate(boxes)) / 2
    if _outside(points, clip.size, slack) > (STRAYS if clip.skeleton is None else MANY_STRAYS):
        raise StochnetError(f"{both} {way_out}")
    if reach.max() <= 1.5 < min(clip.size) / 16:
        raise StochnetError(f"{both} If they are fractions of the picture, multiply them by its size.")
    if len(clip.tracks) >= 5 and (reach < 0.52 * np.array(clip.size)).all():
        log.warning(f"{both} {way_out}")


def _check_mapped(name: str, points: np.ndarray, homography: np.ndarray, size: tuple[int, int], picture: str) -> None:
    if (outside := _outside(pictures.mapped(points, np.linalg.inv(homography)), size)) > MANY_STRAYS:
        raise StochnetError(
            f"The homography puts {outside:.0%} of the positions of '{name}' outside the picture; {picture}. "
            "It must map a pixel (x, y, 1) to the tracks' units. If it takes (row, column), swap its first two columns."
        )


def _outside(points: np.ndarray, size: tuple[int, int], slack: np.ndarray | float = 0) -> float:
    """The share of points, or of boxes that reach `slack` around them, that lie well beyond the picture."""
    half = np.array(size) / 2
    inside = np.abs(points - half) <= half * (1 + 2 * MARGIN) + slack
    return 1 - float((inside[:, 0] & inside[:, 1]).mean())
