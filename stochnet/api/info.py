"""`stochnet info`: the facts about a store, a run, a forecast, a source, or the installation."""

import dataclasses
import importlib.metadata
import os
import platform
from collections import Counter
from pathlib import Path
from typing import Any

from .. import __version__
from ..core import hdf
from ..core.clip import Dataset
from ..core.forecast import Forecast
from ..core.options import InputOptions
from ..readers import read_source
from ..runs.presets import PRESETS
from ..runs.run import CONFIG, WEIGHTS, Run, bundled_names
from ..store.store import read_store


def info(path: str | os.PathLike[str] | None = None, **options: Any) -> dict[str, Any]:
    if path is None:
        return _installation()
    path = Path(path)
    if (path / "forecast.h5").is_file():
        path /= "forecast.h5"
    if (path / CONFIG).is_file() or (not path.exists() and str(path) in bundled_names()):
        return _run(Run.open(path))
    if not hdf.is_hdf(path):
        return _dataset(read_source(path, InputOptions.of(**options)))
    return _forecast(Forecast.load(path)) if hdf.kind_of(path) == "forecast" else _dataset(read_store(path))


def _installation() -> dict[str, Any]:
    versions = {each.name.lower(): each.version for each in importlib.metadata.distributions()}
    return {
        "stochnet": __version__,
        "python": platform.python_version(),
        **{name: versions.get(name, "not installed") for name in ("keras", "tensorflow", "jax")},
        "backend": os.environ.get("KERAS_BACKEND", "tensorflow"),
        "presets": list(PRESETS),
        "bundled models": bundled_names(),
    }


def _run(run: Run) -> dict[str, Any]:
    facts: dict[str, Any] = {"task": run.config.task, "data": run.data["name"]}
    if (run.path / WEIGHTS).exists():
        _, header = run.load(WEIGHTS)
        facts |= {"best step": header.get("step"), "validation": header.get("validation")}
    settings = {setting.name: getattr(run.config, setting.name) for setting in dataclasses.fields(run.config)}
    return facts | {"settings": {name: getattr(value, "name", value) for name, value in settings.items()}}


def _forecast(forecast: Forecast) -> dict[str, Any]:
    return {
        **{name: getattr(forecast, name) for name in ("task", "scheme", "draw", "units")},
        "sources": sorted(set(forecast.source.tolist())),
        "examples": len(forecast),
        "futures": forecast.rank.shape[1],
        "horizon": forecast.future_frame.shape[1],
    }


def _dataset(dataset: Dataset) -> dict[str, Any]:
    clips = dataset.clips
    tracks = [(clip, track) for clip in clips for track in clip.tracks]
    splits = Counter([track.split or clip.split for clip, track in tracks] or [clip.split for clip in clips])
    facts = {
        "name": dataset.name,
        "read as": dataset.format,
        "notes": dataset.notes,
        "clips": len(clips),
        "video frames": sum(len(clip.video or ()) for clip in clips),
        "tracks": len(tracks),
        "rows kept": sum(len(track.frames) for _, track in tracks),
        "dropped": dict(sum((clip.dropped for clip in clips), Counter())),
        "units": sorted({clip.units for clip, _ in tracks}),
        "frames a second": sorted({f"{clip.fps:.4g}" if clip.fps else "unknown" for clip in clips}),
        "frames between rows": sorted({clip.frame_step for clip in clips if clip.tracks}),
        "skeleton": sorted({clip.skeleton.name for clip in clips if clip.skeleton}),
        "classes": len({clip.label for clip in clips if clip.label}),
        f"{'tracks' if tracks else 'clips'} by split": {name: count for name, count in splits.items() if name},
    }
    return {name: value for name, value in facts.items() if value}
