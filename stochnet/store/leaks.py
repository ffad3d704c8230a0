"""What a run has seen, and whether any of it is about to be scored as test data."""

import numpy as np

from ..core.clip import Clip
from ..core.noise import key_of
from .identity import identify, marks_of_tracks, marks_of_video, marks_of_whole
from .splits import ALWAYS, period, track_periods


def trained_on(clips: list[Clip]) -> np.ndarray:
    """The marks of the training split, which are saved with the weights."""
    return np.unique(np.concatenate(_marks(clips, "train")))


def leaks(clips: list[Clip], seen: np.ndarray) -> bool:
    """Whether the test split holds something that has the marks `seen`."""
    whole, partial = _marks(clips, "test")
    # Runs of format version 1 knew a video by its name, length and size.
    tested = [clip for clip in clips if clip.split == "test" and not clip.tracks]
    named = [key_of(clip.name.rpartition("/")[2], len(clip.video or ()), clip.size) for clip in tested]
    if np.isin(np.append(whole, np.array(named, np.uint64)), seen).any():
        return True
    # Different tracks may run alike for a while, as simulated ones do. That is no fault of a run on this very split.
    shared = partial[np.isin(partial, seen)]
    return bool(len(shared)) and not np.isin(shared, _marks(clips, "train")[1]).all()


def _marks(clips: list[Clip], split: str) -> tuple[np.ndarray, np.ndarray]:
    """Those of whole tracks and of video frames, and those of stretches of tracks."""
    identify(clips)
    tracks, periods, of_videos = [], [], []
    for clip in clips:
        for track, frames in zip(clip.tracks, track_periods(clip, split), strict=True):
            if frames:
                tracks.append(track)
                periods.append(frames)
        if (frames := period(clip, None, split)) and not any(track.split for track in clip.tracks):
            of_videos.append(marks_of_video(clip, *frames))
    whole = marks_of_whole([track for track, frames in zip(tracks, periods, strict=True) if frames == ALWAYS])
    return np.concatenate([whole, *of_videos]), marks_of_tracks(tracks, periods)[0]
