"""Metrics of whole scenes, after Weng et al. 2023: future k of a moment's objects counts as one future.

A moment counts once, however many objects it has. So its value is given for its first example, and NaN for the others.
"""

import numpy as np

from ..core.encounters import bounds_of, closest_approach, overlap
from ..core.forecast import PointForecast
from ..tasks.own_frame import as_complex
from .point_metrics import displacement_errors

COLLISION_METRES = 0.2


def scene_metrics(forecast: PointForecast, near: float | None) -> dict[str, np.ndarray]:
    """It must hold whole moments. Two objects collide within `near`, or else, in metres, within 0.2."""
    distance = near or (COLLISION_METRES if forecast.units == "m" else None)
    ade, fde = displacement_errors(forecast)
    paths, truth = as_complex(forecast.points), as_complex(forecast.truth)[:, None]
    names = ["jade", "jfde", *(("collisions", "true_collisions") if distance else ())]
    values = np.full((len(names), len(forecast)), np.nan)
    for members in forecast.moments():
        values[:2, members[0]] = ade[members].mean(0).min(), fde[members].mean(0).min()
        if distance:
            values[2:, members[0]] = [colliding(each[members], distance).mean() for each in (paths, truth)]
    return dict(zip(names, values, strict=True))


def colliding(paths: np.ndarray, distance: float) -> np.ndarray:
    """[N, n]: whether each of paths [N, n, T] comes within a distance of another of its scene, also between steps."""
    paths = np.concatenate([paths, paths[..., -1:]], -1)  # so that a horizon of one step has a segment too
    bounds, reach = bounds_of(paths), bounds_of(paths.reshape(len(paths), -1))
    pairs = np.argwhere(np.triu(overlap(reach[:, None], reach, distance), 1))
    pair, scene = np.nonzero(overlap(bounds[pairs[:, 0]], bounds[pairs[:, 1]], distance))
    collide = closest_approach(paths[pairs[pair, 0], scene] - paths[pairs[pair, 1], scene]) < distance
    found = np.zeros(paths.shape[:2], bool)
    found[pairs[pair[collide]].T, scene[collide]] = True
    return found
