"""Reading only the frames that are needed, and the square of video around an object."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial

import cv2
import numpy as np

from ..core import camera, pictures
from ..core.clip import Clip, Video
from ..core.errors import StochnetError

PATCH_PIXELS = 64
SEEK_WORTH = 48  # decoding through a shorter gap is cheaper than seeking over it

Reader = Callable[[Iterable[int]], Iterator[tuple[int, np.ndarray]]]


def frames_at(video: Video, indices: Iterable[int]) -> Iterator[tuple[int, np.ndarray]]:
    """The wanted frames, each once and in order."""
    wanted = set(map(int, indices))
    runs: list[list[int]] = []  # the first and last frame of each stretch that is read through
    for index in sorted(wanted):
        if runs and index - runs[-1][1] <= SEEK_WORTH:
            runs[-1][1] = index
        else:
            runs.append([index, index])
    for first, last in runs:
        for index, frame in enumerate(video.read(first, last + 1), first):
            if index in wanted:
                yield index, frame


def patch_span(size: tuple[int, int]) -> float:
    """A patch's side in source pixels. It follows from the frame alone, since boxes would tell of later frames."""
    return min(size) / 4


def to_pixels(clip: Clip, points: np.ndarray) -> np.ndarray:
    return points if clip.homography is None else pictures.mapped(points, np.linalg.inv(clip.homography))


def cut_patches(
    clip: Clip, frames: np.ndarray, points: np.ndarray, read: Reader | None = None
) -> Iterator[tuple[int, np.ndarray]]:
    """For each row of `frames` [R] and `points` [R, 2], its number and its patch, in one pass over the video.

    Under a moving camera, the points are those of the steady plane.
    """
    assert clip.video is not None
    indices = frames - clip.first_frame
    if len(indices) and not 0 <= indices.min() <= indices.max() < len(clip.video):
        raise StochnetError(f"{clip.name} has {len(clip.video)} frames, and its tracks reach frame {frames.max()}.")
    order = np.argsort(indices, kind="stable")
    ordered, pixels = indices[order], to_pixels(clip, points)
    if clip.camera is not None:
        pixels = camera.moved(pixels, np.linalg.inv(clip.camera_at(frames)))
    for index, frame in (read or partial(frames_at, clip.video))(ordered.tolist()):
        zoom = frame.shape[1] / clip.video.size[0]
        side = max(2, round(patch_span(clip.video.size) * zoom))
        for row in order[slice(*np.searchsorted(ordered, [index, index + 1]))]:
            x, y = np.clip(np.round(pixels[row] * zoom - side / 2), 1 - side, np.array(frame.shape[1::-1]) - 1)
            top, left = int(y), int(x)
            inside = frame[max(top, 0) : top + side, max(left, 0) : left + side]
            above, before = max(-top, 0), max(-left, 0)
            margins = above, side - above - inside.shape[0], before, side - before - inside.shape[1]
            square = cv2.copyMakeBorder(inside, *margins, cv2.BORDER_CONSTANT) if any(margins) else inside
            yield int(row), cv2.resize(square, (PATCH_PIXELS, PATCH_PIXELS), interpolation=cv2.INTER_AREA)
