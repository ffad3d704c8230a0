"""Put tracks into their scene: a video, a still picture, a homography. Each is checked against the tracks."""

import re
from pathlib import Path

import numpy as np

from ..core import pictures
from ..core.clip import Clip, Dataset, Video
from ..core.errors import StochnetError
from ..core.options import InputOptions
from ..core.progress import log
from ..media.picture_decoding import PICTURE_FORMATS, check_size
from ..media.picture_files import StillPicture, pictures_in
from .files.text import read_text
from .table.clock import extended
from .table.rows import FRACTIONS

MARGIN = 0.05  # of the picture's side: things may be followed a little beyond the border
STRAYS = 0.02  # the share of positions that may lie further out
MANY_STRAYS = 0.25  # the same for limbs and for ground positions, which often leave the picture
SMALLEST_PIXEL_BOX = 8
IN_PIXELS = "If the tracks are in pixels, name their columns x_px and y_px."
EXIF_ORIENTATION = 0x0112
CONVERSIONS = {"km": ("m", 1000), "cm": ("m", 0.01), "mm": ("m", 0.001), "ft": ("m", 0.3048), "nm": ("um", 0.001)}
LENGTHS = {"m": "metres", "um": "micrometres"}
# The first entries of the matrices that ETH publishes for its two scenes. Both take (row, column, 1).
ETH_MATRICES = (2.81287e-02, 1.10482e-02)


def times_of(video: Video) -> np.ndarray | None:
    """The seconds of each frame of a video that was opened from a file, if they are unevenly spaced."""
    return getattr(video, "times", None)


def set_video(clip: Clip, video: Video, path: Path, is_numbered: bool = False) -> None:
    """With `is_numbered`, the clip's `first_frame` is known to be right."""
    if clip.size and clip.size != video.size and clip.background is None:
        sizes = "{}x{}, but {} is {}x{}".format(*clip.size, path, *video.size)
        raise StochnetError(f"The tracks of '{clip.name}' are from pictures of {sizes}.")
    own_times, own_start = clip.times, clip.first_frame
    clip.video, clip.size, clip.background = video, video.size, None
    clip.first_frame = _first_frame(clip, len(video), path, is_numbered)
    if video.fps:
        clip.fps, clip.times = video.fps, times_of(video)
    elif own_times is not None and clip.fps:  # pictures have no times, so the table's hold for them
        frames = clip.first_frame - own_start + np.arange(len(video))
        clip.times = extended(frames, np.arange(len(own_times)), own_times, 1 / clip.fps)


def _first_frame(clip: Clip, length: int, path: Path, is_numbered: bool) -> int:
    """The number that the tracks give to the video's first frame."""
    start = clip.first_frame if clip.times is None else 0
    first = min((int(track.frames[0]) for track in clip.tracks), default=start)
    last = max((int(track.frames[-1]) for track in clip.tracks), default=start)
    named = None if is_numbered else _first_picture_number(path)
    # Many tools save pictures from 1 and still count their rows from 0.
    if named and named <= first and last < named + length and (named > 1 or first == 1):
        return named
    if start == 0 and first >= 1 and last == length and not is_numbered:
        log.warning(f"The tracks end at frame {last:,} of {last:,}, so frame 1 is taken for the first of {path}.")
        return 1
    if first < start or last >= start + length:
        raise StochnetError(
            f"The tracks of '{clip.name}' run from frame {first:,} to {last:,}, but {path} has {length:,} frames, "
            f"numbered from {start}. Are they from another video?"
        )
    return start


def _first_picture_number(path: Path) -> int | None:
    """Where the pictures of a folder are numbered one by one."""
    files = pictures_in(path) if path.is_dir() else []
    numbers = [int(found[-1]) for file in files[:1] + files[-1:] if (found := re.findall(r"\d{1,15}", file.stem))]
    return numbers[0] if len(numbers) == 2 and numbers[1] - numbers[0] == len(files) - 1 else None


def complete(dataset: Dataset, options: InputOptions, check_bodies: bool = False) -> None:
    """Apply --background and --homography, settle the units, and check that the tracks fit their picture.

    A data set of poses answers for its own pictures, unless `check_bodies` is set.
    """
    for clip in dataset.clips:
        if options.background:
            if clip.video is not None:
                raise StochnetError(f"--background cannot apply to '{clip.name}', which has a video.")
            set_background(clip, options.background)
        if options.homography and not options.finds_objects:
            _set_homography(clip, read_homography(options.homography, options.homography_order))
        if (note := _convert_units(clip)) and note not in dataset.notes:
            dataset.notes.append(note)
        if clip.skeleton is None or options.background or check_bodies:
            check_fit(clip, doubt=bool(options.background) and not options.trust_tracks)


def _set_homography(clip: Clip, homography: np.ndarray) -> None:
    """For tracks on the ground. Tracks in pixels are left without it here, to be checked and then mapped."""
    if not clip.tracks:
        raise StochnetError("--homography maps a picture to tracks, so it needs some. Give --tracks or --detect.")
    if clip.units == "units" and _are_pixel_boxes(clip, homography):
        clip.units = "px"
    if clip.units == "px" or (clip.units == FRACTIONS and clip.size):
        if clip.skeleton:
            raise StochnetError(f"--homography maps the ground, so it cannot apply to the poses of '{clip.name}'.")
        clip.homography = None
    elif clip.video is None and clip.background is None:
        raise StochnetError(f"--homography maps a picture to tracks, so it needs a video or --background. {IN_PIXELS}")
    else:
        clip.homography = homography


