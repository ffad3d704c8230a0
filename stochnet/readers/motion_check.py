"""Whether tracks follow what moves in their video.

Tracks of a smaller copy, or numbered over every second frame, lie inside the picture and within its length. But where
a track moves the picture must change. So a few pairs of frames are compared under the tracks, both as they are and as
they would be after each usual mistake is undone.
"""

from collections import defaultdict
from pathlib import Path

import cv2
import numpy as np

from ..core import pictures
from ..core.clip import Clip, Video
from ..core.errors import StochnetError

PROBES = (0.85, 0.55, 0.95, 0.7, 0.4, 0.62, 0.78, 0.25)  # places in the tracks' span; a wrong rate shows best late
SPAN = 8  # frames between the two pictures of a probe
SIDE = 640  # pictures are compared at no more than this size
LEAST_MOVE = 0.006  # of the longer side: a smaller move may be a tracker's jitter
REACH = 0.015  # of the longer side: the size of a thing that has no box
LEAST_CHANGE = 12  # grey levels
ENOUGH = 6  # moves on which a verdict may rest
ZOOMS, STRIDES = (1.25, 4 / 3, 1.5, 2, 3), (2, 3, 5)

Move = tuple[np.ndarray, np.ndarray]  # the places [N, 2] of a track's moving points in both frames, and its half size


def check(clip: Clip, path: Path) -> None:
    if clip.video is None or not clip.tracks:
        return
    frames = np.unique(np.concatenate([track.frames for track in clip.tracks]))
    span = clip.frame_step * max(1, SPAN // clip.frame_step)
    strides = [stride for stride in STRIDES if stride * (frames[-1] - clip.first_frame) < len(clip.video)]
    zooms = _possible_zooms(clip, clip.video)
    starts = frames[frames <= frames[-1] - span]
    near: list[float] = []  # for each move, the share of changed pixels in a wide window
    under: list[float] = []  # the same in a tight one
    undone: dict[str, list[float]] = defaultdict(list)  # the same, by mistake
    for start in dict.fromkeys(int(starts[int(place * len(starts))]) for place in PROBES if len(starts)):
        moves, pair = _moves(clip, clip.video, start, start + span), np.array([start, start + span]) - clip.first_frame
        if not moves or not (changed := _changes(clip.video, pair)).any():  # a frozen picture says nothing
            continue
        near += _shares(changed, moves, clip.video, widen=2)
        under += _shares(changed, moves, clip.video)
        for zoom in zooms:
            undone[f"{zoom:.3g} times as large"] += _shares(changed, moves, clip.video, zoom=zoom)
        if clip.homography is None and clip.tracks[0].boxes is not None:
            shifted = [(places + reach, reach) for places, reach in moves]
            undone["with each box's centre taken for its top left corner"] += _shares(changed, shifted, clip.video)
        for stride in strides:
            later = _changes(clip.video, stride * pair)
            undone[f"with their frame numbers multiplied by {stride}"] += _shares(later, moves, clip.video)
        best = max(map(np.mean, undone.values()), default=0)
        if len(near) >= ENOUGH and np.mean(np.array(near) > 0) >= 0.8 and best <= np.mean(under):
            return
    if len(near) < ENOUGH:
        return
    missing = f"The tracks of '{clip.name}' miss what moves in {path}"
    way_out = "If they are right, add --trust-tracks."
    better = {mistake: shares for mistake, shares in undone.items() if _is_plainly_better(shares, under)}
    if better:
        mistake = max(better, key=lambda mistake: sum(better[mistake]))
        cause = "Were they made on a smaller copy, with frames skipped, or do they need --columns left=x,top=y?"
        raise StochnetError(f"{missing}, and would follow it {mistake}. {cause} {way_out}")
    if (still := np.mean(np.array(near) == 0)) > 0.5:
        cause = f"at {still:.0%} of the places where they move, the picture stands still"
        raise StochnetError(f"{missing}: {cause}. Are they from another video? {way_out}")


def _is_plainly_better(shares: list[float], under: list[float]) -> bool:
    return bool(np.mean(np.greater(shares, under)) >= 0.7 and np.mean(shares) > 1.5 * np.mean(under))


def _possible_zooms(clip: Clip, video: Video) -> list[float]:
    """Those that leave the tracks inside the picture."""
    if clip.homography is not None:
        return []
    points = np.concatenate([track.points.reshape(-1, 2) for track in clip.tracks])
    return [zoom for zoom in ZOOMS if (points > 1.05 * np.array(video.size) / zoom).mean() < 0.02]


def _moves(clip: Clip, video: Video, start: int, stop: int) -> list[Move]:
    side, moves = max(video.size), []
    for track in clip.tracks:
        rows = np.searchsorted(track.frames, [start, stop]).clip(max=len(track.frames) - 1)
        if track.frames[rows].tolist() != [start, stop]:
            continue
        ends, reach = track.points[rows], np.full(2, REACH * side)
        if clip.homography is not None:
            ends = pictures.mapped(ends, np.linalg.inv(clip.homography))
        elif track.boxes is not None:
            reach = np.fmax(reach / 2, track.boxes[rows[0]] / 2)
        moved = np.linalg.norm(ends[1] - ends[0], axis=-1) > LEAST_MOVE * side
        moved &= ((ends >= 0) & (ends < video.size)).all(axis=(0, 2))
        if moved.any():
            moves.append((ends[:, moved].reshape(-1, 2), reach))
    return moves


def _changes(video: Video, pair: np.ndarray) -> np.ndarray:
    """A mask of where two frames differ by more than their noise."""
    start, stop = pair.tolist()
    if stop - start <= 3 * SPAN:
        before, *_, after = video.read(start, stop + 1)
    else:
        before, after = (next(video.read(frame, frame + 1)) for frame in (start, stop))
    size = pictures.fitted(pictures.size_of(before), SIDE)
    difference = cv2.absdiff(pictures.resize(before, size), pictures.resize(after, size))
    return cv2.blur(np.maximum.reduce(cv2.split(difference)), (3, 3)) > LEAST_CHANGE


def _shares(changed: np.ndarray, moves: list[Move], video: Video, zoom: float = 1, widen: float = 1) -> list[float]:
    """For each move, the share of the pixels around its places that changed."""
    scale, shares = zoom * changed.shape[1] / video.size[0], []
    for places, reach in moves:
        corners = np.rint(scale * np.hstack([places - widen * reach, places + widen * reach])).clip(0).astype(int)
        windows = [changed[top : bottom + 1, left : right + 1] for left, top, right, bottom in corners]
        shares.append(sum(window.sum() for window in windows) / max(sum(window.size for window in windows), 1))
    return shares
