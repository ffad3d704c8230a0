"""`--homography` on tracks in pixels: each object's place on the ground, in metres."""

from dataclasses import replace

import numpy as np

from ..core import camera, pictures
from ..core.clip import Clip, Track
from ..core.errors import StochnetError

NOTE = "Positions in pixels became metres, from the foot of each box."


def in_metres(clip: Clip, homography: np.ndarray, checked: bool = True) -> Clip:
    """The homography is that of the video's first frame. A row beyond its horizon is dropped and counted.

    If `checked`, a homography that puts most rows there is refused.
    """
    feet = [camera.moved(_feet(track), clip.camera_at(track.frames)) for track in clip.tracks]
    if not feet:
        return replace(clip, homography=homography, units="m")
    every_foot = np.concatenate(feet)
    depth = camera.facing(homography, clip.size or every_foot.max(0).tolist())[2]

    tracks, dropped = [], clip.dropped.copy()
    for track, own in zip(clip.tracks, feet, strict=True):
        rows = np.flatnonzero(own @ depth[:2] + depth[2] > 0)
        dropped["beyond the horizon"] += len(own) - len(rows)
        if len(rows):
            points = pictures.mapped(own[rows, None], homography)
            pixel_boxes = None if track.boxes is None else track.boxes_at(rows)
            mapped = Track(track.id, track.frames[rows], points, split=track.split, pixel_boxes=pixel_boxes)
            tracks.append(mapped.with_labels(track.labels_at(rows)))
    if checked and dropped["beyond the horizon"] > len(every_foot) / 2:
        raise StochnetError(
            f"The homography puts most positions of '{clip.name}' beyond its horizon. It must map a pixel (x, y, 1) "
            "to metres. If it takes (row, column, 1), add --homography-order row-column."
        )
    return replace(clip, tracks=tracks, homography=homography, units="m", dropped=+dropped)


def _feet(track: Track) -> np.ndarray:
    """The middle of each box's lower edge; without a box, the point itself."""
    return track.points[:, 0] if track.boxes is None else track.points[:, 0] + np.nan_to_num(track.boxes) * (0, 0.5)
