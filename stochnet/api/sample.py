"""`stochnet sample`: forecasts of many inputs, each written to a folder of its own."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

from ..core.clip import Clip
from ..core.errors import StochnetError
from ..core.forecast import Forecast, PointForecast
from ..core.options import InputOptions
from ..core.outputs import claim_folder, numbered, refuse_existing
from ..drawing.overview import write_overview
from ..inference.inputs import clips_to_forecast
from ..inference.model import forecast_clips
from ..inference.request import Request
from ..readers.forecast_csv import write_csv
from ..tasks.moments import Moments
from .load import load

FORECASTS = Path("forecasts")


class Outcome(NamedTuple):
    written: list[Path]
    error: StochnetError | None = None


def sample_files(
    inputs: list[Path],
    output: Path | None,
    run: str | None,
    video_run: str | None,
    request: Request,
    moments: Moments,
    options: InputOptions,
    overwrite: bool,
) -> Iterator[Outcome]:
    """One outcome for each clip, or for each input that cannot be read."""
    if output:
        refuse_existing(output, overwrite)
    if len(inputs) > 1 and (options.tracks or options.poses):
        raise StochnetError("--tracks and --poses belong to one video, and several inputs are given.")
    if video_run and not run:
        raise StochnetError("--video-run draws the futures of a pose model. Give that with --run.")
    forecaster_named, taken = cache(lambda name: load(name).forecaster_with(video_run)), set()
    if run:
        forecaster_named(run)
    for path in inputs:
        try:
            clips = clips_to_forecast(path, options, moments)
        except StochnetError as error:
            yield Outcome([], error)
            continue
        for clip in [clip for clip in clips if clip.tracks] or clips:
            name = path.resolve().stem if len(clips) == 1 else f"{path.resolve().stem}-{clip.name.replace('/', '-')}"
            try:
                forecaster = forecaster_named(run or _bundled_for(clip))
                forecast = forecast_clips(forecaster, forecaster.config, [clip], moments, request)
            except StochnetError as error:
                yield Outcome([], error)
                continue
            if output is None:
                folder = claim_folder(FORECASTS / name)
            elif len(inputs) == len(clips) == 1:
                folder = output
            else:
                folder = next(free for free in numbered(output / name) if free not in taken)
            taken.add(folder)
            yield Outcome(write_forecast(forecast, clip, folder))


def _bundled_for(clip: Clip) -> str:
    if clip.skeleton:
        raise StochnetError("No pose model is bundled. Train one with `stochnet train pose`, and give it with --run.")
    return "tracks" if clip.tracks else "frames"


def write_forecast(forecast: Forecast, clip: Clip, folder: Path) -> list[Path]:
    written = [folder / "forecast.h5"]
    forecast.save(written[0])
    if isinstance(forecast, PointForecast):
        written.append(folder / "forecast.csv")
        write_csv(forecast, written[1])
    return written + write_overview(forecast, clip, folder)
