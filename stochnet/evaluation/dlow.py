"""The metrics of DLow (Yuan and Kitani 2020), by which papers compare forecasts of bodies in three dimensions.

A pose is one long vector of its joints' places about the root, and a distance is the length of such a vector.
"""

import numpy as np

from ..core.forecast import PointForecast
from ..tasks.spatial import root_joints

SIMILAR = 0.5  # metres, within which two last observed poses share their true futures
BODY, METRES = 1.5, (1.0, 2.2)  # how far a body usually reaches, and where that shows its units to be metres


class DLow:
    def __init__(self, examples: PointForecast) -> None:
        self._roots = root_joints(examples.skeleton)
        last, truth = self._vectors(examples.past[:, -1]), self._vectors(examples.truth)
        whole = np.isfinite(last).all(1) & np.isfinite(truth).all((1, 2))
        self._last, self._truth = last[whole], truth[whole].swapaxes(0, 1)
        reach = np.median(np.ptp(examples.past[whole, -1], axis=1).max(1)) if whole.any() else BODY
        self._similar = SIMILAR if examples.units == "m" or METRES[0] < reach < METRES[1] else SIMILAR * reach / BODY

    def metrics(self, forecast: PointForecast) -> dict[str, np.ndarray]:
        """NaN for an example of which any joint is ever missing."""
        rows = np.full((len(forecast), 5), np.nan)
        poses = map(self._vectors, (forecast.points, forecast.truth, forecast.past[:, -1]))
        for row, futures, truth, last in zip(rows, *poses, strict=True):
            if np.isfinite(futures).all() and np.isfinite(truth).all():
                similar = self._truth[:, np.linalg.norm(self._last - last, axis=1) < self._similar]
                by_step = futures.swapaxes(0, 1)
                row[:] = _spread(futures), *_best(by_step, truth[:, None]), *_best(by_step, similar)
        return dict(zip(("dlow_apd", "dlow_ade", "dlow_fde", "dlow_mmade", "dlow_mmfde"), rows.T, strict=True))

    def _vectors(self, poses: np.ndarray) -> np.ndarray:
        about_root = poses - poses[..., self._roots, :].mean(-2, keepdims=True)
        return about_root.reshape(*poses.shape[:-2], -1)


def _distances(some: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Between each of the vectors [..., A, V] and each of [..., B, V]."""
    squares = np.square(some).sum(-1)[..., None] + np.square(others).sum(-1)[..., None, :]
    return np.sqrt(np.maximum(squares - 2 * some @ others.swapaxes(-1, -2), 0))


def _best(futures: np.ndarray, truths: np.ndarray) -> tuple[float, float]:
    """The least ADE and the least FDE of futures [T, n, V], each averaged over the truths [T, M, V]."""
    distances = _distances(futures, truths)
    return distances.mean(0).min(0).mean(), distances[-1].min(0).mean()


def _spread(futures: np.ndarray) -> float:
    """The mean distance between two whole futures."""
    whole = futures.reshape(len(futures), -1)
    return _distances(whole, whole)[np.triu_indices(len(whole), 1)].mean() if len(whole) > 1 else 0.0
