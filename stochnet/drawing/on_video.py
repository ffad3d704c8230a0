"""The overlay of a whole forecast: on one frame, or on its video."""

import dataclasses
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing

import numpy as np

from ..core import pictures
from ..core.clip import Clip
from ..core.errors import StochnetError
from ..core.events import NO_QUESTIONS, Questions
from ..core.forecast import PointForecast, Scene
from ..core.parallel import ordered_map
from ..core.progress import track
from ..media.video_writer import DEFAULT_FPS
from . import futures
from .canvas import shows_on_picture
from .media import Animation, Still
from .overlay import Overlay

MOMENTS_AT_ONCE = 32  # that are read from a forecast file

Reader = Callable[[np.ndarray], PointForecast]  # from the numbers of examples, in rising order


def still(forecast: PointForecast, example: int | None = None, questions: Questions = NO_QUESTIONS) -> Still:
    """A source's last moment on the picture that the forecast keeps; or only one example, of any moment."""
    first = example or 0
    scene = futures.scene_of(forecast, first)
    if scene.picture is None or not shows_on_picture(scene.homography, forecast.units):
        raise StochnetError("The view 'overlay' needs a picture that the forecast lies on. Try --view paths.")
    own = forecast.source == forecast.source[first]
    chosen = np.flatnonzero(own & (forecast.frame == forecast.frame[own].max())) if example is None else [example]
    moment = forecast.take(np.array(chosen))
    overlay = Overlay(pictures.size_of(scene.picture), scene.homography, questions=questions)
    overlay.take(moment, 0, scene.camera_at(int(moment.frame[0])))
    return Still(overlay.draw(scene.picture, 0, None, scene.camera_at(scene.frame or scene.first_frame)))


def animation(
    last_frames: np.ndarray, read: Reader, clip: Clip, scene: Scene, questions: Questions = NO_QUESTIONS
) -> Animation:
    """The clip's video from the first forecast to the last, with the futures known at each frame."""
    video, first_frame = clip.video, clip.first_frame
    assert video is not None
    clip = dataclasses.replace(clip, fps=clip.fps or scene.fps or video.fps or DEFAULT_FPS)
    assert clip.fps
    moments, first = np.unique(last_frames), read(np.arange(1))
    # Between sparse forecasts the latest stays up, but not through a stretch in which nothing was tracked.
    horizon = max(1, int(first.future_frame[0, -1] - first.frame[0]))
    lifetime = min(int(np.median(np.diff(moments))), horizon) if len(moments) > 1 else horizon
    start, stop = max(0, int(moments[0]) - first_frame), min(len(video), int(moments[-1]) - first_frame + lifetime)
    numbers = first_frame + np.arange(start, stop)
    seconds = clip.seconds(numbers)
    overlay = Overlay(video.size, scene.homography, lifetime / clip.fps, questions)

    def drawn(moment: tuple[np.ndarray, float, PointForecast | None, np.ndarray]) -> np.ndarray:
        return overlay.draw(*moment)

    def frames() -> Iterator[np.ndarray]:
        forecasts = _by_frame(last_frames, read, numbers)
        given = zip(video.read(start, stop), seconds.tolist(), forecasts, scene.camera_at(numbers), strict=True)
        # One thread draws, in order, while this one decodes and encodes.
        with closing(ordered_map(drawn, given, workers=1)) as results:
            yield from track(results, "Drawing", len(numbers))

    return Animation(at_one_rate(frames(), clip, start), clip.fps)


def _by_frame(last_frames: np.ndarray, read: Reader, numbers: np.ndarray) -> Iterator[PointForecast | None]:
    """The examples of each frame, read a few frames at a time."""
    order = np.argsort(last_frames, kind="stable")
    ordered = last_frames[order]
    for block in np.split(numbers, range(MOMENTS_AT_ONCE, len(numbers), MOMENTS_AT_ONCE)):
        rows = order[slice(*np.searchsorted(ordered, [block[0], block[-1] + 1]))]
        forecast = read(np.sort(rows))
        for number in block:
            examples = np.flatnonzero(forecast.frame == number)
            yield forecast.take(examples) if len(examples) else None


def at_one_rate(frames: Iterable[np.ndarray], clip: Clip, start: int) -> Iterator[np.ndarray]:
    """A clip's frames from `start` on, repeated or dropped where they are uneven, so that they play in real time."""
    if clip.times is None or not clip.fps:
        yield from frames
        return
    ticks = np.round(clip.fps * clip.seconds(clip.first_frame + np.arange(start, len(clip.times) + 1)))
    for frame, repeats in zip(frames, np.diff(ticks).astype(int).tolist(), strict=False):
        yield from [frame] * repeats
