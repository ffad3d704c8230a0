"""Square views centred on an object, in the object's own frame."""

from functools import lru_cache, partial
from itertools import product

import cv2
import numpy as np

from ..core import pictures
from ..core.clip import Clip
from ..store.frame_cache import FrameCache
from ..store.patches import PATCH_PIXELS, cut_patches, patch_span, to_pixels
from .timeline import Timeline

FROM_MAP = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP


class Glimpses:
    """Cuts from the video where there is one, else from the still picture, which then seems to shift."""

    def __init__(self, clips: list[Clip], frames: FrameCache, timeline: Timeline, pixels: int, span: float) -> None:
        self.clips, self.timeline, self.pixels, self.span = clips, timeline, pixels, span
        self.frames = frames
        self.tracks = [track for clip in clips for track in clip.tracks]
        # Not of a method: that cycle would keep a stream's frames until Python next collects its garbage.
        self._background = lru_cache(256)(lambda index: _reduced_background(clips[index], pixels, span))

    def cut(self, rows: np.ndarray, axes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Views of rows [B, Nf], stacked by channel, whose x and y run along the columns of `axes` [B, 2, 2].

        Returns uint8 [B, S, S, 3 Nf], and [B] telling which examples have any picture.
        """
        line, side = self.timeline, self.pixels
        views = np.zeros((*rows.shape[::-1], side, side, 3), np.uint8)
        pictured = np.zeros(len(rows), bool)
        for index in np.unique(line.clip[rows[:, 0]]):
            clip, members = self.clips[index], np.flatnonzero(line.clip[rows[:, 0]] == index)
            own = rows[members].ravel()
            if clip.video is not None or clip.tracks[0].patches is not None:
                sources, zoom = self._patches(index, own), PATCH_PIXELS / patch_span(clip.size or (0, 0))
                centres = np.full((len(own), 2), (PATCH_PIXELS - 1) / 2)
            elif clip.background:
                background, zoom = self._background(index)
                sources, centres = [background] * len(own), to_pixels(clip, line.points[own, 0]) * zoom - 0.5
            else:
                continue
            pictured[members] = True
            span = _span(clip, self.span)
            linear = _in_pixels(clip, line.points[rows[members, -1], 0], axes[members]) * zoom * span / side
            linear = np.repeat(linear, rows.shape[1], axis=0)
            maps = np.concatenate([linear, (centres - linear.sum(-1) * (side - 1) / 2)[..., None]], -1)
            moved = np.append(True, (maps[1:, :, 2] != maps[:-1, :, 2]).any(1)).tolist()
            for place, (member, step) in enumerate(product(members.tolist(), range(rows.shape[1]))):
                if not step or moved[place] or sources[place] is not sources[place - 1]:
                    cv2.warpAffine(sources[place], maps[place], (side, side), views[step, member], FROM_MAP)
                else:
                    views[step, member] = views[step - 1, member]
        return pictures.by_channel(views), pictured

    def _patches(self, index: int, rows: np.ndarray) -> list[np.ndarray]:
        clip, line = self.clips[index], self.timeline
        distinct, which = np.unique(rows, return_inverse=True)
        if clip.video is not None:
            read = partial(self.frames.frames_at, index)
            patches = dict(cut_patches(clip, line.frame[distinct], line.points[distinct, 0], read))
        else:
            places = zip(line.track[distinct], distinct - line.first_row[line.track[distinct]], strict=True)
            patches = {i: (self.tracks[track].patches or ())[row] for i, (track, row) in enumerate(places)}
        return [patches[i] for i in which]


def _span(clip: Clip, given: float) -> float:
    return given or patch_span(clip.size or (0, 0))


def _reduced_background(clip: Clip, pixels: int, span: float) -> tuple[np.ndarray, float]:
    """At about the glimpse's own resolution, so that each cut is a cheap bilinear one, and its zoom."""
    assert clip.background and clip.size
    longest = round(max(clip.size) * pixels / _span(clip, span))
    picture = pictures.resize(clip.background(), pictures.fitted(clip.size, longest))
    return picture, picture.shape[1] / clip.size[0]


def _in_pixels(clip: Clip, centres: np.ndarray, axes: np.ndarray) -> np.ndarray:
    """The same directions as seen in the picture, with the same area."""
    if clip.homography is None:
        return axes
    tips = to_pixels(clip, centres[:, None] + 0.01 * axes.swapaxes(1, 2))
    seen = (tips - to_pixels(clip, centres)[:, None]).swapaxes(1, 2)
    return seen * np.sqrt(np.abs(np.linalg.det(axes) / np.linalg.det(seen)))[:, None, None]
