"""`stochnet info`: the facts about a store, a run, a forecast, a source, or the installation."""

import importlib.metadata
import os
import platform
from collections import Counter
from pathlib import Path
from typing import Any

from .. import __version__
from ..core import cards, hdf
from ..core.arguments import PathLike, checked
from ..core.clip import Dataset
from ..core.config import Config
from ..core.errors import StochnetError
from ..core.forecast import Forecast
from ..core.options import InputOptions
from ..core.parallel import CORES
from ..runs.configs import by_owner
from ..runs.presets import configure, preset_for, presets
from ..runs.run import CONFIG, WEIGHTS, Run, bundled_names, is_litert
from ..runs.sources import read_any


@checked
def info(path: PathLike | None = None, *, size: str = "small", **options: Any) -> dict[str, Any]:
    """The facts about something, as a dict.

    Args:
        path: A store, a run, a forecast, a source, or a preset's name. Without it, the installation is described.
        size: Of a preset: "small" or "paper".
        **options: A source's input options, such as `tracks` and `fps`.
    """
    if path is None:
        return _installation()
    path = Path(path)
    if (path / "forecast.h5").is_file():
        path /= "forecast.h5"
    if (path / CONFIG).is_file() or is_litert(path):
        return _run(Run.open(path))
    if str(path) in presets() and not path.exists():
        # `tracks` and `frames` each name a preset and a bundled model.
        bundled = _run(Run.open(path)) if str(path) in bundled_names() else {}
        return bundled | {"settings by group": _explained(configure(str(path), size))}
    if hdf.is_own(path) and hdf.kind_of(path) == "forecast":
        return _forecast(Forecast.load(path))
    return _dataset(read_any(path, InputOptions.given(**options)))


def _installation() -> dict[str, Any]:
    versions = {each.name.lower(): each.version for each in importlib.metadata.distributions()}
    return {
        "stochnet": __version__,
        "python": platform.python_version(),
        **{name: versions.get(name, "not installed") for name in ("keras", "tensorflow", "jax", "ai-edge-litert")},
        "backend": os.environ.get("KERAS_BACKEND", "tensorflow"),
        **_devices(),
        "presets": list(presets()),
        "bundled models": bundled_names(),
    }


def _devices() -> dict[str, Any]:
    """What training would use. Asking the backend takes seconds, so that is done only if there is a card."""
    on_cpu = {"devices": f"the CPU, {CORES} cores", "precision": "float32"}
    if not cards.first_card():
        return on_cpu | {"gpu": "No NVIDIA card was found."}
    try:
        from .. import backend
    except StochnetError as error:
        return on_cpu | {"gpu": str(error)}
    used, advice = backend.gpu(), backend.card_advice()
    facts = on_cpu
    if used:
        facts = {"devices": f"{len(backend.local_devices())} x {used[0]}", "precision": backend.best_precision()}
    return facts | ({"gpu": advice} if advice else {})


def _run(run: Run) -> dict[str, Any]:
    facts: dict[str, Any] = {"task": run.config.task, "data": run.data["name"]}
    if run.exported or (run.path / WEIGHTS).exists():
        _, header = run.load(WEIGHTS)
        facts |= {"best step": header.get("step"), "validation": header.get("validation")}
    if run.exported:
        facts["inputs"] = {name: str(tensor) for name, tensor in run.exported.inputs.items()}
    return facts | {"settings": {name: getattr(value, "name", value) for name, value in run.config}}


def _explained(config: Config) -> dict[str, dict[str, dict[str, Any]]]:
    """The value and the meaning of each setting that can be set, by group."""
    fields = type(config).model_fields
    return {
        title: {
            name: {"value": getattr(config, name), "meaning": fields[name].description}
            for name in names
            if name not in config.derived
        }
        for title, names in by_owner(config).items()
    }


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
        "up axis": sorted({clip.up for clip in clips if clip.up}),
        "preset": preset_for(dataset),
        "classes": len({clip.label for clip in clips if clip.label}),
        f"{'tracks' if tracks else 'clips'} by split": {name: count for name, count in splits.items() if name},
    }
    return {name: value for name, value in facts.items() if value}
