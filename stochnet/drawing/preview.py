"""A look at what `prep` understood: the tracks of the busiest clip on one of its frames."""

import dataclasses
from pathlib import Path

import cv2
import numpy as np

from .. import pictures
from ..data.clip import Dataset
from ..data.patches import to_pixels
from ..data.video import write_picture
from .skeletons import draw_skeleton

CANVAS = 900


def write_preview(dataset: Dataset, path: Path) -> None:
    clip = max(dataset.clips, key=lambda clip: len(clip.tracks))
    frames = np.concatenate([track.frames for track in clip.tracks] or [np.array([clip.first_frame])])
    values, counts = np.unique(frames, return_counts=True)
    busiest = int(values[counts.argmax()])
    if clip.video is not None:
        picture = next(clip.video.read(busiest - clip.first_frame, busiest - clip.first_frame + 1)).copy()
    elif clip.background:
        picture = clip.background().copy()
        picture = pictures.resize(picture, clip.size or pictures.size_of(picture))
    else:
        picture = np.full((CANVAS, CANVAS, 3), 245, np.uint8)
        points = np.concatenate([track.points.reshape(-1, 2) for track in clip.tracks])
        low, pixel = np.nanmin(points, 0), (np.nanmax(points, 0) - np.nanmin(points, 0)).max() / (CANVAS - 40) or 1
        to_units = np.array([[pixel, 0, low[0] - 20 * pixel], [0, pixel, low[1] - 20 * pixel], [0, 0, 1]])
        clip = dataclasses.replace(clip, homography=to_units)
    for number, track in enumerate(clip.tracks):
        pixels, now = to_pixels(clip, track.points), np.flatnonzero(track.frames == busiest)
        colour = np.random.default_rng(number).integers(40, 256, 3).tolist()
        if clip.skeleton is None:
            cv2.polylines(picture, [np.round(pixels[:, 0]).astype(np.int32)], False, colour, 1, cv2.LINE_AA)
        for row in now:
            if clip.skeleton is not None:
                draw_skeleton(picture, pixels[row], clip.skeleton)
                continue
            half = np.full(2, 4) if track.boxes is None else track.boxes[row] / 2
            corner, opposite = np.round([pixels[row, 0] - half, pixels[row, 0] + half]).astype(int).tolist()
            cv2.rectangle(picture, corner, opposite, colour, 2)
            cv2.putText(picture, track.id, (corner[0], corner[1] - 4), cv2.FONT_HERSHEY_SIMPLEX, 0.5, colour)
    write_picture(path, picture)
