"""Metrics of point forecasts, per example. docs/evaluation.md defines them."""

import numpy as np

from ..core.errors import StochnetError
from ..core.forecast import PointForecast
from ..tasks.points import both_ends

MISS_METRES = 2.0  # as in the Argoverse benchmark
LEAST_LOG_DENSITY = -20  # as in Trajectron's scorer, so that one far miss does not decide the mean


def scored(forecast: PointForecast) -> np.ndarray:
    """The steps and joints [N, T, J] that count: those known both then and at the last observed step."""
    return np.isfinite(forecast.truth).all(-1) & np.isfinite(forecast.past[:, -1:]).all(-1)


def scorable(forecast: PointForecast) -> np.ndarray:
    """[N]: objects that are known at the last step and at most of the others, and bodies of which anything counts."""
    counted = scored(forecast)
    share = counted.mean(axis=(1, 2))
    return share > 0 if forecast.skeleton else counted[:, -1, 0] & (share >= 0.5)


def best_of_first(errors: np.ndarray, rank: np.ndarray | None = None) -> np.ndarray:
    """The least error among the first k futures, for k = 1..n: by rank, or as drawn."""
    return np.minimum.accumulate(errors if rank is None else np.take_along_axis(errors, rank.argsort(1), 1), axis=1)


def _length(vectors: np.ndarray) -> np.ndarray:
    return np.sqrt(sum(vectors[..., axis] ** 2 for axis in range(vectors.shape[-1])))


def _mean(values: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """[N, n, T, J] over the places in `mask` [N, T, J]; NaN where there is none."""
    count = mask.sum((1, 2))[:, None]
    return np.einsum("nktj,ntj->nk", values, mask.astype(values.dtype)) / np.where(count, count, np.nan)


def _misses(forecast: PointForecast, mask: np.ndarray) -> np.ndarray:
    miss = np.where(mask[:, None, ..., None], forecast.points - forecast.truth[:, None], 0).astype(np.float32)
    if not np.isfinite(miss).all():
        raise StochnetError("The forecast leaves out points that the data has, so it cannot be scored fairly.")
    return miss


def displacement_errors(forecast: PointForecast) -> tuple[np.ndarray, np.ndarray]:
    """The ADE and the FDE [N, n] of each future."""
    mask = scored(forecast)
    return _ade_and_fde(_misses(forecast, mask), mask)


def _ade_and_fde(miss: np.ndarray, mask: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    distance = _length(miss)
    return _mean(distance, mask), _mean(distance[:, :, -1:], mask[:, -1:])


def min_ade(forecast: PointForecast) -> np.ndarray:
    return displacement_errors(forecast)[0].min(1)


def point_metrics(forecast: PointForecast) -> dict[str, np.ndarray]:
    mask = scored(forecast)
    miss = _misses(forecast, mask)
    ade, fde = _ade_and_fde(miss, mask)
    velocity_error = _mean(_length(np.diff(miss, axis=2, prepend=np.float32(0))), both_ends(mask))

    examples, n = ade.shape
    weights = np.full((examples, n), 1 / n) if forecast.probability is None else forecast.probability
    spread, pairs = np.zeros(examples), np.zeros(examples)
    for index in range(n - 1):
        apart = _mean(_length(miss[:, index + 1 :] - miss[:, index, None]), mask)
        spread += weights[:, index] * (weights[:, index + 1 :] * apart).sum(1)
        pairs += apart.sum(1)
    top = np.arange(examples), forecast.rank.argmin(1)
    metrics = {
        "topk": best_of_first(velocity_error, forecast.rank),
        "topk_ade": best_of_first(ade, forecast.rank),
        "first_n": best_of_first(velocity_error),
        "min_ade": ade.min(1),
        "min_fde": fde.min(1),
        "ade": ade[top],
        "fde": fde[top],
        "energy": (weights * ade).sum(1) - spread,
        "apd": pairs / max(1, n * (n - 1) / 2),
    }
    if forecast.skeleton and forecast.skeleton.limbs:
        metrics["limb_error"] = (weights * _limb_error(forecast, mask, np.array(forecast.skeleton.limbs))).sum(1)
    if not forecast.skeleton and forecast.units == "m":
        metrics["miss_rate"] = (fde.min(1) > MISS_METRES).astype(float)
    if not forecast.skeleton and n > 2:
        metrics["kde_nll"] = -_mean(_log_density(miss, weights)[:, None], mask)[:, 0]
    return metrics | closest(forecast.probability, ade)


def _log_density(miss: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """[N, T, 1] at the truth, of a Gaussian kernel density estimate over the futures at each step, by Scott's rule."""
    x, y = np.moveaxis(miss[:, :, :, 0].astype(float), -1, 0)
    weights = weights[..., None]
    squares = np.square(weights).sum(1, keepdims=True)  # 1 over the effective number of futures
    across, down = (each - (weights * each).sum(1, keepdims=True) for each in (x, y))
    with np.errstate(all="ignore"):
        xx, xy, yy = (
            (weights * product).sum(1, keepdims=True) * squares ** (1 / 3) / (1 - squares)
            for product in (across * across, across * down, down * down)
        )
        # Futures that lie on one line, but for rounding, have no density, and get the floor.
        determinant = np.where(xy**2 < (1 - 1e-9) * xx * yy, xx * yy - xy**2, np.nan)
        kernels = np.exp((2 * xy * x * y - yy * x**2 - xx * y**2) / (2 * determinant)) / np.sqrt(determinant)
        return np.fmax(np.log((weights * kernels).sum(1) / (2 * np.pi)), LEAST_LOG_DENSITY)[..., None]


def _limb_error(forecast: PointForecast, mask: np.ndarray, limbs: np.ndarray) -> np.ndarray:
    """How far each future's limbs [L, 2] are from their true lengths, [N, n]."""

    def lengths(points: np.ndarray) -> np.ndarray:
        return _length(points[..., limbs[:, 0], :] - points[..., limbs[:, 1], :])

    errors = np.abs(lengths(forecast.points) - lengths(forecast.truth)[:, None])
    return _mean(np.nan_to_num(errors), mask[..., limbs[:, 0]] & mask[..., limbs[:, 1]])


def closest(probability: np.ndarray | None, errors: np.ndarray) -> dict[str, np.ndarray]:
    """What calibration is measured from: the claim "this future is the closest", and whether it was."""
    if probability is None:
        return {}
    won = errors == errors.min(1, keepdims=True)
    log_loss = -np.log(np.maximum((probability * won).sum(1), 1e-6))
    shares = won * (probability + 1e-12)  # futures that tie are one future, however it is divided among them
    return {"claimed": probability, "won": shares / shares.sum(1, keepdims=True), "log_loss": log_loss}


def calibration_error(claimed: np.ndarray, won: np.ndarray, bins: int = 15) -> float:
    """The expected gap between claimed probability and frequency, over all futures in bins of equal width."""
    place = np.minimum(claimed * bins, bins - 1).astype(int).ravel()
    return float(np.abs(np.bincount(place, (claimed - won).ravel())).sum() / claimed.size)
