"""The table of views: for each kind of thing that can be drawn, its views by name, the default first."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from ..core.forecast import Forecast, PointForecast
from ..tasks.frame_forecast import MovedPictures
from . import curves, flow, frames, on_video, paths, skeletons, video
from .media import Medium

STILL = (".png", ".jpg", ".jpeg")
ANIMATION = (".mp4", ".gif")
CHART = (".png", ".svg", ".pdf")


@dataclass(frozen=True)
class View:
    draw: Callable[..., Medium | Sequence[Medium]]  # from the subject, the chosen example and, for bodies, an `angle`
    suffixes: tuple[str, ...]  # the default first


VIEWS: dict[str, dict[str, View]] = {
    "objects": {
        "paths": View(paths.paths, STILL),
        "density": View(paths.density, STILL),
        "overlay": View(on_video.still, STILL),
    },
    "skeletons": {
        "animation": View(skeletons.animation, ANIMATION),
        "sheet": View(skeletons.sheet, STILL),
        "everyone": View(skeletons.everyone, ANIMATION),
    },
    "frames": {
        "grid": View(frames.grid, ANIMATION),
        "sheet": View(frames.sheet, STILL),
        "futures": View(frames.each_future, (*ANIMATION, ".png")),
        "flow": View(flow.flow, STILL),
        "disagreement": View(flow.disagreement, STILL),
    },
    "video": {
        "grid": View(frames.grid, ANIMATION),
        "sheet": View(video.sheet, STILL),
        "futures": View(frames.each_future, (*ANIMATION, ".png")),
    },
    "results": {
        "curves": View(lambda rows, _: curves.result_curves(rows), CHART),
        "topk": View(lambda rows, _: curves.result_curves(rows, ("topk", "topk_ade")), CHART),
        "first-n": View(lambda rows, _: curves.result_curves(rows, ("first_n",)), CHART),
    },
    "runs": {"loss": View(lambda logs, _: curves.loss_curves(logs), CHART)},
}


def kind_of(forecast: Forecast) -> str:
    """The forecast's key in VIEWS. A new type of forecast needs only an entry under its own `kind`."""
    if isinstance(forecast, PointForecast):
        return "objects" if forecast.points.shape[3] == 1 else "skeletons"
    return "frames" if isinstance(forecast, MovedPictures) else forecast.kind
