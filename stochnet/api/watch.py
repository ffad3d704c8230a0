"""`stochnet watch`: a forecast for each frame of a source, as it comes."""

import math
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import numpy as np

from ..core.errors import StochnetError
from ..core.events import Questions
from ..core.forecast import PointForecast
from ..core.guard import Guard, is_own_drawing
from ..core.options import InputOptions
from ..core.sighting import Sighting
from ..drawing.canvas import shows_on_picture
from ..drawing.recorder import Recorder
from ..inference.inputs import refuse_unused_rate
from ..inference.request import Request
from ..inference.stream import Stream
from ..runs.feeds import Feed, open_feed
from ..tasks.objects import ObjectsConfig
from .load import load

TICKS = 600  # a second, by which uneven frames are numbered for the stream. The usual frame rates all divide it


def watch(
    source: str,
    run: str,
    request: Request,
    questions: Questions,
    options: InputOptions,
    output: Path | None,
    guard: Guard,
    report: Callable[[dict[str, Any]], None],
) -> None:
    """Report each frame, until the source ends or Ctrl-C. However it ends, the video is finished."""
    if output:
        if output.suffix.lower() != ".mp4":
            raise StochnetError(f"{output} must end in .mp4.")
        guard.check(output, is_own_drawing)
    forecaster = load(run).forecaster_with(None)
    if not isinstance(config := forecaster.config, ObjectsConfig):
        raise StochnetError(f"`watch` follows objects, and {run} is a {config.task} model.")
    refuse_unused_rate([config], options)
    # The first forecast loads the network, which no frame should wait for.
    Stream(forecaster, request, TICKS).update(0, [0], points=[[0, 0]])

    with suppress(KeyboardInterrupt), ExitStack() as stack:
        feed = open_feed(source, options, bool(output or config.glimpses), stack)
        if output and not (feed.has_pictures and shows_on_picture(feed.homography, feed.units)):
            raise StochnetError("-o draws on a video, and this source has none that its tracks lie on.")
        by_ticks, homography = feed.is_uneven and bool(config.step_seconds), feed.homography
        stream = Stream(
            forecaster, request, TICKS if by_ticks else feed.fps, feed.units, None if feed.units == "m" else homography
        )
        recorder, tick = None, -math.inf
        for each in feed.sightings:
            if each.seconds is None and feed.fps:
                each.seconds = each.frame / feed.fps
            tick = max(tick + 1, round(TICKS * (each.seconds or 0)))
            given = {name: getattr(each, name) for name in ("boxes", "points", "classes", "picture", "camera")}
            forecast = stream.update(int(tick) if by_ticks else each.frame, each.ids, **given)
            report(_line(each, forecast, questions))
            if output:
                recorder = recorder or _recorder(output, feed, questions, guard, stack)
                recorder.add(each, each.seconds or 0, forecast, may_drop=bool(feed.live and not feed.live.is_file))


def _recorder(output: Path, feed: Feed, questions: Questions, guard: Guard, stack: ExitStack) -> Recorder:
    """The video moves into place once it is finished, also after an error."""
    staging = ExitStack()
    stage = staging.enter_context(guard.staged(output.parent, is_own_drawing))
    fps = feed.live.fps if feed.live else feed.fps
    recorder = Recorder(stage / output.name, fps, feed.homography, questions, feed.pixel_aspect)

    def finish() -> None:
        with staging:
            recorder.close()

    stack.callback(finish)
    return recorder


def _line(sighting: Sighting, forecast: PointForecast, questions: Questions) -> dict[str, Any]:
    assert forecast.label is not None and forecast.box is not None
    decimals, ids = 2 if forecast.units == "px" else 4, forecast.track.tolist()
    paths, places = (
        points.round(decimals).tolist() for points in (forecast.points[..., 0, :], forecast.past[:, -1, 0])
    )
    chances = np.full(forecast.rank.shape, None) if forecast.probability is None else forecast.probability.round(6)
    objects = [
        {
            "id": ids[row],
            "class": forecast.label[row].item() or None,
            "position": places[row],
            "box": forecast.box[row].round(2).tolist() if np.isfinite(forecast.box[row]).all() else None,
            "probabilities": chances[row].tolist(),
            "futures": paths[row],
        }
        for row in range(len(forecast))
    ]
    events = [
        {"track": ids[row], "event": event, "target": target, "probability": round(chance, 6), "seconds": _number(when)}
        for row, event, target, chance, when in questions.events(forecast)
    ]
    ahead = list(map(_number, forecast.seconds()[:1].ravel().tolist()))
    times = {"frame": sighting.frame, "seconds": _number(sighting.seconds), "dropped": sighting.dropped, "ahead": ahead}
    return times | {"objects": objects, "events": events}


def _number(value: float | None) -> float | None:
    return None if value is None or math.isnan(value) else round(value, 4)
