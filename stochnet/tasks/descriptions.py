"""What a point forecast tells beside its points: times, classes and boxes, none of it from a later frame."""

import dataclasses
from typing import Any

import numpy as np

from ..core.clip import Clip, Track
from .task import Windows


def described(clips: list[Clip], tracks: list[Track], windows: Windows, future_frames: np.ndarray) -> dict[str, Any]:
    """The fields `future_seconds`, `label` and `box`."""
    seconds = np.full(future_frames.shape, np.nan)
    for index in np.unique(windows.clip):
        clip, own = clips[index], windows.clip == index
        if clip.fps:
            seconds[own] = clip.seconds(future_frames[own]) - clip.seconds(windows.frame[own, None])

    labels, boxes = np.empty(len(windows), object), np.full((len(windows), 4), np.nan)
    for number in np.unique(windows.track):
        track, own = tracks[number], np.flatnonzero(windows.track == number)
        rows = (np.searchsorted(track.frames, windows.frame[own], side="right") - 1).clip(0)
        labels[own] = track.labels_at(rows)
        if track.pixel_boxes is not None or clips[windows.clip[own[0]]].units == "px":
            boxes[own] = track.boxes_at(rows)
    corners = np.hstack([boxes[:, :2] - boxes[:, 2:] / 2, boxes[:, :2] + boxes[:, 2:] / 2])
    return {"future_seconds": seconds.round(6), "label": labels.astype(str), "box": corners}


def with_first_labels(clip: Clip) -> Clip:
    """A track's `label` rests on all of its rows. A model may use only what is known from the first."""
    if all(track.labels is None for track in clip.tracks):
        return clip
    tracks = [dataclasses.replace(track, label=track.labels_at(np.arange(1)).item() or None) for track in clip.tracks]
    return dataclasses.replace(clip, tracks=tracks)
