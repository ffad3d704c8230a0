"""What every view needs to know of a forecast's futures: their order, weight, names and pace."""

import numpy as np

from ..core.forecast import Forecast, Scene


def ranked(forecast: Forecast, example: int) -> list[int]:
    """The futures' indices, top first."""
    return np.argsort(forecast.rank[example], kind="stable").tolist()


def weights(forecast: Forecast, example: int) -> np.ndarray:
    """Probabilities [n]; random draws are equally likely."""
    count = forecast.rank.shape[1]
    return np.full(count, 1 / count) if forecast.probability is None else forecast.probability[example]


def caption(forecast: Forecast, example: int, future: int) -> str:
    place = f"#{forecast.rank[example, future] + 1}"
    if forecast.probability is None:
        return place
    probability = forecast.probability[example, future]
    return f"{place}  {probability:.0%}" if probability >= 0.01 else f"{place}  <1%"


def scene_of(forecast: Forecast, example: int) -> Scene:
    return forecast.scenes.get(str(forecast.source[example]), Scene())


def steps_per_second(forecast: Forecast, example: int) -> float | None:
    fps = scene_of(forecast, example).fps
    frames = forecast.future_frame[example, -1] - forecast.frame[example]
    return float(fps * forecast.future_frame.shape[1] / frames) if fps and frames > 0 else None