def _are_pixel_boxes(clip: Clip, homography: np.ndarray) -> bool:
    """Whether boxes of unknown units are too large to be in metres, and have no place on the picture as such."""
    boxes = [track.boxes for track in clip.tracks if track.boxes is not None]
    if not boxes or not np.nanmedian(np.concatenate(boxes)) >= SMALLEST_PIXEL_BOX:
        return False
    points = pictures.mapped(np.concatenate([track.points[:, 0] for track in clip.tracks]), np.linalg.inv(homography))
    return not clip.size or _outside(points, clip.size) > MANY_STRAYS


def _convert_units(clip: Clip) -> str | None:
    """Lengths become metres, and fractions of the picture become pixels. Tells what was done."""
    if clip.skeleton and clip.units == "units" and clip.size and clip.homography is None and clip.tracks:
        points = np.concatenate([track.points for track in clip.tracks])
        if np.nanmax(points) <= 3 and np.nanquantile(points, 0.25) > 0:  # as MediaPipe gives them
            clip.units = FRACTIONS
    if clip.units == FRACTIONS and not clip.size:
        clip.units = "units"
        return "Positions are fractions of the picture's width and height. With the video they become pixels."
    if clip.units == FRACTIONS:
        unit, scale = "px", np.array(clip.size, float)
    elif clip.units in CONVERSIONS:
        unit, scale = CONVERSIONS[clip.units][0], np.full(clip.dimensions, CONVERSIONS[clip.units][1])
    else:
        return None
    for track in clip.tracks:
        track.points = track.points * scale
        track.boxes = None if track.boxes is None else track.boxes * scale
    if clip.homography is not None:
        clip.homography = np.diag([*scale, 1]) @ clip.homography
    note, clip.units = f"Positions in {clip.units} became {unit}.", unit
    return note


def set_background(clip: Clip, path: Path) -> None:
    clip.background, clip.size = StillPicture(path.absolute()), picture_size(path)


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


def read_homography(path: Path, order: str | None = None) -> np.ndarray:
    """The matrix that takes a pixel (x, y, 1). `order` is that of the file: 'xy' or 'row-column'."""
    text = re.sub(r"#[^\r\n]*", "", read_text(path)[:10_000])
    try:
        matrix = np.array([float(cell) for cell in re.findall(r"[^\s,;\[\]]+", text)]).reshape(3, 3)
    except ValueError as error:
        raise StochnetError(
            f"{path} is not a homography, which is three rows of three numbers with decimal points ({error})."
        ) from error
    if not np.isfinite(matrix).all() or np.linalg.slogdet(matrix)[0] == 0 or np.linalg.cond(matrix) > 1e22:
        raise StochnetError(f"{path} is not a homography: the matrix has no inverse.")
    by_rows = order == "row-column" if order else _is_eth_matrix(matrix, path)
    return matrix[:, [1, 0, 2]] if by_rows else matrix


def _is_eth_matrix(matrix: np.ndarray, path: Path) -> bool:
    first, second = (np.isclose(entry, ETH_MATRICES, rtol=1e-4, atol=0).any() for entry in matrix[0, :2])
    if first or second:  # ETH's own numbers, as published or already swapped
        return bool(first)
    folder = path.absolute().parent
    has_eth_files = (folder / "obsmat.txt").is_file() or (folder / "H_xy.txt").is_file()
    return path.name == "H.txt" and (has_eth_files or folder.name in ("seq_eth", "seq_hotel"))


def check_fit(clip: Clip, doubt: bool) -> None:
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
    if unit := LENGTHS.get(clip.units):
        raise StochnetError(f"The tracks of '{clip.name}' are in {unit}. To put them on a picture, give --homography.")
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
    # On a video, `motion_check` tells this better.
    in_one_quarter = len(clip.tracks) >= 5 and (reach < 0.52 * np.array(clip.size)).all()
    if in_one_quarter and clip.video is None and doubt:
        raise StochnetError(f"{both} {way_out} If they do belong on it, add --trust-tracks.")


def _check_mapped(name: str, points: np.ndarray, homography: np.ndarray, size: tuple[int, int], picture: str) -> None:
    if (outside := _outside(pictures.mapped(points, np.linalg.inv(homography)), size)) > MANY_STRAYS:
        raise StochnetError(
            f"The homography puts {outside:.0%} of the positions of '{name}' outside the picture; {picture}. "
            "It must map a pixel (x, y, 1) to the tracks' units. "
            f"If it takes (row, column, 1), add --homography-order row-column. {IN_PIXELS}"
        )


def _outside(points: np.ndarray, size: tuple[int, int], slack: np.ndarray | float = 0) -> float:
    """The share of points, or of boxes that reach `slack` around them, that lie well beyond the picture."""
    half = np.array(size) / 2
    inside = np.abs(points - half) <= half * (1 + 2 * MARGIN) + slack
    return 1 - float((inside[:, 0] & inside[:, 1]).mean())
