"""`stochnet sample`: forecasts of many inputs, each written to a folder of its own."""

import itertools
import os
import re
import shlex
import shutil
from collections.abc import Iterator
from contextlib import ExitStack
from functools import cache
from pathlib import Path
from typing import NamedTuple, cast

import numpy as np

from ..core.clip import Clip
from ..core.errors import StochnetError
from ..core.events import Questions, is_own_events, write_events
from ..core.forecast import Forecast, PointForecast
from ..core.forecast_csv import csv_rows, open_csv
from ..core.forecast_file import ForecastFile, writing
from ..core.guard import Guard, is_own_drawing, is_own_hdf
from ..core.options import InputOptions
from ..core.outputs import claim_folder, numbered
from ..core.progress import log
from ..core.tracks_csv import is_own_tracks, write_tracks
from ..drawing.overview import write_overview
from ..inference.inputs import clips_to_forecast, refuse_unused_rate
from ..inference.model import Forecasts, forecast_clips
from ..inference.request import Request
from ..tasks.frame_forecast import MovedPictures
from ..tasks.moments import Moments
from .load import load

FORECASTS = Path("forecasts")
TRACKS, EVENTS = "tracks.csv", "events.csv"
OWN_NAME = re.compile(r"forecast\.(h5|csv)|futures(-\d+|-sheet)*\.(png|mp4)")  # of what `sample` writes
EXAMPLES_AT_ONCE = 2048
WORTH_TELLING = 1e8  # bytes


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
    questions: Questions,
) -> Iterator[Outcome]:
    """One outcome for each clip, or for each input that cannot be read."""
    if output and output.exists() and not (overwrite and output.is_dir()):
        advice = ", or replace what stochnet wrote there with --overwrite" if output.is_dir() else ""
        raise StochnetError(f"{output} already exists. Choose another folder with -o{advice}.")
    guard = Guard([*inputs, *vars(options).values()], overwrite)
    if len(inputs) > 1 and (options.tracks or options.poses):
        raise StochnetError("--tracks and --poses belong to one video, and several inputs are given.")
    if video_run and not run:
        raise StochnetError("--video-run draws the futures of a pose model. Give that with --run.")
    forecaster_named, taken = cache(lambda name: load(name).forecaster_with(video_run)), set()
    if run:
        refuse_unused_rate([forecaster_named(run).config], options)
    untracked = None
    for path in inputs:
        try:
            config = forecaster_named(run or "tracks").config if options.finds_objects else None
            clips = clips_to_forecast(path, options, moments, config)
        except StochnetError as error:
            yield Outcome([], error)
            continue
        for clip in [clip for clip in clips if clip.tracks] or clips:
            stem = Path(os.path.normpath(path.absolute())).stem  # a link's own name, and for "." the folder's
            name = stem if len(clips) == 1 else f"{stem}-{clip.name.replace('/', '-')}"
            try:
                forecaster = forecaster_named(run or _bundled_for(clip))
                examples, scenes, parts = forecast_clips(forecaster, forecaster.config, [clip], moments, request)
                first = next(parts)  # what can be refused has been, before a folder is made
                if questions and not isinstance(first, PointForecast):
                    raise StochnetError(f"--zones and --near need tracks, and {path} has none. Add --detect objects.")
                if output is None:
                    folder = claim_folder(FORECASTS / name)
                elif len(inputs) == len(clips) == 1:
                    folder = output
                else:
                    folder = next(free for free in numbered(output / name) if free not in taken)
                taken.add(folder)
                _tell_size(first, examples, folder)
                forecasts = Forecasts(examples, scenes, itertools.chain([first], parts))
                written = write_forecast(forecasts, clip, folder, guard, _has_new_tracks(clip, options), questions)
            except StochnetError as error:
                yield Outcome([], error)
            else:
                yield Outcome(written)
                if isinstance(first, MovedPictures) and not clip.tracks and len(clip.video or ()) > 1:
                    untracked = shlex.quote(str(path))
    if untracked:
        log.info(f"Next, for the paths of its people and vehicles: stochnet sample {untracked} --detect objects")


def _bundled_for(clip: Clip) -> str:
    if clip.dimensions == 3:
        raise StochnetError("No 3D model is bundled. Train one with `stochnet train mocap`, and give it with --run.")
    return "pose" if clip.skeleton else "tracks" if clip.tracks else "frames"


def _has_new_tracks(clip: Clip, options: InputOptions) -> bool:
    """Whether stochnet made the tracks, and they are in pixels, as tracks.csv has them."""
    return bool(options.detect or (clip.linked and (clip.units == "px" or clip.tracks[0].pixel_boxes is not None)))


def _tell_size(first: Forecast, examples: int, folder: Path) -> None:
    """From the first examples, before the others are made."""
    text = "".join(csv_rows(first.take(slice(8)))) if isinstance(first, PointForecast) else ""
    size = examples * (first.nbytes / len(first) + len(text) / min(8, len(first)))
    if size > WORTH_TELLING:
        told = f"{examples:,} forecasts of {first.rank.shape[1]} futures take about {size / 1e9:.2g} GB"
        free = shutil.disk_usage(next(each for each in (folder, *folder.absolute().parents) if each.exists())).free
        if size > free:
            raise StochnetError(f"{told}, and the disk has {free / 1e9:.2g} GB free. Ask for fewer with --at or -n.")
        log.info(f"{told}.")


def write_forecast(
    forecasts: Forecasts, clip: Clip, folder: Path, guard: Guard, with_tracks: bool, questions: Questions
) -> list[Path]:
    """The files are written as the parts come, and replace an earlier forecast only once all are whole."""
    had_forecast = is_own_hdf("forecast")(folder / "forecast.h5")

    def is_own(path: Path) -> bool:
        if path.name == TRACKS:
            return is_own_tracks(path)
        if path.name == EVENTS:
            return had_forecast and is_own_events(path)
        return (had_forecast and bool(OWN_NAME.fullmatch(path.name))) or is_own_drawing(path)

    def stale() -> list[Path]:
        files = [*folder.glob("futures*"), *folder.glob("forecast*"), folder / TRACKS, folder / EVENTS]
        return [file for file in files if file.is_file()]

    for name in ("forecast.h5", "forecast.csv", "futures.png", "futures.mp4"):
        guard.check(folder / name, is_own)
    if with_tracks:
        guard.check(folder / TRACKS, is_own)
    if questions:
        guard.check(folder / EVENTS, is_own)
    with guard.staged(folder, is_own, stale) as stage:
        written = [stage / "forecast.h5"]
        with writing(written[0], forecasts.examples, forecasts.scenes) as append, ExitStack() as stack:
            table = None
            for part in forecasts.parts:
                append(part.kind, part.fields())
                if isinstance(part, PointForecast):
                    if table is None:
                        written.append(stage / "forecast.csv")
                        table = stack.enter_context(open_csv(written[1], part.dimensions))
                    table.writelines(csv_rows(part))
        if with_tracks:
            written.append(stage / TRACKS)
            write_tracks(clip, written[-1])
        with ForecastFile(written[0]) as file:
            if questions:
                written.append(stage / EVENTS)
                write_events(_by_moment(file), questions, written[-1])
            written += write_overview(file, clip, stage, questions)
    return [folder / path.name for path in written]


def _by_moment(file: ForecastFile) -> Iterator[PointForecast]:
    moment = np.unique(file.frame, return_inverse=True)[1]
    block = (np.cumsum(np.bincount(moment)) // EXAMPLES_AT_ONCE)[moment]
    for number in np.unique(block):
        yield cast(PointForecast, Forecast.read(file, np.flatnonzero(block == number)))
