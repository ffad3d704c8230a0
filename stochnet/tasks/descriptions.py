"""What a point forecast tells beside its points: times, classes and boxes, none of it from a later frame."""

import dataclasses
from typing import Any

import numpy as np

from ..core.clip import Clip, Track
from .task import Windows


def described(
    clips: list[Clip], tracks: list[Track], windows: Windows, rows: np.ndarray, future_frames: np.ndarray
) -> dict[str, Any]:
    """The fields `future_seconds`, `label` and `box`. `rows` are the last observed ones, each within its track."""
    seconds = np.full(future_frames.shape, np.nan)
    for index in np.unique(windows.clip):
        clip, own = clips[index], windows.clip == index
        if clip.fps:
            seconds[own] = clip.seconds(future_frames[own]) - clip.seconds(windows.frame[own, None])

    labels, boxes = [], np.full((len(windows), 4), np.nan)
    for box, index, number, row in zip(
        boxes, windows.clip.tolist(), windows.track.tolist(), rows.tolist(), strict=True
    ):
        track = tracks[number]
        labels.append((track.label or "") if track.labels is None else track.labels[row])
        if track.pixel_boxes is not None:
            box[:] = track.pixel_boxes[row]
        elif track.boxes is not None and clips[index].units == "px":
            box[:2], box[2:] = track.points[row, 0], track.boxes[row]
    corners = np.hstack([boxes[:, :2] - boxes[:, 2:] / 2, boxes[:, :2] + boxes[:, 2:] / 2])
    return {"future_seconds": seconds.round(6), "label": np.array(labels, str), "box": corners}


def with_first_labels(clip: Clip) -> Clip:
    """A track's `label` rests on all of its rows. A model may use only what is known from the first."""
    if all(track.labels is None for track in clip.tracks):
        return clip
    tracks = [dataclasses.replace(track, label=track.labels_at(np.arange(1)).item() or None) for track in clip.tracks]
    return dataclasses.replace(clip, tracks=tracks)
