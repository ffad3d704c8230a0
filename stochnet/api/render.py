"""`stochnet render`: draw a forecast, a file of results or a run's log."""

import os
import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from ..core import hdf
from ..core.arguments import PathLike, checked, listed
from ..core.errors import StochnetError, unknown
from ..core.forecast_file import ForecastFile
from ..core.guard import Guard, is_own_drawing
from ..core.outputs import numbered
from ..core.progress import log, track
from ..drawing.media import Medium
from ..drawing.overview import drawable_part
from ..drawing.perspective import Angle
from ..drawing.records import checked_results, read_log, read_results
from ..drawing.views import ANIMATION, VIEWS, View, kind_of
from ..readers.forecast_csv import is_forecast_csv, read_csv
from ..tasks import Forecast
from .redraw import overlay_on


@checked
def render(
    subject: Any,
    output: PathLike | None = None,
    *,
    view: str | None = None,
    example: int | None = None,
    video: PathLike | None = None,
    angle: Any = None,
    overwrite: bool = False,
) -> list[Path]:
    """Draw one view, and return the paths written.

    Args:
        subject: A `Forecast` or its file, rows of results or their file, or the folders of one or more runs.
        output: A picture or a video. By default it goes beside the input, under a name that is free.
        view: One of those in docs/rendering.md; by default the first that suits the suffix of `output`.
        example: Which of a forecast's examples, from 0.
        video: The video that a forecast of objects was made from. The overlay is then drawn on each of its frames.
        angle: For bodies in three dimensions: an azimuth, or an azimuth and an elevation, in degrees. At 0 the body
            faces the camera, and at 90 it shows its left side.
        overwrite: Replace an earlier drawing.
    """
    kind, content, stem, example = _load(subject, example)
    target = None if output is None else Path(output)
    if video is not None and (kind != "objects" or view not in (None, "overlay") or example is not None):
        raise StochnetError("--video draws the view 'overlay' of a forecast of objects, with all of its examples.")
    views = (
        VIEWS[kind]
        if video is None
        else {"overlay": View(partial(overlay_on, Path(video), _file_of(subject)), ANIMATION)}
    )
    name, chosen = _choose_view(kind, views, view, target)
    _check_example(kind, content, example)
    if angle is not None and not (kind == "skeletons" and content.dimensions == 3):
        raise StochnetError("--angle applies only to a forecast of bodies in three dimensions.")
    media = chosen.draw(content, example, **({} if angle is None else {"angle": Angle.parse(angle)}))
    if target is None:
        names = (
            free.with_name(free.name + chosen.suffixes[0]) for free in numbered(stem.with_name(f"{stem.name}-{name}"))
        )
        target = next(
            free for free in names if not any(medium.destination(path).exists() for medium, path in _plan(media, free))
        )
    guard, plan, folder = Guard([*listed(subject), video], overwrite), _plan(media, target), target.parent
    for medium, path in plan:
        destination = medium.destination(path)
        guard.check(path if destination == path else destination / "000000.png", is_own_drawing)
    with guard.staged(
        folder, is_own_drawing, partial(_earlier_series, target) if isinstance(media, list) else list
    ) as stage:
        for medium, path in track(plan, "Drawing", len(plan)) if len(plan) > 1 else plan:
            medium.shaped(content.scenes.values() if isinstance(content, Forecast) else ()).save(stage / path.name)
    return [medium.destination(path) for medium, path in plan]


def _earlier_series(path: Path) -> list[Path]:
    """The videos, or the frames in folders, that a series of this name has left."""
    name = re.compile(rf"{re.escape(path.stem)}-\d\d+")
    if path.suffix.lower() == ".png":
        return [file for file in path.parent.glob("*-*/" + "[0-9]" * 6 + ".png") if name.fullmatch(file.parent.name)]
    return [file for file in path.parent.glob(f"*{path.suffix}") if name.fullmatch(file.stem) and file.is_file()]


def _load(subject: Any, example: int | None) -> tuple[str, Any, Path, int | None]:
    """The subject's key in VIEWS, what its views take, the stem of default outputs, and the example's place."""
    if isinstance(subject, Forecast):
        return kind_of(subject), subject, Path("forecast"), example
    subjects = listed(subject)
    if not subjects or not all(isinstance(each, str | os.PathLike) for each in subjects):
        try:
            return "results", checked_results(subjects), Path("results"), example
        except (ValueError, TypeError, AttributeError) as error:
            raise StochnetError(f"Only paths, a forecast or results can be drawn ({error}).") from error
    path, *more = paths = [Path(each) for each in subjects]
    if others := [each for each in paths if more and not (each / "log.jsonl").is_file()]:
        raise StochnetError(f"Only runs can be drawn together, and {others[0]} has no log.jsonl.")
    if (path / "log.jsonl").is_file():
        logs = {str(each): read_log(each / "log.jsonl") for each in paths}
        return "runs", logs, Path("training") if more else path / "training", example
    if (path / "config.json").is_file():
        raise StochnetError(f"{path} has no log.jsonl, so there is no training to draw.")
    if path.is_dir():
        forecasts = [path / name for name in ("forecast.h5", "forecast.csv") if (path / name).is_file()]
        if not forecasts:
            raise StochnetError(f"{path} holds neither a forecast (forecast.h5) nor a run (log.jsonl).")
        path = forecasts[0]
    if not path.is_file():
        raise StochnetError(f"{path} does not exist.")
    if path.suffix == ".jsonl":
        return "runs", {str(path): read_log(path)}, path.with_name("training"), example
    if hdf.is_hdf(path):
        with ForecastFile(path) as file:
            forecast, example = drawable_part(file, example)
    elif path.suffix.lower() != ".json" and is_forecast_csv(path):
        forecast = read_csv(path)
    elif path.suffix.lower() in (".json", ".csv"):
        return "results", read_results(path), path.with_suffix(""), example
    else:
        raise StochnetError(f"{path} is not a forecast (.h5, .csv), a file of results (.json, .csv) or a run.")
    return kind_of(forecast), forecast, path.with_suffix(""), example


def _file_of(subject: Any) -> Path | None:
    """The HDF5 file of a forecast, of which `_load` may have read only a part."""
    if isinstance(subject, Forecast):
        return None
    path = Path(listed(subject)[0])
    path = path / "forecast.h5" if path.is_dir() else path
    return path if hdf.is_hdf(path) else None


def _choose_view(kind: str, views: dict[str, View], name: str | None, output: Path | None) -> tuple[str, View]:
    if name is not None:
        if name not in views:
            raise unknown(f"{kind} view", name, views)
        views = {name: views[name]}
    for candidate, view in views.items():
        if output is None or output.suffix.lower() in view.suffixes:
            return candidate, view
    suffixes = dict.fromkeys(suffix for view in views.values() for suffix in view.suffixes)
    what = f"the view '{name}'" if name else kind
    hint = " For a video of objects, add --video." if kind == "objects" and ANIMATION[0] not in suffixes else ""
    raise StochnetError(f"{output} must end in one of {', '.join(suffixes)} to show {what}.{hint}")


def _check_example(kind: str, content: Any, example: int | None) -> None:
    if not isinstance(content, Forecast):
        if example is not None:
            raise StochnetError(f"--example chooses from a forecast, and does not apply to {kind}.")
    elif not len(content):
        raise StochnetError("The forecast has no examples to draw.")
    elif example is not None and not 0 <= example < len(content):
        raise StochnetError(f"--example is {example}, and this forecast has examples 0 to {len(content) - 1}.")
    elif example is None and len(content) > 1 and kind != "objects":
        log.info(f"Drawing the first of {len(content):,} examples. Choose another with --example.")


def _plan(media: Medium | Sequence[Medium], path: Path) -> list[tuple[Medium, Path]]:
    """Each medium with its file. A series is numbered by rank."""
    if isinstance(media, Medium):
        return [(media, path)]
    digits = max(2, len(str(len(media))))
    return [(medium, path.with_stem(f"{path.stem}-{rank:0{digits}}")) for rank, medium in enumerate(media, 1)]
